"""`command=ablate`: fit variants of one member on the same folds, and say which changes are more than noise."""

from harness import registry
from harness.ablation.findings import findings, inventory_section, ladder_section
from harness.ablation.inventory import inventory
from harness.ablation.ladder import Ladder
from harness.ablation.rungs import AblationSettings, root_rung
from harness.ablation.searches import add_declared, blocks_of, check_rungs, leave_each_out, select_forward
from harness.commands import Frames
from harness.console import Console
from harness.contracts.experiment import Section
from harness.contracts.metric import Metric, Task
from harness.delivery import deliver
from harness.errors import HarnessError
from harness.result import Result
from harness.settings import Settings
from harness.study import open_study


def main(settings: Settings, frames: Frames) -> Result:
    wanted = settings.section("ablation", AblationSettings)
    if not (any(spec is not None for spec in wanted.rungs.values()) or wanted.leave_one_out or wanted.forward):
        raise HarnessError(
            "There is nothing to ablate. Set ablation.leave_one_out=true, ablation.forward=[BLOCKS] or ablation.rungs."
        )
    study = open_study(settings, frames)
    ladder = Ladder(study, wanted, root_rung(study, wanted))
    if wanted.leave_one_out and not blocks_of(ladder):
        raise HarnessError(f"{ladder.root.name} has no blocks to leave out. Name another with ablation.member=NAME.")
    metrics = [_metric(spec, ladder.member.problem.task) for spec in wanted.metrics]
    inventories = {name: inventory(study.data, name, patterns or {}) for name, patterns in wanted.inventory.items()}
    check_rungs(ladder)

    sections = [_shown(study.console, inventory_section(inventories))] if inventories else []
    add_declared(ladder)
    notes = leave_each_out(ladder) if wanted.leave_one_out else []
    selected = select_forward(ladder) if wanted.forward else None
    ladder.fit()

    found = findings(ladder, metrics) | {"selected": selected, "notes": notes}
    result = ladder.result()
    result.sections.extend([_shown(study.console, ladder_section(found)), *sections])
    deliver(result)
    return result


def _metric(spec: object, task: Task) -> Metric:
    metric: Metric = registry.build(Metric, spec, "ablation.metrics")
    if task.kind.name not in metric.kinds or (metric.submits == "label" and not task.classes):
        raise HarnessError(f"ablation.metrics: {registry.name_of(metric)} cannot score this {task.kind.name} task.")
    return metric


def _shown(console: Console, section: Section) -> Section:
    for caption, table in section.tables.items():
        console.table(caption, list(table), table.astype(object).where(table.notna(), None).to_numpy().tolist())
    console.say(f"\n{section.text}".rstrip())
    return section
