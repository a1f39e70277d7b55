"""`harness.run` as a notebook uses it: again and again, with code of the user's own."""

import sys

import numpy as np
import pytest

import harness
from harness import HarnessError, registry

CELL = """
import functools
import numpy as np, pandas as pd, harness
import helpers

POWER = 1

@functools.cache
def offset():
    return 0.5

class Level(harness.FittedBlock):
    def inputs(self, features):
        return ["a"]

    def learn(self, frame, labels):
        return float(labels.y.mean())

    def apply(self, frame, state):
        from lazy import SHIFT

        return pd.DataFrame({"level": helpers.bend(frame["a"]) ** POWER + state + offset() + SHIFT})
"""
HELPERS = "from constants import SCALE\n\ndef bend(values):\n    return SCALE * values\n\ndef other():\n    return 1\n"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def kernel(toy, monkeypatch):
    """The variables of a notebook that has run `CELL`, beside three local files."""
    for name, text in {"helpers": HELPERS, "constants": "SCALE = 2\n", "lazy": "SHIFT = 3\n"}.items():
        (toy.folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(toy.folder)
    exec(CELL, scope := {"__name__": "__main__"})
    yield scope
    for name in ("helpers", "constants", "lazy", "mine"):
        sys.modules.pop(name, None)


def run_with(toy, block, *overrides):
    config = {"members": {"second": {"columns": ["b", "level"], "blocks": {"level": block}}}}
    return toy.run("folds.run=[0]", *overrides, config=config, experiment="planes")


def test_each_edit_refits_exactly_what_it_reaches(toy, kernel):
    def fits():
        result = run_with(toy, kernel["Level"])
        return result.summary["fits_run"], result.matrix("second")["level"].iloc[0]

    assert fits()[0] == 2
    _, level = fits()
    exec(f"# Run again.\n{CELL}", kernel)
    edit(toy.folder / "helpers.py", "return 1", "return 2")
    assert fits() == (0, level)

    edit(toy.folder / "lazy.py", "3", "4")
    assert fits() == (1, pytest.approx(level + 1))
    edit(toy.folder / "mine.py", "np.tanh", "np.cbrt")
    assert fits() == (1, pytest.approx(level + 1))
    for change in (
        lambda: edit(toy.folder / "constants.py", "2", "5"),
        lambda: setattr(sys.modules["helpers"], "SCALE", 7),
        lambda: kernel.update(POWER=3),
    ):
        _, before = fits()
        change()
        count, after = fits()
        assert (count, after != before) == (1, True)


def test_workers_run_the_objects_in_memory_and_need_no_files(toy, kernel):
    sys.modules["helpers"].SCALE = 7
    here = run_with(toy, kernel["Level"](), "cache.dir=here")
    for name in ("helpers", "constants", "lazy", "mine"):
        (toy.folder / f"{name}.py").unlink()
    apart = run_with(toy, kernel["Level"](), "cache.dir=apart", "executor.threads=2")
    assert len(set(toy.started())) > 1
    assert (apart.summary["fits_run"], apart.members["second"].id) == (2, here.members["second"].id)
    np.testing.assert_array_equal(apart.oof, here.oof)


def test_a_class_imported_before_its_file_was_edited_stands_for_the_new_one(toy, kernel):
    from mine import Plane, Squashed

    def run():
        overrides = "only=first", "folds.run=[0]", "members.first.blocks.squashed.plugin=Squashed"
        config = {"members": {"first": {"model": Plane(ridge=2)}}}
        return toy.run(*overrides, plugins=[Squashed], config=config, experiment="planes")

    before = run()
    edit(toy.folder / "mine.py", "train.y - 0.5", "0.5 - train.y")
    assert run().score == pytest.approx(1 - before.score)

    edit(toy.folder / "mine.py", "def unused():", "def unused(:")
    with pytest.raises(HarnessError, match="SyntaxError"):
        run()
    edit(toy.folder / "mine.py", "def unused(:", "def unused():")
    assert run().summary["fits_run"] == 0


def test_config_is_laid_over_and_interpolations_follow_it(toy, kernel):
    from mine import Plane

    config = {"shared": {"pause": np.float64(0.25)}, "members": {"second": {"model": Plane()}}}
    with pytest.raises(HarnessError, match="no member 'third'"):
        toy.run("only=third", config=config, experiment="planes")
    result = toy.run("folds.run=[0]", config=config, experiment="planes")
    first, second = (each.training.model for each in result.plan.members.values())
    assert (first.pause, second.pause, second.ridge) == (0.25, 0, 1)


@pytest.mark.slow
def test_any_estimator_is_a_member(toy):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    def run(power, *overrides):
        bent = make_pipeline(FunctionTransformer(lambda x: x**power), LogisticRegression())
        members = {"forest": {"model": RandomForestClassifier(5)}, "bent": {"model": bent}}
        config = {"competition": {"metric": "auc"}, "members": members, "report": {"enabled": False}}
        return harness.run("effort=quick", *overrides, config=config, train=toy.read("train"), test=toy.read("test"))

    first = run(1, "executor.threads=2")
    assert first.scores.loc["bent", "score"] > 0.75
    assert first.submission.shape == (100, 2)
    assert [run(power, "executor.threads=1").summary["fits_run"] for power in (1, 3)] == [0, 3]


@pytest.mark.parametrize(
    ("overrides", "arguments", "message"),
    [
        ((), {"trian": None}, "no argument 'trian'. Did you mean 'train'"),
        ((), {"train": "train.csv"}, "must be a pandas DataFrame, not a str"),
        (({"effort": "quick"},), {}, "An override is text"),
        ((), {"config": "effort=quick"}, "config must be a mapping"),
        ((), {"plugins": [dict]}, "plugins takes subclasses"),
    ],
)
def test_a_wrong_argument_is_a_message_that_a_notebook_shows_alone(overrides, arguments, message):
    with pytest.raises(HarnessError, match=message) as caught:
        harness.run(*overrides, **arguments)
    assert caught.value._render_traceback_() == [f"Error: {caught.value}"]


def test_one_frame_is_completed_from_the_folder(toy):
    plain = toy.run("only=line")
    assert toy.run("only=line", test=toy.read("test")).summary["fits_run"] == 0
    original = toy.read("train").drop(columns="id").assign(a=lambda table: table["a"] + 0.5)
    result = toy.run("only=line", extra=original[:50])
    assert (len(result.study.data.outcomes), result.study.competition) == (450, plain.study.competition)


def test_the_file_that_a_frame_replaces_is_not_taken_for_extra_rows(toy):
    cleaned = toy.read("train").drop(columns="id").assign(a=lambda table: table["a"] + 0.5)
    assert len(toy.run("only=line", train=cleaned).study.data.outcomes) == 400


def test_without_a_sample_the_ids_keep_their_heading(toy):
    for name in ("train", "test"):
        toy.write(name, toy.read(name).rename(columns={"id": "PassengerId"}))
    settings = "only=line", "data.sample=false", "keep_models=true"
    assert list(toy.run(*settings).submission) == ["PassengerId", "y"]
    assert list(toy.run(*settings, "command=predict", "predict.file=toy/test.csv")) == ["PassengerId", "y"]
    assert list(toy.run(*settings, "command=blend").submission) == ["PassengerId", "y"]


@pytest.mark.parametrize(
    ("kind", "loss"),
    [
        ("binary", "log_loss"),
        ("multiclass", "log_loss"),
        ("regression", "rmse"),
        ("quantile", "pinball"),
        ("survival", "censored_nll"),
    ],
)
def test_a_rising_score_that_does_not_say_so_is_refused(toy, kind, loss):
    class Falling(harness.Metric):
        kinds = (kind,)

        def score(self, truth, decided):
            return registry.build(harness.Metric, loss, "").score(truth, decided)

    class Rising(Falling):
        def score(self, truth, decided):
            return -super().score(truth, decided)

    target = {"binary": "y", "survival": ["day", "y"]}.get(kind, "day")
    task = {"kind": kind, "target": target, "quantiles": [0.2, 0.8] if kind == "quantile" else None}

    def plan(metric):
        config = {"competition": task | {"metric": metric}, "members": {"one": {"model": "xgboost"}}}
        frames = {"train": toy.read("train"), "test": toy.read("test").drop(columns="day")}
        return harness.run("command=plan", config=config, **frames)

    assert plan(Falling)["to_run"].sum() == 5
    with pytest.raises(HarnessError, match="greater_is_better = True"):
        plan(Rising)
