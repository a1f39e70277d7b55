"""CatBoost."""

import inspect
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveInt

from harness import Array, Context, Kind, Matrix, Rows, State
from harness_plugins.models.boosting import Boosting, Share, from_margins, unequal_weights

if TYPE_CHECKING:
    import catboost

_QUIET = {"logging_level": "Silent", "allow_writing_files": False}
_ALIASES = {
    "colsample_bylevel": "rsm",
    "eta": "learning_rate",
    "max_bin": "border_count",
    "max_depth": "depth",
    "min_child_samples": "min_data_in_leaf",
    "n_estimators": "iterations",
    "num_boost_round": "iterations",
    "num_trees": "iterations",
    "objective": "loss_function",
    "random_state": "random_seed",
    "reg_lambda": "l2_leaf_reg",
}


class CatBoost(Boosting):
    """Gradient-boosted symmetric trees, with ordered target statistics for categories."""

    objective_parameter = "loss_function"
    reserved = (
        *("allow_writing_files", "cat_features", "early_stopping_rounds", "eval_metric", "iterations"),
        *("logging_level", "od_type", "od_wait", "random_seed", "silent", "task_type", "thread_count"),
        *("use_best_model", "verbose"),
    )

    max_native_levels: PositiveInt | None = None
    depth: Annotated[int, Field(ge=1, le=16)] = 6
    grow_policy: Literal["SymmetricTree", "Depthwise", "Lossguide"] = "SymmetricTree"
    l2_leaf_reg: NonNegativeFloat = 3
    random_strength: NonNegativeFloat = 1
    rsm: Share = 1
    """The share of columns tried at each split. CatBoost's GPU code ignores it."""
    subsample: Share | None = None
    border_count: Annotated[int, Field(ge=1, le=65535)] = 254
    min_data_in_leaf: PositiveInt = 1
    one_hot_max_size: Annotated[int, Field(ge=0, le=255)] = 10
    max_ctr_complexity: Annotated[int, Field(ge=1, le=8)] = 1
    """How many categories may be crossed. Above 1 it is several times slower on a CPU."""
    leaf_estimation_iterations: PositiveInt = 1

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> "catboost.CatBoost":
        import catboost

        watched = None if context.rounds else valid
        with self.fitting(train, context, catboost.CatBoostError):
            return catboost.CatBoost(self._parameters(context)).fit(
                self._labelled(train, context),
                eval_set=self._labelled(watched, context) if watched else None,
                early_stopping_rounds=self.patience if watched else None,
            )

    def predict(self, fitted: "catboost.CatBoost", x: Matrix, context: Context) -> Array:
        log_link = str(self.params.get("loss_function")).startswith(("Poisson", "Tweedie"))
        scale = "Exponent" if log_link else "RawFormulaVal"
        return from_margins(
            fitted.predict(self._pool(x, context), scale, thread_count=context.threads), x, context.kind
        )

    def kept_round(self, fitted: "catboost.CatBoost") -> int:
        return int(fitted.tree_count_)

    def importance(self, fitted: "catboost.CatBoost") -> Array:
        changes: Array = fitted.get_feature_importance(type="PredictionValuesChange", thread_count=1)
        return np.nan_to_num(changes)

    def contributions(self, fitted: "catboost.CatBoost", x: Matrix, context: Context) -> Array:
        rows, columns = x.values.shape
        values = fitted.get_feature_importance(self._pool(x, context), "ShapValues", thread_count=context.threads)
        return np.asarray(values).reshape(rows, -1, columns + 1)[:, :, :-1].transpose(0, 2, 1)

    def save(self, fitted: "catboost.CatBoost") -> State:
        with TemporaryDirectory() as folder:
            path = Path(folder, "model.cbm")
            fitted.save_model(str(path))
            return path.read_bytes()

    def load(self, saved: State) -> "catboost.CatBoost":
        import catboost

        return catboost.CatBoost().load_model(blob=saved)

    def has_gpu(self) -> bool:
        import catboost

        values = np.arange(100.0)
        try:
            catboost.CatBoost({"task_type": "GPU", "iterations": 1, **_QUIET}).fit(values[:, None], values)
        except catboost.CatBoostError:
            return False
        return True

    def parameter_names(self) -> dict[str, str]:
        import catboost

        classes = (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
        return {name: _ALIASES.get(name, name) for each in classes for name in inspect.signature(each).parameters}

    def _parameters(self, context: Context) -> dict[str, Any]:
        on_gpu = context.device == "cuda"
        return {
            **self.library_fields(exclude={"rsm"} if on_gpu else ()),
            # The default sampling of multiclass and GPU fits takes no share of rows.
            **({"bootstrap_type": "Bernoulli"} if self.subsample else {}),
            "loss_function": _loss(context.kind),
            "boosting_type": "Plain",
            "allow_const_label": True,
            **self.params,
            **_QUIET,
            "iterations": context.rounds or self.rounds,
            "random_seed": context.seed,
            "thread_count": context.threads,
            "task_type": "GPU" if on_gpu else "CPU",
        }

    def _pool(self, x: Matrix, context: Context, **labels: Array | None) -> "catboost.Pool":
        import catboost

        table: Any = x.values.view()  # CatBoost may make the array that it gets read-only.
        if native := self.native_columns(x):
            table = pd.DataFrame(dict(enumerate(x.values.T)), copy=False)
            for column in native:
                # As a Categorical each level is hashed once, not once a row. Level 0 is "missing".
                codes = np.nan_to_num(x.values[:, column] + 1).astype(np.int32)
                table[column] = pd.Categorical.from_codes(codes, range(x.levels[column] + 1))
        return catboost.Pool(table, cat_features=native, thread_count=context.threads, **labels)

    def _labelled(self, rows: Rows, context: Context) -> "catboost.Pool":
        return self._pool(rows.x, context, label=rows.y[:, 0], weight=unequal_weights(rows), baseline=rows.x.start)


def _loss(kind: Kind) -> str:
    if kind.name == "multiclass":
        return "MultiClass"
    if kind.loss == "pinball":
        return f"Quantile:alpha={kind.quantiles[0]}"
    return {"log": "Logloss", "squared": "RMSE", "absolute": "MAE"}[kind.loss]
