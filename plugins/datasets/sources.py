"""Finding the train, test and sample files in a download folder or zip."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from glob import glob
from pathlib import Path, PurePosixPath

from harness import HarnessError
from harness_plugins.datasets.names import name_key

_TABLE = re.compile(r"(\.(csv|tsv|parquet|pq)(\.(gz|bz2|xz|zip))?|\.(gz|zip))$", re.IGNORECASE)
_EXTRA_FOLDERS = ("original", "extra", "external")
# For each role, patterns over a file's name without case or punctuation. The first that matches a file decides.
_ROLES = {
    "sample": ("^samplesubmission$", "(sample|example).*(sub|entry|solution)|sub.*(sample|example|format)", "submi"),
    "train": ("^train$", "^train(ing)?(data|set|dataset)?$", "train"),
    "test": ("^test$", "^test(ing)?(data|set|dataset)?$", "test"),
}


@dataclass(frozen=True)
class TableFile:
    """A table on disk or inside a zip. `name` is its path from the top of that folder or zip."""

    name: PurePosixPath
    path: Path | zipfile.Path

    @property
    def stem(self) -> str:
        return _TABLE.sub("", self.name.name)

    @property
    def is_filed_as_extra(self) -> bool:
        return any(folder.casefold() in _EXTRA_FOLDERS for folder in self.name.parts[:-1])


def list_tables(folder: Path) -> list[TableFile]:
    """The tables in a folder, its subfolders and its zips. Of one table in several forms, the unpacked one is kept."""
    if not folder.exists():
        raise HarnessError(f"There is no folder {folder}. Set data.dir to the folder of the competition's files.")
    if folder.is_dir():
        paths = [*sorted(folder.glob("*")), *sorted(path for path in folder.glob("*/*") if _TABLE.search(path.name))]
        found = [table for path in paths for table in _tables_in(path, path.relative_to(folder).as_posix())]
    else:
        found = list(_tables_in(folder, folder.name))
    found.sort(key=lambda table: (isinstance(table.path, zipfile.Path), len(table.name.suffixes), table.name))
    kept: dict[PurePosixPath, TableFile] = {}
    for table in found:
        kept.setdefault(table.name.parent / table.stem, table)
    return list(kept.values())


def _tables_in(path: Path, name: str) -> Iterator[TableFile]:
    if not _is_table(name) or path.is_dir():
        return
    members = []
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    inner = [member for member in members if _is_table(member)]
    if len(inner) > 1:
        yield from (TableFile(PurePosixPath(name).parent / member, zipfile.Path(path, member)) for member in inner)
    elif inner or len(members) <= 1:
        yield TableFile(PurePosixPath(name), path)


def _is_table(name: str) -> bool:
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(name).parts)
    return bool(_TABLE.search(name)) and not hidden


def find_named(pattern: str, tables: list[TableFile], folders: list[Path]) -> list[TableFile]:
    """The files that a path, name or glob means: among `tables`, else under one of `folders`, else as typed."""
    for names in ([str(table.name) for table in tables], [table.name.name for table in tables]):
        if found := [table for table, name in zip(tables, names, strict=True) if fnmatch(name, pattern)]:
            return found
    typed = str(Path(pattern).expanduser())
    places = [(folder, "*/" * depth + typed) for folder in folders for depth in range(4) if folder.is_dir()]
    for folder, relative in [*([] if Path(typed).is_absolute() else places), (Path(), typed)]:
        matches = [relative] if (folder / relative).is_file() else sorted(glob(relative, root_dir=folder))
        if paths := [folder / match for match in matches if (folder / match).is_file()]:
            return [TableFile(PurePosixPath(path.name), path) for path in paths]
    return [table for table in tables if table.stem == _TABLE.sub("", pattern)]


def find_role(role: str, named: str | None, tables: list[TableFile], folder: Path | None) -> TableFile:
    """The train, test or sample file: the one that the user named, else the one named like it."""
    found = find_named(named, tables, [folder] if folder else []) if named else named_like(role, tables)
    if len(found) == 1:
        return found[0]
    if folder is None:
        raise HarnessError(f"data.{role}: {named} {'matches several files' if found else 'does not exist'}.")
    if found:
        names = ", ".join(str(table.name) for table in found[:8])
        raise HarnessError(f"Several files in {folder} could be the {role} file: {names}. Set data.{role} to one.")
    present = ", ".join(str(table.name) for table in tables[:12]) or "no CSV or parquet file"
    missing = f"'{named}' (data.{role})" if named else f"{role} file"
    optional = ", or data.sample=false to go without" if role == "sample" else ""
    raise HarnessError(f"{folder} has no {missing}; it holds {present}. Add it, or set data.{role}=FILE{optional}.")


def named_like(role: str, tables: list[TableFile]) -> list[TableFile]:
    candidates = [table for table in tables if not table.is_filed_as_extra]
    if role != "sample":
        candidates = [table for table in candidates if not re.search("|".join(_ROLES["sample"]), name_key(table.stem))]
    for depth in sorted({len(table.name.parts) for table in candidates}):
        level = [table for table in candidates if len(table.name.parts) == depth]
        for pattern in _ROLES[role]:
            if found := [table for table in level if re.search(pattern, name_key(table.stem))]:
                return found
    return []
