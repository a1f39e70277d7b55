"""One module for each `command=`. Each has `main(settings, frames)`, and is imported only when asked for."""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeAlias

import pandas as pd

from harness.errors import HarnessError, suggest
from harness.settings import Settings

Frames: TypeAlias = Mapping[str, pd.DataFrame]
"""DataFrames given in place of files."""


def dispatch(settings: Settings, frames: Frames) -> Any:
    commands = [module.name for module in iter_modules(__path__)]
    if settings.command not in commands:
        raise HarnessError(f"There is no command '{settings.command}'. {suggest(settings.command, commands)}")
    return import_module(f"{__name__}.{settings.command}").main(settings, frames)
