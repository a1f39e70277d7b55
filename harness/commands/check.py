"""`command=check`: whether any file is a valid submission."""

from pathlib import Path

from harness.commands import Frames
from harness.console import Console
from harness.contracts.dataset import Sample
from harness.contracts.metric import Task
from harness.contracts.plugin import Typed
from harness.errors import HarnessError
from harness.problem import make_problem
from harness.settings import Settings
from harness.study import MAIN_TASK, load_data
from harness.submission import SubmissionFacts, check_layout, check_submission
from harness.tables import read_table


class CheckSettings(Typed):
    file: Path | None = None
    sample: Path | None = None


def main(settings: Settings, frames: Frames) -> SubmissionFacts:
    own, console = settings.section("check", CheckSettings), Console(settings.quiet)
    if own.file is None:
        raise HarnessError("Name the file to check with check.file=FILE, and its competition with data.dir=DIR.")
    if not own.file.expanduser().is_file():
        raise HarnessError(f"check.file: there is no file {own.file}. Check the path.")
    sample, task = (_read_sample(own.sample), None) if own.sample else _from_competition(settings, frames)
    facts = check_submission(own.file.expanduser(), sample, task)
    console.say(f"{own.file} is valid: {facts.describe()}.")
    if task is None:
        console.say("To check ranges and labels too, give data.dir and competition.metric, and no check.sample.")
    return facts


def _read_sample(path: Path) -> Sample:
    """A sample without its competition: the first of several columns holds the ids."""
    table = read_table(path.expanduser()).astype(str)
    first, *rest = table.columns
    return Sample(table, first, tuple(rest)) if rest else Sample(table, None, (first,))


def _from_competition(settings: Settings, frames: Frames) -> tuple[Sample, Task | None]:
    _, data, _, demo = load_data(settings, frames, Console(quiet=True))
    if demo:
        Console(settings.quiet).say("No data was named, so the file is checked against the simulated demo's sample.")
    if data.sample is None:
        raise HarnessError("This data has no sample submission to check against. Name one with check.sample=FILE.")
    if settings.competition.metric is None:
        return data.sample, None
    task = make_problem(MAIN_TASK, settings.competition, data, "competition").task
    check_layout(task, data.sample)
    return data.sample, task
