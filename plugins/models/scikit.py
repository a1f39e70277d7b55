"""What the scikit-learn families share: preparing columns, and saving without pickle."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import numpy as np

from harness import Array, HarnessError, Kind, Matrix, Model, State


class Scikit(Model):
    """A family whose fitted model is made of scikit-learn objects and plain data."""

    def trusted_packages(self) -> Collection[str]:
        return ("numpy", "scipy", "sklearn")

    def save(self, fitted: Any) -> State:
        import skops.io

        saved = skops.io.dumps(fitted)
        self._vetted_types(saved)
        return saved

    def load(self, saved: State) -> Any:
        import skops.io
        from sklearn.exceptions import InconsistentVersionWarning

        try:
            with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
                return skops.io.loads(saved, trusted=self._vetted_types(saved))
        except InconsistentVersionWarning as mismatch:
            version = mismatch.original_sklearn_version
            raise HarnessError(
                f"This model was saved with scikit-learn {version}, and another version may misread it. "
                f"Run `pip install scikit-learn=={version}`, or run the experiment again to refit it."
            ) from None

    def _vetted_types(self, saved: bytes) -> list[str]:
        import skops.io

        names: list[str] = skops.io.get_untrusted_types(data=saved)
        packages = self.trusted_packages()
        for name in names:
            if not _is_class_of(name, packages):
                raise HarnessError(
                    f"This model holds '{name}', and only classes of {', '.join(sorted(packages))} are saved or "
                    "loaded. Use an estimator made of those, or run with keep_models=false."
                )
        return names


def _is_class_of(name: str, packages: Collection[str]) -> bool:
    module, _, attribute = name.rpartition(".")
    if module.partition(".")[0] not in packages or module.endswith(".__main__"):
        return False
    try:
        found = resolve_name(f"{module}:{attribute}")
    except (AttributeError, ImportError, ValueError):
        return False
    return isinstance(found, type) and found.__module__ == module


def scaled_columns(x: Matrix, *, sparse: bool, max_levels: int | None = None) -> Any:
    """A transformer to standardised numbers, flags for missing ones, and one-hot categories.

    A missing number becomes the median. Past `max_levels`, a column's rarest levels share one flag.
    """
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import MissingIndicator, SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = [column for column, levels in enumerate(x.levels) if not levels]
    categories = [column for column, levels in enumerate(x.levels) if levels]
    gaps = [column for column in numbers if np.isnan(x.values[:, column]).any()]
    return ColumnTransformer(
        [
            (
                "numbers",
                make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()),
                numbers,
            ),
            ("gaps", MissingIndicator(features="all"), gaps),
            ("levels", OneHotEncoder(handle_unknown="ignore", max_categories=max_levels), categories),
        ],
        sparse_threshold=float(sparse),
    )


def outputs_of(estimator: Any, values: Any, kind: Kind) -> Array:
    if not kind.probabilistic:
        predicted: Array = estimator.predict(values)
        return predicted.reshape(-1, kind.outputs)
    chances: Array = estimator.predict_proba(values)
    return chances if kind.name == "multiclass" else chances[:, 1:]


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS and OpenMP add in an order that depends on the thread count, which is not in a fit's key.

    Enter it after importing scikit-learn, since it limits only the libraries already loaded.
    """
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield
