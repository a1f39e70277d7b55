"""The Python entry point."""

import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.code.local import begin_run
from harness.contracts.plugin import Plugin
from harness.errors import HarnessError, suggest

_FRAMES = ("train", "test", "sample", "extra")


def run(
    *overrides: str,
    config: Mapping[str, Any] | None = None,
    plugins: Iterable[type[Plugin]] | Mapping[str, type[Plugin]] = (),
    **frames: pd.DataFrame | None,
) -> Any:
    """Run with the command line's overrides. An experiment returns a `Result`; see docs/notebooks.md for the rest.

    `config` is laid over the overrides. It may hold plugins, as classes or objects, and scikit-learn estimators.
    `plugins` are classes that the overrides and YAML files may then name.
    `train`, `test`, `sample` and `extra` take DataFrames in place of files.
    """
    # Workers import this package too, and need neither Hydra nor the commands.
    from harness.commands import dispatch
    from harness.composing import compose_config, lay_over, to_settings

    given = _checked_frames(frames)
    for override in overrides:
        if not isinstance(override, str):
            raise HarnessError(
                f"An override is text, such as 'effort=quick', not a {type(override).__name__}. "
                "Give a mapping as config=..., and a DataFrame as train=..."
            )
    if not isinstance(config, Mapping | None):
        raise HarnessError(f"config must be a mapping, not a {type(config).__name__}.")
    begin_run()
    _offer(plugins)
    composed, objects = compose_config(overrides), dict[str, Any]()
    if config:
        composed = lay_over(composed, _as_config(config, objects))
    return dispatch(to_settings(composed, bool(given), objects), given)


def _checked_frames(frames: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    for name, frame in frames.items():
        if name not in _FRAMES:
            hint = suggest(name, (*_FRAMES, "config", "plugins"))
            raise HarnessError(f"harness.run has no argument '{name}'. {hint} Settings are text: '{name}=...'.")
        if not isinstance(frame, pd.DataFrame | None):
            raise HarnessError(
                f"{name} must be a pandas DataFrame, not a {type(frame).__name__}. For a file, use 'data.{name}=FILE'."
            )
    return {name: frame for name, frame in frames.items() if frame is not None}


def _offer(plugins: Any) -> None:
    registry.withdraw_offers()
    listed: Any = [plugins] if isinstance(plugins, type | Plugin | str) else plugins
    for name, kind in listed.items() if isinstance(listed, Mapping) else ((None, each) for each in listed):
        if not _is_plugin_class(kind):
            raise HarnessError(
                f"plugins takes subclasses of harness.StaticBlock, harness.Model and the like, not {kind!r}. "
                "An object goes into config."
            )
        registry.offer(kind, name or kind.__name__)


def _as_config(value: Any, objects: dict[str, Any], key: Any = None) -> Any:
    """What YAML could hold. Anything else is put into `objects`, under a text that stands in for it."""
    if isinstance(value, np.generic | Path):
        return value.item() if isinstance(value, np.generic) else str(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Mapping) and all(type(name) in (str, int) for name in value):
        return {name: _as_config(each, objects, name) for name, each in value.items()}
    if type(value) in (list, range):
        return [_as_config(each, objects) for each in value]
    if _is_plugin_class(value):
        return registry.offer(value) if key == "plugin" else {"plugin": registry.offer(value)}
    if isinstance(value, Plugin):
        aliases = {name: field.alias for name, field in type(value).model_fields.items()}
        given = {aliases.get(name) or name: each for name, each in value if name in value.model_fields_set}
        value = {"plugin": registry.offer(type(value)), **given}
    elif key == "model" and hasattr(value, "fit"):
        value = {"plugin": "sklearn", "estimator": value}
    objects[stand_in := uuid.uuid4().hex] = value
    return stand_in


def _is_plugin_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Plugin)
