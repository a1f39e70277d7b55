"""Columns computed from the other columns of their row."""

from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter

import pandas as pd

from harness import HarnessError, State, StaticBlock
from harness_plugins.blocks.columns import distinct, is_text, numbers, table
from harness_plugins.blocks.expressions import Expression


class Formulas(StaticBlock):
    """One column for each entry of `columns`. `let` names formulas that give no column.

    A formula may read any other, in any order. `let` entries that nothing reads are ignored.
    """

    columns: dict[str, str]
    let: dict[str, str] = {}

    def _resolve(self) -> tuple[dict[str, Expression], list[str]]:
        """The formulas needed, each after those it reads, and the frame's columns that they read."""
        sources, parsed, read = self.let | self.columns, {}, []
        pending = list(self.columns)
        for name in pending:
            if name not in sources:
                read.append(name)
            elif name not in parsed:
                with self._explaining(name):
                    parsed[name] = Expression.parse(sources[name])
                pending += parsed[name].names()
        try:
            order = list(TopologicalSorter({name: formula.names() for name, formula in parsed.items()}).static_order())
        except CycleError as error:
            raise HarnessError(
                f"A formula reads itself: {' -> '.join(error.args[1])}. Give each a name that no column has."
            ) from error
        return {name: parsed[name] for name in order if name in parsed}, distinct(read)

    def inputs(self, features: pd.DataFrame) -> list[str]:
        _, read = self._resolve()
        if set(read) <= set(features):
            # On no rows this costs nothing, and shows a mistake while the run is still being planned.
            self.apply(features.iloc[:0], None)
        return read

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        formulas, read = self._resolve()
        values = {name: frame[name].array if is_text(frame[name]) else numbers(frame[name]) for name in read}
        for name, formula in formulas.items():
            with self._explaining(name):
                values[name] = formula.evaluate(values, len(frame))
        return table(frame, {name: values[name] for name in self.columns})

    @contextmanager
    def _explaining(self, name: str) -> Iterator[None]:
        try:
            yield
        except HarnessError as error:
            raise HarnessError(f"Formula {name} = {(self.let | self.columns)[name][:200]}: {error}") from error
