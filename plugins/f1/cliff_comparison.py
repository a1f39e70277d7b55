"""The cliff as a censored time to its first crossing, against the four-class model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness import Array, Result, Section, decide
from harness_plugins.f1.lap_predictions import scored_member
from harness_plugins.f1.lap_targets import CLIFF_CLASSES, LIFE
from harness_plugins.metrics.labels import F1

_HORIZON_LAPS = 15


def class_chances(predicted: Array) -> Array:
    """The log-normal's mass on 2 laps or fewer, on 3 to 5, on 6 up to the horizon, and beyond."""
    from scipy.special import ndtr

    edges = np.log1p([2.5, 5.5, _HORIZON_LAPS + 0.5])
    return np.asarray(np.diff(ndtr((edges - predicted[:, :1]) / predicted[:, 1:]), prepend=0, append=1))


def comparison_section(result: Result) -> list[Section]:
    """Nothing unless the run has the member `cliff` and members of the task `crossing`."""
    timed = [name for name in result.members if result.plan.members[name].problem.task.name == "crossing"]
    if not timed or "cliff" not in result.members:
        return []
    cliff = scored_member(result, "cliff")
    classes = [CLIFF_CLASSES.index(name) for name in cliff.truth.task.classes]
    candidates = {"cliff": cliff.predicted}
    candidates |= {name: class_chances(scored_member(result, name).predicted)[:, classes] for name in timed}
    long = (cliff.laps[LIFE] >= _HORIZON_LAPS).to_numpy()
    truth, last, rows = cliff.truth.take(long), cliff.last[long], []
    if not last.any():
        return []
    # The four-class model is trained on balanced classes and an AFT fit cannot be, which offsets make up for.
    with_offsets = replace(truth, task=replace(truth.task, metric=F1()))
    for name, chances in candidates.items():
        labels = {
            "macro_f1": decide(with_offsets, chances[long], cliff.seasons[long]),
            "likeliest_class_f1": chances[long].argmax(axis=1, keepdims=True),
        }
        rows.append(
            {"model": name} | {k: truth.task.metric.score(truth.take(last), v[last]) for k, v in labels.items()}
        )
    caption = f"Macro F1 on the {last.sum():,} laps of {cliff.seasons.max()} with {_HORIZON_LAPS} or more left"
    table = pd.DataFrame(rows).set_axis(["model", "with class offsets", "likeliest class"], axis=1)
    result.study.console.table(caption, list(table), table.itertuples(index=False))
    text = (
        f"Each AFT fit is read off at its own scale, with a crossing after {_HORIZON_LAPS} laps counted as none. Every "
        "model gets class offsets fitted on such laps of the other scored seasons."
    )
    return [Section("AFT against multiclass", text, {caption: table}, {"cliff_comparison": rows})]
