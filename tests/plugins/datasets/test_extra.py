import pytest

from harness import HarnessError


@pytest.fixture
def original(tables):
    return tables["train.csv"][:20].drop(columns="id").assign(size=[float(size) for size in range(20)])


def extra_rows(data):
    return len(data.outcomes) - len(data.train_ids)


@pytest.mark.parametrize("name", ["original/cars.csv", "cars.csv"])
def test_extra_rows_are_found_unless_turned_off(tables, load, original, name):
    tables |= {name: original, "submission.csv": tables["sample_submission.csv"]}
    assert extra_rows(load(tables)) == 20
    assert extra_rows(load(tables, {"extra": False})) == 0


def test_columns_and_classes_are_matched_to_trains(tables, load, original):
    other = original.drop(columns="colour").assign(leak=1, sold=(original["sold"] == "yes").astype(int))
    data = load({**tables, "original/cars.csv": other.rename(columns=str.upper)})
    rows = data.span("extra")
    assert "leak" not in [*data.frame, *data.outcomes]
    assert list(data.frame["size"][rows]) == list(range(20))
    assert data.frame["colour"][rows].isna().all()
    assert list(data.outcomes["sold"][rows]) == list(original["sold"])


def test_unknown_classes_must_be_translated(tables, load, original):
    tables["cars.csv"] = original.replace({"yes": "gone", "no": "kept"})
    with pytest.raises(HarnessError, match=r"data\.extra_classes"):
        load(tables, {"extra": "cars.csv"})
    data = load(tables, {"extra_classes": {"gone": "yes", "kept": "no"}})
    assert list(data.outcomes["sold"][60:]) == list(original["sold"])


def test_an_absent_file_is_an_error_only_when_the_user_named_it(tables, load, original, tmp_path):
    with pytest.raises(HarnessError, match=r"data\.extra=cars"):
        load(tables, {"extra": "cars*.csv"})
    assert any("cars.csv was not found" in note for note in load(tables, {"usual_extra": "cars.csv"}).notes)
    (tmp_path / "owner/slug").mkdir(parents=True)
    original.to_csv(tmp_path / "owner/slug/cars.csv", index=False)
    assert extra_rows(load(tables, {"usual_extra": "cars.csv"}, elsewhere=(tmp_path,))) == 20
    assert extra_rows(load(tables, {"extra": str(tmp_path / "owner/slug/cars.csv")})) == 20


def test_several_candidates_need_a_name_or_a_glob(tables, load, original):
    tables |= {"cars_a.csv": original[:8], "cars_b.csv": original[8:]}
    with pytest.raises(HarnessError, match=r"data\.extra"):
        load(tables)
    assert extra_rows(load(tables, {"extra": "cars_*.csv"})) == 20


def test_trains_own_rows_never_come_back_as_extra(tables, load, original):
    train = tables["train.csv"]
    assert extra_rows(load({**tables, "cleaned.csv": train.assign(size=train["size"].round())})) == 0
    original.loc[:4, "size"] = train["size"][:5]
    assert extra_rows(load({**tables, "original/cars.csv": original})) == 15
