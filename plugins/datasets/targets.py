"""What is to be predicted: the target columns, the kind of task and its classes."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness import HarnessError, Metric, suggest
from harness_plugins.datasets.cells import Cells, Table
from harness_plugins.datasets.names import label_key, name_key, polarity, respellings

MOST_CLASSES = 1000
_FEW_CLASSES = 20


def named_targets(named: Sequence[str], train: Table) -> tuple[str, ...]:
    """The user's targets as train spells them."""
    spellings = respellings(named, train.cells.columns, name_key)
    for name in named:
        if name not in train and name not in spellings:
            advice = suggest(name, train.cells.columns)
            raise HarnessError(f"The target '{name}' (competition.target) is not a column of {train.name}. {advice}")
    return tuple(spellings.get(name, name) for name in named)


def find_targets(train: Table, train_only: list[str], to_fill: list[str]) -> tuple[str, ...]:
    """The columns of train that the sample asks for: by name, by their classes, or as the only ones that test lacks."""
    spellings = respellings(to_fill, train.cells.columns, name_key)
    named = [spellings.get(column, column) for column in to_fill]
    if named and all(column in train for column in named):
        return tuple(named)
    if len(to_fill) > 1:
        found = [column for column in train_only if class_columns(to_fill, labels_of(train[column]))]
    else:
        found = [column for column in train_only if to_fill and name_key(column) in name_key(to_fill[0])]
    if len(found := found or train_only) == 1:
        return (found[0],)
    if found:
        raise HarnessError(
            f"The target could be any of {', '.join(found[:12])}, which {train.name} has and test lacks. "
            "Set competition.target to one, or to a list."
        )
    raise HarnessError(
        f"{train.name} has no column that test lacks{f', and none named {to_fill[0]}' if to_fill else ''}, so the "
        "target is unknown. Check that data.train is the labelled file, or set competition.target."
    )


def labels_of(cells: Cells) -> list[str]:
    """The classes of a column as it spells them, numbers in order. `NA` is a class among text, a gap among numbers."""
    codes, distinct = cells.coded
    values, strays = cells.numbers
    if strays.any():
        return sorted(set(distinct) - {""})
    numbers, rows = np.unique(values, return_index=True)
    return list(distinct.iloc[codes[rows[~np.isnan(numbers)]]])


def class_columns(columns: Sequence[str], classes: Sequence[str]) -> dict[str, str] | None:
    """Each class's column, if the columns are the classes with any common prefix or suffix."""
    if len(columns) != len(classes):
        return None
    for start in range(_shared_start(columns) + 1):
        for end in range(_shared_start([column[::-1] for column in columns]) + 1):
            stems = [column[start : len(column) - end] for column in columns]
            spellings = respellings(stems, classes, name_key) | respellings(stems, classes, label_key)
            found = {spellings.get(stem, stem): column for stem, column in zip(stems, columns, strict=True)}
            if set(found) == set(classes):
                return found
    return None


def _shared_start(names: Sequence[str]) -> int:
    return [*(len(set(letters)) == 1 for letters in zip(*names, strict=False)), False].index(False)


def decide_kind(
    targets: list[Cells], named: str | None, metric: Metric | None, per_class: bool, may_be_one_hot: bool
) -> str:
    """The kind that the user named, else the likeliest for these values among those that the metric scores."""
    possible = _possible_kinds(targets, metric, per_class, may_be_one_hot)
    wanted = [named] if named else list(metric.kinds) if metric else possible
    if fitting := [kind for kind in possible if kind in wanted]:
        return fitting[0]
    first = targets[0]
    values, strays = first.numbers
    example = first.column.iloc[strays.argmax() if strays.any() else np.isfinite(values).argmax()]
    setting = f"competition.kind is {named}" if named else f"The metric scores {' or '.join(wanted)} tasks"
    raise HarnessError(
        f"{setting}, but the target {', '.join(repr(cells.column.name) for cells in targets[:8])} has "
        f"{len(labels_of(first)):,} different values, such as '{str(example)[:60]}', which suits "
        f"{possible[0] if possible else 'no kind of task'}. Check competition.metric and competition.target."
    )


