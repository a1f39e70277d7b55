"""What every block promises."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.contracts.block import Block, FittedBlock, Labels, StaticBlock
from harness.contracts.dataset import PART
from harness.contracts.plugin import State
from harness.fitting.columns import Columns, apply_block, frame_of, run_fitted
from harness.kinds import Binary, Kind
from harness.testing.promises import promise, require, stable_key, stored, untouched
from harness.testing.samples import awkward_rows, labels_from, recoded, sample_frame

_ROWS_RELABELLED = 4


def check_block(
    block: Block, frame: pd.DataFrame | None = None, outcomes: pd.DataFrame | None = None, kind: Kind | None = None
) -> None:
    """`frame` is like `sample_frame()`, with `harness.PART`. `outcomes` holds train-only columns, row for row."""
    frame, kind = (sample_frame() if frame is None else frame.reset_index(drop=True)), kind or Binary()
    with stable_key(block):
        with promise(block, "name inputs that exist (pass a frame that has its columns)"):
            given = frame[block.inputs(frame.drop(columns=PART)[:0])]
            rows = np.ones(len(frame), dtype=bool)
            if isinstance(block, FittedBlock):
                rows = (frame[PART] == "extra" if block.learns_from == "extra" else frame[PART] != "test").to_numpy()
            known = given[rows].reset_index(drop=True)
            named = block.outcomes() if isinstance(block, FittedBlock) else []
            own = (pd.DataFrame(index=frame.index) if outcomes is None else outcomes)[named][rows]
        y = labels_from(np.random.default_rng(0).normal(size=len(known)), kind, 1)
        labels = Labels(kind, y, np.ones(len(known)), own.reset_index(drop=True))
        _check_columns(block, frame, given, known, labels)
        if isinstance(block, FittedBlock):
            _check_no_leak(block, known, labels)


def _check_columns(block: Block, frame: pd.DataFrame, given: pd.DataFrame, known: pd.DataFrame, labels: Labels) -> None:
    def learn() -> State:
        if isinstance(block, FittedBlock):
            return untouched(block.learn, known, labels)
        assert isinstance(block, StaticBlock), "Subclass harness.StaticBlock or harness.FittedBlock."
        return untouched(block.learn, known)

    def apply(rows: pd.DataFrame, state: State) -> pd.DataFrame:
        columns = untouched(lambda own: apply_block(type(block).__name__, block, own, state), rows)
        return frame_of(columns, len(rows))

    with promise(block, "add new columns, with one value a row"):
        added = apply(given, state := learn())
        require(len(added.columns), "It added none: pass a frame that it has work to do on.")
        require(not (taken := sorted(set(added) & set(frame))), f"The frame already has {taken}.")
    with promise(block, "give the same columns each time"):
        _require_equal(apply(given, learn()), added)
    with promise(block, "learn plain data that the store can keep"):
        _require_equal(apply(given, state := stored(state)), added)
    is_test = (frame[PART] == "test").to_numpy()
    with promise(block, "give a new file the values that its rows had as test, however its categories are coded"):
        _require_equal(apply(recoded(given[is_test]), state), added[is_test])
    for what, rows in awkward_rows(given[is_test]):
        with promise(block, f"take {what}"):
            require(_layout(apply(rows, state)) == _layout(added), "Its columns, or their types, changed.")


def _check_no_leak(block: FittedBlock, known: pd.DataFrame, labels: Labels) -> None:
    def values(own: Labels) -> Columns:
        return run_fitted(type(block).__name__, block, known, own, None, known[:1])[1]

    with promise(block, "keep a row's own label out of that row's values (is `uses_labels` right?)"):
        before = frame_of(values(labels), len(known) + 1)
        for row in np.linspace(0, len(known) - 1, _ROWS_RELABELLED).astype(int):
            y = labels.y.copy()
            y[row] = next(other for other in labels.y if (other != y[row]).any())
            after = frame_of(values(replace(labels, y=y)), len(known) + 1)
            _require_equal(after[row : row + 1], before[row : row + 1])


def _layout(frame: pd.DataFrame) -> list[tuple[str, bool]]:
    return [(name, isinstance(dtype, pd.CategoricalDtype)) for name, dtype in frame.dtypes.items()]


def _require_equal(left: pd.DataFrame, right: pd.DataFrame) -> None:
    as_values = [
        each.reset_index(drop=True).astype(dict.fromkeys(each.select_dtypes("category"), object))
        for each in (left, right)
    ]
    pd.testing.assert_frame_equal(*as_values, rtol=1e-9, atol=1e-12)
