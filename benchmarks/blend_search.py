"""Blend searches at full size: against a plain grid, against the `hillclimbers` package, and in memory.

    python benchmarks/blend_search.py grid DIR
    python benchmarks/blend_search.py climb DIR --peer PYTHON [--keep FILE]
    python benchmarks/blend_search.py memory DIR

DIR holds `labels.npy` and `*_oof.npy` files. Members beyond those are simulated, as noisy mixtures of their logits.
PYTHON has `hillclimbers` and scikit-learn installed. Both peers are slow with scikit-learn's AUC, so each is timed
on its first calls and scaled. Its score and its number of calls come from a whole run with a faster AUC, which
`--keep` saves for the next time. Printed scores are exact, and our times include ranking and that exact score.
"""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd

TIMED_CALLS = 60


def load_members(folder, count):
    y = np.load(folder / "labels.npy").astype(float)
    real = np.stack([np.load(path) for path in sorted(folder.glob("*_oof.npy"))])[:count]
    logits, random = np.log(real / (1 - real)), np.random.default_rng(0)
    families = random.normal(0, 0.15, (8, len(y)))
    members = np.empty((count, len(y)))
    for number in range(count):
        mixed = random.dirichlet(np.full(len(real), 0.3)) @ logits + families[number % 8]
        members[number] = 1 / (1 + np.exp(-mixed - random.normal(0, random.uniform(0.05, 0.4), len(y))))
    members[: len(real)] = real
    return members, y


def exact_auc(y, predicted):
    is_positive, predicted = np.asarray(y) == 1, np.asarray(predicted)
    positives, negatives = np.sort(predicted.compress(is_positive)), np.sort(predicted.compress(~is_positive))
    doubled = sum(negatives.searchsorted(positives, side).sum() for side in ("left", "right"))
    return doubled / (2 * len(positives) * len(negatives))


def our_truth(y):
    from harness import Binary, Task, Truth
    from harness_plugins.metrics.auc import Auc

    return Truth(Task("main", ("y",), Binary(), Auc()), y[:, None])


def our_search(members, y, modes):
    from harness_plugins.blenders.hill_climb import HillClimb

    truth, started, scores = our_truth(y), time.perf_counter(), []
    for blender in (HillClimb(mode=mode) for mode in modes):
        prepared = blender.prepare(members[..., None], truth.task)
        scores.append(truth.task.metric.score(truth, blender.apply(prepared, blender.fit(prepared, truth), truth.task)))
    return time.perf_counter() - started, max(scores)


def kept(path, compute):
    if path and path.exists():
        return json.loads(path.read_text())
    result = compute()
    if path:
        path.write_text(json.dumps(result))
    return result


def report(name, peer, seconds_a_call, ours):
    seconds = peer["calls"] * seconds_a_call
    print(f"{name}: {peer['calls']:,} calls at {seconds_a_call * 1000:.0f} ms, {seconds:,.0f} s, AUC {peer['auc']:.7f}")
    print(f"hill_climb: {ours[0]:.2f} s, AUC {ours[1]:.7f}; {seconds / ours[0]:,.0f} times as fast")


def grid(arguments):
    from scipy.stats import rankdata
    from sklearn.metrics import roc_auc_score

    members, y = load_members(arguments.folder, 5)
    ranks = rankdata(members, axis=1) / (len(y) + 1)

    def scores(auc):
        for bars in combinations(range(24), 4):
            weights = (np.diff([-1, *bars, 24]) - 1) / 20
            yield from (auc(y, weights @ side) for side in (members, ranks))

    def whole():
        found = list(scores(exact_auc))
        return {"calls": len(found), "auc": max(found)}

    peer = kept(arguments.keep, whole)
    started = time.perf_counter()
    list(islice(scores(roc_auc_score), TIMED_CALLS))
    seconds_a_call = (time.perf_counter() - started) / TIMED_CALLS
    report("plain grid", peer, seconds_a_call, our_search(members, y, ["probability", "rank"]))


def climb(arguments):
    def in_peer(part):
        with tempfile.TemporaryDirectory() as folder:
            answer = Path(folder) / "answer.json"
            subprocess.run([arguments.peer, __file__, part, arguments.folder, "--keep", answer], check=True)
            return json.loads(answer.read_text())

    peer, seconds_a_call = kept(arguments.keep, lambda: in_peer("peer-whole")), in_peer("peer-timed")
    report("hillclimbers", peer, seconds_a_call, our_search(*load_members(arguments.folder, 50), ["probability"]))


def run_peer(arguments):
    from hillclimbers import climb_hill, partial
    from sklearn.metrics import roc_auc_score

    members, y = load_members(arguments.folder, 50)
    timed, moments, first_timed = arguments.part == "peer-timed", [], len(members) + 2
    order = slice(None) if timed else np.argsort(y, kind="stable")
    table, y, negatives = pd.DataFrame(members.take(np.arange(len(y))[order], axis=1).T), y[order], int((y == 0).sum())
    table = table.add_prefix("m")

    def quick_auc(predicted):
        """For rows sorted by label, in single precision."""
        low, high = map(np.sort, np.split(np.asarray(predicted, np.float32), [negatives]))
        return low.searchsorted(high).sum() / (len(low) * len(high))

    def auc(labels, predicted):
        moments.append(time.perf_counter())
        if timed and len(moments) > first_timed + TIMED_CALLS:
            arguments.keep.write_text(json.dumps((moments[-1] - moments[first_timed]) / TIMED_CALLS))
            sys.exit()
        return roc_auc_score(labels, predicted) if timed else quick_auc(predicted)

    with contextlib.redirect_stdout(None):
        options = {"plot_hill": False, "return_oof_preds": True}
        _, oof = climb_hill(pd.DataFrame({"y": y}), table, table.head(), "y", "maximize", partial(auc), **options)
    arguments.keep.write_text(json.dumps({"calls": len(moments), "auc": exact_auc(y, oof)}))


def memory(arguments):
    """The whole of `command=blend` on 200 members' files: reading, nested cross-fitting, report and submission."""
    members, y = load_members(arguments.folder, 200)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/labels.npy", y)
        for number, oof in enumerate(members):
            np.save(f"{folder}/m{number}_oof.npy", oof)
            np.save(f"{folder}/m{number}_test.npy", oof[:188_165])
        del members, oof
        places = [f"predictions.dir={folder}", f"cache.dir={folder}/store", f"output.dir={folder}/out"]
        subprocess.run([sys.executable, "-m", "harness", "command=blend", "quiet=true", *places], check=True)
        score = json.loads(Path(folder, "out", "summary.json").read_text())["score"]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = used.ru_utime + used.ru_stime
    print(f"200 members: {used.ru_maxrss * 1024 / 1e9:.2f} GB at most, {seconds:.0f} s of CPU, AUC {score:.7f}")


if __name__ == "__main__":
    parts = {"grid": grid, "climb": climb, "memory": memory, "peer-whole": run_peer, "peer-timed": run_peer}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
