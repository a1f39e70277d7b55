"""A competition read from its files, as Kaggle hands them out."""

import codecs
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import field_validator

from harness import PART, Data, Dataset, HarnessError, Request, Source, State, read_table, suggest
from harness_plugins.datasets import extra, ids, summary
from harness_plugins.datasets.cells import Cells, Table, as_text
from harness_plugins.datasets.columns import ColumnType, TypeName, check_text, decide_type, read_column
from harness_plugins.datasets.names import with_names_of
from harness_plugins.datasets.outline import Outline, read_outline
from harness_plugins.datasets.sources import TableFile, find_named, find_role, list_tables, named_like
from harness_plugins.datasets.targets import read_classes

MOST_COLUMNS = 20_000
_ROLES = ("train", "test", "sample")
_PARTS = ("train", "extra", "test")


class CompetitionFiles(Dataset):
    """Train, test, the sample submission and any extra rows, from a folder, a zip or DataFrames.

    Every parameter settles something that is otherwise read from the files.
    """

    train: str | None = None
    test: str | None = None
    sample: str | Literal[False] | None = None
    extra: str | Literal[False] | None = None
    """A path, name or glob that must exist, or false for no extra rows."""
    usual_extra: str | None = None
    """An experiment's name for the extra rows. The run goes on without them, and says so."""
    extra_columns: dict[str, str] = {}
    extra_classes: dict[str, str] = {}
    classes: tuple[str, ...] = ()
    types: dict[str, TypeName] = {}
    encoding: str = "utf-8"
    decimal: Literal["point", "comma"] | None = None
    day_first: bool | None = None

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from None

    def load(self, request: Request) -> Data:
        notes: list[str] = []
        files, others = self._find(request)
        train, test, sample = (self._role(role, request, files[role]) for role in _ROLES)
        assert train is not None
        assert test is not None
        test = replace(test, cells=with_names_of(test.cells, train.cells.columns))
        outline = read_outline(request, train, test, sample, self.classes)
        train_ids = None if outline.train_id is None else ids.read_ids(train, outline.train_id)
        test_ids = _test_ids(test, sample, outline)
        extras = self._extras(request, others, train, outline, notes)

        frame, types = self._frame(train, extras, test, outline, notes)
        outcomes = self._outcomes(train, extras, test, outline, notes)
        rows = len(train.cells)
        features = [name for name in types if name != outline.test_id or ids.is_informative(frame[name][:rows])]
        if not features:
            raise HarnessError(f"{train.name} and {test.name} share no feature. Check data.train and data.test.")
        if extras:
            known = frame[features]
            repeats = extra.repeats_of_train(known[:rows], known[rows : len(outcomes)], known[len(outcomes) :])
            if len(dropped := rows + np.flatnonzero(repeats)):
                notes.append(f"{len(dropped):,} extra row(s) repeat a train row's features, and are left out.")
                frame, outcomes = (table.drop(index=dropped).reset_index(drop=True) for table in (frame, outcomes))
        if train_ids is None:
            train_ids = ids.ids_from_content(frame[features][:rows], outcomes[:rows])
        data = Data(
            frame=frame,
            outcomes=outcomes,
            features=tuple(features),
            train_ids=train_ids,
            test_ids=test_ids,
            targets=(_one_hot_name(outline),) if outline.is_one_hot else outline.targets,
            kind=outline.kind,
            sample=outline.sample,
            inferred=summary.as_config(outline),
            schema={"id": outline.test_id, "types": types, "features": features},
            id_column=outline.test_id or "id",
        )
        return replace(data, notes=(*summary.in_words(data, outline, train, extras, test, sample), *notes))

    def sources(self, request: Request) -> dict[str, Source | None] | None:
        if request.frames or type(self) is not CompetitionFiles:  # A subclass may read anything.
            return None
        files, others = self._find(request)
        named = self._named_extras(request, others)
        possible, tried = ([], []) if named or self.extra is False else extra.candidates(others)
        return {
            **{f"{role} {file.name}": file.path for role, file in files.items() if file},
            **{f"extra {number} {file.name}": file.path for number, file in enumerate(named)},
            **{f"possibly extra {file.name}": file.path if tried else None for file in possible},
        }

    def load_new(self, source: Path | pd.DataFrame, schema: State) -> tuple[pd.Index, pd.DataFrame]:
        table = self._table(source.name if isinstance(source, Path) else "the new rows", source)
        table = replace(table, cells=with_names_of(table.cells, [*schema["types"], *filter(None, [schema["id"]])]))
        if missing := [name for name in schema["features"] if name not in table]:
            raise HarnessError(f"{table.name} lacks the column(s) {', '.join(missing[:12])}, which test had. Add them.")
        rows = len(table.cells)
        frame = {name: read_column([_piece(table, name)], column, []) for name, column in schema["types"].items()}
        new_ids = ids.read_ids(table, schema["id"]) if schema["id"] in table else _positions(rows)
        return new_ids, pd.DataFrame({**frame, PART: _parts(0, 0, rows)})

    def _find(self, request: Request) -> tuple[dict[str, TableFile | None], list[TableFile]]:
        """The file of each role that needs one, and the folder's other tables."""
        tables = list_tables(request.folder) if request.folder and not {"train", "test"} <= set(request.frames) else []
        files = {role: self._file(role, request, tables) for role in _ROLES}
        # A file that a DataFrame stands in for must not come back as extra rows.
        replaced = [file for role in _ROLES if role in request.frames for file in named_like(role, tables)]
        used = {file.name for file in (*files.values(), *replaced) if file}
        return files, [table for table in tables if table.name not in used]

    def _file(self, role: str, request: Request, tables: list[TableFile]) -> TableFile | None:
        named = getattr(self, role)
        if role in request.frames or named is False or (role == "sample" and not named and "test" in request.frames):
            return None
        if request.folder is None and not named:
            optional = ", or data.sample=false to go without" * (role == "sample")
            raise HarnessError(
                f"There is no {role} table. Pass it as a DataFrame, or set data.dir or data.{role}=FILE{optional}."
            )
        return find_role(role, named, tables, request.folder)

    def _named_extras(self, request: Request, files: list[TableFile]) -> list[TableFile]:
        pattern = self.extra is not False and (self.extra or self.usual_extra)
        return find_named(pattern, files, [*filter(None, [request.folder]), *request.elsewhere]) if pattern else []

    def _role(self, role: str, request: Request, file: TableFile | None) -> Table | None:
        if role in request.frames:
            return self._table(f"the {role} frame", request.frames[role])
        return None if file is None else self._table(str(file.name), file.path)

    def _table(self, name: str, source: Any) -> Table:
        if isinstance(source, pd.DataFrame):
            named_index = any(level is not None and level not in source.columns for level in source.index.names)
            cells = source.reset_index(drop=not named_index).rename(columns=str)
            if cells.columns.has_duplicates:
                twice = cells.columns[cells.columns.duplicated()][0]
                raise HarnessError(f"{name} has several columns named '{twice}'. Give each column its own name.")
        else:
            cells = read_table(source, encoding=self.encoding)
        if cells.shape[1] > 2:  # A saved index is row numbers under no name.
            cells = cells.drop(columns=["", "Unnamed: 0"], errors="ignore")
        _check_shape(name, cells)
        return Table(name, cells, {"point": ".", "comma": ",", None: None}[self.decimal])

    def _extras(
        self, request: Request, files: list[TableFile], train: Table, outline: Outline, notes: list[str]
    ) -> list[Table]:
        def read(name: str, source: Any) -> Table:
            table = self._table(name, source)
            return replace(table, cells=with_names_of(table.cells.rename(columns=self.extra_columns), train.cells))

        if self.extra is False:
            return []
        if "extra" in request.frames:
            tables = [read("the extra frame", request.frames["extra"])]
        else:
            tables = [read(str(file.name), file.path) for file in self._named_extras(request, files)]
        if tables:
            return [extra.usable_rows(table, train, outline, self.extra_classes, notes) for table in tables]
        if self.extra:
            raise HarnessError(f"No file matches data.extra={self.extra}. Check the path, or set data.extra=false.")
        found = extra.discover(
            files, lambda file: read(str(file.name), file.path), train, outline, self.extra_classes, notes
        )
        if self.usual_extra and not found:
            notes.append(f"{self.usual_extra} was not found, so training uses the competition's rows alone.")
        return found

    def _frame(
        self, train: Table, extras: list[Table], test: Table, outline: Outline, notes: list[str]
    ) -> tuple[pd.DataFrame, dict[str, ColumnType]]:
        if unknown := [name for name in self.types if name not in train]:
            advice = suggest(unknown[0], train.cells.columns)
            raise HarnessError(f"data.types names '{unknown[0]}', which is not a column of {train.name}. {advice}")
        columns, types = {}, {}
        for name in train.cells.columns:
            if name in test and name not in outline.targets:
                known = [train[name], test[name]]
                types[name] = decide_type(known, self.types.get(name), self.day_first)
                if types[name]["type"] == "text" and name not in self.types and name != outline.test_id:
                    check_text(known[0], known[1], notes)
                pieces = [known[0], *(_piece(table, name) for table in extras), known[1]]
                columns[name] = read_column(pieces, types[name], notes, optional=range(1, len(pieces) - 1))
        columns[PART] = _parts(len(train.cells), sum(len(table.cells) for table in extras), len(test.cells))
        return pd.DataFrame(columns, copy=False), types

    def _outcomes(
        self, train: Table, extras: list[Table], test: Table, outline: Outline, notes: list[str]
    ) -> pd.DataFrame:
        columns = {}
        for name in train.cells.columns:
            is_target = name in outline.targets
            if is_target and outline.classes and not outline.is_one_hot:
                codes = [read_classes(table[name], outline.classes, {})[0] for table in (train, *extras)]
                columns[name] = pd.Categorical.from_codes(np.concatenate(codes), outline.classes)
            elif is_target or (name not in test and name != outline.train_id):
                own = train[name]
                column = decide_type([own], "number" if is_target else self.types.get(name), self.day_first)
                pieces = [own, *(_piece(table, name) for table in extras)]
                columns[name] = read_column(pieces, column, notes, optional=range(1, len(pieces)))
        outcomes = pd.DataFrame(columns, copy=False)
        if outline.is_one_hot:
            positions = outcomes[list(outline.targets)].to_numpy().argmax(axis=1)
            outcomes[_one_hot_name(outline)] = pd.Categorical.from_codes(positions, outline.classes)
        return outcomes


