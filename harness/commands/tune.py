"""`command=tune`: search members' parameters, and save the best as config."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from pydantic import NonNegativeInt, PositiveInt

from harness import registry
from harness.commands import Frames
from harness.console import Console
from harness.contracts.plugin import Typed
from harness.delivery import results_folder, write_json
from harness.errors import HarnessError
from harness.executors.choose import open_executor
from harness.fitting.columns import matches
from harness.members import Member, make_members
from harness.plan import BASELINE, experiment_members
from harness.settings import Names, Settings, Specs, merge
from harness.store.keys import digest
from harness.study import Study, open_study
from harness.tuning import Range, Search, Trial, nested
from harness.validation import validate


class TuneSettings(Typed):
    members: Names = ()
    trials: PositiveInt = 50
    seed: NonNegativeInt = 0
    save: Path | None = None
    space: Specs = {}
    spaces: Specs = {}
    families: Specs = {}


def main(settings: Settings, frames: Frames) -> pd.DataFrame:
    """Returns one row a trial."""
    own = settings.section("tune", TuneSettings)
    study = open_study(settings.amended({"only": own.members or settings.only}), frames)
    trial_settings = study.settings.amended({"keep_models": False, "time_budget": None})
    searches, members = _searches(replace(study, settings=trial_settings, console=Console(quiet=True)), own)
    deadline = study.started + (settings.time_budget or math.inf)
    saved = own.save or Path("conf/tuned") / f"{settings.name}.yaml"

    rows, best = [], {}
    for search in searches:
        trials, sign = [], search.direction()
        with (
            closing(open_executor(search.study, members[search.name].jobs)) as executor,
            study.console.progress(own.trials + 1) as tick,
        ):
            for trial in search.trials(own.trials, own.seed, executor, deadline):
                trials.append(trial)
                tick(
                    f"{trial.label} {trial.score:.6f}{'' if trial.id else f', pruned after fold {trial.folds - 1}'}",
                    None,
                )
        winner = max((trial for trial in trials if trial.id), key=lambda trial: sign * trial.score)
        best[search.name] = {
            "id": winner.id,
            "score": winner.score,
            "untuned": trials[0].score,
            "parameters": winner.values,
        }
        rows += [_row(search.name, trial) for trial in trials]
        _save(saved, search.name, winner.values)

    table = pd.DataFrame(rows)
    _report(study, searches, best, table)
    loading = (
        f"add +tuned={saved.stem} after the experiment"
        if saved.parent.parts[-2:] == ("conf", "tuned")
        else "put it in conf/tuned/"
    )
    study.console.say(f"Saved the best parameters in {saved}. To use them, {loading}.")
    return table


def _searches(study: Study, own: TuneSettings) -> tuple[list[Search], dict[str, Member]]:
    specs = experiment_members(study)
    members, searches = make_members(study, specs), []
    for name, member in members.items():
        if name.endswith(BASELINE) or not matches(name, study.settings.only or ("*",)):
            continue
        if space := own.spaces.get(name) or own.space or own.families.get(registry.name_of(member.training.model)):
            ranges = {path: validate(Range, each, f"The search space's {path}") for path, each in _flat(space)}
            searches.append(Search(study, specs, name, ranges))
            searches[-1].check()
    if not searches:
        raise HarnessError("No member has a search space. Give one: '+tune.space.model.NAME={low: 1, high: 9}'.")
    return searches, members


def _flat(space: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A space may be written with dotted names or nested, as a command line gives it."""
    for name, each in space.items():
        if isinstance(each, Mapping) and not each.keys() & Range.model_fields.keys():
            yield from _flat(each, f"{prefix}{name}.")
        elif each is not None:
            yield f"{prefix}{name}", each


def _row(member: str, trial: Trial) -> dict[str, Any]:
    return {
        "member": member,
        "trial": trial.label,
        "id": trial.id,
        "score": trial.score,
        "folds": trial.folds,
        **trial.values,
    }


def _save(path: Path, member: str, values: Mapping[str, Any]) -> None:
    """What the file already holds stays, so that members can be tuned one at a time."""
    earlier = yaml.safe_load(path.read_bytes()) if path.exists() else None
    config = merge(earlier or {}, {"members": {member: nested(values)}})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "# @package _global_\n" + yaml.safe_dump(config, sort_keys=False, allow_unicode=True), encoding="utf-8"
    )


def _report(study: Study, searches: list[Search], best: dict[str, Any], table: pd.DataFrame) -> None:
    rows = [
        (
            name,
            each["id"],
            each["untuned"],
            each["score"],
            " ".join(f"{k}={v}" for k, v in each["parameters"].items()) or "as it was",
        )
        for name, each in best.items()
    ]
    study.console.table("Best trials", ["member", "id", "untuned", "best", "parameters"], rows)
    counts = {name: sum(getattr(search, name) for search in searches) for name in ("fits_run", "fits_cached")}
    folder = results_folder(study, f"tune-{digest(best, len(table))[:8]}")
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "trials.csv", index=False)
    write_json(folder / "summary.json", {**counts, "tuned": best})
    study.console.say("\nThe best of many trials flatters on the folds that chose it.")
    study.console.say(
        f"{counts['fits_run']} fits run, {counts['fits_cached']} cached. Every trial is in {folder / 'trials.csv'}."
    )
