"""Where a module comes from, which decides how it counts in a key.

| origin    | what it is                                     | counts by                 |
|-----------|------------------------------------------------|---------------------------|
| installed | the engine, and packages that declare plugins  | its source                |
| library   | the standard library, and any other package    | its version               |
| local     | a notebook, a script, a file beside the config | the objects now in memory |
"""

import re
import sys
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

CONFIGS = "harness.configs"
ENGINE = "harness"

# These move data about or check it, and compute nothing.
_PLUMBING = {"filelock", "joblib", "pydantic", "rich", "threadpoolctl"}
# Looking up an import's distribution is slow, so the common exception is spelled out.
_DISTRIBUTIONS = {"sklearn": "scikit-learn"}


def package_of(module: str) -> str:
    return module.partition(".")[0]


@cache
def entry_points() -> metadata.EntryPoints:
    found: Any = metadata.entry_points()
    groups = sorted(group for group in found.groups if group.startswith(f"{ENGINE}."))
    return metadata.EntryPoints(each for group in groups for each in found.select(group=group))


@cache
def plugin_packages() -> set[str]:
    return {package_of(entry.value.partition(":")[0]) for entry in entry_points() if entry.group != CONFIGS}


@cache
def origin_of(module: str) -> Literal["installed", "library", "local"]:
    if module != (package := package_of(module)):
        return origin_of(package)
    if package == ENGINE or package in plugin_packages():
        return "installed"
    if package == "__main__":
        return "local"
    if (spec := locate(package)) is None:
        return "local" if package in sys.modules else "library"
    places = [spec.origin] if spec.submodule_search_locations is None else list(spec.submodule_search_locations)
    if not places or not (spec.has_location or spec.submodule_search_locations):
        return "library"
    folder = Path(str(places[0])).parent
    if package in sys.stdlib_module_names and folder.is_relative_to(sys.base_prefix):
        return "library"
    # An editable install has a version too, but its code changes under it.
    return "library" if _holds_distributions(folder) and installed_version(package) else "local"


@cache
def locate(name: str) -> ModuleSpec | None:
    """Find a module without importing it or its parent packages."""
    parent, _, child = name.rpartition(".")
    if not parent:
        return getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
    folders = getattr(locate(parent), "submodule_search_locations", None)
    # A folder without `__init__.py` would ask for its parent module under its full name, and later look again.
    spec = PathFinder.find_spec(child, list(folders)) if folders else None
    if spec is not None and spec.submodule_search_locations is not None:
        spec.submodule_search_locations = list(spec.submodule_search_locations)
    return spec


def versions(packages: set[str]) -> dict[str, str]:
    """The versions of those of these libraries that compute."""
    return {name: _version(name) for name in sorted(packages - _PLUMBING - sys.stdlib_module_names)}


@cache
def installed_version(package: str) -> str:
    try:
        return metadata.version(_DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:
        return ", ".join(metadata.version(name) for name in _distributions().get(package, ()))


def forget_origins() -> None:
    """Packages may have been installed or upgraded since the last run."""
    for each in (entry_points, plugin_packages, origin_of, locate, installed_version, _distributions):
        each.cache_clear()


def _version(package: str) -> str:
    """A library upgraded after its import is neither the old version nor the new one: workers would load the new."""
    installed, loaded = installed_version(package), getattr(sys.modules.get(package), "__version__", None)
    if not isinstance(loaded, str):
        return installed
    releases = [re.findall(r"\d+", each.partition("+")[0])[:3] for each in (installed, loaded)]
    return installed if all(a == b for a, b in zip(*releases, strict=False)) else f"{installed} with {loaded} loaded"


@cache
def _distributions() -> Any:
    return metadata.packages_distributions()


def _holds_distributions(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))
