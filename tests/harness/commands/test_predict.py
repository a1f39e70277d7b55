import shutil

import numpy as np
import pandas as pd
import pytest

from harness import HarnessError
from tests.toy import simulate

EVERYTHING = [
    "keep_models=true",
    "~members.trees",
    "+members.top={stack: [line], columns: [c, ratio, 'day_*'], blocks: {ratio: true, encoded: {keys: [day]}}, "
    "seeds: [0, 1], start_from: line, model: {plugin: lightgbm, rounds: 20}}",
    "+overlays.by_shop={plugin: residual, groups: [{columns: [shop], alpha: 20}]}",
]


@pytest.mark.parametrize("refit", ["false", "true"])
def test_a_new_process_without_the_data_predicts_what_the_run_submitted(toy, refit):
    table = simulate(3100)
    toy.write("train", table[:3000])
    toy.write("test", table[3000:].drop(columns="y"))
    toy.write("sample_submission", table[3000:][["id", "y"]])
    result = toy.run(*EVERYTHING, f"refit={refit}")
    assert result.summary["tasks"]["main"]["overlay"] == "by_shop"
    toy.read("test")[::-3].iloc[:, ::-1].to_csv("new.csv", index=False)
    shutil.rmtree("toy")
    fits = toy.stored("fits")

    toy.call("command=predict", "predict.file=new.csv", experiment="toy")
    predicted = pd.read_csv("out/submission.csv")
    assert list(predicted["id"]) == list(table["id"][3000:][::-3])
    np.testing.assert_allclose(predicted["y"], result.submission["y"][::-3], rtol=1e-9)
    assert toy.stored("fits") == fits


def test_without_kept_models_it_says_what_it_must_refit(toy):
    toy.run()
    with pytest.raises(HarnessError, match=r"keep_models=true, which must refit trees \(3 fits\), line \(3 fits\)"):
        toy.run("command=predict", "predict.file=toy/test.csv")


def test_an_earlier_run_is_named_by_its_folder_and_a_missing_column_is_refused(toy):
    earlier = toy.run("keep_models=true", "only=line")
    toy.run("keep_models=true")
    predicted = toy.run("command=predict", f"predict.run={earlier.folder}", test=toy.read("test"))
    np.testing.assert_allclose(predicted["y"], earlier.submission["y"])
    with pytest.raises(HarnessError, match="lacks the column"):
        toy.run("command=predict", test=toy.read("test").drop(columns="shop"))
