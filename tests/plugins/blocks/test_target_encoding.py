import numpy as np
import pytest

from harness import HarnessError, Multiclass, Multilabel, Quantile, Regression, Survival
from harness_plugins.blocks.target_encoding import ExtraTargetMeans, TargetEncoding
from tests.plugins.blocks.frames import labels, run, typed

FRAME = typed({"a": ["x", "x", "y", None], "b": [1, 1, 1, 2]})


def test_weighted_smoothed_means_and_the_prior_for_unseen_groups():
    block = TargetEncoding(keys=["a", ["a", "b"]], smoothing=2, cross_smoothing=4)
    new = typed({"a": ["x", None, "z", "y"], "b": [1, 2, 1, 2]})
    added = run(block, FRAME, labels([1, 0, 0, 1], [3, 1, 2, 4]), new)
    assert added["a_te"].tolist() == pytest.approx([4.4 / 6, 5.4 / 6, 0.7, 1.4 / 4])
    assert added["a_x_b_te"].tolist() == pytest.approx([5.8 / 8, 6.8 / 8, 0.7, 0.7])


@pytest.mark.parametrize(
    ("kind", "y", "expected"),
    [
        (Multiclass(outputs=3), [0, 2, 1, 1], [0.5, 0, 0.5]),
        (Multilabel(outputs=2), [[1, 1], [0, 1], [0, 0], [0, 0]], [0.5, 1]),
        (Regression(log_target=True), [0, 3, 9, 9], [np.log(2)]),
        (Quantile(quantiles=(0.5,)), [0, 3, 9, 9], [1.5]),
        (Survival(), [[0, 1], [3, 0], [9, 1], [9, 1]], [np.log(2), 0.5]),
    ],
)
def test_every_kind(kind, y, expected):
    assert run(TargetEncoding(smoothing=0), FRAME, labels(y, kind=kind)).iloc[0].tolist() == pytest.approx(expected)


def test_too_many_named_columns_are_refused_and_default_ones_trimmed():
    frame, known = typed({f"c{n}": ["x"] for n in range(5)}), labels([0], kind=Multiclass(outputs=500))
    assert run(TargetEncoding(), frame, known).shape == (1, 2000)
    with pytest.raises(HarnessError, match="limit is 2,000"):
        run(TargetEncoding(keys=["*"]), frame, known)


def test_extra_means_ignore_training_weights_and_need_extra_rows():
    block = ExtraTargetMeans(smoothing=0)
    assert run(block, FRAME, labels([1, 0, 0, 1], [0] * 4))["b_extra_mean"].tolist() == pytest.approx([1 / 3] * 3 + [1])
    assert run(block, FRAME[:0], labels([]), FRAME).shape == (4, 0)
