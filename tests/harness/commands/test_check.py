from pathlib import Path

import pytest

import harness
from harness import HarnessError

SAMPLE = "check.sample=cars/sample_submission.csv"


@pytest.fixture(autouse=True)
def cars(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cars").mkdir()
    Path("cars/train.csv").write_text("id,x,y\n1,5,0\n2,6,1\n")
    Path("cars/test.csv").write_text("id,x\n03,5\n04,6\n")
    Path("cars/sample_submission.csv").write_text("id,y\n03,0\n04,0\n")


def check(text, *overrides):
    Path("theirs.csv").write_text(text)
    return harness.run("command=check", "check.file=theirs.csv", *overrides)


@pytest.mark.parametrize("against", [[SAMPLE], ["data.dir=cars"], ["data.dir=cars", "competition.metric=auc"]])
def test_a_file_is_checked_against_the_sample(capsys, against):
    check("id,y\n03,0.25\n04,0.75\n", *against)
    assert "theirs.csv is valid: 2 rows, mean 0.5, minimum 0.25, maximum 0.75." in capsys.readouterr().out
    with pytest.raises(HarnessError, match="'3' under 'id'"):
        check("id,y\n3,0.25\n4,0.75\n", *against)


@pytest.mark.parametrize(("metric", "message"), [("auc", "between 0 and 1"), ("accuracy", "one of the classes")])
def test_the_metric_decides_which_values_are_valid(metric, message):
    assert check("id,y\n03,1.5\n04,0\n", "data.dir=cars").maximum == 1.5
    with pytest.raises(HarnessError, match=message):
        check("id,y\n03,1.5\n04,0\n", "data.dir=cars", f"competition.metric={metric}")


@pytest.mark.parametrize(
    ("overrides", "message"), [([SAMPLE], r"check\.file=FILE"), ([SAMPLE, "check.file=absent.csv"], "no file absent")]
)
def test_a_missing_file_is_named(overrides, message):
    with pytest.raises(HarnessError, match=message):
        harness.run("command=check", *overrides)
