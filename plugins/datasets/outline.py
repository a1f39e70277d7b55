"""The outline of a competition, as its three tables show it: ids, targets, kind, classes and the sample's layout."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from harness import HarnessError, Request, Sample
from harness_plugins.datasets import ids, targets
from harness_plugins.datasets.cells import Table, as_text
from harness_plugins.datasets.names import name_key, respellings


@dataclass(frozen=True)
class Outline:
    """`targets` are columns of train. A multiclass task has several when train spells its class one-hot."""

    train_id: str | None
    test_id: str | None
    targets: tuple[str, ...]
    kind: str
    classes: tuple[str, ...]
    sample: Sample | None

    @property
    def is_one_hot(self) -> bool:
        return self.kind == "multiclass" and len(self.targets) > 1


def read_outline(request: Request, train: Table, test: Table, sample: Table | None, order: Sequence[str]) -> Outline:
    named = targets.named_targets(request.targets, train)
    test_id, sample_id = ids.find_ids(request.id, train, test, sample, named)
    train_id = ids.find_train_id(request.id, train, test, test_id, named)
    to_fill = [] if sample is None else _to_fill(sample, sample_id, test, named)
    empty = [column for column in test.cells.columns if (as_text(test.cells[column].head(1000)) == "").all()]
    train_only = [column for column in train.cells.columns if column not in test and column != train_id]
    columns = named or targets.find_targets(train, train_only or [name for name in empty if name in train], to_fill)
    cells = [train[column] for column in columns]
    per_class = len(to_fill) > len(columns)
    kind = targets.decide_kind(cells, request.kind, request.metric, per_class, may_be_one_hot=not named)
    ordinal = kind == "regression" and targets.is_ordinal(request.metric)
    classes: Sequence[str] = ()
    if kind == "multiclass" and len(columns) > 1:
        classes = columns
    elif ordinal or kind in ("binary", "multiclass", "multilabel"):
        classes = targets.order_classes(cells, order, ordinal)
    if kind in ("binary", "multilabel") and (request.positive is not None or not order):
        classes = _positive_last(classes, request, to_fill, per_class)
    layout = None if sample is None else _layout(sample, sample_id, to_fill, columns, kind, classes)
    return Outline(train_id, test_id, columns, kind, tuple(classes), layout)


def _to_fill(sample: Table, id_column: str | None, test: Table, named: Sequence[str]) -> list[str]:
    """The sample's columns to predict. Any that it repeats from test go out as they came."""
    columns = [column for column in sample.cells.columns if column != id_column]
    if not columns:
        raise HarnessError(f"{sample.name} has no column to fill. Set data.sample to the sample submission.")
    return [column for column in columns if column in named or column not in test] or columns


def _positive_last(classes: Sequence[str], request: Request, to_fill: list[str], per_class: bool) -> list[str]:
    positive = targets.find_positive(classes, request.positive, to_fill)
    if positive is None and not per_class and request.metric and request.metric.submits == "probability":
        raise HarnessError(
            f"The submission holds the probability of one class, but the files do not say whether that is "
            f"'{classes[0]}' or '{classes[1]}'. Set competition.positive to the one that the competition asks for."
        )
    return sorted(classes, key=lambda label: label == positive)


def _layout(
    sample: Table, id_column: str | None, to_fill: list[str], columns: Sequence[str], kind: str, classes: Sequence[str]
) -> Sample:
    table = pd.DataFrame({column: as_text(cells) for column, cells in sample.cells.items()})
    if id_column is not None:
        table[id_column] = ids.spelled(sample, id_column)
    if kind in ("binary", "multiclass") and len(to_fill) > 1:
        if by_class := targets.class_columns(to_fill, classes):
            return Sample(table, id_column, tuple(by_class[label] for label in classes), per_class=True)
    elif len(columns) == 1 or kind in ("multiclass", "survival"):
        if len(to_fill) == 1 or kind in ("quantile", "survival"):
            return Sample(table, id_column, tuple(to_fill))
    elif by_target := targets.class_columns(to_fill, columns):
        return Sample(table, id_column, tuple(by_target[column] for column in columns))
    spellings = respellings(to_fill, columns, name_key)
    wanted = f"the classes {', '.join(classes[:12])}" if classes and len(columns) == 1 else "those columns"
    raise HarnessError(
        f"{sample.name} asks for {', '.join(spellings.get(name, name) for name in to_fill[:12])}, but the target is "
        f"{', '.join(columns[:12])}, and they do not match {wanted}. Check data.sample and competition.target."
    )
