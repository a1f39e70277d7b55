"""Telling the user what was inferred: in words, and as config."""

from collections.abc import Iterable
from typing import Any

from harness import Data
from harness_plugins.datasets.cells import Table
from harness_plugins.datasets.outline import Outline


def as_config(outline: Outline) -> dict[str, Any]:
    target = outline.targets[0] if len(outline.targets) == 1 else list(outline.targets)
    settings = {
        "id": outline.test_id,
        "target": None if outline.is_one_hot else target,
        "kind": outline.kind,
        "positive": outline.classes[-1] if outline.kind in ("binary", "multilabel") else None,
    }
    return {"competition": {key: value for key, value in settings.items() if value is not None}}


def in_words(
    data: Data, outline: Outline, train: Table, extras: list[Table], test: Table, sample: Table | None
) -> list[str]:
    tables = [("train", train), *(("extra", table) for table in extras), ("test", test)]
    files = [f"{table.name} as {role} ({len(table.cells):,} rows)" for role, table in tables]
    lines = [f"Read {', '.join(files)} and {f'{sample.name} as the sample' if sample else 'no sample'}."]
    lines.append(_task(data, outline))
    known = {*outline.targets, *data.targets, outline.test_id}
    if train_only := [name for name in data.outcomes.columns if name not in known]:
        lines.append(f"Not features, since test lacks them: {_listed(train_only)}.")
    if test_only := [name for name in test.cells.columns if name not in train and name not in known]:
        lines.append(f"Not features, since train lacks them: {_listed(test_only)}.")
    for table in extras:
        if lacking := [name for name in data.features if name not in table]:
            lines.append(f"Missing in the extra rows of {table.name}: {_listed(lacking)}.")
    if unlabelled := int(data.outcomes[list(data.targets)].isna().any(axis=1).sum()):
        lines.append(f"{unlabelled:,} row(s) of {train.name} have no target, and are left out.")
    return lines


def _task(data: Data, outline: Outline) -> str:
    target = f"Target {_listed(outline.targets)}: {outline.kind}"
    if outline.kind in ("binary", "multilabel"):
        target += f", positive class {outline.classes[-1]}"
    elif outline.classes:
        target += f", {'ordered ' if outline.kind == 'regression' else ''}classes {_listed(outline.classes)}"
    identified = f"Id {outline.test_id}" if outline.test_id else "Test has no id, so its rows go by position"
    if outline.test_id in data.features:
        identified += ", also a feature"
    sentences = [target, identified, f"{len(data.features):,} features"]
    if outline.sample:
        layout = "has one column a class:" if outline.sample.per_class else "fills"
        sentences.append(f"The submission {layout} {_listed(outline.sample.columns)}")
    return ". ".join(sentences) + "."


def _listed(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:12]) + (f" and {len(listed) - 12:,} more" if len(listed) > 12 else "")
