"""XGBoost."""

import json
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from harness import Array, Context, Matrix, Rows, State
from harness_plugins.models.boosting import Boosting, Share, unequal_weights

if TYPE_CHECKING:
    from xgboost import Booster

_OBJECTIVES = {"log": "binary:logistic", "squared": "reg:squarederror", "absolute": "reg:absoluteerror"}


class XGBoost(Boosting):
    """Gradient-boosted trees, grown level by level. Survival is a log-normal model of time + 1."""

    kinds = (*Boosting.kinds, "survival")
    reserved = (
        *("aft_loss_distribution", "aft_loss_distribution_scale", "booster", "device", "eval_metric", "n_estimators"),
        *("nthread", "num_class", "quantile_alpha", "seed", "tree_method"),
    )

    max_depth: NonNegativeInt = 6
    max_leaves: NonNegativeInt = 0
    grow_policy: Literal["depthwise", "lossguide"] = "depthwise"
    min_child_weight: NonNegativeFloat = 1
    subsample: Share = 0.85
    colsample_bytree: Share = 0.7
    colsample_bylevel: Share = 1
    colsample_bynode: Share = 1
    reg_alpha: NonNegativeFloat = 0
    reg_lambda: NonNegativeFloat = 1
    gamma: NonNegativeFloat = 0
    max_delta_step: NonNegativeFloat = 0
    max_bin: Annotated[int, Field(ge=2)] = 256
    max_cat_to_onehot: PositiveInt = 8
    sigma: PositiveFloat = 0.5
    """For survival: the standard deviation of log(1 + time) around its predicted mean."""

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> "Booster":
        import xgboost

        watched = None if context.rounds else valid
        with self.fitting(train, context, xgboost.core.XGBoostError):
            data = xgboost.QuantileDMatrix(**self._labelled(train, context), max_bin=self.max_bin)
            booster = xgboost.train(
                self._parameters(train, context),
                data,
                context.rounds or self.rounds,
                evals=[(xgboost.DMatrix(**self._labelled(watched, context)), "valid")] if watched else None,
                early_stopping_rounds=self.patience if watched else None,
                verbose_eval=False,
            )
        return booster[: booster.best_iteration + 1] if watched else booster

    def predict(self, fitted: "Booster", x: Matrix, context: Context) -> Array:
        if context.kind.name == "survival":
            means = self._run(fitted, x, context, output_margin=True)
            return np.column_stack([means, np.full(len(means), self.sigma)])
        return self._run(fitted, x, context).reshape(len(x.values), context.kind.outputs)

    def kept_round(self, fitted: "Booster") -> int:
        return fitted.num_boosted_rounds()

    def importance(self, fitted: "Booster") -> Array:
        gains = fitted.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(fitted.num_features())])

    def contributions(self, fitted: "Booster", x: Matrix, context: Context) -> Array:
        values = self._run(fitted, x, context, pred_contribs=True, strict_shape=True)[:, :, :-1].transpose(0, 2, 1)
        return np.dstack([values, np.zeros_like(values)]) if context.kind.name == "survival" else values

    def save(self, fitted: "Booster") -> State:
        return bytes(fitted.save_raw("ubj"))

    def load(self, saved: State) -> "Booster":
        import xgboost

        return xgboost.Booster(model_file=bytearray(saved))

    def to_onnx(self, fitted: "Booster", columns: int, context: Context) -> bytes:
        from harness_plugins.models.xgboost_onnx import booster_graph

        return booster_graph(fitted, columns, context.kind, self.sigma)

    def has_gpu(self) -> bool:
        import xgboost

        try:
            # With no GPU it warns and falls back to the CPU, so ask where it trained.
            with warnings.catch_warnings(action="ignore"):
                return bool(_trial_config(device="cuda")["learner"]["generic_param"]["device"] != "cpu")
        except xgboost.core.XGBoostError:
            return False

    def parameter_names(self) -> dict[str, str]:
        of_objectives = ("huber_slope", "tweedie_variance_power", "objective", "verbosity")
        names = {name: name for name in (*_setting_names(_trial_config()), *of_objectives)}
        aliases = {"eta": "learning_rate", "alpha": "reg_alpha", "lambda": "reg_lambda", "min_split_loss": "gamma"}
        return names | aliases | {"n_jobs": "nthread", "random_state": "seed"}

    def _parameters(self, train: Rows, context: Context) -> dict[str, Any]:
        return {
            **self.library_fields(exclude={"sigma"}),
            **self._objective(train, context),
            "verbosity": 0,
            **self.params,
            "tree_method": "hist",
            "seed": context.seed,
            "nthread": context.threads,
            "device": context.device,
        }

    def _objective(self, train: Rows, context: Context) -> dict[str, Any]:
        kind = context.kind
        if kind.name == "multiclass":
            return {"objective": "multi:softprob", "num_class": kind.outputs}
        if kind.loss == "pinball":
            return {"objective": "reg:quantileerror", "quantile_alpha": kind.quantiles[0]}
        if kind.loss == "aft":
            # XGBoost estimates no intercept for this objective, and would start every row at a time of 0.5.
            typical = float(np.exp(np.average(np.log1p(train.y[:, 0]), weights=train.weights)))
            return {"objective": "survival:aft", "aft_loss_distribution_scale": self.sigma, "base_score": typical}
        return {"objective": _OBJECTIVES[kind.loss]}

    def _unlabelled(self, x: Matrix, context: Context) -> dict[str, Any]:
        native = set(self.native_columns(x))
        margin = x.start[:, 0] if x.start is not None and context.kind.name != "multiclass" else x.start
        return {
            "data": x.values,
            "base_margin": margin,
            "feature_types": ["c" if column in native else "q" for column in range(len(x.levels))],
            "enable_categorical": True,
            "nthread": context.threads,
        }

    def _labelled(self, rows: Rows, context: Context) -> dict[str, Any]:
        labels = {"label": rows.y[:, 0]}
        if context.kind.name == "survival":
            time, observed = rows.y[:, 0] + 1, rows.y[:, 1] == 1
            labels = {"label_lower_bound": time, "label_upper_bound": np.where(observed, time, np.inf)}
        return {**self._unlabelled(rows.x, context), **labels, "weight": unequal_weights(rows)}

    def _run(self, fitted: "Booster", x: Matrix, context: Context, **options: Any) -> Array:
        import xgboost

        fitted.set_param({"nthread": context.threads, "device": context.device})
        return np.asarray(fitted.predict(xgboost.DMatrix(**self._unlabelled(x, context)), **options), np.float64)


def _trial_config(**parameters: str) -> Any:
    """The full configuration of a one-tree booster."""
    import xgboost

    values = np.arange(10.0)
    booster = xgboost.train({"verbosity": 0, **parameters}, xgboost.DMatrix(values[:, None], values), 1)
    return json.loads(booster.save_config())


def _setting_names(config: dict[str, Any], in_group: bool = False) -> Iterator[str]:
    """XGBoost's configuration keeps its settings in groups named `..._param`."""
    for name, value in config.items():
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, dict):
                yield from _setting_names(child, name.endswith("_param"))
            elif in_group:
                yield name
