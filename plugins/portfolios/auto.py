"""Members for any table, in order of expected gain a second and sized to the data."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from harness import Data, Kind, Portfolio, Task
from harness_plugins.portfolios.features import blocks_for, matrices_for
from harness_plugins.portfolios.fold_scheme import fold_scheme
from harness_plugins.portfolios.profile import Profile, profile_of

Spec = dict[str, Any]

_INNER_STOPPING_ROWS = 3000
_SMALL_ROWS = 4000
_LARGE_ROWS = 100_000
_MANY_OUTPUTS = 20
_LIGHT_WORK = 25_000
_HEAVY_WORK = 300_000
_FAMILIES = {"quantile": ("lightgbm", "xgboost", "catboost", "realmlp", "linear"), "survival": ("xgboost",)}


class Auto(Portfolio):
    """The list does not depend on the time budget, so a larger budget continues where a smaller one stopped."""

    effort: Literal["quick", "standard", "max"] = "standard"

    def propose(self, data: Data, task: Task) -> Spec:
        profile = profile_of(data, task)
        blocks = blocks_for(profile)
        matrices = matrices_for(profile, blocks)
        members = _members(_Sizes(profile, task.kind, {"quick": 4, "standard": 1, "max": 0.4}[self.effort]))
        allowed = _FAMILIES.get(task.kind.name)
        scheme = fold_scheme(data, profile)
        # Past this size members read their round off the scored fold, which flatters more the smaller the fold is.
        tiny = profile.rows < _INNER_STOPPING_ROWS and profile.work <= _LIGHT_WORK
        many = scheme["scheme"] == "stratified" and (tiny or (self.effort == "max" and profile.rows > _LARGE_ROWS))
        count = min(3 if self.effort == "quick" else 10 if many else 5, max(profile.rows // 2, 2))
        return {
            "folds": {**scheme, "count": count},
            "blocks": blocks,
            "matrices": matrices,
            "members": {
                name: spec for name, spec in members.items() if not allowed or spec["model"]["plugin"] in allowed
            },
        }


@dataclass(frozen=True)
class _Sizes:
    """Each family's settings for this much data. `haste` multiplies learning rates and divides training lengths."""

    profile: Profile
    kind: Kind
    haste: float

    def _by_rows(self, *values: float) -> float:
        """Interpolates between the values for a thousand, ten thousand, a hundred thousand and a million rows."""
        return float(np.interp(np.log10(self.profile.rows + self.profile.extra_rows), [3, 4, 5, 6], values))

    def _boosting(self, pace: float) -> Spec:
        usual = float(np.interp(np.log10(self.profile.work), [4.3, 5, 6], [0.03, 0.07, 0.12]))
        rate = round(min(usual * pace * self.haste, 0.3), 3)
        return {"learning_rate": rate, "rounds": round(200 / rate), "patience": max(round(2 / rate), 10)}

    def _share(self, share: float) -> float:
        """A share of the columns that leaves a tree at least three."""
        return round(min(max(share, 3 / len(self.profile.levels)), 1), 2)

    def _penalties(self) -> Spec:
        # An L1 penalty is in the gradient's units, which only for classes are the same in every competition.
        l1 = round(self._by_rows(0.3, 0.5, 2, 6), 1) if self.kind.probabilistic else 0
        return {"reg_alpha": l1, "reg_lambda": round(self._by_rows(3, 3, 6, 8))}

    def lightgbm(self, share: float, pace: float = 1, size: float = 1, **settings: Any) -> Spec:
        return {
            "plugin": "lightgbm",
            **self._boosting(pace),
            "num_leaves": round(size * 2 ** self._by_rows(2.6, 4, 5.6, 7)),
            "min_child_samples": min(round(self._by_rows(10, 20, 50, 150)), max(self.profile.rows // 20, 1)),
            "colsample_bytree": self._share(share),
            "max_bin": 511,
            **self._penalties(),
            **settings,
        }

    def xgboost(self, share: float, pace: float = 1, deeper: int = 0) -> Spec:
        return {
            "plugin": "xgboost",
            **self._boosting(pace),
            "max_depth": round(self._by_rows(3, 5.5, 7, 9)) + deeper,
            "colsample_bytree": self._share(share),
            "max_bin": 1024,
            **self._penalties(),
        }

    def catboost(self, pace: float = 2) -> Spec:
        depth = round(self._by_rows(5, 5.5, 7, 8)) - (self.kind.name == "multiclass" and self.kind.outputs > 5)
        return {"plugin": "catboost", **self._boosting(pace), "depth": depth, "rsm": self._share(0.4)}

    def realmlp(self, recipe: str) -> Spec:
        small = self.profile.rows < _SMALL_ROWS
        steps = round(self._by_rows(300, 1000, 4000, 10_000) / self.haste)
        spec = {"plugin": "realmlp", "recipe": recipe, "networks": 2, "steps": steps, "epochs": 2}
        return spec | {"layers": [128, 128, 128], "batch_size": 128} if small else spec

    def extra_trees(self) -> Spec:
        leaf = round(self._by_rows(2, 3, 8, 30))
        return {"plugin": "extra_trees", "n_estimators": round(150 / self.haste), "min_samples_leaf": leaf}


def _members(sizes: _Sizes) -> dict[str, Spec]:
    profile, kind = sizes.profile, sizes.kind
    small = profile.rows + profile.extra_rows < _SMALL_ROWS
    slow_catboost = kind.name == "multiclass" and kind.outputs > 3

    def member(matrix: str, model: Spec, **settings: Any) -> Spec:
        return {"matrix": matrix, "model": model, **settings}

    # Each is (name, member, whether it belongs at this place in the order). A name counts where it first does.
    process = member("plain", {"plugin": "gaussian_process", "steps": round(20 / max(sizes.haste, 1))})
    catboost = member("plain", sizes.catboost())
    realmlp = member("lean", sizes.realmlp("default"))
    penalty = {"C": 0.05} if kind.probabilistic else {"alpha": 30, "clip": 2}
    linear = member("text", {"plugin": "linear", **penalty, "max_levels": 100})
    order = [
        ("lgb_first", member("lean", sizes.lightgbm(0.5, pace=3, rounds=60)), profile.work > _LIGHT_WORK),
        # Boosters grow a tree for each class in each round, which these two do not.
        ("linear", linear, small and kind.outputs > _MANY_OUTPUTS),
        ("gaussian_process", process, small and kind.name == "multiclass" and kind.outputs > _MANY_OUTPUTS),
        ("lgb", member("lean", sizes.lightgbm(0.4)), True),
        ("xgb", member("plain", sizes.xgboost(0.4), seeds=[1]), True),
        ("catboost", catboost, small and not slow_catboost),
        ("lgb_encoded", member("encoded", sizes.lightgbm(0.25), extra_weight=0.5), True),
        ("lgb_random", member("lean", sizes.lightgbm(0.7, size=2, extra_trees=True, min_child_samples=5)), small),
        ("linear", linear, small),
        ("lgb_pairs", member("pairs", sizes.lightgbm(0.25), seeds=[2]), True),
        ("realmlp", realmlp, profile.rows >= 5 * _SMALL_ROWS),
        ("xgb_narrow", member("lean", sizes.xgboost(0.2, deeper=1), seeds=[7]), True),
        ("catboost", catboost, not slow_catboost),
        ("xgb_encoded", member("encoded", sizes.xgboost(0.2, deeper=1), seeds=[3]), True),
        # Not for values: there one outlying row can cost more than it gains on all the others.
        ("gaussian_process", process, profile.rows < 2 * _SMALL_ROWS and kind.probabilistic),
        ("realmlp", realmlp, True),
        ("lgb_ratios", member("ratios", sizes.lightgbm(0.3, subsample=0.8), seeds=[6]), True),
        ("extra_trees", member("text", sizes.extra_trees()), profile.work <= _HEAVY_WORK),
        ("catboost", catboost, True),
        (
            "realmlp_encoded",
            member("encoded", sizes.realmlp("s6e5" if profile.rows > _LARGE_ROWS else "default"), seeds=[1]),
            True,
        ),
        ("linear", linear | {"matrix": "pairs"}, True),
        ("xgb_slow", member("lean", sizes.xgboost(0.25, pace=0.4, deeper=1), seeds=[4]), True),
        ("lgb_slow", member("text", sizes.lightgbm(0.3, pace=0.4, subsample=0.8), seeds=[5]), True),
    ]
    members: dict[str, Spec] = {}
    for name, spec, belongs in order:
        if belongs:
            members.setdefault(name, spec)
    return members
