"""`command=run`, the default: fit what is missing, blend and submit."""

from harness.commands import Frames
from harness.experiment import run_experiment
from harness.result import Result
from harness.settings import Settings
from harness.study import open_study


def main(settings: Settings, frames: Frames) -> Result:
    return run_experiment(open_study(settings, frames))
