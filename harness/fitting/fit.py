"""One fold fit: a pure function from a job and its columns to arrays."""

import time
from dataclasses import dataclass
from statistics import median

import numpy as np

from harness.contracts.model import Context, Matrix, Rows
from harness.contracts.plugin import Array, State
from harness.fitting.design import Design, make_design
from harness.fitting.encoder import encode, learn_encoding
from harness.fitting.heads import Head, fit_heads, predict_heads, rounds_of
from harness.fitting.job import Fetch, Job, Table
from harness.fitting.stacking import with_nested

_STOPPING_SHARE = 0.2


@dataclass(frozen=True)
class Fit:
    """`value` goes on the `fits` shelf, and `model`, if the job asked for it, on the `models` shelf."""

    value: State
    model: State = None


def fit_fold(job: Job, table: Table, fetch: Fetch, threads: int) -> Fit:
    started = time.perf_counter()
    training, split, kind = job.training, job.split, job.training.kind
    design = design_of(job, table, fetch, threads)
    trained, labelled = len(split.train), len(design.y)
    encoding = learn_encoding(design.columns, slice(trained))
    x = encode(design.columns, encoding, design.start)
    rows = Rows(x.take(slice(labelled)), kind.to_training(design.y), design.weights)
    states = design.states
    del design
    prepared = time.perf_counter()

    context = Context(kind, job.seed, threads, training.device)
    train, valid = rows.take(slice(trained)), rows.take(slice(trained, None))
    heads = _train(job, train, valid, context)
    if training.pseudo_labels and len(split.test):
        heads = _train_with_pseudo_labels(job, heads, train, x.take(slice(labelled, None)), context)
    predicted = kind.from_training(predict_heads(training.model, heads, x.take(slice(trained, None)), context))

    value = {
        "valid": predicted[: len(split.valid)],
        "test": predicted[len(split.valid) :],
        "rounds": rounds_of(training.model, heads),
        "importance": _importance(job, heads, [each["name"] for each in encoding]),
        "seconds": time.perf_counter() - started,
        "feature_seconds": prepared - started,
    }
    if not job.keep_model:
        return Fit(value)
    saved = [
        {"saved": None if head.fitted is None else training.model.save(head.fitted), "classes": head.classes}
        for head in heads
    ]
    return Fit(value, {"states": states, "encoding": encoding, "heads": saved})


def design_of(job: Job, table: Table, fetch: Fetch, threads: int) -> Design:
    def predict(inner: Job) -> Array:
        return np.asarray(fetch(inner.key, lambda: fit_fold(inner, table, fetch, threads).value["valid"]))

    return make_design(job.training, job.split, with_nested(job, table, predict), fetch)


def refit_rounds(fold_rounds: list[list[int | None]], forward: bool) -> list[int | None]:
    """Where each head of a refit stops: at its folds' median, or under forward folds where the latest did."""
    by_head = zip(*fold_rounds[-1 if forward else 0 :], strict=True)
    known = [[each for each in rounds if each is not None] for rounds in by_head]
    return [round(median(rounds)) if rounds else None for rounds in known]


def _train(job: Job, train: Rows, valid: Rows, context: Context) -> list[Head]:
    model, rounds = job.training.model, job.rounds
    stopping = "none" if job.fold is None else job.training.stopping
    if stopping == "fold":
        return fit_heads(model, _weighty(train), _weighty(valid), context)
    if stopping == "inner" and (held := _stopping_rows(job) & (train.weights > 0)).any():
        rounds = rounds_of(model, fit_heads(model, _weighty(train.take(~held)), train.take(held), context))
    return fit_heads(model, _weighty(train), None, context, rounds)


def _weighty(rows: Rows) -> Rows:
    return rows if rows.weights.all() else rows.take(rows.weights > 0)


def _stopping_rows(job: Job) -> Array:
    """Training rows that stand in for the scored fold: whole units, the latest under forward folds, never extra."""
    split = job.split
    own = ~np.isin(split.train, split.extra)
    has_units = split.units is not None and np.ptp(split.units[own]) > 0
    units = (
        np.unique(split.units[own], return_inverse=True)[1]
        if split.units is not None and has_units
        else np.arange(own.sum())
    )
    count = units.max() + 1
    rank = (
        count - 1 - units if split.forward and has_units else np.random.RandomState(job.seed).permutation(count)[units]
    )
    held = np.zeros(len(own), dtype=bool)
    held[own] = rank <= min(np.quantile(rank, _STOPPING_SHARE), count - 2)
    return held


def _train_with_pseudo_labels(job: Job, heads: list[Head], train: Rows, test: Matrix, context: Context) -> list[Head]:
    model, pseudo = job.training.model, job.training.pseudo_labels
    assert pseudo is not None
    y, confidence = context.kind.guess(predict_heads(model, heads, test, context))
    guessed = Rows(test, y, np.full(len(y), pseudo.weight)).take(confidence >= pseudo.confidence)
    parts = (train, guessed)
    start = None if test.start is None else np.vstack([np.asarray(part.x.start) for part in parts])
    x = Matrix(np.vstack([part.x.values for part in parts]), test.levels, start)
    both = Rows(x, np.vstack([part.y for part in parts]), np.concatenate([part.weights for part in parts]))
    return fit_heads(model, _weighty(both), None, context, rounds_of(model, heads))


def _importance(job: Job, heads: list[Head], names: list[str]) -> dict[str, float]:
    each = [job.training.model.importance(head.fitted) for head in heads if head.fitted is not None]
    shares = [np.asarray(values) / np.sum(values) for values in each if values is not None and np.any(values)]
    return dict(zip(names, np.mean(shares, axis=0).tolist(), strict=True)) if shares else {}
