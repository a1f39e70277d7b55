from hypothesis import given, settings
from hypothesis import strategies as st

from harness.report.plots import Axis


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e15, 1e15), max_size=4))
def test_an_axis_holds_its_values_and_has_distinct_labels(values):
    axis = Axis.over([*values, None, float("nan")], 50, 300)
    assert all(50 < axis(value) < 300 for value in values)
    positions, labels = zip(*axis.ticks(), strict=True)
    assert 2 <= len(set(labels)) == len(labels) <= 7
    assert 50 <= min(positions) <= max(positions) <= 300
