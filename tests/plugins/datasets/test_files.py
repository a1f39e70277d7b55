import io
import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from harness import PART, HarnessError, Request
from harness_plugins.datasets.files import CompetitionFiles


def assert_same(data, other):
    assert_frame_equal(data.frame, other.frame)
    assert_frame_equal(data.outcomes, other.outcomes)
    assert list(data.train_ids) == list(other.train_ids)
    assert list(data.test_ids) == list(other.test_ids)


def test_a_plain_competition(tables, load):
    tables["train.csv"]["profit"] = 1.5
    data = load(tables)
    assert data.features == ("size", "colour", "day")
    assert [data.frame[name].dtype.kind for name in data.features] == ["f", "O", "M"]
    assert list(data.outcomes.columns) == ["sold", "profit"]
    assert list(data.frame[PART]) == ["train"] * 60 + ["test"] * 30
    assert (data.train_ids[7], data.test_ids[0]) == ("007", "060")
    assert data.inferred == {"competition": {"id": "id", "target": "sold", "kind": "binary", "positive": "yes"}}
    assert "Not features, since test lacks them: profit." in data.notes


@pytest.mark.parametrize(
    "names",
    [
        ("train.csv.gz", "test.csv.zip", "sampleSubmission.csv"),
        ("Train_Data.parquet", "Test_Data.parquet", "gender_submission.csv"),
        ("cars/cars_train.csv", "cars/cars_test.csv", "cars/sample_test_submission.csv"),
    ],
)
def test_other_names_and_formats(tables, load, names):
    assert_same(load(dict(zip(names, tables.values(), strict=True))), load(tables))


def test_the_download_as_one_zip_alone_or_beside_its_files(tables, load):
    download = io.BytesIO()
    with zipfile.ZipFile(download, "w") as archive:
        for name, table in tables.items():
            archive.writestr(name, table.to_csv(index=False))
    assert_same(load({"cars.zip": download.getvalue()}), load(tables))
    assert_same(load({"cars.zip": download.getvalue(), **tables}), load(tables))


def test_frames_and_new_files_are_typed_like_files(tables, load):
    data = load(tables)
    frames = dict(zip(("train", "test", "sample"), tables.values(), strict=True))
    frames["train"] = frames["train"].astype({"day": "datetime64[ns]", "colour": "category"}).set_index("id")
    assert_same(CompetitionFiles().load(Request(None, frames=frames)), data)
    ids, frame = CompetitionFiles().load_new(tables["test.csv"].rename(columns=str.upper).iloc[:, ::-1], data.schema)
    assert list(ids) == list(data.test_ids)
    assert_frame_equal(frame, data.frame[60:].reset_index(drop=True))
    with pytest.raises(HarnessError, match=r"lacks the column.* size"):
        CompetitionFiles().load_new(tables["test.csv"].drop(columns="size"), data.schema)


def test_ids_may_differ_in_name_between_the_files(tables, load):
    tables["train.csv"] = tables["train.csv"].rename(columns={"id": "car_id"})
    tables["sample_submission.csv"] = tables["sample_submission.csv"].rename(columns={"id": "Key", "sold": "P"})[::-1]
    data = load(tables)
    assert (data.train_ids[1], data.test_ids[0], data.features) == ("001", "060", ("size", "colour", "day"))
    assert (data.sample.id_column, data.sample.columns, data.targets) == ("Key", ("P",), ("sold",))


def test_a_test_without_ids_takes_the_samples(tables, load):
    for name in ("train.csv", "test.csv"):
        del tables[name]["id"]
    assert list(load(tables).test_ids) == list(tables["sample_submission.csv"]["id"])


def test_ids_derived_from_content_follow_their_rows(tables, load):
    train = tables["train.csv"].drop(columns="id")
    train = pd.concat([train, train[:2], train[:1].assign(sold="no"), train[:1].assign(sold="yes")])
    first, second = (load({**tables, "train.csv": rows}) for rows in (train, train[::-1]))
    by_id = [data.outcomes.join(data.frame["size"]).set_axis(data.train_ids).sort_index() for data in (first, second)]
    assert first.train_ids.is_unique
    assert_frame_equal(*by_id)


