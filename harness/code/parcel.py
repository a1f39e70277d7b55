"""Sending work to another process, so that it runs the very code that its key describes."""

import functools
import io
import marshal
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from harness.code.live import CACHED_FUNCTION, Reach
from harness.code.origins import installed_version, locate, origin_of, package_of, versions
from harness.code.tracing import Reference, follow
from harness.contracts.plugin import Plugin
from harness.errors import blamed

_ENGINE = ("harness.fitting.fit", "fit_fold"), ("harness.kinds", "*")


@dataclass(frozen=True)
class Needs:
    """What cannot be sent and must be there already: installed code, by its digest, and libraries."""

    code: dict[Reference, str]
    libraries: dict[str, str]

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(self.code | other.code, self.libraries | other.libraries)

    def unmet(self, trust_code: bool = False) -> str | None:
        """The first thing that this process lacks."""
        for name, version in self.libraries.items():
            if (found := installed_version(name)) != version:
                return f"has {name} {found}, not {version}" if found else f"lacks {name} {version}"
        for (module, name), code in ({} if trust_code else self.code).items():
            if locate(module) is None:
                return f"lacks {module if locate(package_of(module)) else package_of(module)}"
            if follow((module, name))[0] != code:
                return f"has another version of {module}:{name}"
        return None


@dataclass(frozen=True)
class Parcel:
    """A value with the local code that it uses, which is sent whole: the receiver needs none of the user's files."""

    content: bytes
    needs: Needs

    @contextmanager
    def opened(self) -> Iterator[Any]:
        value, modules = pickle.loads(self.content)
        # Stand-ins for the user's modules serve the imports inside functions, and must not outlast this work.
        before = {name: sys.modules.get(name) for name in modules}
        sys.modules.update(modules)
        try:
            yield value
        finally:
            for name, module in before.items():
                del sys.modules[name]
                sys.modules.update({name: module} if module else {})


def pack(value: Any, plugins: Sequence[Plugin]) -> Parcel:
    """`plugins` are all those within `value`."""
    reach = Reach()
    reach.describe(tuple(plugins))
    for kind in reach.classes:
        # pydantic keeps the variables of the function that defined a class, and has no more use for them.
        if vars(kind).get("__pydantic_complete__"):
            setattr(kind, "__pydantic_parent_namespace__", None)  # noqa: B010
    modules = {module.__name__: module for module in reach.modules if origin_of(module.__name__) == "local"}
    homes = {name for name in reach.homes if name in sys.modules and origin_of(name) == "local"}
    buffer = io.BytesIO()
    with (
        ExitStack() as stack,
        blamed("Its code cannot be sent to a worker (executor.workers=1, with no time_budget, needs none)"),
    ):
        for name in homes - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        _Packer(buffer, reach).dump((value, modules))
    return Parcel(buffer.getvalue(), _needs(reach))


def _needs(reach: Reach) -> Needs:
    traced = {start: follow(start) for start in (*_ENGINE, *sorted(reach.installed))}
    libraries = versions(reach.libraries.union(*(names for _, names in traced.values())))
    return Needs({start: code for start, (code, _) in traced.items()}, {n: installed_version(n) for n in libraries})


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, reach: Reach) -> None:
        super().__init__(file)
        self._reach = reach

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and origin_of(value.__name__) == "local":
            # Only what the code takes from it: the rest may be large, or impossible to send.
            return ModuleType, (value.__name__,), dict(self._reach.modules.get(value, {}))
        if isinstance(value, CACHED_FUNCTION) and origin_of(value.__module__) == "local":
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name, which errors should give.
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
