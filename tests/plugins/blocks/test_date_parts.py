import numpy as np
import pandas as pd
import pytest

from harness import HarnessError
from harness_plugins.blocks.date_parts import DateParts
from tests.plugins.blocks.frames import run, typed, values


def test_parts_that_are_constant_or_new_in_test_are_left_out():
    hours = pd.date_range("2011-01-01", "2011-03-31", freq="h")
    added = run(DateParts(), typed({"t": hours}, np.where(hours.day < 20, "train", "test")))
    assert list(added) == ["t_elapsed", "t_month", "t_weekday", "t_hour"]


def test_named_parts():
    frame = typed({"t": pd.to_datetime(["1970-01-02 12:00", None]), "n": [1, 2]})
    added = run(DateParts(parts=["elapsed", "weekday"]), frame)
    assert [values(added[name]) for name in added] == [[1.5, None], [4, None]]
    with pytest.raises(HarnessError, match="not read as dates"):
        run(DateParts(columns=["n"]), frame)