def _possible_kinds(targets: list[Cells], metric: Metric | None, per_class: bool, may_be_one_hot: bool) -> list[str]:
    numeric = not any(cells.numbers[1].any() for cells in targets)
    distinct = [pd.Series(pd.unique(cells.numbers[0])).dropna() if numeric else labels_of(cells) for cells in targets]
    for cells, values in zip(targets, distinct, strict=True):
        if len(values) < 2 and (len(targets) == 1 or not len(values)):
            raise HarnessError(
                f"The target '{cells.column.name}' has {'one value' if len(values) else 'no values'} in "
                f"{cells.table.name}, so there is nothing to learn. Check data.train and competition.target."
            )
    count = max(map(len, distinct))
    if len(targets) > 1:
        kinds = ["multilabel"] if count == 2 else []
        if may_be_one_hot and numeric and count == 2 and np.all(sum(cells.numbers[0] for cells in targets) == 1):
            as_one = metric is not None and metric.submits == "probability" and not metric.order_only
            kinds.insert(0 if as_one else 1, "multiclass")
        return [*kinds, "regression", *(["survival"] if len(targets) == 2 else [])] if numeric else kinds
    classes = ["binary", "multiclass"] if count == 2 else ["multiclass"]
    if is_ordinal(metric) and count > 2:
        return ["regression", *classes]
    if not numeric:
        return classes
    whole = bool(np.all(np.mod(distinct[0], 1) == 0))
    if count == 2 or per_class or (whole and count <= _FEW_CLASSES):
        return [*classes, "regression", "quantile"]
    return ["regression", "quantile", *(classes if whole or count <= _FEW_CLASSES else [])]


def is_ordinal(metric: Metric | None) -> bool:
    """Whether the metric submits classes but is best served by a regression on their order."""
    return metric is not None and metric.submits == "label" and metric.kinds[0] == "regression"


def order_classes(targets: list[Cells], given: Sequence[str], ordinal: bool) -> list[str]:
    """The classes of the targets: in the user's order, else by value or spelling."""
    name = targets[0].column.name
    classes = max((labels_of(cells) for cells in targets), key=len)
    if len(classes) > MOST_CLASSES:
        raise HarnessError(
            f"The target '{name}' has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
            "If it is a quantity, set competition.metric to one for regression, such as rmse."
        )
    if len({label_key(label) for label in classes}) < len(classes) and not given:
        keys = [label_key(label) for label in classes]
        twins = [label for label, key in zip(classes, keys, strict=True) if keys.count(key) > 1]
        raise HarnessError(
            f"The target '{name}' has classes that differ only in case or spacing: {', '.join(twins[:6])}. "
            "Spell each class one way or, if they do differ, list all classes in data.classes."
        )
    if given:
        spellings = respellings(given, classes, label_key)
        ordered = [spellings.get(label, label) for label in given]
        if sorted(ordered) != sorted(classes):
            raise HarnessError(f"data.classes must list each class of '{name}' once: {', '.join(classes[:25])}.")
        return ordered
    if ordinal and targets[0].numbers[1].any():
        raise HarnessError(
            f"This metric needs the classes of '{name}' in order, which their names do not give. "
            f"List them from lowest to highest: data.classes=[{','.join(classes[:25])}]."
        )
    return classes


def find_positive(classes: Sequence[str], named: str | None, to_fill: Sequence[str]) -> str | None:
    """Which of two classes is the positive one, if the user, the sample's header or their names say."""
    if named is not None:
        alike = [label for label in classes if polarity(named) is not None and polarity(label) == polarity(named)]
        positive = respellings([named], classes, label_key).get(named, named)
        if positive not in classes and len(alike) != 1:  # YAML turns `yes` into `True`.
            raise HarnessError(f"competition.positive is '{named}', which is no class. {suggest(named, classes)}")
        return positive if positive in classes else alike[0]
    if all(re.fullmatch(r"[-+]?[\d.,]+", label) for label in classes):
        return classes[-1]
    for label in classes:
        if len(to_fill) == 1 and name_key(to_fill[0]) in (name_key(label), f"is{name_key(label)}"):
            return label
    for label, other in (classes, classes[::-1]):
        negated = re.search(rf"(^|\W)(not?|non|un|dis|in)[- ]?{re.escape(label_key(label))}$", label_key(other))
        worded = (polarity(label), polarity(other)) == (True, False) or label_key(other) in ("no", "none", "false")
        if negated or worded or (label.startswith(">") and other.startswith("<")):
            return label
    return None


def read_classes(cells: Cells, classes: Sequence[str], renames: dict[str, str]) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the classes, -1 for none, and the labels that match no class."""
    codes, distinct = cells.coded
    spellings = respellings(distinct, classes, label_key)
    if [polarity(label) for label in classes] in ([False, True], [True, False]):
        spellings = respellings(distinct, classes, lambda label: str(polarity(label))) | spellings
    spellings |= renames | {label: renames[old] for label, old in respellings(distinct, renames, label_key).items()}
    positions = pd.Index(classes).get_indexer([spellings.get(label, label) for label in distinct])
    return positions[codes], list(distinct[(positions < 0) & ~cells.gaps])
