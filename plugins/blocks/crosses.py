"""Combinations of columns as categories."""

import re
from itertools import combinations, islice
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from harness import HarnessError, State, StaticBlock
from harness_plugins.blocks.columns import as_text, category, choose, is_text, table
from harness_plugins.blocks.groups import columns_of, key_name, learn_groups

MOST_PAIRS = 1000
_ROWS_A_CELL = 5
_LEAST_ENTROPY = 0.15


class Crosses(StaticBlock):
    """The category `<a>_x_<b>` for each list in `keys`, and for every pair among `pairs_of`.

    With neither it takes up to `max_pairs` pairs of text columns, the most varied first, leaving out pairs that would
    average under five rows a combination. A missing value is a level of its own. `suffix` ends each name, so that a
    member can drop the crosses and keep their encodings.
    """

    keys: list[Annotated[list[str], Field(min_length=2)]] | None = None
    pairs_of: list[str] | None = None
    max_pairs: int = Field(default=30, ge=0, le=MOST_PAIRS)
    suffix: str = ""

    def _named(self, frame: pd.DataFrame) -> list[list[str]] | None:
        if self.keys is None and self.pairs_of is None:
            return None
        names = choose(frame, self.pairs_of or [])
        if (pairs := len(names) * (len(names) - 1) // 2) > MOST_PAIRS:
            raise HarnessError(
                f"{len(names)} columns make {pairs:,} pairs, and the limit is {MOST_PAIRS:,}. Name fewer in `pairs_of`."
            )
        return [*(self.keys or []), *map(list, combinations(names, 2))]

    def inputs(self, features: pd.DataFrame) -> list[str]:
        if (named := self._named(features)) is None:
            return choose(features, None, is_text)
        wanted = columns_of(named)
        # In the features' order, so that a pattern pairs them the same way when it sees only these.
        return [name for name in features if name in wanted] + [name for name in wanted if name not in features]

    def learn(self, frame: pd.DataFrame) -> State:
        named = self._named(frame)
        return _promising_pairs(frame, self.max_pairs) if named is None else named

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        text = {name: as_text(frame[name]) for name in columns_of(state)}
        # Escaping keeps ("a|b", "c") apart from ("a", "b|c"), and a real "?" from a missing value.
        spelled = {
            name: np.array([*(re.sub(r"[|?\\]", r"\\\g<0>", level) for level in column.categories), "?"], dtype=object)
            for name, column in text.items()
        }
        rows, columns = table(frame, text), {}
        for key in state:
            (groups,), _ = learn_groups(rows, [key])
            example = np.full(groups.size, -1)
            example[groups.codes] = np.arange(len(frame))
            seen = example >= 0
            parts = [spelled[name][text[name].codes[example[seen]]] for name in key]
            labels = map("|".join, zip(*parts, strict=True))
            columns[key_name(key) + self.suffix] = category((seen.cumsum() - 1)[groups.codes], labels)
        return table(frame, columns)


def _promising_pairs(frame: pd.DataFrame, limit: int) -> list[list[str]]:
    names, levels, entropy = choose(frame, None, is_text), {}, {}
    for name in names:
        rows = np.sort(np.bincount(frame[name].array.codes.astype(np.intp) + 1))
        shares = rows[rows > 0] / len(frame)
        levels[name], entropy[name] = len(shares), -(shares * np.log(shares)).sum()

    def adds_something(pair: list[str]) -> bool:
        (groups,), _ = learn_groups(frame, [pair])
        return bool(max(levels[name] for name in pair) < np.count_nonzero(groups.sum()) <= len(frame) / _ROWS_A_CELL)

    varied = [name for name in names if entropy[name] > _LEAST_ENTROPY and levels[name] < len(frame) / _ROWS_A_CELL]
    pairs = sorted(map(list, combinations(varied, 2)), key=lambda pair: -min(entropy[name] for name in pair))
    return list(islice(filter(adds_something, pairs[:MOST_PAIRS]), limit))
