"""Every column of a run by key: the data's own, and static blocks' outputs, loaded only when a fit needs them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.block import Block, FittedBlock, StaticBlock
from harness.contracts.dataset import Data
from harness.contracts.plugin import State
from harness.errors import HarnessError, blamed, suggest
from harness.fingerprint import WHOLE_MODULE, fingerprint, trace
from harness.fitting.columns import Column, Columns, Step, column_of, frame_of, run_static
from harness.problem import Problem
from harness.store.entry import array_bytes
from harness.store.keys import digest
from harness.store.store import Store

_EMPTY = {"category": pd.Categorical([]), "datetime": np.empty(0, "datetime64[ns]"), "number": np.empty(0)}
# Past this size the blocks loaded first are let go, and read from the store if they are needed again.
_MOST_BYTES_HELD = 1 << 30


@dataclass(frozen=True)
class Resolved:
    """A list of blocks laid over the data. `keys` covers every raw and static column, `features` the usable ones."""

    static: tuple[Step, ...]
    fitted: tuple[Step, ...]
    keys: dict[str, str]
    features: list[str]


@dataclass(eq=False)
class Catalog:
    data: Data
    store: Store
    _columns: dict[str, Column] = field(default_factory=dict)
    _labels: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    _makers: dict[str, tuple[Step, str]] = field(default_factory=dict)
    _outputs: dict[str, Columns] = field(default_factory=dict)
    _schemas: dict[str, dict[str, str]] = field(default_factory=dict)
    _states: dict[str, State] = field(default_factory=dict)
    _wanted: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        columns = [column_of(series) for _, series in self.data.frame.items()]
        with ThreadPoolExecutor() as threads:
            self.raw = dict(zip(self.data.frame, threads.map(self.add, columns), strict=True))

    def add(self, column: Column) -> str:
        key = digest(column)
        self._columns[key] = column
        return key

    def labels(self, problem: Problem) -> tuple[str, str | None]:
        """The keys of a task's labels and weights."""
        if (task := problem.task.name) not in self._labels:
            self._labels[task] = self.add(problem.y), None if problem.weights is None else self.add(problem.weights)
        return self._labels[task]

    def put(self, key: str, column: Column) -> None:
        self._columns[key] = column

    def __getitem__(self, key: str) -> Column:
        if key in self._columns:
            return self._columns[key]
        step, name = self._makers[key]
        if step.key not in self._outputs:
            self._load(step)
        return self._outputs[step.key][name]

    def frame(self, keys: Mapping[str, str]) -> pd.DataFrame:
        """Copies, so that a plugin which writes into its input cannot change what others get."""
        return frame_of({name: self[key].copy() for name, key in keys.items()}, len(self.data.frame))

    def state(self, step: Step) -> State:
        """What a static block learned."""
        if step.key not in self._states:
            self._load(step)
        return self._states[step.key]

    def resolve(self, blocks: Mapping[str, Block], where: str) -> Resolved:
        """Give each block its inputs and key. Static blocks that the store lacks run here, before any fit."""
        keys = dict(self.raw)
        types = {name: _type_of(self[keys[name]]) for name in self.data.features}
        static = []
        for name, block in blocks.items():
            if isinstance(block, StaticBlock):
                static.append(step := self._step(name, block, keys, types, where))
                for column, held in self._schema(step).items():
                    if column in keys:
                        raise HarnessError(f"{where}: block {name} makes the column '{column}', which already exists.")
                    keys[column], types[column] = f"{step.key}/{column}", held
                    self._makers[keys[column]] = step, column
            elif not isinstance(block, FittedBlock):
                raise HarnessError(f"{where}: block {name} must subclass harness.StaticBlock or harness.FittedBlock.")
        fitted = [
            self._step(name, each, keys, types, where) for name, each in blocks.items() if isinstance(each, FittedBlock)
        ]
        return Resolved(tuple(static), tuple(fitted), keys, list(types))

    def _step(self, name: str, block: Block, keys: dict[str, str], types: dict[str, str], where: str) -> Step:
        own = fingerprint(block)
        if (asked := digest(own, list(types.items()))) not in self._wanted:  # Members share most of their blocks.
            with blamed(f"{where}: block {name}"):
                self._wanted[asked] = block.inputs(frame_of({each: _EMPTY[held] for each, held in types.items()}, 0))
        wanted = self._wanted[asked]
        outcomes = block.outcomes() if isinstance(block, FittedBlock) else []
        for names, known in ((wanted, list(keys)), (outcomes, list(self.data.outcomes))):
            for column in names:
                if column not in known:
                    hint = "It is absent from test." if column in self.data.outcomes else suggest(column, known)
                    raise HarnessError(
                        f"{where}: block {name} needs the column '{column}', which it cannot have. {hint}"
                    )
        inputs = {column: keys[column] for column in wanted}
        labels = {column: self.add(column_of(self.data.outcomes[column])) for column in outcomes}
        return Step(name, block, digest(own, inputs, labels, len(self.data.frame), engine()), inputs, labels)

    def _schema(self, step: Step) -> dict[str, str]:
        if step.key not in self._schemas:
            meta = self.store.meta("blocks", step.key)
            if meta is None:
                self._load(step)
            else:
                self._schemas[step.key] = meta["schema"]
        return self._schemas[step.key]

    def _load(self, step: Step) -> None:
        def compute() -> State:
            assert isinstance(step.block, StaticBlock)
            frame = self.frame(step.inputs)
            with blamed(f"Block {step.name} ({registry.name_of(step.block)})"):
                state, columns = run_static(step.name, step.block, frame)
            return {"state": state, "columns": columns}

        def describe(output: State) -> dict[str, Any]:
            return {"schema": {name: _type_of(column) for name, column in output["columns"].items()}}

        output = self.store.fetch("blocks", step.key, compute, describe)
        self._states[step.key], self._schemas[step.key] = output["state"], describe(output)["schema"]
        self._outputs[step.key] = output["columns"]
        while len(self._outputs) > 1 and array_bytes(self._outputs) > _MOST_BYTES_HELD:
            del self._outputs[next(iter(self._outputs))]


def engine() -> dict[str, Any]:
    """The fingerprint of the engine's code that shapes a fit."""
    modules = ("columns", "design", "encoder", "fit", "heads", "job", "stacking")
    return trace(*((f"harness.fitting.{each}", WHOLE_MODULE) for each in modules), ("harness.kinds", WHOLE_MODULE))


def _type_of(column: Column) -> str:
    return "category" if isinstance(column, pd.Categorical) else "datetime" if column.dtype.kind == "M" else "number"
