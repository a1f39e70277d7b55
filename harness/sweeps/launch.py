"""Running under Hydra's own entry point, which sweeps and Hydra's other options need."""

import math
import os
import shutil
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from harness.code.local import begin_run
from harness.commands import dispatch
from harness.composing import config_errors, prepare_hydra, to_settings
from harness.console import Console
from harness.errors import HarnessError, explain
from harness.locate import kaggle_root
from harness.search_path import CONFIG_PACKAGE
from harness.sweeps.board import Board, Record, ranked, show_ranking
from harness.sweeps.job import Sweep


def launch(arguments: Sequence[str]) -> None:
    begin_run()
    prepare_hydra()
    options, overrides = _split(arguments)
    # In the working folder, which is the one place that the jobs of a cluster's launcher are sure to see.
    board = Board(Path("multirun", f".board-{uuid.uuid4().hex}").absolute())
    with config_errors():
        sweep = _sweep(board, overrides)
    console, stopped = Console(), None
    try:
        with _announcing(board, console) as announce:
            _enter_hydra([*options, *overrides], sweep, announce)
    except Exception as error:
        if not board.records():
            raise
        stopped = explain(error).splitlines()[0]
    finally:
        records = board.records()
        shutil.rmtree(board.folder, ignore_errors=True)
        with suppress(OSError):
            board.folder.parent.rmdir()
    if records:
        _conclude(console, records, stopped)


def _split(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Options with their values, and overrides. Hydra takes no option between two overrides."""
    is_override = [not each.startswith("-") and ("=" in each or each.startswith("~")) for each in arguments]
    options = [each for each, override in zip(arguments, is_override, strict=True) if not override]
    if unknown := get_args_parser().parse_known_args(options)[1]:
        raise HarnessError(f"There is no option {unknown[0]}. A setting is KEY=VALUE, with no dashes. See --help.")
    return options, [each for each in arguments if each not in options]


def _sweep(board: Board, overrides: list[str]) -> Sweep:
    parsed = OverridesParser.create().parse_overrides(overrides)
    swept = [each for each in parsed if each.is_sweep_override()]
    fixed = {
        text
        for each in parsed
        if each not in swept
        for text in (str(each.input_line), f"{each.get_key_element()}={each.get_value_element_as_str()}")
    }
    countable = swept and all(each.is_range_sweep() or each.is_choice_sweep() for each in swept)
    is_glob = any(each.value_type is not None and each.value_type.name == "GLOB_CHOICE_SWEEP" for each in swept)
    size = math.prod(len(list(each.sweep_iterator())) for each in swept) if countable and not is_glob else None
    return Sweep(board, frozenset(fixed), size, os.getpid())


def _enter_hydra(arguments: list[str], sweep: Sweep, announce: Callable[[], None]) -> None:
    _ANNOUNCE[:] = [announce]

    def task(config: DictConfig) -> None:
        _run_task(config, sweep)

    # Without HYDRA_FULL_ERROR, Hydra prints errors in its own words and exits.
    try:
        with (
            patch.object(sys, "argv", ["python -m harness", *arguments]),
            patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
            config_errors(),
        ):
            hydra.main(f"pkg://{CONFIG_PACKAGE}", "config", version_base="1.3")(task)()
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        raise HarnessError(str(error)) from error


# Set in the parent only: the task is sent to other processes, and can hold no thread.
_ANNOUNCE: list[Callable[[], None]] = []


def _run_task(config: DictConfig, sweep: Sweep) -> None:
    if HydraConfig.get().mode != RunMode.MULTIRUN:
        dispatch(to_settings(config), {})
        return
    sweep.run_job(config, HydraConfig.get())
    for announce in _ANNOUNCE:
        announce()


@contextmanager
def _announcing(board: Board, console: Console) -> Iterator[Callable[[], None]]:
    """Print a line for each job as it ends."""
    told: set[int] = set()
    turn, over = threading.Lock(), threading.Event()

    def announce() -> None:
        with turn:
            for record in board.records():
                if record.ended and record.number not in told:
                    told.add(record.number)
                    console.say(record.line())

    def watch() -> None:
        while not over.wait(0.5):
            announce()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield announce
    finally:
        over.set()
        announce()


def _conclude(console: Console, records: list[Record], stopped: str | None) -> None:
    show_ranking(console, records)
    best = ranked(records)[0]
    if (root := kaggle_root()) and best.folder and (submission := Path(best.folder, "submission.csv")).exists():
        shutil.copyfile(submission, root / "working" / "submission.csv")
        console.say(f"The notebook's submission is that of job {best.number}.")
    if stopped:
        raise HarnessError(f"The launcher stopped the sweep. {stopped} Every finished fit is kept: run it again.")
    if failed := [str(each.number) for each in records if each.failed]:
        raise HarnessError(f"{len(failed)} of {len(records)} jobs failed: {', '.join(failed)}. The causes are above.")
