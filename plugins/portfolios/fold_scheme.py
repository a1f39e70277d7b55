"""Folds that stand to the rest of train as test stands to train."""

from typing import Any

import numpy as np
import pandas as pd

from harness import Data
from harness_plugins.portfolios.profile import Profile

_NEARLY_ALL = 0.95
_LEAST_GROUPS = 10
_PERIODS = {"month": "M", "week": "W", "day": "D"}


def fold_scheme(data: Data, profile: Profile) -> dict[str, Any]:
    """Forward if test comes after train, grouped if test's groups or days are new, else stratified."""
    train, test = (data.frame.iloc[data.span(part)] for part in ("train", "test"))
    dates, text = ([name for name in names if not train[name].hasnans] for names in (profile.dates, profile.text))
    for name in dates:
        if profile.levels[name] >= _LEAST_GROUPS and (test[name] >= train[name].max()).mean() >= _NEARLY_ALL:
            return {"scheme": "forward", "column": [name]}
    for name in sorted(profile.recurring(text, 2), key=profile.levels.__getitem__):
        if _are_new_groups(train[name].cat.codes, test[name].cat.codes):
            return {"scheme": "grouped", "column": [name]}
    for name in dates:
        for period, code in _PERIODS.items():
            if _are_new_groups(*(rows[name].dt.to_period(code) for rows in (train, test))):
                return {"scheme": "grouped", "column": [name], "period": period}
    return {"scheme": "stratified"}


def _are_new_groups(train: pd.Series, test: pd.Series) -> bool:
    """Whether train's rows mostly share their value with others of train, and test's hardly ever do."""
    sizes = train.value_counts()
    shared = np.sum(sizes[sizes > 1]) / len(train)
    unseen = (~test.isin(sizes.index)).mean()
    return bool(len(sizes) >= _LEAST_GROUPS and sizes.max() < len(train) / 3 and shared > 0.5 and unseen >= _NEARLY_ALL)
