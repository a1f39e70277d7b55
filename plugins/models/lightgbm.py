"""LightGBM."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from harness import Array, Context, Kind, Matrix, Rows, State
from harness_plugins.models.boosting import Boosting, Share, from_margins, unequal_weights

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset


class LightGBM(Boosting):
    """Gradient-boosted trees, grown leaf by leaf."""

    reserved = (
        *("categorical_feature", "deterministic", "device_type", "early_stopping_round", "force_col_wise"),
        *("force_row_wise", "metric", "num_class", "num_iterations", "num_threads", "seed"),
    )

    num_leaves: Annotated[int, Field(ge=2, le=131072)] = 31
    max_depth: Annotated[int, Field(ge=-1)] = -1
    min_child_samples: NonNegativeInt = 20
    min_child_weight: NonNegativeFloat = 1e-3
    min_split_gain: NonNegativeFloat = 0
    subsample: Share = 1
    colsample_bytree: Share = 0.7
    colsample_bynode: Share = 1
    reg_alpha: NonNegativeFloat = 0
    reg_lambda: NonNegativeFloat = 1
    max_bin: Annotated[int, Field(ge=2)] = 255
    extra_trees: bool = False
    cat_smooth: NonNegativeFloat = 10
    cat_l2: NonNegativeFloat = 10
    min_data_per_group: PositiveInt = 20
    max_cat_to_onehot: PositiveInt = 8

    def fit(self, train: Rows, valid: Rows | None, context: Context) -> "Booster":
        import lightgbm

        parameters = self._parameters(context)
        watched = None if context.rounds else valid
        with self.fitting(train, context, lightgbm.basic.LightGBMError):
            data = self._dataset(train, parameters)
            return lightgbm.train(
                parameters,
                data,
                context.rounds or self.rounds,
                valid_sets=[self._dataset(watched, parameters, data)] if watched else None,
                callbacks=[lightgbm.early_stopping(self.patience, verbose=False)] if watched else None,
            )

    def predict(self, fitted: "Booster", x: Matrix, context: Context) -> Array:
        own_link = "objective" in self.params
        margins = fitted.predict(x.values, raw_score=not own_link, num_threads=context.threads)
        return from_margins(np.asarray(margins), x, context.kind)

    def kept_round(self, fitted: "Booster") -> int:
        return max(fitted.current_iteration(), 1)

    def importance(self, fitted: "Booster") -> Array:
        return fitted.feature_importance("gain")

    def contributions(self, fitted: "Booster", x: Matrix, context: Context) -> Array:
        rows, columns = x.values.shape
        values = np.asarray(fitted.predict(x.values, pred_contrib=True, num_threads=context.threads))
        return values.reshape(rows, -1, columns + 1)[:, :, :-1].transpose(0, 2, 1)

    def save(self, fitted: "Booster") -> State:
        return fitted.model_to_string().encode()

    def load(self, saved: State) -> "Booster":
        import lightgbm

        return lightgbm.Booster(model_str=saved.decode())

    def has_gpu(self) -> bool:
        import lightgbm

        values = np.arange(100.0)
        try:
            lightgbm.train({"device_type": "cuda", "verbosity": -1}, lightgbm.Dataset(values[:, None], values), 1)
        except lightgbm.basic.LightGBMError:
            return False
        return True

    def parameter_names(self) -> dict[str, str]:
        from lightgbm.basic import _ConfigAliases

        aliases = _ConfigAliases._get_all_param_aliases()
        return {name: main for main, names in aliases.items() for name in names}

    def _parameters(self, context: Context) -> dict[str, Any]:
        return {
            **self.library_fields(),
            **_objective(context.kind),
            # Without a frequency, row sampling silently does nothing.
            "bagging_freq": int(self.subsample < 1),
            "verbosity": -1,
            **self._main_params(),
            "seed": context.seed,
            "num_threads": context.threads,
            "device_type": context.device,
            # One thread sums each column's histogram, so the thread count cannot change a result.
            "deterministic": True,
            "force_col_wise": True,
        }

    def _main_params(self) -> dict[str, Any]:
        """`params` under their main names, which LightGBM prefers to an alias when it gets both."""
        names = self.parameter_names() if self.params else {}
        return {names.get(name, name): value for name, value in self.params.items()}

    def _dataset(self, rows: Rows, parameters: dict[str, Any], reference: "Dataset | None" = None) -> "Dataset":
        import lightgbm

        start = rows.x.start
        return lightgbm.Dataset(
            rows.x.values,
            rows.y[:, 0],
            reference=reference,
            weight=unequal_weights(rows),
            init_score=None if start is None else start.ravel(order="F"),
            categorical_feature=self.native_columns(rows.x),
            params=parameters,
        )


def _objective(kind: Kind) -> dict[str, Any]:
    if kind.name == "multiclass":
        return {"objective": "multiclass", "num_class": kind.outputs}
    if kind.loss == "pinball":
        return {"objective": "quantile", "alpha": kind.quantiles[0]}
    return {"objective": {"log": "binary", "squared": "l2", "absolute": "l1"}[kind.loss]}
