"""Predictions as competitors share them: `oof_<name>.csv` with `sub_<name>.csv`, or `<name>_oof.npy` with `_test`."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from harness.contracts.metric import Task, Truth
from harness.contracts.plugin import Array
from harness.errors import HarnessError
from harness.finished import Finished
from harness.kinds import Binary, Regression
from harness.library.basis import Basis, MismatchError, positions
from harness.store.keys import digest
from harness.tables import read_table, write_table

LABELS = "labels.npy"
FORMS = {"csv": ("oof_{}.csv", "sub_{}.csv"), "npy": ("{}_oof.npy", "{}_test.npy")}
_LABEL_NAMES = ("y_true", "true", "label", "labels", "y", "target")
_FOLD_NAMES = {"fold", "kfold"}


@dataclass(frozen=True, eq=False)
class PredictionFile:
    """`cells` has no id or fold column. Without `ids`, rows go by position."""

    path: Path
    ids: pd.Index | None
    cells: pd.DataFrame


def find_pairs(folder: Path) -> dict[str, tuple[Path, Path]]:
    """Each name's OOF file and test file."""
    if not folder.is_dir():
        raise HarnessError(f"predictions.dir: there is no folder {folder}.")
    pairs: dict[str, tuple[Path, Path]] = {}
    for oof_form, test_form in FORMS.values():
        before, after = oof_form.split("{}")
        for path in sorted(folder.glob(oof_form.format("?*"))):
            name = path.name.removeprefix(before).removesuffix(after)
            if not (test := folder / test_form.format(name)).is_file():
                raise HarnessError(f"{path} has no {test.name} beside it. Add that file, or move this one away.")
            if name in pairs:
                raise HarnessError(f"{folder} holds '{name}' both as CSV and as npy. Keep one form.")
            pairs[name] = path, test
    if not pairs:
        raise HarnessError(
            f"{folder} holds no predictions. Name them oof_X.csv and sub_X.csv, or X_oof.npy and X_test.npy."
        )
    return pairs


def read_array(path: Path) -> Array:
    """Shaped (rows, columns)."""
    try:
        array = np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError):
        array = None
    if not isinstance(array, np.ndarray) or array.ndim not in (1, 2) or array.dtype.kind not in "biufU":
        raise HarnessError(f"{path} is not a plain array of one or two dimensions. Save one with numpy.save.")
    return array[:, None] if array.ndim == 1 else array


def read_file(path: Path, id_column: str | None) -> PredictionFile:
    """A CSV file's ids are under `id_column` or `id`, or else come first."""
    if path.suffix == ".npy":
        return PredictionFile(path, None, pd.DataFrame(read_array(path)))
    table = read_table(path)
    names = [name for name in table if name and name.casefold() not in _FOLD_NAMES]
    if len(names) < 2:
        raise HarnessError(f"{path} needs a column of ids and one of predictions. Without ids, use the npy form.")
    own = next(
        (name for wanted in (id_column, "id") for name in names if name.casefold() == str(wanted).casefold()), names[0]
    )
    return PredictionFile(path, pd.Index(table[own], name=own), table[[name for name in names if name != own]])


def load_pair(name: str, oof_file: PredictionFile, test_file: PredictionFile, basis: Basis) -> Finished:
    """Both files in the basis's row order, once their ids, lengths, labels and values have been checked."""
    task = basis.truth.task
    cells = _in_order(oof_file, basis.train_ids, "train")
    if labels := label_columns(cells, task):
        try:
            check_labels(cells[labels].to_numpy(), basis.truth, oof_file.path)
        except MismatchError as error:
            others = ", ".join(repr(name) for name in cells if name not in labels)[:200]
            raise MismatchError(f"{error} If '{labels[0]}' holds the predictions, delete {others}.") from None
    oof = _predictions(cells.drop(columns=labels), task, oof_file.path, basis.folds >= 0)
    every_row = np.ones(len(basis.test_ids), bool)
    test = _predictions(_in_order(test_file, basis.test_ids, "test"), task, test_file.path, every_row)
    meta = {"name": name, "file": str(oof_file.path), "by_position": oof_file.ids is None}
    return Finished(digest(oof, test)[:12], oof, test, basis.folds, None, meta, basis.groups)


def label_columns(cells: pd.DataFrame, task: Task) -> list[str]:
    """An OOF file often carries the labels too, beside its predictions."""
    spare = cells.shape[1] - task.kind.outputs
    if len(task.targets) > 1:
        return list(task.targets) if spare == len(task.targets) and set(task.targets) <= set(cells) else []
    # Predictions are often headed by the target's name too, so a plainer name for labels goes first.
    wanted = (*_LABEL_NAMES, task.targets[0].casefold())
    return [name for each in wanted for name in cells if str(name).casefold() == each][:1] if spare > 0 else []


