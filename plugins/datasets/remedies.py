"""Settings for a message to suggest, spelled so that they can be pasted."""

import json
import re
import shlex

# Hydra's keys hold only these, the last few after a backslash, and take no quotes.
_SPELLABLE = re.compile(r"[\w./+%*@?|()\[\]{}:=, -]+", re.ASCII)
_ESCAPED = re.compile(r"[()\[\]{}:=, ]")
_NOT_TEXT = re.compile(r"true|false|null|[-+]?(inf|nan|[\d._]+(e[-+]?\d+)?)", re.IGNORECASE)


def as_override(setting: str, key: str, value: str) -> str:
    """One entry of a mapping in the `data` section: for a shell if Hydra can read it, else as YAML."""
    if not all(_SPELLABLE.fullmatch(each) for each in (key, value)) or _NOT_TEXT.fullmatch(key):
        return f"`{setting}: {json.dumps({key: value}, ensure_ascii=False)}` under `data` in an experiment's file"
    key, escaped = (_ESCAPED.sub(r"\\\g<0>", each) for each in (key, value))
    entry = f"{key}:{json.dumps(value) if _NOT_TEXT.fullmatch(value) else escaped}"
    override = f"data.{setting}={{{entry}}}"
    return override if re.fullmatch(r"[\w:]+", entry) else shlex.quote(override)
