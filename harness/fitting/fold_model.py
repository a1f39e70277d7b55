"""A kept fold model, ready to predict new rows."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from harness.contracts.model import Context, Matrix, Model
from harness.contracts.plugin import Array, State
from harness.fitting.columns import column_of
from harness.fitting.encoder import encode
from harness.fitting.heads import Head, predict_heads
from harness.kinds import Kind


@dataclass(frozen=True)
class FoldModel:
    """`states` are those of the member's fitted blocks, and `encoding` describes the model's columns in order."""

    model: Model
    context: Context
    states: list[State]
    encoding: list[dict[str, Any]]
    heads: list[Head]

    @classmethod
    def load(cls, model: Model, kind: Kind, stored: State, threads: int = 1) -> "FoldModel":
        heads = [
            Head(None if each["saved"] is None else model.load(each["saved"]), each["classes"])
            for each in stored["heads"]
        ]
        return cls(model, Context(kind, threads=threads), stored["states"], stored["encoding"], heads)

    @property
    def columns(self) -> list[str]:
        return [each["name"] for each in self.encoding]

    def encode(self, frame: pd.DataFrame, start: Array | None = None) -> Matrix:
        """`frame` holds the model's columns by name, fitted blocks' included."""
        return encode({name: column_of(frame[name]) for name in self.columns}, self.encoding, start)

    def predict(self, x: Matrix) -> Array:
        return self.context.kind.from_training(predict_heads(self.model, self.heads, x, self.context))
