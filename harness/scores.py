"""An OOF's headline and fold scores. Tuned rules make them slow, so every part of a run reads one stored answer."""

from functools import partial
from typing import Any

import numpy as np

from harness import statistics
from harness.contracts.metric import Truth
from harness.contracts.plugin import Array
from harness.fingerprint import fingerprint, trace
from harness.store.keys import digest
from harness.store.store import Store


def scores_of(
    store: Store, truth: Truth, oof: Array, folds: Array, which: str, oof_key: str | None = None
) -> dict[str, Any]:
    """`fold_scores`, and the `score` over every scored row or, with `which` as `last`, over the last fold.

    Rows whose fold is -1 are not scored. `oof_key` is the digest of `oof`, if that is at hand.
    """
    judge = truth.key, fingerprint(truth.task.metric), which, trace((__name__, "_scores"))
    key = digest(oof_key or digest(oof), folds, judge)
    return dict(store.fetch("blends", key, partial(_scores, truth, oof, folds, which)))


def _scores(truth: Truth, oof: Array, folds: Array, which: str) -> dict[str, Any]:
    rows = np.flatnonzero(folds >= 0)
    scored = truth.take(rows)
    decided = statistics.decide(scored, oof[rows], folds[rows])
    by_fold = statistics.segment_scores(scored, decided, folds[rows])
    score = by_fold[-1] if which == "last" else float(truth.task.metric.score(scored, decided))
    return {"score": score, "fold_scores": by_fold}