def check_labels(given: Array, truth: Truth, path: Path) -> None:
    """Labels may be spelled as in train, or be the classes' positions."""
    if given.shape != truth.y.shape:
        raise MismatchError(f"{path} holds labels shaped {given.shape}, and the competition's are {truth.y.shape}.")
    spellings = [truth.y]
    if truth.task.classes:
        spellings.append(np.array(truth.task.classes, dtype=object)[truth.y.astype(np.intp)])
    wrong = min(int((~_same(given, spelling)).sum()) for spelling in spellings)
    if wrong:
        raise MismatchError(
            f"{wrong:,} of the labels in {path} are not the competition's. Those predictions are for other data, "
            "or for its rows in another order."
        )


def write_pair(folder: Path, name: str, member: Finished, basis: Basis, form: str) -> None:
    task, stem = basis.truth.task, re.sub(r"[^\w.@+-]", "_", name)
    sides = (member.oof, basis.train_ids), (member.test, basis.test_ids)
    for pattern, (predicted, ids) in zip(FORMS[form], sides, strict=True):
        values, path = _ordinal_units(predicted, task, to_positions=False), folder / pattern.format(stem)
        if form == "npy":
            np.save(path, values[:, 0] if values.shape[1] == 1 else values)
        else:
            write_table(
                pd.DataFrame(values, ids.rename(basis.id_column or "id"), task.output_names()).reset_index(), path
            )


def write_labels(folder: Path, truth: Truth) -> None:
    labels = _ordinal_units(truth.y, truth.task, to_positions=False)
    np.save(folder / LABELS, labels[:, 0] if labels.shape[1] == 1 else labels)


def _in_order(file: PredictionFile, ids: pd.Index, part: str) -> pd.DataFrame:
    own, wanted = (file.cells.index, pd.RangeIndex(len(ids))) if file.ids is None else (file.ids, ids)
    try:
        return file.cells.iloc[positions(own, wanted, str(file.path))]
    except MismatchError as error:
        raise MismatchError(f"{error} It must hold each of the competition's {part} rows once.") from None


def _predictions(cells: pd.DataFrame, task: Task, path: Path, needed: Array) -> Array:
    both_classes = type(task.kind) is Binary and cells.shape[1] == 2
    names = task.classes if both_classes else task.output_names()
    if len(names) != cells.shape[1]:
        raise MismatchError(
            f"{path} has {cells.shape[1]} columns of predictions ({', '.join(map(str, cells.columns[:8]))}), and this "
            f"{task.kind.name} task needs {task.kind.outputs}."
        )
    try:
        values = _by_name(cells, names).replace("", "nan").to_numpy().astype(np.float64)
    except ValueError as error:
        raise HarnessError(f"{path} must hold numbers, such as probabilities, not labels or text: {error}.") from None
    if missing := int((~np.isfinite(values[needed])).any(axis=1).sum()):
        raise HarnessError(f"{path} has {missing:,} rows with a missing or infinite prediction. Fill them in.")
    if task.kind.probabilistic and (np.abs(values[needed] - 0.5) > 0.5 + 1e-6).any():
        raise HarnessError(f"{path} has values outside 0 to 1. Turn logits or ranks into probabilities first.")
    if both_classes and not np.allclose(values[needed].sum(axis=1), 1, atol=1e-3):
        raise HarnessError(f"{path} has two columns that are not the two classes' chances. Keep the prediction only.")
    return task.kind.tidy(_ordinal_units(values[:, 1:] if both_classes else values, task, to_positions=True))


def _by_name(cells: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
    """Columns in the order of `names` if each is named so, after a prefix or not. Otherwise as they stand."""
    longest_first = sorted(names, key=len, reverse=True)
    found = {
        next((name for name in longest_first if f"_{column}".endswith(f"_{name}")), None): column
        for column in cells.columns
        if isinstance(column, str)
    }
    return cells[[found[name] for name in names]] if set(found) == set(names) else cells


def _ordinal_units(values: Array, task: Task, to_positions: bool) -> Array:
    """An ordinal target is modelled as class positions, and shared in the classes' own numbers."""
    if not (isinstance(task.kind, Regression) and task.classes):
        return values
    numbers = _numbers(np.array(task.classes, dtype=object))
    if not (np.diff(numbers) > 0).all():
        return values
    own, spots = (
        np.concatenate([[side[0] - 1e6], side, [side[-1] + 1e6]]) for side in (numbers, np.arange(len(numbers)))
    )
    return np.asarray(np.interp(values, own, spots) if to_positions else np.interp(values, spots, own))


def _same(first: Array, second: Array) -> Array:
    same = np.isclose(_numbers(first), _numbers(second), rtol=1e-6)
    same[~same] = first[~same].astype(str) == second[~same].astype(str)
    return np.asarray(same)


def _numbers(cells: Array) -> Array:
    """NaN where a cell is no number."""
    return np.asarray(pd.to_numeric(cells.ravel(), errors="coerce"), dtype=np.float64).reshape(cells.shape)
