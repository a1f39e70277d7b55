"""The pieces of structured text."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field

from harness import Array, State, StaticBlock
from harness_plugins.blocks.columns import as_text, category, choose, extract, is_text, table, text_to_number

_SEPARATORS = "/_|;:,- "
_MOST_PARTS = 8
_LEVELS_INSPECTED = 2000
_LEAST_LEVELS_TO_SPLIT = 8
_NUMBER = r"(?:(?<![\w.])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_TITLE = r"\b([A-Z][a-z]+)\.(?:\s|$)"


class SplitText(StaticBlock):
    """Numbers and categories found inside text columns. Default columns: every text column.

    | text                       | columns                                                    |
    |----------------------------|------------------------------------------------------------|
    | `B/0/P`, `0013_01`         | `<column>_part_1`, ...; `_part_1_code` if zeros lead       |
    | `2 years`, `C85`, `$1,200` | `<column>_number`, `<column>_last_number`, `<column>_word` |
    | `Braund, Mr. Owen`         | `<column>_title`, and the surname as `<column>_part_1`     |

    Pieces that are constant, or categories that only rename the column's own levels, are left out.
    `separator` forces a split.
    """

    columns: list[str] | None = None
    separator: str | None = Field(default=None, min_length=1)

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return choose(features, self.columns, is_text)

    def learn(self, frame: pd.DataFrame) -> State:
        pieces = []
        for name in self.inputs(frame):
            text = as_text(frame[name]).remove_unused_categories()
            levels = text.categories.sort_values()
            # Neighbours in sorted order share their first pieces, as a scattered sample of them would not.
            runs = np.array_split(np.arange(len(levels)), 20)
            inspected = levels[np.concatenate([run[: _LEVELS_INSPECTED // 20] for run in runs])].tolist()
            for suffix, pattern, numeric in self._pieces(category(np.arange(len(inspected)), inspected)):
                pieces.append({"column": name, "name": f"{name}_{suffix}", "pattern": pattern, "numeric": numeric})
        return pieces

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        columns = {}
        for piece in state:
            found = extract(as_text(frame[piece["column"]]), piece["pattern"])
            columns[piece["name"]] = _number(found) if piece["numeric"] else found
        return table(frame, columns)

    def _pieces(self, levels: pd.Categorical) -> Iterator[tuple[str, str, bool]]:
        """A suffix, a pattern and whether it is a number, for each piece that says something new."""
        for suffix, pattern, numeric in self._candidates(levels):
            values = len(extract(levels, pattern).categories)
            if self.separator or 1 < values <= (len(levels) if numeric else 0.9 * len(levels)):
                yield suffix, pattern, numeric

    def _candidates(self, levels: pd.Categorical) -> Iterator[tuple[str, str, bool]]:
        if len(levels) < 3 and not self.separator:
            return
        separator, parts = self._structure(levels.tolist())
        numbered = False
        for position in range(parts):
            between = re.escape(separator)
            pattern = rf"(?s)^(?>.*?{between}){{{position}}}\s*(.*?)\s*(?:{between}|$)"
            found = extract(levels, pattern).dropna()
            numeric = _share(found, rf"^{_NUMBER}$") >= 0.9
            numbered |= numeric
            yield f"part_{position + 1}", pattern, numeric
            if numeric and _share(found, r"^0\d") > 0:
                yield f"part_{position + 1}_code", pattern, False
        if self.separator:
            return
        if _share(levels, _TITLE) >= 0.5:
            yield "title", _TITLE, False
        if not numbered and _share(levels, r"\d") >= 0.6:
            yield "number", _NUMBER, True
            if _share(levels, rf"(?>{_NUMBER})\D+\d") >= 0.05:
                yield "last_number", rf"({_NUMBER})\D*$", True
            yield "word", r"[^\W\d_]+", False

    def _structure(self, levels: list[str]) -> tuple[str, int]:
        """The separator that cuts nine levels in ten into the same number of parts, and that number."""
        if self.separator:
            return self.separator, min(
                max((level.count(self.separator) + 1 for level in levels), default=0), _MOST_PARTS
            )
        # Commas inside numbers, as in `$1,200`, separate nothing.
        shapes = [re.sub(_NUMBER, "0", level) for level in levels]
        for separator in _SEPARATORS if len(levels) >= _LEAST_LEVELS_TO_SPLIT else "":
            ((parts, agreeing),) = Counter(shape.count(separator) + 1 for shape in shapes).most_common(1)
            if 2 <= parts <= _MOST_PARTS and agreeing >= 0.9 * len(levels):
                return separator, parts
        return "", 0


def _share(text: pd.Categorical, pattern: str) -> float:
    return float(extract(text, pattern).notna().sum() / max(len(text), 1))


def _number(text: pd.Categorical) -> Array:
    return text_to_number(category(text.codes, (level.replace(",", "") for level in text.categories.tolist())))
