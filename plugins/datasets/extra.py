"""Finding a competition's extra rows, and deciding which of them may join the training side."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from harness import Array, HarnessError, suggest
from harness_plugins.datasets.cells import Table
from harness_plugins.datasets.ids import row_hashes, spelled
from harness_plugins.datasets.outline import Outline
from harness_plugins.datasets.remedies import as_override
from harness_plugins.datasets.sources import TableFile
from harness_plugins.datasets.targets import read_classes

_MOST_LOOSE_FILES = 5


def candidates(files: list[TableFile]) -> tuple[list[TableFile], list[TableFile]]:
    """The tables that could be the extra rows, and those of them that are read to find out: all, or none of many."""
    if filed := [file for file in files if file.is_filed_as_extra]:
        return filed, filed
    loose = [file for file in files if len(file.name.parts) == 1]
    return loose, loose if len(loose) <= _MOST_LOOSE_FILES else []


def discover(
    files: list[TableFile],
    read: Callable[[TableFile], Table],
    train: Table,
    outline: Outline,
    renames: dict[str, str],
    notes: list[str],
) -> list[Table]:
    """The tables in `original/`, else the one further table that has the target and most of train's columns."""
    possible, tried = candidates(files)
    if possible and not tried:
        notes.append(f"The folder has {len(possible)} further tables. To train on one as well, set data.extra=FILE.")
    filed, found = any(file.is_filed_as_extra for file in tried), []
    for file in tried:
        try:
            table = read(file)
            if 2 * len(table.cells.columns.intersection(train.cells.columns)) > train.cells.shape[1] or filed:
                found.append(usable_rows(table, train, outline, renames, notes))
            else:
                notes.append(f"{file.name} is not used.")
        except HarnessError as error:
            notes.append(f"{file.name} is not used as extra rows. {error}")
    if len(found) > 1 and not filed:
        names = ", ".join(table.name for table in found)
        raise HarnessError(f"Any of {names} could be the extra rows. Set data.extra to a name or a glob, or to false.")
    return found


def usable_rows(table: Table, train: Table, outline: Outline, renames: dict[str, str], notes: list[str]) -> Table:
    """The rows of an extra table that have a label of train's, spelled as train does."""
    cells = table.cells.copy(deep=False)
    labelled = np.ones(len(cells), dtype=bool)
    for target in outline.targets:
        if target not in table:
            raise HarnessError(
                f"{table.name} has no column '{target}'. {suggest(target, cells.columns)} Rename it with "
                f"{as_override('extra_columns', 'ITS_NAME', target)}, or set data.extra=false."
            )
        if not outline.classes or outline.is_one_hot:
            labelled &= np.isfinite(table[target].numbers[0])
            continue
        positions, unknown = read_classes(table[target], outline.classes, renames)
        labelled &= positions >= 0
        cells[target] = pd.Categorical.from_codes(positions, outline.classes)
        if unknown:
            found = f"'{target}' in {table.name} has classes that train lacks: {', '.join(unknown[:8])}."
            remedy = f"Translate them, as in {as_override('extra_classes', unknown[0], outline.classes[0])}"
            if len(np.unique(positions[positions >= 0])) < 2:
                raise HarnessError(f"{found} {remedy}, or set data.extra=false.")
            notes.append(f"{found} Their rows are left out. {remedy}.")
    if not labelled.any():
        raise HarnessError(f"{table.name} has no row with a target. Set data.extra to another file, or to false.")
    kept = replace(table, cells=cells[labelled].reset_index(drop=True))
    if _is_copy(kept, train, outline):
        raise HarnessError(
            f"{table.name} has train's ids with train's targets, so training on it would flatter every score. "
            "Set data.extra to another file, or to false."
        )
    return kept


def _is_copy(table: Table, train: Table, outline: Outline) -> bool:
    """Whether this is train again, perhaps with cleaned columns."""
    if outline.train_id is None or outline.train_id not in table:
        return False
    ids, target = spelled(train, outline.train_id), outline.targets[0]
    rows = ids.get_indexer(spelled(table, outline.train_id))
    theirs, ours = (
        read_classes(source[target], outline.classes, {})[0]
        if outline.classes and not outline.is_one_hot
        else source[target].numbers[0]
        for source in (table, train)
    )
    theirs, ours = theirs[rows >= 0], ours[rows[rows >= 0]]
    return len(ours) >= 30 and len(np.unique(ours)) > 1 and np.array_equal(theirs, ours)


def repeats_of_train(train: pd.DataFrame, extra: pd.DataFrame, test: pd.DataFrame) -> Array:
    """Which extra rows have a train row's features, and so would hand its label to the fold that scores it.

    Where test rows have such twins about as often as train rows do, the score stays honest and none is marked.
    """
    shared = [column for column in extra.columns if extra[column].notna().any()]
    if shared:
        in_train, in_extra, in_test = (pd.Index(row_hashes(rows[shared])) for rows in (train, extra, test))
        if in_train.isin(in_extra).mean() > 1.5 * in_test.isin(in_extra).mean() + 0.005:
            return np.asarray(in_extra.isin(in_train))
    return np.zeros(len(extra), dtype=bool)
