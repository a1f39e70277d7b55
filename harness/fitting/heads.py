"""Fitting a family to any task: one head for each output that it must learn apart, and absent classes set aside."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.contracts.model import Context, Matrix, Model, Rows
from harness.contracts.plugin import Array
from harness.errors import HarnessError
from harness.kinds import Binary, Kind, Multiclass

_ABSENT_CLASS = 1e-6


@dataclass(frozen=True)
class Head:
    """`classes` are those that training held, where some were absent. With only one, nothing is `fitted`."""

    fitted: Any
    classes: list[int] | None = None


def head_kinds(model: Model, kind: Kind) -> list[Kind]:
    return [each for each, _ in _split(model, kind, np.zeros((0, max(kind.outputs, 2))))]


def fit_heads(
    model: Model, train: Rows, valid: Rows | None, context: Context, rounds: list[int | None] | None = None
) -> list[Head]:
    """`rounds` pins where each head stops."""
    heads = []
    for index, (kind, own) in enumerate(_head_rows(model, context.kind, train)):
        held_out = None if valid is None else _head_rows(model, context.kind, valid)[index][1]
        own_context = replace(context, kind=kind, rounds=rounds[index] if rounds else None)
        heads.append(_fit_head(model, own, held_out, own_context))
    return heads


def predict_heads(model: Model, heads: list[Head], x: Matrix, context: Context) -> Array:
    """Predictions on the training scale."""
    if not len(x.values):
        return np.empty((0, context.kind.outputs))
    kinds = head_kinds(model, context.kind)
    return np.hstack(
        [
            _predict_head(model, head, _head_matrix(x, index, len(heads)), replace(context, kind=kind))
            for index, (head, kind) in enumerate(zip(heads, kinds, strict=True))
        ]
    )


def rounds_of(model: Model, heads: list[Head]) -> list[int | None]:
    return [None if head.fitted is None else model.kept_round(head.fitted) for head in heads]


def _split(model: Model, kind: Kind, y: Array) -> list[tuple[Kind, Array]]:
    return [(kind, y)] if model.multi_output and kind.name in model.kinds else kind.heads(y)


def _head_rows(model: Model, kind: Kind, rows: Rows) -> list[tuple[Kind, Rows]]:
    parts = _split(model, kind, rows.y)
    return [
        (own, Rows(_head_matrix(rows.x, index, len(parts)), y, rows.weights)) for index, (own, y) in enumerate(parts)
    ]


def _head_matrix(x: Matrix, index: int, heads: int) -> Matrix:
    return x if x.start is None or heads == 1 else replace(x, start=x.start[:, [index]])


def _fit_head(model: Model, train: Rows, valid: Rows | None, context: Context) -> Head:
    kind = context.kind
    present = np.unique(train.y).astype(int).tolist() if type(kind) in (Binary, Multiclass) else None
    if present is None or len(present) == max(kind.outputs, 2):
        return Head(model.fit(train, valid, context))
    if len(present) == 1:
        return Head(None, present)

    def renumbered(rows: Rows) -> Rows | None:
        kept = rows.take(np.isin(rows.y[:, 0], present))
        y = np.searchsorted(present, kept.y).astype(np.float64)
        return Rows(_of_classes(kept.x, present), y, kept.weights) if len(y) else None

    own = renumbered(train)
    assert own is not None
    return Head(model.fit(own, valid and renumbered(valid), replace(context, kind=Multiclass(len(present)))), present)


def _of_classes(x: Matrix, classes: list[int]) -> Matrix:
    return x if x.start is None else replace(x, start=x.start[:, classes])


def _predict_head(model: Model, head: Head, x: Matrix, context: Context) -> Array:
    if head.classes is None:
        return _checked(model, model.predict(head.fitted, x, context), len(x.values), context.kind.outputs)
    chances = np.full((len(x.values), max(context.kind.outputs, 2)), _ABSENT_CLASS)
    chances[:, head.classes] = 1 - _ABSENT_CLASS
    if head.fitted is not None:
        own = replace(context, kind=Multiclass(len(head.classes)))
        chances[:, head.classes] = _predict_head(model, Head(head.fitted), _of_classes(x, head.classes), own)
    return chances[:, -context.kind.outputs :]


def _checked(model: Model, predicted: Array, rows: int, outputs: int) -> Array:
    predicted = np.asarray(predicted, dtype=np.float64)
    if predicted.shape != (rows, outputs) and not (outputs == 1 and predicted.shape == (rows,)):
        raise HarnessError(f"{type(model).__name__} predicted the shape {predicted.shape}, not {(rows, outputs)}.")
    if not np.isfinite(predicted).all():
        raise HarnessError(f"{type(model).__name__} predicted missing or infinite values.")
    return predicted.reshape(rows, outputs)
