import math
from collections import namedtuple
from types import SimpleNamespace

import pytest

from harness import budget

Job = namedtuple("Job", "member fold")
LAST = Job("slow", 9)


@pytest.fixture
def pace(monkeypatch):
    """Fits take 10 s, and one began at each of the seconds 0, 3 and 6. `pace.clock` is the time."""
    pace = budget.Pace(began={Job("slow", fold): 3 * fold for fold in range(3)})
    pace.record(LAST, 10)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: pace.clock))
    return pace


def test_a_wait_is_not_drawn_out_by_one_ending_fit_after_another(pace):
    waits = []
    for pace.clock in (7, 9, 12, 14, 15):
        waits.append(pace.is_worth_waiting(LAST, pace.began, math.inf))
    assert waits == [False, True, True, False, False]


def test_no_fit_waits_when_time_is_short(pace):
    pace.clock = 9
    assert [pace.is_worth_waiting(LAST, pace.began, left) for left in (12, 30)] == [False, True]
