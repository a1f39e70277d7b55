"""A study: the settings, with their data loaded, tasks bound and store open. Whatever needs the data starts here."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from harness import registry
from harness.catalog import Catalog
from harness.console import Console
from harness.contracts.block import Block
from harness.contracts.dataset import Data, Dataset, Request
from harness.contracts.experiment import Portfolio
from harness.contracts.metric import Metric
from harness.errors import HarnessError, suggest
from harness.folds import Folds, make_folds
from harness.kept_data import load_through
from harness.locate import kaggle_mounts, kaggle_root, locate
from harness.problem import Problem, make_problem
from harness.settings import Settings, merge
from harness.store.store import Store

MAIN_TASK = "main"
DEMO = "demo"
"""The competition's name when the data is simulated."""
DEMO_MEMBERS = "DEMO: these members were fitted on simulated data."


@dataclass(frozen=True, eq=False)
class Study:
    """`competition` names the data in the store and under `submissions/`. `started` is on `time.monotonic`."""

    settings: Settings
    competition: str
    dataset: Dataset
    data: Data
    problems: dict[str, Problem]
    catalog: Catalog
    store: Store
    console: Console
    demo: bool
    started: float
    _folds: dict[tuple[str, int], Folds] = field(default_factory=dict)

    def folds(self, task: str, count: int | None = None) -> Folds:
        index = task, count or self.settings.folds.count
        if index not in self._folds:
            self._folds[index] = make_folds(self.settings.folds, self.problems[task], self.data, count)
        return self._folds[index]

    def blocks(self, uses: Mapping[str, Any], where: str) -> dict[str, Block]:
        """Blocks by name: true takes the experiment's definition, a mapping is laid over it, false leaves it out."""
        defined, built = self.settings.blocks, {}
        for name, use in uses.items():
            if use is None or use is False or (name in defined and not defined[name]):
                continue
            if use is True and name not in defined:
                raise HarnessError(f"{where}.blocks: no block '{name}' is defined. {suggest(name, defined)}")
            spec = defined[name] if use is True else merge(defined, {name: use})[name]
            built[name] = registry.build(Block, spec, f"blocks.{name}" if use is True else f"{where}.blocks.{name}")
        return built


def open_store(settings: Settings) -> Store:
    return Store(settings.cache.dir.expanduser().absolute(), _attached(settings))


def load_data(
    settings: Settings, frames: Mapping[str, pd.DataFrame] | None, console: Console, store: Store | None = None
) -> tuple[Dataset, Data, Path | None, bool]:
    """The data set, its data and folder, and whether it is the demo."""
    competition = settings.competition
    folder = None if replace_the_files(frames) else locate(settings.data.get("dir"), competition.slug)
    demo = uses_demo(settings.data, competition.slug, bool(settings.demo), bool(frames))
    if demo:
        console.say(demo_notice(settings))
    elif folder is None and not frames and not settings.data.get("train"):
        looked = f"data/{competition.slug} does not exist" if competition.slug else "No data was named"
        raise HarnessError(f"{looked}. Set data.dir=DIR to the folder that holds the competition's files.")

    dataset = dataset_of(settings, demo)
    metric = competition.metric and registry.build(Metric, competition.metric, "competition.metric")
    task = competition.id, competition.target, competition.kind, competition.positive
    request = Request(folder, *task, metric, frames or {}, tuple(kaggle_mounts()))
    data = load_through(store, dataset, request) if store else dataset.load(request)
    for note in data.notes:
        console.say(note)
    return dataset, data, folder, demo


def open_study(settings: Settings, frames: Mapping[str, pd.DataFrame] | None = None) -> Study:
    """`frames` are DataFrames to use in place of files."""
    started, console, competition = time.monotonic(), Console(settings.quiet), settings.competition
    store = open_store(settings)
    dataset, data, folder, demo = load_data(settings, frames, console, store)
    problems = {name: make_problem(name, task, data, f"tasks.{name}") for name, task in settings.tasks.items() if task}
    problems = problems or {MAIN_TASK: make_problem(MAIN_TASK, competition, data, "competition")}
    if settings.portfolio:
        portfolio = registry.build(Portfolio, settings.portfolio, "portfolio")
        proposed = portfolio.propose(data, next(iter(problems.values())).task)
        if "scheme" in settings.folds.model_fields_set:  # The portfolio's column and repeats suit its own scheme only.
            proposed.pop("folds", None)
        settings = settings.over(proposed)
        console.say(f"Folds: {settings.folds.describe()}.")
    name = DEMO if demo else competition_name(settings, folder)
    return Study(settings, name, dataset, data, problems, Catalog(data, store), store, console, demo, started)


def dataset_of(settings: Settings, demo: bool) -> Dataset:
    spec = settings.demo if demo else {"plugin": "files"} | {k: v for k, v in settings.data.items() if k != "dir"}
    dataset: Dataset = registry.build(Dataset, spec, "demo" if demo else "data")
    return dataset


def competition_name(settings: Settings, folder: Path | None) -> str:
    name = settings.competition.slug or (folder.resolve().name.removesuffix(".zip") if folder else "notebook")
    return re.sub(r"[^\w.+-]+", "-", name).strip(".") or "competition"


def replace_the_files(frames: Mapping[str, Any] | None) -> bool:
    """Any other choice of DataFrames is completed from the folder."""
    return {"train", "test"} <= set(frames or ())


def uses_demo(data: Mapping[str, Any], slug: str | None, has_demo: bool, has_frames: bool) -> bool:
    """Only when the user named no place, is not on Kaggle and has no data."""
    named = has_frames or data.get("dir") is not None or data.get("train") is not None
    return has_demo and not named and kaggle_root() is None and locate(None, slug) is None


def demo_notice(settings: Settings) -> str:
    slug = settings.competition.slug
    remedy = settings.download or f"kaggle competitions download -c {slug} -p data/{slug}"
    return f"DEMO: this run uses simulated data. For the real files: {remedy}"


def _attached(settings: Settings) -> tuple[Path, ...]:
    for folder in settings.cache.attach:
        if not folder.expanduser().is_dir():
            raise HarnessError(f"cache.attach: {folder} does not exist.")
    earlier_notebooks = [mount / ".harness" for mount in kaggle_mounts() if (mount / ".harness").is_dir()]
    return tuple(folder.expanduser().absolute() for folder in (*settings.cache.attach, *earlier_notebooks))
