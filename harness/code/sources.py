"""One copy of each installed module's source, which is both what is hashed and what is imported.

A file can be edited between the making of a key and the import that runs it: while a kernel is alive, or during a
long run. So a source is pinned when first read, and this process and its workers then import the pinned text.
"""

import atexit
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from harness.code.origins import ENGINE, locate, package_of, plugin_packages
from harness.errors import HarnessError

_pinned: dict[str, bytes] = {}
_watched = {ENGINE}
_reloaded: set[str] = set()
_imported_at: dict[str, int] = {}
_STARTED = time.time_ns()


def source_of(name: str) -> bytes:
    """Empty for a module that has no source file."""
    if name not in _pinned:
        _watched.add(package_of(name))
        if name in sys.modules and edited_since_import(name):
            raise HarnessError(f"{name} was edited after it was imported. Run again.")
        _pinned[name] = _read(locate(name))
    return _pinned[name]


def pinned() -> dict[str, bytes]:
    return dict(_pinned)


def adopt(sources: Mapping[str, bytes]) -> bool:
    """Import another process's sources from now on. Says whether that came in time for all of them."""
    late = {name for name, source in sources.items() if name in sys.modules and source_of(name) != source}
    _pinned.update({name: source for name, source in sources.items() if name not in late})
    _watched.update(map(package_of, sources))
    return not late


def renew_sources() -> None:
    """If a plugin package was edited, forget them all, so that they are imported and hashed afresh."""
    if any(package_of(name) == ENGINE for name in _reloaded):
        raise HarnessError("harness itself was edited and partly reloaded. Restart the kernel.")
    _watched.update(plugin_packages())
    renewable = _watched - {ENGINE}
    names = [name for name in {*sys.modules, *_pinned} if package_of(name) in renewable]
    if _reloaded or any(
        _pinned[name] != _read(locate(name)) if name in _pinned else edited_since_import(name) for name in names
    ):
        _reloaded.clear()
        for name in names:
            _pinned.pop(name, None)
            sys.modules.pop(name, None)


def edited_since_import(name: str) -> bool:
    module = sys.modules[name]
    if not (path := getattr(module, "__file__", None)):
        return False
    with suppress(OSError):
        source = os.stat(path)
        # A change that is dated in the future says only that the file server's clock is ahead.
        if _imported_at.get(name, _STARTED) < source.st_ctime_ns <= time.time_ns():
            return True
        if name not in _imported_at:
            # It was imported before harness was, and its bytecode file dates that import.
            return os.stat(getattr(module, "__cached__", None) or path).st_mtime_ns < source.st_mtime_ns < _STARTED
    return False


class FromText(SourceFileLoader):
    """Loads a given text as a module's source. Bytecode files miss an edit within one second that keeps the size."""

    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(self._source, self._file(), "exec", dont_inherit=True)

    def _file(self) -> str:
        """Tracebacks and numba's cache go by the file that the code names, so it must hold this text."""
        if Path(self.path).read_bytes() == self._source:
            return self.path
        folder = tempfile.TemporaryDirectory(prefix="harness-")
        atexit.register(folder.cleanup)
        copy = Path(folder.name, Path(self.path).name)
        copy.write_bytes(self._source)
        return str(copy)


class _Watcher:
    """Dates every import, and steps in when a watched file, or its bytecode, may not be the pinned source."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        _imported_at[name] = time.time_ns()
        if package_of(name) not in _watched:
            return None
        spec = PathFinder.find_spec(name, path) if path else self._ask_others(name)
        source = _read(spec)
        if spec is None:
            return None
        is_edited = _pinned.setdefault(name, source) != source
        if not is_edited and _clears_old_bytecode(spec):
            return None
        if is_edited and target is not None:
            _reloaded.add(name)
            return None
        spec.loader = FromText(name, str(spec.origin), _pinned[name])
        return spec

    def _ask_others(self, name: str) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Watcher))
        return next(filter(None, (finder.find_spec(name, None) for finder in others)), None)


def _clears_old_bytecode(spec: ModuleSpec) -> bool:
    """Delete bytecode that predates the source, which Python might still trust. False if it cannot be deleted."""
    try:
        bytecode, source = spec.cached, str(spec.origin)
        if bytecode and bytecode != source and os.stat(bytecode).st_mtime_ns <= os.stat(source).st_mtime_ns:
            os.unlink(bytecode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def _read(spec: ModuleSpec | None) -> bytes:
    with suppress(FileNotFoundError):
        if spec is not None and spec.origin is not None and spec.origin.endswith(".py"):
            return Path(spec.origin).read_bytes()
    return b""


def _pin_engine() -> None:
    """All of it, and at once: it is imported piece by piece, and cannot be renewed."""
    root = Path(__file__).parents[1]
    for path in root.rglob("*.py"):
        name = ".".join([ENGINE, *path.relative_to(root).with_suffix("").parts])
        _pinned[name.removesuffix(".__init__")] = path.read_bytes()


_pin_engine()
sys.meta_path.insert(0, _Watcher())
