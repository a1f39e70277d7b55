"""What a run gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.breakdown import breakdown
from harness.contracts.experiment import Section
from harness.contracts.metric import Task
from harness.contracts.plugin import Array
from harness.ensemble import Combiners, Ensemble
from harness.errors import HarnessError, suggest
from harness.finished import Finished
from harness.fitting.columns import frame_of
from harness.fitting.fit import design_of
from harness.fitting.fold_model import FoldModel
from harness.fitting.job import Job
from harness.members import Member
from harness.plan import Plan
from harness.problem import labelled_column
from harness.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`members` holds the finished members, baselines included, and `ensembles` each task's final predictions.

    A run on some folds only has no ensembles. `submission` is None when there is nothing to submit.
    """

    study: Study
    plan: Plan
    members: dict[str, Finished]
    combiners: Combiners
    ensembles: dict[str, Ensemble]
    submission: pd.DataFrame | None
    summary: dict[str, Any]
    folder: Path
    sections: list[Section] = field(default_factory=list)

    @property
    def score(self) -> float:
        """The cross-fitted score of what is submitted."""
        return float(self.summary["score"])

    @property
    def scores(self) -> pd.DataFrame:
        """One row a member, then one for each task's blend."""
        shown = ("id", "metric", "score", "baseline", "weight", "seconds")
        rows = {
            name: {key: each[key] for key in shown if key in each} for name, each in self.summary["members"].items()
        }
        for task, each in self.summary["tasks"].items():
            rows[blend_name(task, len(self.study.problems))] = {"metric": each["metric"], "score": each["score"]}
        return pd.DataFrame.from_dict(rows, orient="index")

    @property
    def oof(self) -> pd.DataFrame:
        """Every member's OOF predictions and the blend's, by train id."""
        return self._predictions("oof", "train_ids")

    @property
    def test(self) -> pd.DataFrame:
        """Every member's test predictions and the blend's, by test id."""
        return self._predictions("test", "test_ids")

    def breakdown(self, column: str, task: str | None = None) -> pd.DataFrame:
        """The OOF score of each blended member and of the blend, within each value or range of a column."""
        if (task := task or next(iter(self.ensembles), "")) not in self.ensembles:
            raise HarnessError(f"This run has no blend for a task '{task}'. {suggest(task, self.ensembles)}")
        ensemble = self.ensembles[task]
        oofs = {name: each.oof for name, each in ensemble.candidates.items()} | {"blend": ensemble.oof}
        values = labelled_column(self.study.data, column, "breakdown").iloc[self.study.problems[task].train]
        return breakdown(ensemble.truth, oofs, ensemble.folds, values)

    def matrix(self, member: str, fold: int | None = 0) -> pd.DataFrame:
        """The columns that a member's model got in a fold, indexed by `part` (train, extra, valid, test) and `id`."""
        job, data = self._job(member, fold), self.study.data
        rows, split = job.split.rows, job.split
        parts = np.repeat(["train", "valid", "test"], [len(split.train), len(split.valid), len(split.test)])
        parts[np.isin(rows, split.extra)] = "extra"
        extra_ids = np.arange(len(data.outcomes) - len(data.train_ids)).astype(str)
        ids = np.concatenate([data.train_ids.to_numpy(object), extra_ids, data.test_ids.to_numpy(object)])
        index = pd.MultiIndex.from_arrays([parts, ids[rows]], names=["part", "id"])
        return self.matrix_rows(job, np.arange(len(rows))).set_axis(index)

    def matrix_rows(self, job: Job, positions: Array) -> pd.DataFrame:
        """Part of a fit's matrix, by position among its training, scored and test rows."""
        design = design_of(job, self.study.catalog, self.study.store.fetch_for_fold, threads=1)
        return frame_of({name: column[positions] for name, column in design.columns.items()}, len(positions))

    def model(self, member: str, fold: int | None = 0) -> FoldModel:
        """A member's kept model for a fold, or with `fold=None` its refit on all rows."""
        job = self._job(member, fold)
        if (stored := self.study.store.get("models", job.key)) is None:
            raise HarnessError(f"The models of {member} were not kept. Run with keep_models=true, which refits it.")
        return FoldModel.load(job.training.model, job.training.kind, stored)

    def __repr__(self) -> str:
        return f"{self.scores.to_string(na_rep='')}\n\nResults are in {self.folder}"

    def _repr_html_(self) -> str:
        return str(self.scores.to_html(na_rep="", float_format="{:.6f}".format))

    def _job(self, name: str, fold: int | None) -> Job:
        if name not in self.plan.members:
            raise HarnessError(f"There is no member '{name}'. {suggest(name, self.plan.members)}")
        member: Member = self.plan.members[name]
        for job in (*member.jobs, *member.refits):
            if job.fold == fold:
                return job
        raise HarnessError(
            f"{name} has folds 0 to {member.folds.count - 1}{'' if member.refits else ', and no refit'}."
        )

    def _predictions(self, side: str, ids: str) -> pd.DataFrame:
        sources: list[tuple[str, Any, Any]] = [
            (name, self.plan.members[name].problem, each) for name, each in self.members.items()
        ]
        sources += [
            (blend_name(task, len(self.study.problems)), self.study.problems[task], each)
            for task, each in self.ensembles.items()
        ]
        frames = [
            named_predictions(name, problem.task, getattr(each, side), getattr(problem, ids))
            for name, problem, each in sources
        ]
        return pd.concat(frames, axis=1).rename_axis("id")


def blend_name(task: str, tasks: int) -> str:
    return "blend" if tasks == 1 else f"blend.{task}"


def named_predictions(name: str, task: Task, predicted: Array, ids: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(
        predicted, ids, [name] if task.kind.outputs == 1 else [f"{name}.{each}" for each in task.output_names()]
    )
