import numpy as np
import pandas as pd

from harness.fitting.encoder import encode, learn_encoding


def encoded(column, trained):
    columns = {"x": column}
    return encode(columns, learn_encoding(columns, slice(trained)))


def test_a_category_that_training_never_saw_is_missing():
    matrix = encoded(pd.Categorical(["b", "c", None, "a", "b"]), 3)
    np.testing.assert_array_equal(matrix.values[:, 0], [0, 1, np.nan, np.nan, 0])
    assert matrix.levels == (2,)


def test_codes_follow_the_levels_whatever_a_new_frame_calls_them():
    encoding = learn_encoding({"x": pd.Categorical(["a", "b"])}, slice(2))
    other = pd.Categorical(["b", "a"], categories=["z", "b", "a"])
    np.testing.assert_array_equal(encode({"x": other}, encoding).values[:, 0], [1, 0])


def test_no_infinity_reaches_a_model():
    np.testing.assert_array_equal(encoded(np.array([1, np.inf, -1e300]), 3).values[:, 0], [1, np.nan, np.nan])


def test_unix_times_and_dates_keep_their_seconds():
    np.testing.assert_array_equal(encoded(1.7e9 + np.arange(3), 3).values[:, 0], [0, 1, 2])
    times = np.array(["2024-01-01T00:00:00", "2024-01-01T00:00:01", "NaT"], dtype="datetime64[s]")
    np.testing.assert_allclose(encoded(times, 3).values[:, 0] * 86400, [0, 1, np.nan], atol=1e-3)


def test_a_matrix_of_many_tiles_has_every_cell_in_its_place():
    cells = np.random.default_rng(0).normal(size=(9000, 37))
    columns = {str(position): column for position, column in enumerate(cells.T)}
    np.testing.assert_array_equal(encode(columns, learn_encoding(columns, slice(9000))).values, cells.astype("f4"))
