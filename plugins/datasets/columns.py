"""Giving each column one type over all the files."""

from typing import Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd

from harness import Array, HarnessError
from harness_plugins.datasets.cells import DATE_TYPE, MISSING, Cells
from harness_plugins.datasets.names import label_key, respellings
from harness_plugins.datasets.remedies import as_override

TypeName = Literal["number", "text", "date"]

_STRAY_SHARE = 0.03
_FEW_NUMBERS = 20
_FEW_LEVELS = 1000


class ColumnType(TypedDict):
    """How to read a column of any file. `levels` are spellings that train has, which other files' give way to."""

    type: TypeName
    levels: NotRequired[list[str]]
    day_first: NotRequired[bool | None]


def decide_type(pieces: list[Cells], forced: TypeName | None, day_first: bool | None) -> ColumnType:
    """The type of a column, from train's cells and then test's."""
    name = forced or ("number" if _are_numbers(pieces) else "date" if _are_dates(pieces) else "text")
    if name == "date":
        shown = (piece.day_first for piece in pieces if piece.day_first is not None)
        return {"type": name, "day_first": next(shown, None) if day_first is None else day_first}
    return {"type": name} if name == "number" else {"type": name, "levels": _levels(pieces)}


def _are_numbers(pieces: list[Cells]) -> bool:
    """All numbers, or so many different ones that the few words among them are strays and not codes."""
    strays = _stray_share(pieces)
    return strays == 0 or (strays <= _STRAY_SHARE and len(pd.unique(pieces[0].numbers[0])) > _FEW_NUMBERS)


def _stray_share(pieces: list[Cells]) -> float:
    return float(sum(piece.numbers[1].sum() for piece in pieces) / sum(len(piece.column) for piece in pieces))


def _are_dates(pieces: list[Cells]) -> bool:
    return any(piece.looks_like_dates for piece in pieces)


def _levels(pieces: list[Cells]) -> list[str]:
    """Train's levels. `NA` is one, unless test has empty cells in its place."""
    distinct = pieces[0].coded[1]
    own, *others = (set(piece.coded[1][piece.gaps]) for piece in pieces)
    if "" not in own and others == [{""}] and len(own) == 1 and own != {"None"}:
        distinct = distinct[~pieces[0].gaps]
    elif len(distinct) > _FEW_LEVELS:
        distinct = distinct[pieces[0].gaps]
    return sorted(set(distinct) - {""}) if len(distinct) <= _FEW_LEVELS else []


def read_column(
    pieces: list[Cells | int], column: ColumnType, notes: list[str], optional: range = range(0)
) -> Array | pd.Categorical:
    """Several files' cells as one typed column. An integer stands for that many missing values.

    A piece of another type is an error, unless its position is in `optional`: it is then left missing.
    """
    if column["type"] == "text":
        return _read_text(pieces, column["levels"], notes)
    parts = []
    for position, piece in enumerate(pieces):
        if isinstance(piece, int):
            parts.append(np.full(piece, None, dtype=np.float64 if column["type"] == "number" else DATE_TYPE))
            continue
        values, strays = piece.numbers if column["type"] == "number" else piece.dates(column["day_first"])
        if strays.any():
            found = (
                f"Column '{piece.column.name}' of {piece.table.name} has {strays.sum():,} value(s) that are no "
                f"{column['type']}, such as '{str(piece.column.iloc[strays.argmax()])[:60]}'."
            )
            remedy = f"To read it as text, set {as_override('types', piece.column.name, 'text')}."
            if strays.mean() > 0.5 and position not in optional:
                raise HarnessError(f"{found} Spell it alike in all files. {remedy}")
            notes.append(f"{found} They are read as missing. {remedy}")
        parts.append(values)
    return np.concatenate(parts)


def _read_text(pieces: list[Cells | int], known: list[str], notes: list[str]) -> pd.Categorical:
    spelled = [_as_train_spells(piece, known, notes) for piece in pieces if not isinstance(piece, int)]
    positions, levels = pd.concat(spelled).factorize(sort=True)
    codes, start = [], 0
    for piece in pieces:
        if isinstance(piece, int):
            codes.append(np.full(piece, -1))
        else:
            codes.append(positions[start + piece.coded[0]])
            start += len(piece.coded[1])
    return pd.Categorical.from_codes(np.concatenate(codes), levels.astype(str), validate=False)


def _as_train_spells(piece: Cells, known: list[str], notes: list[str]) -> pd.Series:
    distinct = piece.coded[1]
    familiar = distinct.isin(known).to_numpy()
    if familiar.all():
        return distinct
    if len(distinct) <= _FEW_LEVELS and (spellings := respellings(distinct, known, label_key)):
        distinct = distinct.replace(spellings)
        familiar = distinct.isin(known).to_numpy()
    repeats = len(piece.column) >= 10 * len(distinct)
    if repeats and not familiar.any() and not piece.gaps.all() and any(level.lower() not in MISSING for level in known):
        notes.append(
            f"Column '{piece.column.name}' of {piece.table.name} shares no value with train: "
            f"'{distinct[~piece.gaps].iloc[0][:60]}' against '{known[0][:60]}'. Check that both spell it alike."
        )
    return distinct.mask(piece.gaps & ~familiar)


def check_text(train: Cells, test: Cells, notes: list[str]) -> None:
    """Refuse a column of text that holds only numbers in one file and none in the other. Note one mostly of numbers."""
    for numeric, other in ((train, test), (test, train)):
        values, strays = numeric.numbers
        if not strays.any() and not np.isnan(values).all() and np.isnan(other.numbers[0]).all():
            example = other.column.iloc[other.numbers[1].argmax()]
            raise HarnessError(
                f"Column '{train.column.name}' holds numbers in {numeric.table.name} but text in {other.table.name}, "
                f"such as '{str(example)[:60]}'. Spell both alike, "
                f"or set {as_override('types', train.column.name, 'text')}."
            )
    numbers = sum(np.isfinite(piece.numbers[0]).sum() for piece in (train, test))
    if numbers > 0.8 * (len(train.column) + len(test.column)):
        mixed = train if train.numbers[1].any() else test
        notes.append(
            f"Column '{train.column.name}' is read as text, since {mixed.table.name} has values such as "
            f"'{str(mixed.column.iloc[mixed.numbers[1].argmax()])[:60]}' among its numbers. To read those as missing, "
            f"set {as_override('types', train.column.name, 'number')}."
        )
