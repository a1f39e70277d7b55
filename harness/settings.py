"""The config as typed, frozen values. Nothing past this point sees Hydra."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from harness.contracts.plugin import Typed
from harness.validation import validate

_T = TypeVar("_T", bound=Typed)

DATA_PLACEHOLDERS = {"dir", "train", "test", "sample", "extra", "usual_extra", "extra_columns", "extra_classes"}
DATA_PLACEHOLDERS |= {"classes", "types", "encoding", "decimal", "day_first"}


def _listed(value: Any) -> Any:
    return () if value is None else value if isinstance(value, list | tuple) else (value,)


def _without_nulls(value: Any) -> Any:
    """A null leaves a setting to the portfolio, or to its default."""
    return {name: each for name, each in value.items() if each is not None} if isinstance(value, dict) else value


def _without_placeholders(value: Any) -> Any:
    """config.yaml lists these as null, so that they can be set without a plus sign. Other nulls are meant."""
    if not isinstance(value, dict):
        return value
    return {name: each for name, each in value.items() if each is not None or name not in DATA_PLACEHOLDERS}


Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Integers: TypeAlias = Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_listed)]
Levels: TypeAlias = Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], BeforeValidator(_listed)]
Specs: TypeAlias = Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})]
KindName: TypeAlias = Literal["binary", "multiclass", "multilabel", "regression", "quantile", "survival"]


class TaskSettings(Typed):
    target: Names = ()
    kind: KindName | None = None
    metric: Any = None
    quantiles: Levels = ()
    rows: str | None = None
    max_rows: PositiveInt | None = None
    weight: str | None = None


class CompetitionSettings(TaskSettings):
    slug: str | None = None
    id: str | None = None
    positive: Annotated[str | None, BeforeValidator(lambda value: value if value is None else str(value))] = None


class FoldSettings(Typed):
    scheme: Literal["stratified", "plain", "grouped", "forward", "column"] = "stratified"
    count: int = Field(default=5, ge=2, le=100)
    seed: NonNegativeInt = 42
    column: Names = ()
    repeats: int = Field(default=1, ge=1, le=100)
    run: Integers = ()
    headline: Literal["all", "last"] = "all"
    period: Literal["day", "week", "month", "year"] | None = None
    """Dates in `column` that share this period count as one group or time."""

    def describe(self) -> str:
        count = "" if self.scheme == "column" else f"{self.count} "
        by = f" by {f'the {self.period} of ' if self.period else ''}{', '.join(self.column)}" if self.column else ""
        return f"{count}{self.scheme}{by}{f', {self.repeats} times over' if self.repeats > 1 else ''}"


class MatrixSettings(Typed):
    blocks: Specs = {}
    columns: Names = ()
    drop: Names = ()


class PseudoLabels(Typed):
    """Test rows join a fold's training side, labelled by that fold's own first model."""

    confidence: float = Field(default=0.95, ge=0, le=1)
    weight: PositiveFloat = 1.0


class MemberSettings(MatrixSettings):
    model: Any
    task: str | None = None
    matrix: str | None = None
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    seeds: Integers = Field(default=(0,), min_length=1)
    extra_weight: NonNegativeFloat = 1.0
    weight: str | None = None
    balance_classes: bool = False
    stopping: Literal["auto", "fold", "inner", "none"] = "auto"
    stack: Names = ()
    start_from: str | None = None
    pseudo_labels: Annotated[
        PseudoLabels | None, BeforeValidator(lambda value: {} if value is True else value or None)
    ] = None
    quantiles: Levels = ()
    refit: bool | None = None
    blend: bool = True
    baseline: Specs = {}


class GateSettings(Typed):
    min_gain: NonNegativeFloat = 0.0003
    resamples: int = Field(default=800, ge=20, le=100_000)
    blocks: Specs = {}


class CacheSettings(Typed):
    dir: Path = Path(".harness")
    attach: Annotated[tuple[Path, ...], BeforeValidator(_listed)] = ()


class OutputSettings(Typed):
    dir: Path | None = None
    root: Path = Path("submissions")
    job: NonNegativeInt | None = None  # Set by a sweep, so that each of its jobs has a folder of its own.

    def folder(self, competition: str, run: str) -> Path:
        folder = (self.dir or self.root / competition / run).expanduser()
        if self.job is None:
            return folder
        return folder / f"job{self.job}" if self.dir else folder.with_name(f"{run}-job{self.job}")


class ExecutorSettings(Typed):
    name: Literal["local", "dask"] = "local"
    threads: PositiveInt | None = None
    workers: PositiveInt | None = None
    address: str | None = None


class Settings(Typed):
    """Plugins' sections stay plain mappings here; each is checked against its plugin when the plan is made."""

    command: str = "run"
    name: str = Field(default="custom", pattern=r"^[\w.+-]+$")
    effort: Literal["quick", "standard", "max"] = "standard"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    only: Names = ()
    time_budget: PositiveFloat | None = None
    keep_models: bool = False
    refit: bool | None = None
    quiet: bool = False

    competition: CompetitionSettings = CompetitionSettings()
    data: Annotated[Specs, BeforeValidator(_without_placeholders)] = {}
    demo: Specs = {}
    download: str | None = None
    tasks: dict[str, TaskSettings | None] = {}
    folds: Annotated[FoldSettings, BeforeValidator(_without_nulls)] = FoldSettings()
    blocks: Specs = {}
    matrices: dict[str, MatrixSettings] = {}
    members: Specs = {}
    portfolio: Any = None
    blenders: Specs = {}
    overlays: Specs = {}
    gate: GateSettings = GateSettings()
    supplements: Specs = {}
    cache: CacheSettings = CacheSettings()
    output: OutputSettings = OutputSettings()
    executor: ExecutorSettings = ExecutorSettings()
    shared: Specs = {}

    # Each of these belongs to one command, which checks it through `section`.
    ablation: Specs = {}
    blend: Specs = {}
    check: Specs = {}
    compare: Specs = {}
    export: Specs = {}
    format: str | None = None
    leaderboard: Specs = {}
    predict: Specs = {}
    predictions: Specs = {}
    prune: Specs = {}
    report: Specs = {}
    runs: Specs = {}
    tune: Specs = {}

    def section(self, name: str, kind: type[_T]) -> _T:
        return validate(kind, getattr(self, name), name)

    def amended(self, changes: Mapping[str, Any]) -> "Settings":
        """These settings with `changes` laid over them."""
        return validate(Settings, merge(self.model_dump(exclude_unset=True), changes))

    def over(self, defaults: Mapping[str, Any]) -> "Settings":
        """These settings laid over `defaults`."""
        return validate(Settings, merge(defaults, self.model_dump(exclude_unset=True)))


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over `base`, mapping by mapping. A mapping that names another plugin replaces the old one."""
    merged = dict(base)
    for name, change in changes.items():
        merged[name] = merge(base[name], change) if _is_same_thing(base.get(name), change) else change
    return merged


def _is_same_thing(old: Any, change: Any) -> bool:
    if not (isinstance(old, Mapping) and isinstance(change, Mapping)):
        return False
    return "plugin" not in old or change.get("plugin", old["plugin"]) == old["plugin"]
