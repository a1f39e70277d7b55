import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from harness_plugins.blocks.sequence import Sequence
from tests.plugins.blocks.frames import run, typed, values

BLOCK = Sequence(
    by="car",
    order="lap",
    lags={"x": [1]},
    differences={"x": [2]},
    previous_means={"x": [2]},
    running_extremes=["x"],
)


def test_train_and_test_are_one_sequence_and_extra_rows_another():
    frame = typed(
        {"car": list("aabaaa"), "lap": [9, 2, 1, 3, 4, 5], "x": [7, 4, 1, 50, 60, 2]},
        ["train"] * 3 + ["extra"] * 2 + ["test"],
    )
    assert {name: values(column) for name, column in run(BLOCK, frame).items()} == {
        "sequence_index": [2, 0, 0, 0, 1, 1],
        "sequence_length": [3, 3, 1, 2, 2, 3],
        "sequence_first": [2, 2, 1, 3, 3, 2],
        "sequence_last": [9, 9, 1, 4, 4, 9],
        "x_lag_1": [2, None, None, None, 50, 4],
        "x_difference_2": [3, None, None, None, None, None],
        "x_previous_2": [3, None, None, None, 50, 4],
        "x_previous_2_gap": [4, None, None, None, 10, -2],
        "x_running_min": [2, 4, 1, 50, 50, 2],
        "x_running_max": [7, 4, 1, 50, 60, 4],
    }


@given(seed=st.integers(0, 999))
@settings(derandomize=True, deadline=None, max_examples=15)
def test_row_order_plays_no_part_even_with_ties_and_gaps(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.integers(4, size=(80, 3)), columns=["car", "lap", "x"])
    frame = typed(data.mask(random.random(data.shape) < 0.1), random.choice(["train", "extra", "test"], 80))
    order = random.permutation(80)
    shuffled = run(BLOCK, frame.take(order).reset_index(drop=True))
    pd.testing.assert_frame_equal(shuffled, run(BLOCK, frame).take(order).reset_index(drop=True), check_exact=True)


def test_many_fine_columns_do_not_overflow_the_sort():
    random = np.random.default_rng(0)
    frame = typed({"car": np.arange(3000) % 2, **{f"x{n}": random.random(3000) for n in range(8)}})
    added = run(Sequence(by="car", order="x0", lags={f"x{n}": [1] for n in range(8)}), frame)
    assert (added["sequence_index"] == frame.groupby("car")["x0"].rank() - 1).all()
