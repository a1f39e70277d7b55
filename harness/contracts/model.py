"""Model families: plugins that fit a matrix and predict."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from harness.contracts.plugin import Array, Plugin, State
from harness.errors import HarnessError
from harness.kinds import Kind

Device = Literal["cpu", "cuda"]


@dataclass(frozen=True)
class Matrix:
    """Encoded columns, known by position.

    `values` is float32 and holds no infinity. `levels[j]` is 0 for a number, else the count of column j's
    categories, coded from 0. NaN stands for a missing value and for a category that training never saw.
    `start` is another member's predictions through `Kind.link`, for families that declare `takes_start`.
    """

    values: Array
    levels: tuple[int, ...]
    start: Array | None = None

    def take(self, rows: Array | slice) -> "Matrix":
        return Matrix(self.values[rows], self.levels, None if self.start is None else self.start[rows])


@dataclass(frozen=True)
class Rows:
    """A matrix with its labels, already through `Kind.to_training`, and positive weights."""

    x: Matrix
    y: Array
    weights: Array

    def take(self, rows: Array | slice) -> "Rows":
        return Rows(self.x.take(rows), self.y[rows], self.weights[rows])


@dataclass(frozen=True)
class Context:
    """The circumstances of one fit. `rounds`, when set, is where an earlier fit stopped: stop exactly there."""

    kind: Kind
    seed: int = 0
    threads: int = 1
    device: Device = "cpu"
    rounds: int | None = None


class Model(Plugin):
    """A model family. Only `kinds`, `fit` and `predict` are required.

    Training rows hold every class of `context.kind`: the engine takes absent ones out and puts them back.
    """

    kinds: ClassVar[tuple[str, ...]]
    multi_output: ClassVar[bool] = False
    """Whether it learns several labels, targets or quantiles at once. If not, it is fitted once for each."""
    stops_early: ClassVar[bool] = False
    takes_start: ClassVar[bool] = False

    @abstractmethod
    def fit(self, train: Rows, valid: Rows | None, context: Context) -> Any:
        """The fitted model, in any form. `valid` is only for choosing the round, by the training loss."""

    @abstractmethod
    def predict(self, fitted: Any, x: Matrix, context: Context) -> Array:
        """Predictions shaped (rows, outputs), on the scale of the labels that `fit` saw."""

    def check(self) -> None:
        """Raise `HarnessError` for parameters that only the library can judge. Runs before any fit."""

    def has_gpu(self) -> bool:
        """Whether this family can train on a GPU here. Asked only on machines with an NVIDIA driver."""
        return False

    def kept_round(self, fitted: Any) -> int | None:
        """The round or epoch that was kept."""
        return None

    def importance(self, fitted: Any) -> Array | None:
        """One non-negative number a column, if the fit gives it for free."""
        return None

    def contributions(self, fitted: Any, x: Matrix, context: Context) -> Array | None:
        """SHAP values shaped (rows, columns, outputs), without the bias."""
        return None

    def save(self, fitted: Any) -> State:
        """The fitted model as plain data. Override this and `load` unless `fit` already returns plain data."""
        return fitted

    def load(self, saved: State) -> Any:
        return saved

    def to_onnx(self, fitted: Any, columns: int, context: Context) -> bytes:
        """A graph from float32 `x` (rows, columns) to `predictions`, equal to what `predict` gives."""
        raise HarnessError(f"{type(self).__name__} models cannot be exported to ONNX. XGBoost members can.")
