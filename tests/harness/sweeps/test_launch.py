import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

from harness.__main__ import main
from harness.sweeps.board import Record, ranked
from tests.toy import PLUGINS

LAUNCHERS = ["basic", "joblib", "submitit_local"]
WATCHED = '''

class Watched(Plane):
    """Notes when each fit ran. With `awaits`, it goes on only once that file exists."""

    awaits: str = ""

    def fit(self, train, valid, context):
        begun = time.time()
        while self.awaits and not os.path.exists(self.awaits):
            time.sleep(0.05)
        fitted = super().fit(train, valid, context)
        with open("spans.log", "a") as log:
            print(begun, time.time(), file=log)
        return fitted
'''


def table_of(printed):
    return [line.split() for line in printed.rpartition("\nSweep\n")[2].splitlines()[2:] if re.match(r" *\d", line)]


def test_a_sweep_ranks_its_jobs_and_goes_on_past_a_failure(toy, capsys):
    arguments = ["-m", "+experiment=toy", "only=trees", "executor.workers=1", "output.dir=out"]
    with pytest.raises(SystemExit, match="1 of 3 jobs failed: 1"):
        main([*arguments, "members.trees.model.rounds=1,-1,30"])
    printed = capsys.readouterr().out
    assert printed.index("Job 1 (members.trees.model.rounds=-1) failed: ") < printed.index("out/job2")
    assert [(row[0], row[-1]) for row in table_of(printed)] == [("2", "out/job2"), ("0", "out/job0"), ("1", "failed")]
    assert toy.summary("out/job2")["score"] > toy.summary("out/job0")["score"]


def test_lower_is_better_where_the_metric_says_so():
    records = [Record(number, "", True, None, "rmse", score) for number, score in enumerate([2.0, 1.0, None, 3.0])]
    assert [each.number for each in ranked([Record(9, ""), *records])] == [1, 0, 3, 2, 9]


@pytest.mark.slow
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_jobs_share_the_store_and_the_cores(toy, launcher):
    (toy.folder / "mine.py").write_text(PLUGINS + WATCHED)
    watched = [f"members.{name}.model.plugin=mine:Watched" for name in ("first", "second")]
    sweep = ["-m", f"hydra/launcher={launcher}", *watched, "shared.pause=0.3", "executor.threads=1", "folds.count=2"]
    printed = toy.call(*sweep, "members.second.model.ridge=1,1000")
    assert (len(toy.started()), len(table_of(printed))) == (6, 2)
    spans = sorted(tuple(map(float, line.split())) for line in (toy.folder / "spans.log").read_text().splitlines())
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    assert len({toy.summary(f"out/job{number}")["members"]["second"]["id"] for number in (0, 1)}) == 2

    toy.call(*sweep, "members.second.model.ridge=1000,7")
    assert len(toy.started()) == 8


@pytest.mark.slow
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_failure_is_reported_while_the_others_run(toy, launcher):
    (toy.folder / "mine.py").write_text(PLUGINS + WATCHED)
    model = "members.first.model={plugin: 'mine:Watched'}", "+members.first.model.awaits=seen"
    sweep = "-m", f"hydra/launcher={launcher}", "only=first", *model, "executor.threads=2", "executor.workers=1"
    both_at_once = ["hydra.launcher.n_jobs=2"] * (launcher == "joblib")
    with toy.start(*sweep, *both_at_once, "+members.first.model.ridge=many,1") as process:
        try:
            failure = next(line for line in process.stdout if line.startswith("Job "))
        finally:
            (toy.folder / "seen").touch()
        rest = process.stdout.read()
    assert failure.startswith("Job 0 (+members.first.model.ridge=many) failed: members.first.model.ridge=")
    assert [row[-1] for row in table_of(rest)] == ["out/job1", "failed"]
    assert (process.returncode, "Traceback" in rest) == (1, False)


@pytest.mark.slow
def test_a_fit_that_kills_its_process_fails_only_its_job(toy):
    printed = toy.call("-m", "only=first", "executor.threads=1", "+members.first.model.fault=die,none", status=1)
    assert "its worker was killed" in printed
    assert [row[-1] for row in table_of(printed)] == ["out/job1", "failed"]


def test_on_kaggle_the_best_job_is_submitted(toy, monkeypatch):
    (working := toy.folder / "kaggle/working").mkdir(parents=True)
    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", "Batch")
    monkeypatch.setenv("HARNESS_KAGGLE_ROOT", str(working.parent))
    main(["-m", "+experiment=toy", "only=trees", "executor.workers=1", "members.trees.model.rounds=30,1"])
    best = max(
        Path("submissions").glob("toy/*"), key=lambda each: json.loads((each / "summary.json").read_text())["score"]
    )
    assert best.name.endswith("-job0")
    assert (working / "submission.csv").read_bytes() == (best / "submission.csv").read_bytes()
