"""Finding plugins by name, and building them from config."""

from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

from harness.contracts.block import Block
from harness.contracts.combining import Blender, Overlay
from harness.contracts.dataset import Dataset
from harness.contracts.experiment import Portfolio, Supplement
from harness.contracts.metric import Metric
from harness.contracts.model import Model
from harness.contracts.plugin import Plugin
from harness.errors import HarnessError, suggest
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


@cache
def entry_points() -> metadata.EntryPoints:
    found: Any = metadata.entry_points()
    return metadata.EntryPoints(
        each for group in (*GROUPS.values(), "harness.configs") for each in found.select(group=group)
    )


def names(contract: type[Plugin]) -> list[str]:
    return sorted(entry_points().select(group=GROUPS[contract]).names)


def find(contract: type[Plugin], name: str, where: str) -> Any:
    """The class behind an entry point's name, or behind `module:Class`."""
    group, noun = GROUPS[contract], contract.__name__.lower()
    found = (
        [metadata.EntryPoint(name, name, group)] if ":" in name else list(entry_points().select(group=group, name=name))
    )
    if not found:
        raise HarnessError(f"{where}: there is no {noun} plugin '{name}'. {suggest(name, names(contract))}")
    if len(found) > 1:
        claims = " and ".join(origin(each) for each in found)
        raise HarnessError(f"{where}: the {noun} name '{name}' is claimed by {claims}. Uninstall or rename one.")
    try:
        loaded = found[0].load()
    except Exception as error:
        raise HarnessError(f"{where}: the {noun} plugin {origin(found[0])} failed to load: {error!r}") from error
    if not (isinstance(loaded, type) and issubclass(loaded, contract)):
        raise HarnessError(f"{where}: {origin(found[0])} is not a subclass of harness.{contract.__name__}.")
    if missing := sorted(loaded.__abstractmethods__):
        raise HarnessError(f"{where}: {origin(found[0])} must define {', '.join(missing)}.")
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
    return validate(find(contract, name, where), parameters, where)


def build_all(contract: type[Plugin], specs: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The plugins of a config section. An entry set to null or false is left out."""
    return {name: build(contract, spec, f"{where}.{name}") for name, spec in specs.items() if spec}


def name_of(plugin: Plugin) -> str:
    """The name under which `find` gives this plugin's class."""
    kind = type(plugin)
    for entry in entry_points():
        # A package may export the class from a module above the one that defines it.
        if entry.attr == kind.__name__ and f"{kind.__module__}.".startswith(f"{entry.module}."):
            return entry.name
    return f"{kind.__module__}:{kind.__qualname__}"


def spec_of(plugin: Plugin) -> dict[str, Any]:
    """The config from which `build` gives this plugin."""
    return {"plugin": name_of(plugin), **plugin.model_dump(mode="json", by_alias=True)}
