"""`command=plugins`: every plugin with its parameters and origin, and every experiment."""

from importlib.metadata import EntryPoint
from typing import Any

import pandas as pd
from pydantic.fields import FieldInfo

from harness import registry
from harness.code.origins import entry_points
from harness.commands import Frames
from harness.console import Console
from harness.contracts.plugin import Plugin
from harness.errors import HarnessError
from harness.search_path import config_files
from harness.settings import Settings

_COLUMNS = ["kind", "name", "origin", "parameters", "problem"]


def main(settings: Settings, frames: Frames) -> pd.DataFrame:
    rows = [
        row
        for contract, group in registry.GROUPS.items()
        for name in registry.names(contract)
        for row in _rows(contract, name, list(entry_points().select(group=group, name=name)))
    ]
    for name, files in sorted(config_files().items()):
        if name.startswith("experiment/"):
            problem = "Two different files have this name." if len(files) > 1 else ""
            rows += [("experiment", name.removeprefix("experiment/"), origin, "", problem) for _, origin in files]
    table, console = pd.DataFrame(rows, columns=_COLUMNS), Console(settings.quiet)
    for kind, own in table.groupby("kind", sort=False):
        shown = [(row.name, row.origin, row.problem or row.parameters) for row in own.itertuples()]
        console.table(f"{str(kind).capitalize()}s", ["name", "origin", "parameters"], shown)
    return table


def _rows(contract: type[Plugin], name: str, entries: list[EntryPoint]) -> list[tuple[str, ...]]:
    kind, parameters, problem = contract.__name__.lower(), "", ""
    try:
        fields = registry.find(contract, name, "Unusable").model_fields
        parameters = " ".join(_parameter(field.alias or key, field) for key, field in fields.items())
    except HarnessError as error:
        problem = str(error)
    origins = [f"{each.dist.name} {each.dist.version}" if each.dist else each.value for each in entries]
    return [(kind, name, origin, parameters, problem) for origin in origins or ["harness.run"]]


def _parameter(name: str, field: FieldInfo) -> str:
    default: Any = "(required)" if field.is_required() else field.get_default(call_default_factory=True)
    return f"{name}={'null' if default is None else str(default).lower() if isinstance(default, bool) else default}"
