"""Applying a saved pipeline to new rows: blocks, kept models, blend, overlay and rule. Nothing is fitted."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from harness import registry
from harness.contracts.block import Block
from harness.contracts.combining import Blender, Overlay
from harness.contracts.model import Model
from harness.contracts.plugin import Array, Plugin, State
from harness.ensemble import Combiners, apply_steps
from harness.errors import HarnessError, blamed
from harness.fingerprint import fingerprint
from harness.fitting.columns import Columns, apply_block, column_of, frame_of
from harness.fitting.design import stacked_columns
from harness.fitting.encoder import encode
from harness.fitting.fold_model import FoldModel
from harness.settings import GateSettings
from harness.store.store import Store
from harness.stored_task import restore_task


@dataclass
class Inference:
    """`changed` collects the plugins whose code is no longer what the models were trained with."""

    store: Store
    pipeline: State
    frame: pd.DataFrame
    threads: int
    members: dict[str, Array] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    _static: dict[str, Columns] = field(default_factory=dict)

    def predict_member(self, name: str, model_keys: list[str]) -> None:
        """Members that it builds on must have been predicted first."""
        member = self.pipeline["members"][name]
        model, kind = self._build(Model, member["model"]), restore_task(member["task"]).kind
        known = self._known(member["static"]) | stacked_columns({each: self._linked(each) for each in member["stack"]})
        start = self._linked(member["start_from"]) if member["start_from"] else None
        total = np.zeros((len(self.frame), kind.outputs))
        for key in model_keys:
            if (stored := self.store.get("models", key)) is None:
                raise HarnessError(
                    f"A model of {name} is damaged. Run the experiment with keep_models=true to refit it."
                )
            with blamed(f"Member {name}"):
                fold = FoldModel.load(model, kind, stored, self.threads)
                columns = dict(known)
                for step, state in zip(member["fitted"], fold.states, strict=True):
                    columns |= self._apply(step, known, state)
                total += fold.predict(encode(columns, fold.encoding, start))
        self.members[name] = total / len(model_keys)

    def predict_task(self, name: str) -> Array:
        saved = self.pipeline["tasks"][name]
        task = restore_task(saved["task"])
        candidates = [
            task.kind.tidy(np.hstack([self.members[each] for each in parts])) for parts in saved["candidates"]
        ]
        blenders = {label: self._build(Blender, each) for label, each in saved["blenders"].items()}
        overlays = {label: self._build(Overlay, each) for label, each in saved["overlays"].items()}
        context = frame_of(self._known(self.pipeline["context"] if overlays else []), len(self.frame))
        return apply_steps(
            saved["steps"], np.stack(candidates), context, task, Combiners(blenders, overlays, GateSettings(), {})
        )

    def _known(self, static: list[dict[str, Any]]) -> Columns:
        columns = {name: column_of(series) for name, series in self.frame.items()}
        for step in static:
            if step["key"] not in self._static:
                self._static[step["key"]] = self._apply(step, columns, self.pipeline["states"][step["key"]])
            columns |= self._static[step["key"]]
        return columns

    def _apply(self, step: dict[str, Any], columns: Columns, state: State) -> Columns:
        with blamed(f"Block {step['name']}"):
            frame = frame_of({name: columns[name].copy() for name in step["inputs"]}, len(self.frame))
            return apply_block(step["name"], self._build(Block, step), frame, state)

    def _linked(self, member: str) -> Array:
        return restore_task(self.pipeline["members"][member]["task"]).kind.link(self.members[member])

    def _build(self, contract: type[Plugin], saved: dict[str, Any]) -> Any:
        plugin = registry.build(contract, saved["spec"], "The saved pipeline")
        if fingerprint(plugin)["code"] != saved["code"]:
            self.changed.add(saved["spec"]["plugin"])
        return plugin
