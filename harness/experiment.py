"""Running an experiment, from its data to its submission."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness import registry
from harness.contracts.experiment import Supplement
from harness.delivery import deliver, results_folder
from harness.ensemble import Combiners, Ensemble, assemble, candidate_parts, make_combiners, side_by_side
from harness.finished import Finished
from harness.library.submissions import LeaderboardSettings
from harness.plan import Plan, experiment_members, make_plan, why_missing
from harness.report.writing import report_settings
from harness.result import Result
from harness.scheduler import Outcome, carry_out
from harness.store.keys import digest
from harness.study import Study
from harness.submission import build_submission, check_layout
from harness.summary import summarise


def run_experiment(study: Study) -> Result:
    plan, combiners = prepare(study, experiment_members(study))
    announce(study, plan)
    outcome = carry_out(study, plan)
    # The user did not ask for a portfolio's members one by one, so it goes on without those that fail.
    if not study.settings.portfolio:
        outcome.raise_failures("Mend the member, or leave it out with ~members.NAME.")
    elif not outcome.finished:
        outcome.raise_failures()
    for name, cause in outcome.failures.items():
        study.console.say(f"Member {name} is left out: {cause}")
    result = conclude(study, plan, outcome, combiners)
    deliver(result)
    return result


def prepare(study: Study, members: Mapping[str, Any]) -> tuple[Plan, Combiners]:
    """Everything that can be checked is checked here, before any fit."""
    check_layout(next(iter(study.problems.values())).task, study.data.sample)
    registry.build_all(Supplement, study.settings.supplements, "supplements")
    report_settings(study.settings)
    study.settings.section("leaderboard", LeaderboardSettings)
    plan = make_plan(study, members, study.settings.folds.run)
    return plan, make_combiners(study, sum(each.settings.blend for each in plan.members.values()))


def announce(study: Study, plan: Plan) -> None:
    missing, wanted = (sum(map(len, jobs.values())) for jobs in (plan.missing, plan.wanted))
    study.console.say(
        f"{study.settings.name} at effort={study.settings.effort}: {missing} fits to run, {wanted - missing} cached."
    )
    for name, jobs in plan.missing.items():
        if jobs and (why := why_missing(study, plan.members[name], jobs)) != "new":
            study.console.say(f"{name}: {why}")


def conclude(study: Study, plan: Plan, outcome: Outcome, combiners: Combiners) -> Result:
    """Blend each task's finished members and build the submission. Nothing is written but the store."""
    all_whole = all(map(plan.is_whole, outcome.finished))
    ensembles = _ensembles(study, plan, outcome.finished, combiners) if all_whole else {}
    submission = _submission(study, ensembles)
    members = {name: each.id for name, each in outcome.finished.items()}
    key = digest(members, [each.key for each in ensembles.values()], study.settings.folds.run)[:8]
    summary = summarise(study, plan, outcome, ensembles, key)
    return Result(study, plan, outcome.finished, combiners, ensembles, submission, summary, results_folder(study, key))


def _ensembles(study: Study, plan: Plan, finished: dict[str, Finished], combiners: Combiners) -> dict[str, Ensemble]:
    ensembles = {}
    for name, problem in study.problems.items():
        parts = candidate_parts(problem.task, {each: plan.members[each] for each in finished})
        candidates = {
            label: side_by_side(problem.task, [finished[each] for each in names]) for label, names in parts.items()
        }
        if candidates:
            ensembles[name] = assemble(study, name, candidates, combiners)
    return ensembles


def _submission(study: Study, ensembles: dict[str, Ensemble]) -> pd.DataFrame | None:
    name, problem = next(iter(study.problems.items()))
    if name not in ensembles or not len(problem.test):
        return None
    decided, data = ensembles[name].decided, study.data
    return build_submission(problem.test_ids, decided, problem.task, data.sample, id_column=data.id_column)
