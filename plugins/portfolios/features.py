"""The blocks and matrices that suit a table."""

from glob import escape
from itertools import combinations
from typing import Any

from harness_plugins.portfolios.profile import Profile

_MANY_LEVELS = 100
_MOST_ENCODED_COLUMNS = 120
_MOST_RATIO_COLUMNS = 6
_MOST_PAIRED_COLUMNS = 8
_MOST_TWIN_COLUMNS = 100
_LEAST_TWINS = 0.005


def blocks_for(profile: Profile) -> dict[str, dict[str, Any]]:
    """Only those that would add a column."""
    repeating = profile.recurring(profile.numbers, 10)
    keys = sorted(repeating, key=lambda name: -profile.levels[name])[: _MOST_ENCODED_COLUMNS // profile.outputs]
    paired = _to_pair(profile)
    everything = list(profile.levels)
    has_twins = profile.twins >= _LEAST_TWINS and 1 < len(everything) <= _MOST_TWIN_COLUMNS
    encodable = profile.outputs * len(profile.text) <= 5 * _MOST_ENCODED_COLUMNS
    candidates: dict[str, Any] = {
        "dates": profile.dates and {"plugin": "date_parts"},
        "pieces": profile.text and {"plugin": "split_text"},
        "twin_counts": has_twins and {"plugin": "counts", "keys": [everything]},
        "twin_means": has_twins and {"plugin": "target_encoding", "keys": [everything], "smoothing": 1},
        "text_counts": profile.text and {"plugin": "counts"},
        "text_means": profile.text and encodable and {"plugin": "target_encoding", "smoothing": 10},
        "number_counts": keys and {"plugin": "counts", "keys": keys},
        "number_means": keys and {"plugin": "target_encoding", "keys": keys},
        "extra_means": profile.extra_rows and keys and {"plugin": "extra_target_means", "keys": keys},
        "pair_means": paired and {"plugin": "target_encoding", "keys": paired},
        "ratios": (ratios := _ratios(profile)) and {"plugin": "formulas", "columns": ratios},
    }
    return {name: spec for name, spec in candidates.items() if isinstance(spec, dict)}


def matrices_for(profile: Profile, blocks: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """`plain` has every column. `lean` leaves out text of many levels, which the others give as counts and means."""
    wide = [name for name in profile.text if profile.levels[name] > min(_MANY_LEVELS, profile.inspected / 4)]
    drop = [escape(name) for name in wide] if len(wide) < len(profile.levels) else []
    base = ["dates", "pieces", "twin_counts", "twin_means"]
    text = [*base, "text_counts", "text_means"]
    uses = {
        "plain": base,
        "lean": base,
        "ratios": [*base, "ratios"],
        "text": text,
        "encoded": [*text, "number_counts", "number_means", "extra_means"],
        "pairs": [*text, "number_means", "pair_means"],
    }
    return {
        name: {"blocks": {block: True for block in used if block in blocks}, "drop": [] if name == "plain" else drop}
        for name, used in uses.items()
    }


def _to_pair(profile: Profile) -> list[list[str]]:
    """Pairs of the most varied columns that leave about ten rows a combination."""
    levels = profile.levels
    names = [name for name in (*profile.text, *profile.numbers) if 1 < levels[name] <= profile.inspected**0.5]
    chosen = sorted(names, key=lambda name: -levels[name])[:_MOST_PAIRED_COLUMNS]
    pairs = [[one, other] for one, other in combinations(chosen, 2) if levels[one] * levels[other] <= profile.rows / 5]
    return pairs[: _MOST_ENCODED_COLUMNS // (2 * profile.outputs)]


def _ratios(profile: Profile) -> dict[str, str]:
    """Trees split on one column at a time, and need many splits to follow a ratio."""
    measured = [name for name in profile.numbers if profile.levels[name] > 20 and "`" not in name]
    chosen = sorted(measured, key=lambda name: -profile.levels[name])[:_MOST_RATIO_COLUMNS]
    formulas = {f"{top}_over_{bottom}": f"`{top}` / `{bottom}`" for top, bottom in combinations(chosen, 2)}
    return {name: formula for name, formula in formulas.items() if name not in profile.levels}
