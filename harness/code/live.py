"""The digest of objects in memory: a notebook's classes and functions, and any value given as a parameter.

Local code has no source that can be trusted: cells are run again and globals are set from outside. So the objects
themselves are followed, through bytecode, globals, defaults and closures, until installed code or a library is met.
"""

import copyreg
import sys
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, partial, reduce
from importlib.util import resolve_name
from pathlib import Path
from types import CellType, CodeType, FunctionType, GetSetDescriptorType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from harness.code import bytecode
from harness.code.local import current_module
from harness.code.origins import locate, origin_of, package_of
from harness.code.tracing import WHOLE_MODULE, Reference
from harness.contracts.plugin import Plugin
from harness.errors import HarnessError, blamed
from harness.store.keys import digest

# Documentation, caches, and what Python and pydantic derive from the rest of a class.
_DERIVED = (
    *("__abstractmethods__", "__annotations__", "__class_vars__", "__dataclass_", "__dict__", "__doc__"),
    *("__firstlineno__", "__module__", "__orig_bases__", "__parameters__", "__private_attributes__", "__pydantic_"),
    *("__signature__", "__slotnames__", "__static_attributes__", "__weakref__", "_abc_impl", "model_computed_fields"),
    "model_fields",
)
_LOCKS = type(threading.Lock()), type(threading.RLock())
_INERT = (*_LOCKS, GetSetDescriptorType, weakref.WeakKeyDictionary, weakref.WeakValueDictionary)
_UNTRACEABLE = ("__import__", "eval", "exec", "globals")
_IMMUTABLE_TYPE = 1 << 8
CACHED_FUNCTION = type(cache(len))


