"""Finding plugins by name, and building them from config."""

import sys
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from harness.code.live import Reach, look_up
from harness.code.local import current_module, reload_edited
from harness.code.origins import entry_points, origin_of
from harness.contracts.block import Block
from harness.contracts.combining import Blender, Overlay
from harness.contracts.dataset import Dataset
from harness.contracts.experiment import Portfolio, Supplement
from harness.contracts.metric import Metric
from harness.contracts.model import Model
from harness.contracts.plugin import Plugin
from harness.errors import HarnessError, blamed, explain, suggest
from harness.validation import validate

GROUPS: dict[type[Plugin], str] = {
    Block: "harness.blocks",
    Model: "harness.models",
    Blender: "harness.blenders",
    Overlay: "harness.overlays",
    Metric: "harness.metrics",
    Dataset: "harness.datasets",
    Portfolio: "harness.portfolios",
    Supplement: "harness.supplements",
}

# Classes handed to `harness.run`, by the name that stands for them in the config.
_offered: dict[str, type[Plugin]] = {}


def names(contract: type[Plugin]) -> list[str]:
    offered = {name for name, kind in _offered.items() if issubclass(kind, contract) and ":" not in name}
    return sorted(entry_points().select(group=GROUPS[contract]).names | offered)


def offer(kind: type[Plugin], name: str | None = None) -> str:
    """Make a class findable until `withdraw_offers`, and give its name."""
    kind = _as_now_written(kind)
    if name is None:
        if entry := _entry_of(kind):
            return entry.name
        name = f"{kind.__module__}:{kind.__qualname__}"
        while _offered.get(name, kind) is not kind:
            name += "_"
    elif _offered.get(name, kind) is not kind:
        raise HarnessError(f"plugins: two classes are called '{name}'. Give a mapping from names to classes.")
    _offered[name] = kind
    return name


def withdraw_offers() -> None:
    _offered.clear()


def find(contract: type[Plugin], name: str, where: str) -> Any:
    """The class behind an entry point's name, an offered name or `module:Class`."""
    group, noun = GROUPS[contract], contract.__name__.lower()
    found = list(entry_points().select(group=group, name=name))
    offered = _offered.get(name) if ":" in name or issubclass(_offered.get(name, Plugin), contract) else None

    def claims() -> str:
        # Reading a package's name and version is slow, so only an error does it.
        own = [f"{offered.__module__}:{offered.__qualname__}"] if offered else []
        return " and ".join([*map(origin, found), *own]) or name

    if len(found) + bool(offered) > 1:
        raise HarnessError(
            f"{where}: the {noun} name '{name}' is claimed by {claims()}. "
            "Name the one you want as module:Class, or remove the other."
        )
    if not (found or offered or ":" in name):
        raise HarnessError(f"{where}: there is no {noun} plugin '{name}'. {suggest(name, names(contract))}")
    try:
        loaded = offered or _load(found[0].value if found else name)
    except Exception as error:
        raise HarnessError(f"{where}: the {noun} plugin {claims()} failed to load. {explain(error)}") from error
    if not (isinstance(loaded, type) and issubclass(loaded, contract)):
        raise HarnessError(f"{where}: {claims()} is not a subclass of harness.{contract.__name__}.")
    if missing := sorted(loaded.__abstractmethods__):
        raise HarnessError(f"{where}: {claims()} must define {', '.join(missing)}.")
    return loaded


def origin(entry: metadata.EntryPoint) -> str:
    return f"{entry.value} ({entry.dist.name} {entry.dist.version})" if entry.dist else entry.value


def build(contract: type[Plugin], spec: Any, where: str) -> Any:
    """A plugin from its name, or from a mapping of `plugin` and its parameters."""
    if isinstance(spec, contract):
        return spec
    parameters = dict(spec) if isinstance(spec, Mapping) else {"plugin": spec}
    name = parameters.pop("plugin", None)
    if not isinstance(name, str):
        raise HarnessError(f"{where} needs a `plugin`. Choose from: {', '.join(names(contract))}.")
    plugin = validate(find(contract, name, where), parameters, where)
    with blamed(where):
        _reload_files_of(plugin)
    return plugin


def build_all(contract: type[Plugin], specs: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The plugins of a config section. An entry set to null or false is left out."""
    return {name: build(contract, spec, f"{where}.{name}") for name, spec in specs.items() if spec}


def name_of(plugin: Plugin) -> str:
    """The name under which `find` gives this plugin's class."""
    kind = type(plugin)
    if entry := _entry_of(kind):
        return entry.name
    path = f"{kind.__module__}:{kind.__qualname__}"
    if look_up(kind.__module__, kind.__qualname__) is kind:
        return path
    return next((name for name, each in _offered.items() if each is kind), path)


def spec_of(plugin: Plugin) -> dict[str, Any]:
    """The config from which `build` gives this plugin. A parameter that config cannot hold is given as text."""
    try:
        parameters = plugin.model_dump(mode="json", by_alias=True)
    except PydanticSerializationError:
        parameters = to_jsonable_python(plugin.model_dump(by_alias=True), fallback=repr)
    return {"plugin": name_of(plugin), **parameters}


def _entry_of(kind: type[Plugin]) -> metadata.EntryPoint | None:
    for entry in entry_points():
        module, _, name = entry.value.partition(":")
        # A package may export the class from a module above the one that defines it.
        if name == kind.__name__ and f"{kind.__module__}.".startswith(f"{module}."):
            is_shared = len(entry_points().select(group=entry.group, name=entry.name)) > 1
            return None if is_shared else entry
    return None


def _load(path: str) -> Any:
    name, _, attribute = path.partition(":")
    module = current_module(name)
    if (found := look_up(name, attribute) or getattr(module, attribute, None)) is None:
        plugins = [key for key, each in vars(module).items() if isinstance(each, type) and issubclass(each, Plugin)]
        raise HarnessError(f"{name} has no class '{attribute}'. {suggest(attribute, plugins)}")
    return found


def _as_now_written(kind: type[Plugin]) -> type[Plugin]:
    """A class that was imported from a file before the file was edited stands for the edited one."""
    module = kind.__module__
    if module == "__main__" or "<locals>" in kind.__qualname__:
        return kind
    with blamed(f"Importing {module}"):
        if origin_of(module) == "installed" or module in sys.modules:
            current_module(module)
    newest = look_up(module, kind.__qualname__)
    return newest if isinstance(newest, type) and issubclass(newest, Plugin) else kind


def _reload_files_of(plugin: Plugin) -> None:
    """Before its key is made, take up edits to the local files that a plugin calls into."""
    reach = Reach()
    if isinstance(plugin, Block | Model | Blender | Overlay | Metric):
        reach.describe(plugin)
    for module in sorted(reach.homes):
        if origin_of(module) == "local":
            reload_edited(module)
