import numpy as np
import pandas as pd
import pytest

from harness import Binary, HarnessError, Multiclass, Multilabel, Regression, Sample, Task
from harness.submission import build_submission, check_layout, check_submission, write_submission
from harness_plugins.metrics.auc import Auc
from harness_plugins.metrics.errors import Rmsle
from harness_plugins.metrics.kappa import QuadraticKappa
from harness_plugins.metrics.labels import F1, Accuracy
from harness_plugins.metrics.probabilities import LogLoss
from harness_plugins.metrics.top_k import MapAtK

IDS = pd.Index(["0013_01", "007"])
ABC = ("a", "b", "None")
CHANCE = Task("t", ("y",), Binary(), Auc(), ("no", "yes"))
CLASSES = Task("t", ("y",), Multiclass(3), LogLoss(), ABC)
LABEL = Task("t", ("y",), Multiclass(3), Accuracy(), ABC)
TOP = Task("t", ("y",), Multiclass(3), MapAtK(k=2), ABC)
AMOUNT = Task("t", ("y",), Regression(log_target=True), Rmsle())


def sample_of(*columns, fill=None, per_class=False):
    """A sample whose rows are in the opposite order to IDS."""
    table = pd.DataFrame({"Id": list(IDS[::-1]), **dict.fromkeys(columns, "0")})
    return Sample(table, "Id", fill or columns, per_class)


def written(folder, ids, decided, task, sample):
    path = folder / "submission.csv"
    write_submission(build_submission(ids, np.array(decided), task, sample), path, sample, task)
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    ("task", "sample", "decided", "text"),
    [
        (CHANCE, sample_of("y"), [[0.25], [0.5]], "Id,y\n007,0.5\n0013_01,0.25\n"),
        (CHANCE, sample_of("no", "yes", per_class=True), [[0.25], [1]], "Id,no,yes\n007,0,1\n0013_01,0.75,0.25\n"),
        (
            CLASSES,
            sample_of("y_None", "y_a", "y_b", fill=("y_a", "y_b", "y_None"), per_class=True),
            [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]],
            "Id,y_None,y_a,y_b\n007,0.7,0.1,0.2\n0013_01,0.2,0.5,0.3\n",
        ),
        (LABEL, sample_of("y"), [[2], [0]], "Id,y\n007,a\n0013_01,None\n"),
        (TOP, sample_of("y"), [[2, 0], [1, 2]], "Id,y\n007,b None\n0013_01,None a\n"),
        (AMOUNT, sample_of("y"), [[1.5], [1e6]], "Id,y\n007,1000000\n0013_01,1.5\n"),
        (
            Task("t", ("y",), Regression(), QuadraticKappa(), ("3", "5", "8")),
            sample_of("y"),
            [[2.0], [0.0]],
            "Id,y\n007,3\n0013_01,8\n",
        ),
        (
            Task("t", ("p", "q"), Multilabel(2), F1(), ("False", "True")),
            sample_of("p", "q"),
            [[1, 0], [1, 1]],
            "Id,p,q\n007,True,True\n0013_01,True,False\n",
        ),
        (CLASSES, None, [[0.5, 0.5, 0], [0, 0, 1]], "id,y_a,y_b,y_None\n0013_01,0.5,0.5,0\n007,0,0,1\n"),
        (LABEL, Sample(pd.DataFrame({"y": ["a", "a"]}), None, ("y",)), [[1], [0]], "y\nb\na\n"),
    ],
)
def test_each_form_is_written_in_the_samples_order(tmp_path, task, sample, decided, text):
    assert written(tmp_path, IDS, decided, task, sample) == text


def test_floats_and_awkward_text_come_back_exactly(tmp_path):
    values = np.random.default_rng(0).random((3, 1)) ** 30
    ids = pd.Index(["a,b", 'say "c"', "2011-01-20 00:00:00"])
    written(tmp_path, ids, values, CHANCE, None)
    back = pd.read_csv(tmp_path / "submission.csv", converters={"y": float})
    assert list(back["id"]) == list(ids)
    assert np.array_equal(back[["y"]], values)


def test_new_ids_go_under_the_samples_header(tmp_path):
    table = build_submission(pd.Index(["x"]), np.array([[0.25]]), CHANCE, sample_of("p"), new_ids=True)
    facts = write_submission(table, tmp_path / "new.csv", None, CHANCE)
    assert (tmp_path / "new.csv").read_text() == "Id,p\nx,0.25\n"
    assert facts.describe() == "1 rows, mean 0.25, minimum 0.25, maximum 0.25"


@pytest.mark.parametrize("value", [np.nan, np.inf, 1.01, -0.01])
def test_a_failed_check_leaves_nothing_behind(tmp_path, value):
    with pytest.raises(HarnessError, match="under 'y' in row 2"):
        written(tmp_path, IDS, [[value], [0.5]], CHANCE, sample_of("y"))
    assert not list(tmp_path.iterdir())


def test_predictions_for_other_ids_are_refused():
    with pytest.raises(HarnessError, match="no prediction for the sample's id '007'"):
        build_submission(pd.Index(["0013_01", "7"]), np.zeros((2, 1)), CHANCE, sample_of("y"))


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        (CHANCE, "id,y\n007,0\n0013_01,0\n", "header"),
        (CHANCE, "Id;y\n007;0\n0013_01;0\n", "header"),
        (CHANCE, ",Id,y\n0,007,0\n1,0013_01,0\n", "header"),
        (CHANCE, "Id,y\n007,0\n", "has 1 rows"),
        (CHANCE, "Id,y\n7,0\n0013_01,0\n", "'7' under 'Id'"),
        (CHANCE, "Id,y\n0013_01,0\n007,0\n", "in its order"),
        (None, "Id,y\n007,\n0013_01,0\n", "needs a value"),
        (None, "Id,y\n007,nan\n0013_01,0\n", "finite"),
        (LABEL, "Id,y\n007,a\n0013_01,0.3\n", "one of the classes"),
        (TOP, "Id,y\n007,a a\n0013_01,a b\n", "different classes"),
        (TOP, "Id,y\n007,a b None\n0013_01,a b\n", "up to 2"),
        (AMOUNT, "Id,y\n007,-1\n0013_01,3\n", "negative"),
    ],
)
def test_a_malformed_file_is_refused(tmp_path, task, text, message):
    (tmp_path / "theirs.csv").write_text(text)
    with pytest.raises(HarnessError, match=message):
        check_submission(tmp_path / "theirs.csv", sample_of("y"), task)


def test_class_probabilities_must_sum_to_one(tmp_path):
    with pytest.raises(HarnessError, match="sum to 1"):
        written(tmp_path, IDS, [[0.5, 0.5, 0.5]] * 2, CLASSES, sample_of(*ABC, per_class=True))


@pytest.mark.parametrize(("task", "sample"), [(CLASSES, sample_of("y")), (LABEL, sample_of(*ABC, per_class=True))])
def test_a_metric_that_cannot_fill_the_sample_is_refused(task, sample):
    with pytest.raises(HarnessError, match=r"competition\.metric"):
        check_layout(task, sample)
