"""What a run prints. Nothing is read as markup, so users' names stay text."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import rich.box
import rich.console
import rich.table
from rich.text import Text

Tick = Callable[[str, float | None], None]
"""Reports one finished step: a line about it, and the seconds thought to be left."""

_WIDTH_OF_A_LOG = 200
# Rich takes about a millisecond to lay out a row.
_MOST_ROWS_LAID_OUT = 150


class Console:
    def __init__(self, quiet: bool = False) -> None:
        self._rich = rich.console.Console(quiet=quiet, markup=False, highlight=False, emoji=False, force_jupyter=False)
        if not self._rich.is_terminal:
            self._rich.width = _WIDTH_OF_A_LOG

    def say(self, line: str = "") -> None:
        self._rich.print(Text(line), soft_wrap=True)

    def table(self, title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Floats get six decimals, and None is left blank."""
        cells = [list(row) for row in rows]
        numeric = [any(isinstance(row[place], int | float) for row in cells) for place in range(len(headers))]
        texts = [
            ["" if cell is None else f"{cell:.6f}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in cells
        ]
        if len(texts) > _MOST_ROWS_LAID_OUT:
            self._rich.out("", title, *_padded([list(headers), *texts], numeric), sep="\n")
            return
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for header, is_numeric in zip(headers, numeric, strict=True):
            table.add_column(Text(header), justify="right" if is_numeric else "left", overflow="fold")
        for row in texts:
            table.add_row(*map(Text, row))
        self._rich.print(Text(f"\n{title}", style="bold"), table, sep="\n")

    @contextmanager
    def progress(self, total: int) -> Iterator[Tick]:
        """A bar in a terminal, and a plain line for each step elsewhere."""
        if not self._rich.is_terminal:
            steps = iter(range(1, total + 1))
            yield lambda line, left: self.say(f"[{next(steps, total)}/{total}] {line}{', ' * bool(left)}{_left(left)}")
            return

        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        left_column, line_column = (
            TextColumn(each, markup=False) for each in ("{task.fields[left]}", "{task.description}")
        )
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), left_column, line_column
        with Progress(*columns, console=self._rich, refresh_per_second=2, get_time=time.monotonic) as bar:
            task = bar.add_task("fitting", total=total, left="")
            yield lambda line, left: bar.update(task, advance=1, description=line, left=_left(left))


def _padded(rows: list[list[str]], numeric: list[bool]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, numeric, strict=True)
        yield "  ".join(cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells).rstrip()


def _left(seconds: float | None) -> str:
    return f"about {timedelta(seconds=round(seconds))} left" if seconds else ""
