import numpy as np
import pandas as pd
import pytest

from harness import HarnessError
from harness.library.outside import likely_leaks
from harness_plugins.metrics.auc import Auc


def shared(desk, files="csv"):
    return desk.run("command=export", "format=oof", f"export.files={files}", f"output.dir={desk.root / 'shared'}")


def blend_theirs(desk, *overrides, data="shops"):
    folders = f"predictions.dir={desk.root / 'shared'}", f"cache.dir={desk.root / 'another'}"
    # `both` is honestly far ahead of the members that see one column.
    return desk.run("command=blend", *folders, "predictions.trust=[both]", *overrides, data=data)


def edit(path, change):
    if path.suffix == ".npy":
        np.save(path, change(np.load(path)))
    else:
        change(pd.read_csv(path, dtype=str)).to_csv(path, index=False)


@pytest.mark.parametrize("files", ["csv", "npy"])
@pytest.mark.parametrize("data", ["shops", None])
def test_exported_predictions_come_back_exactly(desk, first_run, files, data):
    shared(desk, files)
    blended = blend_theirs(desk, "competition.metric=auc", data=data)
    for name, member in first_run.members.items():
        np.testing.assert_array_equal(blended.ensemble.candidates[name].oof, member.oof)
        np.testing.assert_array_equal(blended.ensemble.candidates[name].test, member.test)
    assert blended.score == pytest.approx(first_run.score, abs=0.002)
    assert list(blended.submission) == (["target"] if (files, data) == ("npy", None) else ["key", "sold"])


@pytest.mark.parametrize(
    ("metric", "label"),
    [
        ("accuracy", lambda signal: np.array(["low", "mid_low", "top"])[np.digitize(signal, [-1, 1])]),
        ("qwk", lambda signal: np.array([3, 4, 6, 9])[np.digitize(signal, [-1, 0, 1])]),
        ("rmsle", np.exp),
    ],
)
def test_other_kinds_come_back_whatever_the_order_of_columns(empty_desk, metric, label):
    run = empty_desk.write(label=label).fit(metric=metric)
    edit(shared(empty_desk) / "oof_both.csv", lambda table: table.iloc[:, ::-1])
    blended = blend_theirs(empty_desk, f"competition.metric={metric}")
    np.testing.assert_allclose(blended.ensemble.candidates["both"].oof, run.members["both"].oof, atol=1e-8)
    assert blended.score == pytest.approx(run.score, abs=0.01)


def test_a_csv_in_another_order_with_labels_and_folds_is_joined_on_id(desk, first_run):
    folder, labels = shared(desk), pd.read_csv(desk.root / "shops/train.csv")["sold"]
    edit(folder / "oof_left.csv", lambda table: table.rename(columns={"sold": "p"}).assign(sold=labels, fold=1)[::-1])
    edit(folder / "sub_left.csv", lambda table: table.sample(frac=1, random_state=0))
    candidates = desk.run(
        "command=blend", f"predictions.dir={folder}", "competition.slug=shops", data=None
    ).ensemble.candidates
    assert len(candidates) == 6
    np.testing.assert_array_equal(candidates["left"].oof, first_run.members["left"].oof)
    np.testing.assert_array_equal(candidates["left"].test, first_run.members["left"].test)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("oof_left.csv", lambda table: table[1:], "599 rows, not 600"),
        ("oof_left.csv", lambda table: table.assign(key=table["key"] + "x"), "lacks 600 of the ids"),
        ("sub_left.csv", lambda table: table.assign(key="0001"), "more than once"),
        ("oof_left.csv", lambda table: table.assign(target="yes"), "are not the competition's"),
        ("oof_left.csv", lambda table: table.assign(sold=""), "600 rows with a missing"),
        (
            "oof_left.csv",
            lambda table: table.assign(other="0.9").rename(columns={"sold": "p"}),
            "not the two classes' chances",
        ),
        ("sub_left.csv", lambda table: table.assign(sold="yes"), "must hold numbers"),
        ("left_oof.npy", lambda values: values[1:], "599 rows, not 600"),
        ("left_test.npy", lambda values: values * 5, "outside 0 to 1"),
        ("left_oof.npy", lambda values: np.tile(values[:, None], 3), "3 columns of predictions"),
        ("left_oof.npy", lambda values: values.astype(object), "not a plain array"),
        ("left_oof.npy", lambda values: values[::-1], "in another order"),
        ("left_test.npy", lambda values: values[::-1], "in another order"),
        ("labels.npy", lambda values: values[::-1], "are not the competition's"),
    ],
)
def test_a_file_that_does_not_match_is_refused(desk, file, change, message):
    edit(shared(desk, file[-3:]) / file, change)
    with pytest.raises(HarnessError, match=message):
        blend_theirs(desk, "competition.metric=auc")
    assert not list(desk.root.glob("out/*/blend-*"))


