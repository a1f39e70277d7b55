"""The store under faults, with real processes."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

pytestmark = pytest.mark.slow

TWO = "executor.threads=2"


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(session):
    alive = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def test_twenty_kills_lose_no_finished_fit_and_change_no_byte(toy):
    many = TWO, "folds.count=40", "shared.pause=0.1"
    toy.call(*many, "cache.dir=unbroken", output="unbroken_out")
    moments, kept = random.Random(0), {}
    for _ in range(20):
        began = len(toy.started())
        process = toy.start(*many)
        if moments.random() < 0.75:  # Most kills land among the fits; the rest in start-up and planning.
            wait_until(lambda began=began, process=process: len(toy.started()) > began or process.poll() is not None)
            time.sleep(moments.uniform(0, 0.3))
        else:
            time.sleep(moments.uniform(0, 1.5))
        process.kill()
        process.communicate()
        now = {path: path.stat().st_mtime_ns for path in toy.stored("fits")}
        assert kept.items() <= now.items()
        kept = now
    assert 0 < len(kept) < 80
    assert "damaged" not in toy.call(*many)
    assert (toy.summary()["fits_cached"], toy.summary()["fits_run"]) == (len(kept), 80 - len(kept))
    assert toy.submission() == toy.submission("unbroken_out")


def test_four_processes_compute_each_key_once(toy):
    racers = [toy.start("executor.threads=1", "shared.pause=0.7", output=f"out{each}") for each in range(4)]
    printed = [racer.communicate()[0] for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * 4, printed
    assert len(toy.started()) == sum(toy.summary(f"out{each}")["fits_run"] for each in range(4)) == 6
    assert len(set(toy.started())) > 1
    assert len({toy.submission(f"out{each}") for each in range(4)}) == 1


def test_a_lock_whose_holder_died_is_taken_over(toy):
    slow = "executor.threads=1", "only=second", "folds.count=2", "shared.pause=1"
    holder = toy.start(*slow)
    wait_until(toy.started)
    holder.send_signal(signal.SIGSTOP)
    waiter = toy.start(*slow)
    wait_until(lambda: toy.stored("fits"))
    time.sleep(0.5)
    assert waiter.poll() is None
    holder.kill()
    holder.communicate()
    waiter.communicate(timeout=60)
    assert (waiter.returncode, toy.summary()["fits_run"]) == (0, 2)


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_worker_and_no_submission(toy, how):
    process = toy.start(TWO, "shared.pause=100")
    wait_until(lambda: len(toy.started()) == 2)
    assert len(survivors(process.pid)) >= 3
    if how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    printed, _ = process.communicate(timeout=30)
    wait_until(lambda: not survivors(process.pid), seconds=10)
    assert process.returncode == (130 if how == "ctrl-c" else -signal.SIGKILL)
    assert "Traceback" not in printed
    assert not (toy.folder / "out/submission.csv").exists()


@pytest.mark.parametrize(("fault", "cause"), [("raise", "ValueError: planted fault"), ("die", "worker was killed")])
def test_a_failing_member_is_named_and_the_others_fits_are_kept(toy, fault, cause):
    printed = toy.call(TWO, f"+members.first.model.fault={fault}", status=1)
    assert "Member first failed" in printed
    assert cause in printed
    assert not (toy.folder / "out/submission.csv").exists()
    toy.call(TWO)
    assert (toy.summary()["fits_run"], toy.summary()["fits_cached"]) == (3, 3)


def test_damaged_entries_are_reported_and_recomputed(toy):
    toy.call(TWO, output="sound")
    cut, flipped = toy.stored("fits")[:2]
    cut.write_bytes(cut.read_bytes()[:500])
    for path in (flipped, *toy.stored("members"), *toy.stored("blends"), *toy.stored("rows")):
        content = bytearray(path.read_bytes())
        content[content.index(b"NUMPY") + 125 if b"NUMPY" in content else content.index(b"{")] ^= 4
        path.write_bytes(content)
    printed = toy.call(TWO)
    assert f"{cut.name} is damaged" in printed
    assert f"{flipped.name} is damaged" in printed
    assert toy.summary()["fits_run"] == 2
    assert toy.submission() == toy.submission("sound")
    assert "damaged" not in toy.call("command=blend", "blend.top=2", output="blended")


def test_a_read_only_store_serves_its_fits_and_refuses_new_ones(toy):
    toy.call(TWO, output="first")
    subprocess.run(["chmod", "-R", "a-w", ".harness"], check=True)
    # Root writes anywhere unless it gives up that capability.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    toy.call(TWO, "+blenders.stack.plugin=stack", before=unprivileged)
    assert toy.summary()["fits_run"] == 0
    printed = toy.call(TWO, "members.second.model.ridge=9", before=unprivileged, status=1)
    assert "is read-only" in printed
    assert len(toy.started()) == 6
    subprocess.run(["chmod", "-R", "u+w", ".harness"], check=True)


def test_a_full_disk_gets_a_message_and_keeps_the_finished_fits(toy):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("mounting a small disk needs user namespaces")
    (toy.folder / "small").mkdir()
    script = 'mount -t tmpfs -o size=40k tmpfs small && "$@"; status=$?; cp -r small .harness; exit $status'
    small_disk = ["unshare", "-rm", "sh", "-c", script, "sh"]
    printed = toy.call("executor.threads=1", "cache.dir=small", before=small_disk, status=1)
    assert "No space left on device" in printed
    assert not (toy.folder / "out/submission.csv").exists()
    kept = len(toy.stored("fits"))
    assert "damaged" not in toy.call(TWO)
    assert 0 < kept == toy.summary()["fits_cached"] < 6


def test_a_fit_cut_short_by_the_budget_is_not_stored_and_a_larger_budget_goes_on(toy):
    slow = TWO, "members.second.model.pause=8", "folds.count=2"
    toy.call(*slow, "time_budget=6")
    assert (list(toy.summary()["members"]), toy.summary()["out_of_time"]) == (["first"], ["second"])
    assert len(toy.stored("fits")) == 2
    toy.call(*slow, "time_budget=200")
    assert (toy.summary()["fits_run"], toy.summary()["fits_cached"]) == (2, 2)
