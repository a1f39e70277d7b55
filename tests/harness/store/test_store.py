import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import HarnessError
from harness.store.keys import digest
from harness.store.store import Store

plain = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["dict", "npy", "é"]), inner),
    max_leaves=8,
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(plain)
def test_plain_values_come_back_as_they_went_in(tmp_path_factory, value):
    store = Store(tmp_path_factory.mktemp("store"))
    store.put("fits", "key", {"value": value})
    assert store.get("fits", "key") == {"value": value}


def test_arrays_and_frames_are_kept_in_open_formats(tmp_path):
    frame, category = pd.DataFrame({"a": [1.5, np.nan]}), pd.Categorical(["b", None], categories=["z", "b"])
    store = Store(tmp_path)
    store.put("fits", "key", [np.eye(2), frame, frame["a"], category])
    array, same_frame, series, same_category = store.get("fits", "key")
    np.testing.assert_array_equal(array, np.eye(2))
    pd.testing.assert_frame_equal(same_frame, frame)
    pd.testing.assert_series_equal(series, frame["a"])
    pd.testing.assert_extension_array_equal(same_category, category)
    names = zipfile.ZipFile(store.path("fits", "key")).namelist()
    assert {name.rpartition(".")[2] for name in names} == {"json", "npy", "parquet"}


def test_an_object_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(HarnessError, match="cannot be stored"):
        Store(tmp_path).put("fits", "key", {"model": object()})
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_no_flipped_bit_or_lost_tail_gives_a_wrong_value(tmp_path, capsys):
    store, values = Store(tmp_path), np.arange(8.0)
    store.put("fits", "key", {"values": values, "rounds": 7}, {"name": "x"})
    path = store.path("fits", "key")
    sound = path.read_bytes()
    for position in range(len(sound)):
        flipped = bytearray(sound)
        flipped[position] ^= 1 << position % 8
        path.write_bytes(flipped)
        found = store.get("fits", "key")
        assert found is None or (found["rounds"] == 7 and np.array_equal(found["values"], values))
        path.write_bytes(sound[:position])
        assert store.get("fits", "key") is None
    assert "is damaged" in capsys.readouterr().err


def test_keys_tell_apart_what_differs_only_in_shape_type_or_levels():
    zeros = np.zeros(4)
    values = [zeros, zeros.reshape(2, 2), zeros.astype(np.int64), pd.Categorical(["a"]), pd.Categorical(["b"])]
    values += [pd.Index(["ab", "c"]), pd.Index(["a", "bc"]), 1, 1.0, "1"]
    assert len({digest(value) for value in values}) == len(values)
    assert digest(np.arange(8.0)[::2]) == digest(np.array([0.0, 2, 4, 6]))


@pytest.mark.parametrize(("rows", "seconds", "kept"), [(1000, 0, True), (10**6, 0, False), (10**6, 1, True)])
def test_a_folds_columns_are_kept_unless_they_are_large_and_quick_to_make(tmp_path, monkeypatch, rows, seconds, kept):
    store, clock = Store(tmp_path), iter([0, seconds])
    monkeypatch.setattr("harness.store.store.time", SimpleNamespace(perf_counter=clock.__next__))
    assert store.fetch_for_fold("key", lambda: {"columns": {"a": np.ones(rows)}})["columns"]["a"].sum() == rows
    assert store.has("blocks", "key") == kept