@pytest.mark.parametrize(
    ("spell", "is_feature"),
    [
        (lambda row: f"2011-01-{row // 24 + 1:02} {row % 24:02}:00:00", True),
        (lambda row: f"{row // 3:04}_{row % 3:02}", True),
        (lambda row: f"car_{row}", False),
    ],
)
def test_an_id_is_a_feature_when_it_says_something(tables, load, spell, is_feature):
    for table in tables.values():
        table["id"] = [spell(int(row)) for row in table["id"]]
    data = load(tables)
    assert ("id" in data.features) == is_feature
    assert data.test_ids[0] == spell(60)


def test_a_target_column_in_test_is_no_feature(tables, load):
    tables["test.csv"]["sold"] = ""
    data = load(tables)
    assert (data.targets, data.features) == (("sold",), ("size", "colour", "day"))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("train.csv", lambda table: pd.concat([table, table[:1]]), r"duplicate ids.*'000'.*competition\.id"),
        ("test.csv", lambda table: table.assign(id="1"), "duplicate ids"),
        ("sample_submission.csv", lambda table: table[1:], r"29 rows but test\.csv has 30"),
        ("sample_submission.csv", lambda table: table.astype({"id": int}), r"'60' where test\.csv has '060'"),
        ("sample_submission.csv", lambda table: table[["id"]], "no column to fill"),
        ("train.csv", lambda table: table.drop(columns="sold"), "the target is unknown"),
        ("train.csv", lambda table: table.rename(columns={"sold": "a"}).assign(b=1), r"a, b.*competition\.target"),
        ("train.csv", lambda table: table.assign(sold="no"), "nothing to learn"),
        ("train.csv", lambda table: table.to_csv(index=False) + "Total,5,,,\n", "is a total"),
        ("train.csv", lambda table: table.to_csv(index=False) * 2, "repeats its header"),
    ],
)
def test_a_mistake_in_a_file_is_named(tables, load, name, change, message):
    with pytest.raises(HarnessError, match=message):
        load({**tables, name: change(tables[name])})


def test_missing_and_ambiguous_files_name_their_setting(tables, load):
    train, test, sample = tables.values()
    with pytest.raises(HarnessError, match=r"no test file.*data\.test"):
        load({"train.csv": train, "sample_submission.csv": sample})
    with pytest.raises(HarnessError, match=r"data\.sample=false"):
        load({"train.csv": train, "test.csv": test})
    several = {"train_a.csv": train, "train_b.csv": train[:40], "test.csv": test}
    with pytest.raises(HarnessError, match=r"train_a\.csv, train_b\.csv.*data\.train"):
        load(several)
    assert len(load(several, {"train": "train_b.csv", "sample": False}).train_ids) == 40


@pytest.mark.parametrize(("setting", "meant"), [({"id": "idd"}, "id"), ({"targets": ("solt",)}, "sold")])
def test_a_mistyped_column_gets_a_suggestion(tables, load, setting, meant):
    with pytest.raises(HarnessError, match=f"Did you mean '{meant}'"):
        load(tables, **setting)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "kind", "features", "has_extra"),
    [
        ("titanic", "binary", 10, False),
        ("house-prices-advanced-regression-techniques", "regression", 79, False),
        ("bike-sharing-demand", "regression", 9, False),
        ("playground-series-s3e7", "binary", 17, True),
        ("playground-series-s3e26", "multiclass", 18, True),
        ("playground-series-s4e3", "multilabel", 27, False),
    ],
)
def test_real_downloads(real_data, name, kind, features, has_extra):
    data = CompetitionFiles().load(Request(real_data / "kaggle" / name))
    assert (data.kind, len(data.features), len(data.outcomes) > len(data.train_ids)) == (kind, features, has_extra)
