"""What the three gradient-boosting families share."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, JsonValue, PositiveFloat, PositiveInt

from harness import Array, Context, HarnessError, Kind, Matrix, Model, Rows, suggest

Share = Annotated[float, Field(gt=0, le=1)]


class Boosting(Model):
    """A subclass's own fields carry the library's names, and go to it as they are."""

    kinds: ClassVar[tuple[str, ...]] = ("binary", "multiclass", "multilabel", "regression", "quantile")
    stops_early = True
    takes_start = True
    objective_parameter: ClassVar[str] = "objective"
    reserved: ClassVar[tuple[str, ...]]
    """Library parameters that the harness sets itself."""

    rounds: PositiveInt = 3000
    """The most boosting rounds."""
    patience: PositiveInt = 100
    """Stop after this many rounds without a lower validation loss."""
    learning_rate: PositiveFloat = 0.05
    categories: Literal["native", "codes"] = "native"
    """Whether the library treats categories as such, or splits on their codes as on any number."""
    max_native_levels: PositiveInt | None = 32
    """Columns with more levels go in as codes, since splits on sets of many levels overfit."""
    params: Annotated[dict[str, JsonValue], AfterValidator(lambda given: dict(sorted(given.items())))] = {}
    """Any other parameter of the library. They are sorted, so that their order is in no key."""

    @abstractmethod
    def parameter_names(self) -> dict[str, str]:
        """Every spelling that the library accepts, mapped to its main one."""

    def check(self) -> None:
        if not self.params:
            return
        family, names = type(self).__name__, self.parameter_names()
        fields = {names.get(field, field): field for field in type(self).model_fields}
        reserved = {names.get(name, name) for name in self.reserved}
        for name in self.params:
            main = names.get(name, name)
            if main in fields:
                raise HarnessError(f"Set {family}'s '{name}' as model.{fields[main]}, not under model.params.")
            if main in reserved:
                raise HarnessError(
                    f"The harness sets {family}'s '{name}' from the task, the member and the run. "
                    "Remove it from model.params."
                )
            if name not in names:
                raise HarnessError(f"{family} has no parameter '{name}'. {suggest(name, names)}")
            if main == names[self.objective_parameter] and name != self.objective_parameter:
                raise HarnessError(f"Write {family}'s '{name}' as '{self.objective_parameter}' in model.params.")

    def library_fields(self, exclude: Collection[str] = ()) -> dict[str, Any]:
        ours = {*Boosting.model_fields, *exclude} - {"learning_rate"}
        return self.model_dump(exclude=ours, exclude_none=True)

    def native_columns(self, x: Matrix) -> list[int]:
        if self.categories == "codes":
            return []
        return [column for column, count in enumerate(x.levels) if 0 < count <= (self.max_native_levels or count)]

    @contextmanager
    def fitting(self, train: Rows, context: Context, *errors: type[Exception]) -> Iterator[None]:
        """Refuses an objective whose outputs we would misread, and turns the library's errors into messages."""
        family = type(self).__name__
        if self.objective_parameter in self.params and (context.kind.name != "regression" or train.x.start is not None):
            raise HarnessError(
                f"{family}'s '{self.objective_parameter}' can be replaced only in regression members without "
                "start_from. Remove it from model.params."
            )
        try:
            yield
        except errors as error:
            cause = str(error).strip().splitlines()[0]
            raise HarnessError(f"{family} could not fit: {cause} Check the member's model and columns.") from error


def unequal_weights(rows: Rows) -> Array | None:
    """None when every weight is 1, which lets the libraries take their faster paths."""
    return None if (rows.weights == 1).all() else rows.weights


def from_margins(margins: Array, x: Matrix, kind: Kind) -> Array:
    """Predictions from the trees' raw sums."""
    total = margins.reshape(len(x.values), kind.outputs) + (0 if x.start is None else x.start)
    return kind.unlink(total) if kind.probabilistic else total
