"""Charts as plain data, which the store can keep, and the axes that place them on the page."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

Plot: TypeAlias = dict[str, Any]


def series(
    label: str,
    x: Any,
    y: Any,
    style: Literal["line", "dots", "joined", "dashed", "area"] = "joined",
    colour: int = 0,
    tips: Sequence[str] = (),
) -> dict[str, Any]:
    points = np.column_stack([x, y]).astype(np.float64)
    finite = np.asarray(np.isfinite(points).all(axis=1))
    kept_tips = [tip for tip, keep in zip(tips, finite, strict=False) if keep]
    return {"label": label, "points": points[finite].tolist(), "style": style, "colour": colour, "tips": kept_tips}


def plot(
    title: str,
    x: str,
    y: str,
    lines: Sequence[dict[str, Any]],
    *,
    diagonal: bool = False,
    levels: Sequence[str] = (),
    note: str = "",
) -> Plot:
    """`levels` name the positions 0, 1, ... of an x axis that is not numeric."""
    shown = [each for each in lines if each["points"]]
    return {"title": title, "x": x, "y": y, "series": shown, "diagonal": diagonal, "levels": list(levels), "note": note}


@dataclass(frozen=True)
class Axis:
    """Maps `low` to the page position `start`, and `high` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Iterable[float | None], start: float, end: float) -> "Axis":
        known = [value for value in values if value is not None and math.isfinite(value)] or [0.0]
        low, high = min(known), max(known)
        is_flat = math.isclose(low, high, rel_tol=1e-9, abs_tol=1e-12)
        margin = (0.05 * abs(high) if abs(high) > 1e-12 else 1.0) if is_flat else 0.05 * (high - low)
        return cls(low - margin, high + margin, start, end)

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    def ticks(self, most: int = 6) -> list[tuple[float, str]]:
        """Round values as (position, label)."""
        rough = (self.high - self.low) / most
        power = math.floor(math.log10(rough))
        step = next(each * 10.0**power for each in (1, 2, 5, 10) if each * 10.0**power >= rough)
        decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
        values = [count * step for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self(value), _tick(value, step, decimals)) for value in values]


def axes(chart: Plot, left: float, right: float, bottom: float, top: float) -> tuple[Axis, Axis]:
    xs, ys = ([point[side] for each in chart["series"] for point in each["points"]] for side in (0, 1))
    if chart["diagonal"]:
        xs = ys = xs + ys
    if chart["levels"]:
        xs = [-0.3, len(chart["levels"]) - 0.7]
    return Axis.over(xs, left, right), Axis.over(ys, bottom, top)


def _tick(value: float, step: float, decimals: int) -> str:
    if decimals > 6 or step >= 1e9:
        return f"{value:.7g}"
    for unit, suffix in ((1e6, "M"), (1e3, "k")):
        if step >= unit and value:
            return f"{value / unit:.0f}{suffix}"
    return f"{value:.{decimals}f}"
