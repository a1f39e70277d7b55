"""Other people's predictions: the task when nothing else states it, and checks that no single file allows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from harness import registry
from harness.console import Console
from harness.contracts.dataset import Data
from harness.contracts.metric import Metric, Truth
from harness.contracts.plugin import Array
from harness.errors import HarnessError
from harness.finished import Finished
from harness.folds import make_folds
from harness.library.basis import Basis, MismatchError
from harness.library.prediction_files import LABELS, PredictionFile, read_array, read_file
from harness.problem import make_problem
from harness.settings import Settings
from harness.study import MAIN_TASK, competition_name

_USUAL_METRIC = {"binary": "auc", "multilabel": "auc", "multiclass": "log_loss", "regression": "rmse"}
_LEAK_SHARE = 0.85
_LONE_LEAK_SHARE = 0.5
_ROWS_COMPARED = 5000


def basis_of_labels(
    folder: Path, pairs: Mapping[str, tuple[Path, Path]], settings: Settings, console: Console
) -> Basis:
    """The task that `labels.npy` and the predictions' shape imply."""
    labels, competition = read_array(folder / LABELS), settings.competition
    tables = [pair for pair in pairs.values() if pair[0].suffix == ".csv"] or [next(iter(pairs.values()))]
    oofs, tests = ([read_file(pair[side], competition.id) for pair in tables] for side in (0, 1))
    train_ids, test_ids = _common_order(oofs), _common_order(tests)
    if len(train_ids) != len(labels):
        raise MismatchError(f"{oofs[0].path} has {len(train_ids):,} rows, and {LABELS} has {len(labels):,}.")

    header = [name for name in tests[0].cells if isinstance(name, str)]
    numbered = [f"target_{number}" for number in range(labels.shape[1])] if labels.shape[1] > 1 else ["target"]
    targets = competition.target or tuple(header if len(header) == labels.shape[1] else numbered)
    if len(targets) != labels.shape[1]:
        raise HarnessError(f"competition.target names {len(targets)} columns, and {LABELS} has {labels.shape[1]}.")
    outcomes = pd.DataFrame(labels.astype(np.int8) if labels.dtype == bool else labels, columns=list(targets))
    if outcomes.isna().any(axis=None):
        raise HarnessError(f"{folder / LABELS} has missing labels. Leave those rows out of every file.")
    kind = competition.kind or _kind(outcomes, tests[0].cells.shape[1], settings)
    if competition.metric is None and kind in _USUAL_METRIC:
        competition = competition.model_copy(update={"metric": _USUAL_METRIC[kind]})
        console.say(
            f"{LABELS} is taken as a {kind} task, scored by {competition.metric}. competition.metric sets another."
        )
    frame = pd.DataFrame(index=range(len(labels) + len(test_ids)))
    data = Data(frame, outcomes, (), train_ids, test_ids, tuple(targets), kind)
    problem = make_problem(MAIN_TASK, competition, data, "competition")
    folds = make_folds(settings.folds, problem, data)
    id_column = None if tests[0].ids is None else str(tests[0].ids.name)
    name = competition_name(settings, folder)
    return Basis(name, problem.truth, problem.train_ids, test_ids, folds.assignment[0], id_column=id_column)


def require_signal(members: Mapping[str, Finished], truth: Truth) -> None:
    """Labels without ids that no member follows at all are in another order than the files."""
    target = truth.task.kind.indicators(truth.y)[:, 0]
    if max(_correlation(member.oof[:, 0], target) for member in members.values()) < 3 / np.sqrt(len(target)):
        raise MismatchError(
            f"No OOF here is related to {LABELS}, so their rows are likely in another order. "
            "Give the competition with data.dir=DIR, so that CSV files are joined to its labels on id."
        )


def require_one_order(members: Mapping[str, Finished]) -> None:
    """Refuse a member without ids that agrees with the rest on train but not on test, or the other way round."""
    suspects = [name for name, member in members.items() if member.meta.get("by_position")]
    if not suspects or len(members) < 2 or len(members[suspects[0]].test) < 100:
        return
    scored = np.flatnonzero(np.all([member.covered for member in members.values()], axis=0))
    train = _agreement([member.oof[scored[:: len(scored) // _ROWS_COMPARED + 1], 0] for member in members.values()])
    test = _agreement([member.test[:: len(member.test) // _ROWS_COMPARED + 1, 0] for member in members.values()])
    for name, on_train, on_test in zip(members, train, test, strict=True):
        if name in suspects and max(on_train, on_test) > 0.5 and min(on_train, on_test) < 0.2:
            raise MismatchError(
                f"The predictions of {name} correlate with the other members' by {on_train:.2f} on train and "
                f"{on_test:.2f} on test, so one side's rows are in another order. Save them in the competition's "
                "row order, or as CSV with ids."
            )


def likely_leaks(scores: Mapping[str, float], suspects: Sequence[str], metric: Metric) -> list[str]:
    """The best suspects, if their error is far below that of the rest, who are at least as many and agree.

    The error of a metric where more is better is its distance from 1.
    """
    errors = {name: 1 - score if metric.greater_is_better else score for name, score in scores.items()}
    ranked = sorted(errors, key=errors.__getitem__)
    for count in range(len(ranked) // 2, 0, -1):
        worst_of_top, rest = errors[ranked[count - 1]], [errors[name] for name in ranked[count:]]
        share = _LEAK_SHARE if len(rest) > 1 else _LONE_LEAK_SHARE
        stands_out = (
            rest[0] - worst_of_top > 3 * (np.median(rest) - rest[0]) or worst_of_top < rest[0] * _LONE_LEAK_SHARE
        )
        if 0 <= worst_of_top < share * rest[0] and stands_out and set(ranked[:count]) <= set(suspects):
            return ranked[:count]
    return []


def _common_order(files: list[PredictionFile]) -> pd.Index:
    """The order of ids that all files share or, if they differ, ascending."""
    first = files[0].ids
    if first is None:
        return pd.RangeIndex(len(files[0].cells)).astype(str)
    if not first.is_unique:
        raise MismatchError(f"{files[0].path} has the id '{first[first.duplicated()][0]}' more than once.")
    if all(first.equals(file.ids) for file in files):
        return first
    numbers = pd.to_numeric(first, errors="coerce")
    return first.sort_values() if numbers.hasnans else first[numbers.argsort()]


def _kind(labels: pd.DataFrame, outputs: int, settings: Settings) -> str:
    if labels.nunique().max() <= 2:
        possible = ["multilabel" if labels.shape[1] > 1 else "binary", "regression"]
    else:
        possible = ["multiclass" if outputs > labels.shape[1] else "regression"]
    if settings.competition.metric is None:
        return possible[0]
    kinds = registry.build(Metric, settings.competition.metric, "competition.metric").kinds
    return next((kind for kind in possible if kind in kinds), possible[0])


def _agreement(columns: list[Array]) -> list[float]:
    """Each column's correlation with the other column that is most like it."""
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.nan_to_num(np.corrcoef(columns))
    np.fill_diagonal(correlations, -1)
    return list(correlations.max(axis=1))


def _correlation(first: Array, second: Array) -> float:
    return _agreement([first, second])[0]
