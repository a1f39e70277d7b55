"""Handing columns to this machine's workers: each is written once, when a fit first needs it."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import joblib

from harness.errors import HarnessError
from harness.fitting.columns import Column
from harness.fitting.job import Table

# A worker keeps columns up to this size, since opening a file would take longer than using one.
_SMALL_BYTES = 1 << 18


@dataclass(frozen=True)
class ColumnFiles:
    """A table whose columns are mapped into memory only while they are in use."""

    paths: dict[str, Path]

    def __getitem__(self, key: str) -> Column:
        path = self.paths[key]
        return _kept(path) if path.stat().st_size <= _SMALL_BYTES else joblib.load(path, mmap_mode="r")


class Scratch:
    def __init__(self, table: Table) -> None:
        self._table, self._paths = table, dict[str, Path]()
        self._temporary = tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)

    def share(self, keys: set[str]) -> ColumnFiles:
        # Sorted, a block's columns come together, so that it is loaded once.
        for key in sorted(keys - self._paths.keys()):
            path = self.folder / str(len(self._paths))
            try:
                joblib.dump(self._table[key], path)
            except OSError as error:
                raise HarnessError(
                    f"Cannot write to {self.folder}: {error.strerror}. Set TMPDIR to a roomier folder."
                ) from error
            self._paths[key] = path
        return ColumnFiles({key: self._paths[key] for key in keys})

    def close(self) -> None:
        self._temporary.cleanup()


@cache
def _kept(path: Path) -> Column:
    return joblib.load(path)
