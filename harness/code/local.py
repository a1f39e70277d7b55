"""Importing the user's own files, and importing them again when they were edited between two runs."""

import ast
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from harness.code.origins import forget_origins, locate, origin_of, package_of
from harness.code.sources import edited_since_import, renew_sources
from harness.code.tracing import follow

# A file is looked at once a run, so that no edit lands between a key and its fit. True marks a reload.
_looked_at: dict[str, bool] = {}
_failed: set[str] = set()


def begin_run() -> None:
    """Take up whatever was edited, installed or upgraded since the last run."""
    importlib.invalidate_caches()
    forget_origins()
    follow.cache_clear()
    _looked_at.clear()
    renew_sources()


def current_module(name: str) -> ModuleType:
    """A module as its file now stands. The working folder is searched too, however Python was started."""
    if package_of(name) not in sys.modules and locate(package_of(name)) is None and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
        forget_origins()
    if origin_of(name) == "local":
        reload_edited(name)
    return sys.modules.get(name) or importlib.import_module(name)


def reload_edited(name: str) -> bool:
    """Reload a local module if it, or a local module that it imports, was edited. Says whether it was reloaded."""
    module = sys.modules.get(name)
    if name in _looked_at or module is None or name == "__main__" or not _has_source(module):
        return _looked_at.setdefault(name, False)
    _looked_at[name] = False
    reloads = [reload_edited(each) for each in _imported_by(module) if origin_of(each) == "local"]
    if any(reloads) or name in _failed or edited_since_import(name):
        # A bytecode file would miss an edit within one second that keeps the size.
        with suppress(OSError):
            Path(getattr(module, "__cached__", None) or "").unlink()
        _failed.add(name)
        importlib.reload(module)
        _failed.remove(name)
        _looked_at[name] = True
    return _looked_at[name]


def _has_source(module: ModuleType) -> bool:
    path = getattr(module.__spec__, "origin", None) or ""
    return path.endswith(".py") and Path(path).is_file()


def _imported_by(module: ModuleType) -> Iterator[str]:
    path = str(module.__file__)
    for node in ast.walk(ast.parse(Path(path).read_bytes(), path)):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=source, names=aliases, level=level):
                yield (parent := resolve_name("." * level + (source or ""), module.__package__))
                yield from (f"{parent}.{alias.name}" for alias in aliases)
