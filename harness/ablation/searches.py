"""The three ways to grow a ladder: the rungs in the config, leaving each block out, and forward selection."""

from harness.ablation.ladder import Ladder
from harness.ablation.rungs import BEST, Rung, declared
from harness.errors import HarnessError


def check_rungs(ladder: Ladder) -> None:
    """Raise any mistake before the first fit. The root stands in for `best`, which is not known yet."""
    rungs = {ladder.root.name: ladder.root, BEST: ladder.root}
    for name, parent, change in declared(ladder.study, ladder.settings, ladder.root):
        rungs[name] = rungs[parent].child(name, change)
        ladder.check(rungs[name])
    for block in ladder.settings.forward:
        if block in blocks_of(ladder):
            raise HarnessError(f"ablation.forward: {ladder.root.name} already has the block '{block}'. Name others.")
        ladder.check(_with_block(ladder.root, block))


def blocks_of(ladder: Ladder) -> list[str]:
    features = ladder.member.training.features
    return [step.name for step in (*features.static, *features.fitted)]


def add_declared(ladder: Ladder) -> None:
    for name, parent, change in declared(ladder.study, ladder.settings, ladder.root):
        if parent == BEST:
            ladder.fit()
        ladder.add((ladder.best() if parent == BEST else ladder.rungs[parent]).child(name, change))


def leave_each_out(ladder: Ladder) -> list[str]:
    """Add a rung without each of the root's blocks. Returns a note for each block that the rest cannot do without."""
    notes = []
    for block in blocks_of(ladder):
        rung = ladder.root.child(f"{ladder.root.name}-{block}", {"blocks": {block: False}})
        try:
            ladder.check(rung)
        except HarnessError as error:
            notes.append(f"{block} cannot be left out on its own. {error}")
        else:
            ladder.add(rung)
    return notes


def select_forward(ladder: Ladder) -> list[str]:
    """From the root, keep adding the block that gains most, while its verdict is `better`. Returns those added."""
    current, chosen = ladder.root, list[str]()
    while tried := {block: _with_block(current, block) for block in ladder.settings.forward if block not in chosen}:
        for block, rung in tried.items():
            try:
                ladder.check(rung)
            except HarnessError as error:
                ladder.study.console.say(f"{block} cannot join {current.name}. {error}")
            else:
                ladder.add(rung)
        ladder.fit()
        done = {block: rung.name for block, rung in tried.items() if rung.name in ladder.finished}
        found = {block: ladder.difference(name, current.name) for block, name in done.items()}
        gains = {block: each["gain"] for block, each in found.items() if each["verdict"] == "better"}
        if not gains:
            break
        chosen.append(max(gains, key=gains.__getitem__))
        current = tried[chosen[-1]]
    return chosen


def _with_block(rung: Rung, block: str) -> Rung:
    return rung.child(f"{rung.name}+{block}", {"blocks": {block: True}})
