import errno
import os
import zipfile
from dataclasses import fields

import pandas as pd
import pyarrow as pa
import pytest

from harness import Request, kept_data, tables
from harness.store.store import Store
from harness_plugins.datasets import files
from harness_plugins.datasets.files import CompetitionFiles
from harness_plugins.metrics.errors import Rmse


@pytest.fixture
def load(toy, monkeypatch):
    """Loads through the store, checks the answer against a fresh read, and says whether any file was parsed."""
    monkeypatch.setattr(kept_data, "_LEAST_BYTES", 0)
    parsed, read_table = [], files.read_table
    monkeypatch.setattr(files, "read_table", lambda path, **given: parsed.append(path) or read_table(path, **given))

    def load(dataset=None, folder=toy.folder / "toy", **asked):
        dataset, request = dataset or CompetitionFiles(), Request(folder, **asked)
        parsed.clear()
        kept, was_parsed = kept_data.load_through(Store(toy.folder / "store"), dataset, request), bool(parsed)
        assert_same(kept, dataset.load(request))
        return was_parsed

    return load


def assert_same(kept, fresh):
    for name in (field.name for field in fields(fresh)):
        own, other = getattr(kept, name), getattr(fresh, name)
        if isinstance(other, pd.Index) or name == "table":
            assert own.to_numpy().tolist() == other.to_numpy().tolist()
        elif isinstance(other, pd.DataFrame):
            pd.testing.assert_frame_equal(own, other, check_exact=True)
        elif name == "sample" and other:
            assert list(own.table) == list(other.table)
            assert_same(own, other)
        else:
            assert own == other


def test_every_type_comes_back_whole_and_no_file_is_parsed_twice(toy, load):
    for name in ("train", "test"):
        table = toy.read(name)
        odd = {"when": pd.Timestamp("2024-01-01") + pd.to_timedelta(table["day"], "D"), "blank": None}
        toy.write(name, table.assign(**odd, shop=table["shop"].where(table["a"] > -1) + "é", id=table["id"].map(hex)))
    toy.write("sample_submission", toy.read("test")[["id"]].assign(y=0))
    assert [load(), load()] == [True, False]
    assert [load(CompetitionFiles(sample=False)) for _ in range(2)] == [True, False]


def test_an_edit_that_keeps_a_files_size_and_time_is_seen(toy, load):
    load()
    for path in sorted((toy.folder / "toy").glob("*.csv")):
        before = path.stat()
        path.write_text(path.read_text().replace(",0.5", ",0.6"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert load()


def test_whatever_decides_the_table_is_in_its_key(toy, load):
    load()
    assert load(CompetitionFiles(types={"day": "text"}))
    assert load(metric=Rmse())
    assert load(positive="0")
    original = toy.read("train").drop(columns="id")
    for shift in (1, 2):
        toy.write("more", original.assign(a=original["a"] + shift))
        assert load()
        (toy.folder / "toy/more.csv").rename(toy.folder / "outside.csv")
        assert load(CompetitionFiles(extra=str(toy.folder / "outside.csv")))
    for number in range(7):
        toy.write(f"lookup{number}", pd.DataFrame({"key": [1], "value": [2]}))
        assert load()


def test_a_file_that_is_not_read_changes_nothing(toy, load):
    load()
    (toy.folder / "toy/out").mkdir()
    toy.write("out/submission", toy.read("sample_submission"))
    assert not load()


def test_a_zipped_download_is_kept_too(toy, load):
    with zipfile.ZipFile(toy.folder / "toy.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (toy.folder / "toy").iterdir():
            archive.write(path, path.name)
    assert [load(folder=toy.folder / "toy.zip") for _ in range(2)] == [True, False]


def test_a_subclass_may_read_anything_and_is_never_kept(load):
    class Mine(CompetitionFiles):
        pass

    assert [load(Mine()), load(Mine())] == [True, True]


def test_a_file_saved_between_hashing_and_reading_is_not_kept_under_the_old_hash(toy, load, monkeypatch):
    train, read_table = toy.read("train"), files.read_table
    with monkeypatch.context() as patched:
        patched.setattr(files, "read_table", lambda *a, **k: toy.write("train", train[:200]) or read_table(*a, **k))
        load()
    toy.write("train", train)
    assert load()


def test_a_run_on_kept_data_has_the_same_keys_and_bytes(toy, monkeypatch):
    first = toy.run()
    monkeypatch.setattr(kept_data, "_LEAST_BYTES", 0)
    for _ in range(2):
        again = toy.run().summary
        assert (again["fits_run"], again["run"]) == (0, first.summary["run"])
        assert again["submission_sha256"] == first.summary["submission_sha256"]


@pytest.mark.real_data
def test_real_competitions_come_back_whole(real_data, load):
    for folder in sorted(path for path in (real_data / "kaggle").iterdir() if path.is_dir()):
        assert [load(folder=folder), load(folder=folder)] == [True, False]


def test_extra_rows_are_not_dropped_for_lack_of_memory(toy, load, monkeypatch):
    toy.write("more", toy.read("train").drop(columns="id").assign(a=0.123))
    read_csv = tables._read_csv

    def failing(name, *rest):
        if name == "more.csv":
            raise pa.ArrowMemoryError
        return read_csv(name, *rest)

    monkeypatch.setattr(tables, "_read_csv", failing)
    with pytest.raises(MemoryError):
        load()


def test_a_table_that_the_disk_cannot_hold_is_read_again(load, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("harness.store.store.write_entry", full)
    assert [load(), load()] == [True, True]
