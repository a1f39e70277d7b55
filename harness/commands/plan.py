"""`command=plan`: what is cached, what would run and why. It fits nothing."""

import pandas as pd

from harness.commands import Frames
from harness.experiment import prepare
from harness.plan import experiment_members, why_missing
from harness.settings import Settings
from harness.study import demo_notice, open_study


def main(settings: Settings, frames: Frames) -> pd.DataFrame:
    study = open_study(settings, frames)
    plan, _ = prepare(study, experiment_members(study))
    rows = []
    for name, member in plan.members.items():
        missing = plan.missing[name]
        why = why_missing(study, member, missing) if missing else ""
        rows.append((name, member.id, len(plan.wanted[name]) - len(missing), len(missing), why))
    table = pd.DataFrame(rows, columns=["member", "id", "cached", "to_run", "why"])
    study.console.table(
        f"Plan for {settings.name} at effort={settings.effort}", ["member", "id", "cached", "to run", "why"], rows
    )
    study.console.say(f"\n{table['to_run'].sum()} fits to run, {table['cached'].sum()} cached.")
    if study.demo:
        study.console.say(demo_notice(settings))
    return table.set_index("member")