class Reach:
    """Describes objects, and notes all that they reach.

    `installed` and `libraries` are where the following stopped. `homes` are the local modules that hold the code,
    `classes` the local classes, and `modules` the names that the code takes from local module objects.
    """

    def __init__(self) -> None:
        self.installed: set[Reference] = set()
        self.libraries: set[str] = set()
        self.homes: set[str] = set()
        self.classes: list[type] = []
        self.modules: dict[ModuleType, dict[str, Any]] = defaultdict(dict)
        self._seen: dict[int, tuple[Any, Any]] = {}

    def describe(self, value: Any) -> Any:
        """JSON that differs whenever the value could behave differently."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) in (bytes, bytearray):
            return ["bytes", digest(np.frombuffer(value, np.uint8))]
        if type(value) is tuple:
            return ["tuple", *map(self.describe, value)]
        if id(value) not in self._seen:
            # The value is kept so that its id is not reused. The number stands in for it within itself.
            self._seen[id(value)] = value, ["again", len(self._seen)]
            self._seen[id(value)] = value, [digest(self._parts(value))]
        return self._seen[id(value)][1]

    def named(self, path: str) -> Any:
        """What `package.module.Class` or `module:Class` names. Only local code is imported to find out."""
        steps = path.replace(":", ".").split(".")
        if not all(step.isidentifier() for step in steps):
            return path
        modules = [".".join(steps[:count]) for count in range(1, len(steps) + 1)]
        depth = max((count for count, name in enumerate(modules) if name in sys.modules or locate(name)), default=0)
        return self._import(modules[depth], tuple(steps[depth + 1 : depth + 2]))

    def _parts(self, value: Any) -> Any:
        kind, each = type(value), self.describe
        if kind is list:
            return [each(item) for item in value]
        if kind in (dict, MappingProxyType):
            return {"dict": [[each(key), each(item)] for key, item in value.items()]}
        if isinstance(value, set | frozenset):
            return {"set": [each(item) for item in sorted(value, key=repr)], "class": each(kind)}
        if kind in (np.ndarray, np.memmap):
            return [value.shape, each(value.tolist())] if value.dtype.hasobject else [str(value.dtype), value]
        if isinstance(value, pd.DataFrame):
            return [each(value.columns), each(value.index), [each(column.array) for _, column in value.items()]]
        if isinstance(value, pd.Series):
            return [each(value.name), each(value.index), each(value.array)]
        if isinstance(value, pd.Index):
            return [each(tuple(value.names)), str(value.dtype), each(value.to_numpy())]
        if isinstance(value, pd.Categorical):
            return [each(value.codes), each(value.categories), value.ordered]
        if isinstance(value, pd.api.extensions.ExtensionArray):
            return [str(value.dtype), each(value.to_numpy()), each(np.asarray(value.isna()))]
        if isinstance(value, BaseModel):
            named = [self.named(path) for path in value.imports()] if isinstance(value, Plugin) else []
            return [each(kind), each(fields_of(value)), named]
        return self._code(value)

    def _code(self, value: Any) -> Any:
        each = self.describe
        match value:
            case ModuleType():
                return self._import(value.__name__, (), value)
            case type():
                return self._by_name(value) or self._class(value)
            case FunctionType():
                return self._by_name(value) or self._function(value)
            case CodeType():
                return each(bytecode.operations(value))
            case MethodType():
                return [each(value.__func__), each(value.__self__)]
            case partial() if type(value) is partial:
                return each((value.func, value.args, value.keywords, _attributes(value)))
            case CellType():
                return [each(item) for item in _contents(value)]
            case property():
                return ["property", each(value.fget), each(value.fset)]
            case cached_property():
                return ["cached_property", each(value.func)]
            case staticmethod() | classmethod():
                return [type(value).__name__, each(value.__func__)]
        return type(value).__name__ if isinstance(value, _INERT) else self._object(value)

    def _by_name(self, value: Any) -> Any:
        """Installed code and libraries go by name, unless the name now stands for something else."""
        module, name = str(value.__module__), value.__qualname__
        is_compiled = isinstance(value, type) and value.__flags__ & _IMMUTABLE_TYPE
        if origin_of(module) == "local":
            return [name, _compiled(sys.modules.get(module))] if is_compiled else None
        if not is_compiled and look_up(module, name) is not value:
            return None
        if origin_of(module) == "installed" or (isinstance(value, type) and issubclass(value, Plugin)):
            self.installed.add((module, name.partition(".")[0]))
        else:
            self.libraries.add(package_of(module))
        return [module, name]

    def _class(self, kind: type) -> Any:
        self.homes.add(kind.__module__)
        self.classes.append(kind)
        own = {name: each for name, each in sorted(vars(kind).items()) if not name.startswith(_DERIVED)}
        return [kind.__name__, self.describe((type(kind), *kind.__bases__)), self.describe(own)]

    def _function(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        home = scope.get("__name__", "__main__")
        given = self.describe(
            (function.__defaults__, function.__kwdefaults__, function.__closure__, _attributes(function))
        )
        if home in sys.modules and origin_of(home) == "library":
            # A library's wrapper, such as a decorator's: what it wraps is in its closure.
            self.libraries.add(package_of(home))
            return [home, code.co_qualname, given]
        self.homes.update((home, str(function.__module__)))
        reads = []
        for name, *attributes in (*bytecode.global_reads(code), *([each] for each in bytecode.quoted_reads(code))):
            if name in scope:
                with blamed(f"{function.__qualname__} reads `{name}`"):
                    reads.append(self._read(scope[name], attributes))
            elif name in _UNTRACEABLE:
                raise HarnessError(
                    f"{function.__qualname__} calls {name}(), so an edit to what it reaches could go unnoticed. "
                    "Name the functions and values that it uses."
                )
        package = scope.get("__package__")
        imported = [self._import(resolve_name(module, package), names) for module, names in bytecode.imports(code)]
        return [self.describe(code), given, reads, imported]

    def _read(self, value: Any, attributes: list[str]) -> Any:
        """Of a module, only the attribute that is taken counts."""
        if not (isinstance(value, ModuleType) and attributes and attributes[0] in vars(value)):
            return self.describe(value)
        name, origin = attributes[0], origin_of(value.__name__)
        if origin == "library":
            return self._import(value.__name__, ())
        if origin == "local":
            self.homes.add(value.__name__)
            self.modules[value][name] = vars(value)[name]
        return self._read(vars(value)[name], attributes[1:])

    def _import(self, name: str, names: tuple[str, ...], module: ModuleType | None = None) -> Any:
        """These names of a module or, with none, all of it."""
        if origin_of(name) == "library":
            self.libraries.add(package_of(name))
            return name
        if origin_of(name) == "installed" and (module is None or module is sys.modules.get(name)):
            self.installed.update((name, each) for each in names or (WHOLE_MODULE,))
            return name
        with blamed(f"Importing {name}"):
            module = module or current_module(name)
            for each in names:
                if each not in vars(module) and locate(f"{name}.{each}"):
                    current_module(f"{name}.{each}")
        self._hold_parents(name)
        self.homes.add(name)
        wanted = names or sorted(each for each in vars(module) if not each.startswith("__"))
        taken = {each: vars(module)[each] for each in wanted if each in vars(module)}
        self.modules[module] |= taken
        return [self.describe(taken), _compiled(module)]

    def _hold_parents(self, name: str) -> None:
        parent, _, child = name.rpartition(".")
        if parent in sys.modules and name in sys.modules:
            self.modules[sys.modules[parent]][child] = sys.modules[name]
            self._hold_parents(parent)

    def _object(self, value: Any) -> Any:
        """Anything else is what pickle would rebuild it from."""
        kind = type(value)
        own = getattr(value, "__dict__", {})
        if isinstance(value, CACHED_FUNCTION):
            return self._by_name(value) or self.describe(value.__wrapped__)
        if package_of(kind.__module__) == "numba" and "py_func" in own:
            # Its pickle holds a random id, and whatever happens to have been compiled.
            signatures = None if own.get("_can_compile", True) else str(list(own["overloads"]))
            settings = own.get("targetoptions"), str(own.get("locals")), signatures
            return self._by_name(value) or self.describe((own["py_func"], *settings))
        try:
            reduced = copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
        except Exception as error:
            raise HarnessError(
                f"a {kind.__name__} cannot be part of a fit's key ({error}). Create it inside the method that uses it."
            ) from None
        if isinstance(reduced, str):
            module = sys.modules.get(getattr(value, "__module__", None) or kind.__module__)
            return [reduced, kind.__name__, module and self._import(module.__name__, (reduced,), module)]
        return [self.describe(list(part) if isinstance(part, Iterator) else part) for part in reduced]


def fields_of(model: BaseModel) -> dict[str, Any]:
    declared = {name: getattr(model, name) for name in type(model).model_fields}
    return declared | (model.model_extra or {}) | (model.__pydantic_private__ or {})


def look_up(module: str, name: str) -> Any:
    """What a qualified name stands for in a module that is already imported, else None."""
    return reduce(lambda owner, step: getattr(owner, step, None), name.split("."), sys.modules.get(module))


def _attributes(function: Any) -> dict[str, Any]:
    """Without what `functools.wraps` copies for display, which a library may or may not have filled in by then."""
    return {name: each for name, each in vars(function).items() if name not in ("__doc__", "__signature__")}


def _contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _compiled(module: ModuleType | None) -> str | None:
    """A local extension module has no bytecode to follow, so its file counts."""
    path = getattr(module, "__file__", None) or ""
    return digest(np.frombuffer(Path(path).read_bytes(), np.uint8)) if path.endswith((".so", ".pyd")) else None
