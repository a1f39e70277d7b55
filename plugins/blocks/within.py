"""Which numeric columns to describe within which groups."""

from collections.abc import Sequence

import pandas as pd

from harness import Typed
from harness_plugins.blocks.columns import choose, distinct, is_number, is_text
from harness_plugins.blocks.groups import Key, columns_of

_DEFAULT_KEYS, _DEFAULT_COLUMNS = 4, 8


class Within(Typed):
    """Numeric `columns`, within the groups of `by`."""

    by: Key
    columns: list[str]


def default_pairing(frame: pd.DataFrame) -> list[tuple[str, list[str]]]:
    """The first eight numeric columns within each of the first four text columns."""
    columns = choose(frame, None, is_number)[:_DEFAULT_COLUMNS]
    return [(key, columns) for key in choose(frame, None, is_text)[:_DEFAULT_KEYS] if columns]


def inputs_of(frame: pd.DataFrame, groups: Sequence[Within]) -> list[str]:
    described = [name for group in groups for name in choose(frame, group.columns, is_number)]
    return distinct([*columns_of([group.by for group in groups]), *described])