def _check_shape(name: str, cells: pd.DataFrame) -> None:
    if cells.empty:
        raise HarnessError(f"{name} has no rows. Download or write it again.")
    if cells.shape[1] > MOST_COLUMNS:
        raise HarnessError(f"{name} has {cells.shape[1]:,} columns, and the limit is {MOST_COLUMNS:,}. Drop some.")
    if PART in cells.columns:
        raise HarnessError(f"{name} has a column named {PART}, a name that the harness needs. Rename it.")
    first = as_text(cells.iloc[:, 0])
    if (
        re.fullmatch(r"(grand |sub)?totals?:?|sum", first.iloc[-1].strip().lower())
        and (first == first.iloc[-1]).sum() == 1
    ):
        raise HarnessError(f"The last row of {name} is a total ('{first.iloc[-1]}'). Delete that row.")
    again = np.flatnonzero(first == cells.columns[0])
    if len(again) and cells.shape[1] > 1 and list(cells.iloc[again[0]]) == list(cells.columns):
        raise HarnessError(f"{name} repeats its header in row {again[0] + 1:,}. Delete that row.")


def _piece(table: Table, name: str) -> Cells | int:
    return table[name] if name in table else len(table.cells)


def _parts(*sizes: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.repeat(np.arange(3, dtype=np.int8), sizes), _PARTS)


def _positions(rows: int) -> pd.Index:
    return pd.RangeIndex(rows).astype(str)


def _one_hot_name(outline: Outline) -> str:
    return "|".join(outline.targets)


def _test_ids(test: Table, sample: Table | None, outline: Outline) -> pd.Index:
    """Test's own ids, else the sample's row by row, else the row numbers."""
    own = None if outline.test_id is None else ids.read_ids(test, outline.test_id)
    column = outline.sample.id_column if outline.sample else None
    if sample is not None:
        ids.check_sample_ids(sample, column, test, own)
    if own is not None:
        return own
    return _positions(len(test.cells)) if sample is None or column is None else ids.read_ids(sample, column)