def test_a_surplus_column_is_named(desk):
    edit(shared(desk) / "oof_left.csv", lambda table: table.assign(remark="fine"))
    with pytest.raises(HarnessError, match="If 'sold' holds the predictions, delete 'remark'"):
        blend_theirs(desk, "competition.metric=auc")


def test_members_stored_under_another_name_are_not_passed_over_in_silence(desk, capsys):
    desk.run(
        "command=blend",
        f"predictions.dir={shared(desk)}",
        "competition.slug=other",
        "competition.metric=auc",
        "quiet=false",
    )
    assert "no members of other, only of shops" in capsys.readouterr().out


def test_labels_without_ids_are_never_paired_with_shuffled_files(desk):
    edit(shared(desk) / "oof_both.csv", lambda table: table[::-1])
    with pytest.raises(HarnessError, match="in another order"):
        blend_theirs(desk, data=None)


def test_a_lone_file_or_missing_labels_are_named(desk):
    folder = shared(desk)
    (folder / "labels.npy").unlink()
    with pytest.raises(HarnessError, match="need labels"):
        blend_theirs(desk, data=None)
    (folder / "sub_left.csv").unlink()
    with pytest.raises(HarnessError, match=r"no sub_left\.csv"):
        blend_theirs(desk)


def test_a_leaked_oof_is_flagged_and_left_out_unless_trusted(desk, capsys):
    folder = shared(desk, "npy")
    edit(folder / "both_oof.npy", lambda values: 0.7 * values + 0.3 * np.load(folder / "labels.npy"))
    summary = blend_theirs(desk, "predictions.trust=null", data=None).summary
    assert (list(summary["likely_leaks"]), list(summary["members"])) == (["both"], ["left", "right"])
    assert "Likely leak" in capsys.readouterr().out
    assert "both" in blend_theirs(desk, data=None).summary["members"]


@pytest.mark.parametrize(
    ("scores", "leaks"),
    [
        ([0.9598, 0.9516, 0.9512, 0.9508], 1),
        ([0.99, 0.989, 0.9516, 0.9512, 0.9508], 2),
        ([0.9546, 0.9516, 0.9512, 0.9508], 0),
        ([0.95, 0.93, 0.90, 0.85], 0),
        ([0.95, 0.92], 0),
        ([0.95, 0.949, 0.948, 0.6], 0),
    ],
)
def test_only_a_gap_far_beyond_the_spread_is_a_leak(scores, leaks):
    named = {str(number): score for number, score in enumerate(scores)}
    assert likely_leaks(named, list(named), Auc()) == list(named)[:leaks]
    assert likely_leaks(named, [], Auc()) == []


@pytest.mark.real_data
def test_three_real_members_blend_past_the_best_one_and_the_grid(empty_desk, real_data):
    folder = f"predictions.dir={real_data / 's6e5_oof'}"
    blended = empty_desk.run("command=blend", folder, data=None)
    grids = [f"+blenders.{mode}={{plugin:grid,mode:{mode}}}" for mode in ("probability", "rank")]
    gridded = empty_desk.run("command=blend", folder, "blenders.hill_climb=null", *grids, data=None)
    assert blended.score > 0.951589 + 0.0004
    best, best_on_grid = (
        max(each["in_sample"] for each in run.ensemble.blend.candidates) for run in (blended, gridded)
    )
    assert best >= best_on_grid
    assert len(blended.submission) == 188_165
