import numpy as np
import pandas as pd
import pytest

import harness

ROWS = np.arange(240)
TABLE = pd.DataFrame(
    {
        "id": ROWS,
        "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS * 6, "h"),
        "patient": [f"p{number}" for number in ROWS % 30],
        "y": ROWS % 7,
    }
)


@pytest.mark.parametrize(
    ("in_test", "overrides", "folds"),
    [
        (ROWS % 7 == 0, [], "10 stratified"),
        (ROWS >= 200, [], "5 forward by time"),
        (ROWS % 30 < 8, [], "5 grouped by patient"),
        (ROWS // 4 % 7 == 0, [], "5 grouped by the day of time"),
        (ROWS >= 200, ["folds.scheme=plain"], "5 plain"),
    ],
)
def test_folds_follow_how_test_was_split_off(tmp_path, capsys, in_test, overrides, folds):
    settings = ["+experiment=auto", "command=plan", "only=linear", "competition.metric=rmse", f"cache.dir={tmp_path}"]
    harness.run(*settings, *overrides, train=TABLE[~in_test], test=TABLE[in_test].drop(columns="y"))
    assert f"Folds: {folds}." in capsys.readouterr().out


def test_no_day_is_on_both_sides_of_a_fold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_test = ROWS // 4 % 7 == 0
    settings = ["+experiment=auto", "only=linear", "competition.metric=rmse", "executor.threads=1", "quiet=true"]
    result = harness.run(*settings, train=TABLE[~in_test], test=TABLE[in_test].drop(columns="y"))
    folds = pd.Series(result.members["linear"].folds)
    assert folds.nunique() == 5
    assert (folds.groupby(ROWS[~in_test] // 4).nunique() == 1).all()
