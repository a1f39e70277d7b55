"""What a plugin contributes to a key: its parameters, the code it can reach and its libraries' versions."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from harness.code.live import Reach, fields_of
from harness.code.origins import origin_of, versions
from harness.code.tracing import WHOLE_MODULE, follow, trace
from harness.contracts.plugin import Plugin
from harness.errors import blamed
from harness.store.keys import digest

__all__ = ["WHOLE_MODULE", "fingerprint", "trace"]


def fingerprint(plugin: Plugin) -> dict[str, Any]:
    reach = Reach()
    with blamed(type(plugin).__name__):
        own = [reach.describe(type(plugin)), *map(reach.named, plugin.imports())]
        parameters = _fields(plugin, reach)
    code, libraries = follow(*sorted(reach.installed))
    return {
        "parameters": parameters,
        # Where an installed class lives is no part of its code.
        "code": digest(code, own) if reach.homes else code,
        "libraries": versions(libraries | reach.libraries),
    }


def _fields(model: BaseModel, reach: Reach) -> dict[str, Any]:
    fields = {name: _readable(value, reach) for name, value in fields_of(model).items()}
    # Defaults are not validated, and a float's default of 2 must count as the 2.0 that config would give.
    with suppress(PydanticSerializationError):
        defaults = model.model_dump(mode="json", exclude=model.model_fields_set, warnings=False)
        fields |= {name: value for name, value in defaults.items() if name in fields and fields[name] == value}
    return fields


def _readable(value: Any, reach: Reach) -> Any:
    """A parameter as JSON. Plain values stay as they are, so that a miss can say what changed."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and value == value):
        return value
    if kind in (list, tuple):
        return [_readable(each, reach) for each in value]
    if kind is dict:
        return {key if isinstance(key, str) else repr(key): _readable(each, reach) for key, each in value.items()}
    if isinstance(value, Path) and value.is_file():
        with value.open("rb") as file:
            return f"<file {hashlib.file_digest(file, 'sha256').hexdigest()[:32]}>"
    if isinstance(value, BaseModel) and not isinstance(value, Plugin) and origin_of(kind.__module__) == "installed":
        reach.describe(kind)
        return _fields(value, reach)
    return f"<{getattr(value, '__name__', kind.__name__)} {digest(reach.describe(value))}>"
