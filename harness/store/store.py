"""Entries on shelves, written atomically and computed once however many processes want them."""

import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from filelock import BaseFileLock, FileLock

from harness.contracts.plugin import State
from harness.errors import HarnessError
from harness.store.entry import array_bytes, is_sound, read_meta, read_value, write_entry

FORMAT = "v1"

Shelf = Literal[
    "fits", "members", "uses", "rows", "runs", "recipes", "models", "pipelines", "blocks", "blends", "reports"
]

_T = TypeVar("_T")

# Columns that are made faster than this would repay their writing only after many reads, and they fill the disk.
_BYTES_A_SECOND = 200e6
_ALWAYS_KEPT_BYTES = 4e6


class _WriteError(HarnessError):
    pass


@dataclass(frozen=True)
class Store:
    """`root` is read and written; `attached` stores are only read."""

    root: Path
    attached: tuple[Path, ...] = ()
    _damaged: set[Path] = field(default_factory=set, compare=False)

    def get(self, shelf: Shelf, key: str) -> State:
        """The value, or None if it is missing or damaged."""
        return self._read(shelf, key, read_value)

    def meta(self, shelf: Shelf, key: str) -> dict[str, Any] | None:
        return self._read(shelf, key, read_meta)

    def has(self, shelf: Shelf, key: str) -> bool:
        """Whether the entry is there and undamaged."""
        return bool(self._read(shelf, key, is_sound))

    def keys(self, shelf: Shelf) -> list[str]:
        folders = [root / FORMAT / shelf for root in (self.root, *self.attached)]
        return sorted({path.stem for folder in folders for path in folder.glob("*.zip")})

    def path(self, shelf: Shelf, key: str) -> Path:
        return self.root / FORMAT / shelf / f"{key}.zip"

    def put(self, shelf: Shelf, key: str, value: State, meta: dict[str, Any] | None = None) -> None:
        path = self.path(shelf, key)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                write_entry(draft, value, meta or {})
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def keep(self, shelf: Shelf, key: str, value: State, meta: dict[str, Any] | None = None) -> None:
        """`put` for what is cheap to derive again, so that a read-only store still serves its fits."""
        if self.is_writable():
            self.put(shelf, key, value, meta)

    def fetch(
        self,
        shelf: Shelf,
        key: str,
        compute: Callable[[], State],
        describe: Callable[[State], dict[str, Any]] | None = None,
        is_worth_keeping: Callable[[State, float], bool] = lambda value, seconds: True,
    ) -> State:
        """The stored value, computed first if no process has done so. `describe` gives a new value's meta."""
        if (value := self.get(shelf, key)) is not None:
            return value
        if not self.is_writable():
            return compute()
        with self.lock(key):
            if (value := self.get(shelf, key)) is None:
                started = time.perf_counter()
                value = compute()
                if is_worth_keeping(value, time.perf_counter() - started):
                    with suppress(_WriteError):  # It can be derived again, and a large one may be all that won't fit.
                        self.put(shelf, key, value, describe(value) if describe else None)
        return value

    def fetch_for_fold(self, key: str, compute: Callable[[], State]) -> State:
        """`fetch` for what members share within a fold. Large columns that are quick to make are not kept."""
        return self.fetch("blocks", key, compute, is_worth_keeping=_is_slow_or_small)

    def lock(self, key: str) -> BaseFileLock:
        """A lock that the system frees when its holder dies."""
        folder = self.root / FORMAT / "locks"
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / f"{key}.lock")

    def is_writable(self) -> bool:
        nearest = next(folder for folder in (self.root, *self.root.absolute().parents) if folder.exists())
        return os.access(nearest, os.W_OK)

    def require_writable(self) -> None:
        if not self.is_writable():
            raise HarnessError(
                f"The store {self.root} is read-only, and there are fits to keep. "
                f"Set cache.dir to a folder you can write, and reuse this one with cache.attach=[{self.root}]."
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise _WriteError(
                f"Cannot write to the store {self.root}: {error.strerror}. Finished fits are kept. "
                "Free some space (command=prune helps) or set cache.dir to another folder."
            ) from error

    def _read(self, shelf: Shelf, key: str, read: Callable[[Path], _T]) -> _T | None:
        for root in (self.root, *self.attached):
            path = root / FORMAT / shelf / f"{key}.zip"
            try:
                return read(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except MemoryError:
                raise
            except Exception as error:  # Damage can surface as almost any error of zipfile, JSON or NumPy.
                if path not in self._damaged:
                    self._damaged.add(path)
                    print(f"The store entry {path} is damaged ({error}); it will be recomputed.", file=sys.stderr)
        return None


def _is_slow_or_small(value: State, seconds: float) -> bool:
    return array_bytes(value) <= _ALWAYS_KEPT_BYTES + seconds * _BYTES_A_SECOND
