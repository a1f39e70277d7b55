"""`command=compare`: two members, paired on the same rows, overall and within a column's values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from harness import registry
from harness.breakdown import breakdown
from harness.commands import Frames
from harness.console import Console
from harness.contracts.plugin import Typed
from harness.errors import HarnessError
from harness.library.gathering import Choice, Gathered, gather
from harness.plan import recipe_changes
from harness.problem import labelled_column
from harness.settings import Names, Settings
from harness.statistics import Difference, direction, fold_scores, paired_bootstrap, score
from harness.study import open_store


class CompareSettings(Typed):
    members: Names = ()
    by: str | None = None
    resamples: int = Field(default=800, ge=20, le=100_000)


@dataclass(frozen=True, eq=False)
class Comparison:
    """`difference` is the second member's gain over the first. `scores` has a row for each fold, then one for all."""

    scores: pd.DataFrame
    difference: Difference | None
    breakdown: pd.DataFrame | None


def main(settings: Settings, frames: Frames) -> Comparison:
    own, console = settings.section("compare", CompareSettings), Console(settings.quiet)
    how = "Name two members, as in compare.members=[old,new], or one with compare.by=COLUMN."
    if not own.members:
        raise HarnessError(how)
    gathered = gather(open_store(settings), settings, frames, Choice(members=own.members), "compare")
    names = list(gathered.members)
    if len(names) != 2 and not (len(names) == 1 and own.by):
        raise HarnessError(f"compare.members matches {len(names)}: {', '.join(names[:8])}. {how}")

    folds, groups = gathered.common_folds()
    rows = np.flatnonzero(folds >= 0)
    truth, oofs = gathered.basis.truth.take(rows), [each.oof[rows] for each in gathered.members.values()]
    column = _column(gathered, own.by) if own.by else None
    figures = [[*fold_scores(truth, oof, folds[rows]), score(truth, oof, folds[rows])] for oof in oofs]
    scores = pd.DataFrame(
        np.transpose(figures), pd.Index([*map(str, np.unique(folds[rows])), "all"], name="fold"), names
    )
    metric = registry.name_of(truth.task.metric)
    _show(console, f"{metric} by fold", scores, gathered)

    segments = None
    if column is not None:
        segments = breakdown(truth, dict(zip(names, oofs, strict=True)), folds[rows], column.iloc[rows])
        _show(console, f"{metric} by {own.by}", segments, gathered)
    difference = None
    if len(names) == 2:
        own_groups = None if groups is None else groups[rows]
        difference = paired_bootstrap(truth, oofs[1], oofs[0], folds[rows], own_groups, own.resamples)
        _conclude(
            console, gathered, difference, f"{own.resamples} resamples of {'rows' if groups is None else 'groups'}"
        )
    return Comparison(scores, difference, segments)


def _column(gathered: Gathered, name: str) -> pd.Series:
    basis = gathered.basis
    if basis.study is None:
        raise HarnessError("compare.by needs the data. Give the experiment or data.dir=DIR, as for a run.")
    return labelled_column(basis.study.data, name, "compare.by").iloc[basis.study.problems[basis.truth.task.name].train]


def _show(console: Console, title: str, table: pd.DataFrame, gathered: Gathered) -> None:
    if len(gathered.members) == 2:
        gain = direction(gathered.basis.truth.task.metric) * (table.iloc[:, -1] - table.iloc[:, -2])
        table.insert(table.shape[1], "gain", gain, allow_duplicates=True)
    rows = ([None if pd.isna(cell) else cell for cell in row] for row in table.itertuples())
    console.table(title, [str(table.index.name), *table.columns], rows)


def _conclude(console: Console, gathered: Gathered, difference: Difference, method: str) -> None:
    (first, old), (second, new) = gathered.members.items()
    console.say()
    if "recipe" in old.meta and "recipe" in new.meta:
        console.say(f"Changes: {'; '.join(recipe_changes(old.meta['recipe'], new.meta['recipe'])) or 'none'}.")
    verdict = "is better than" if difference.p5 > 0 else "is worse than" if difference.p95 < 0 else "is within noise of"
    console.say(
        f"{second} {verdict} {first}: gain {difference.gain:+.6f}, 5% to 95% {difference.p5:+.6f} to "
        f"{difference.p95:+.6f}, above zero in {difference.share_above_zero:.0%} of {method}."
    )
    console.say("This covers the noise of the rows, not that of training seeds. command=ablate measures both.")
    for name in gathered.leaks:
        console.say(f"Likely leak: the OOF of {name} is implausibly far ahead.")
