"""Frames typed as the engine types them, and blocks run as the engine runs them."""

import numpy as np
import pandas as pd

from harness import PART, Binary, FittedBlock, Labels


def typed(data, part="train"):
    frame = pd.DataFrame(data).reset_index(drop=True)
    if PART not in frame:
        frame[PART] = part
    kinds = {name: frame[name].dtype.kind for name in frame}
    return frame.astype({name: "category" if kind == "O" else float for name, kind in kinds.items() if kind != "M"})


def recoded(frame):
    """The same values, with other category codes and a fresh index."""
    frame = frame.reset_index(drop=True)
    for name in frame.select_dtypes("category"):
        used = frame[name].cat.remove_unused_categories()
        frame[name] = used.cat.reorder_categories(used.cat.categories[::-1])
    return frame


def labels(y, weights=None, kind=None):
    y = np.asarray(y, dtype=float)
    y = y[:, None] if y.ndim == 1 else y
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
    return Labels(kind or Binary(), y, weights, pd.DataFrame(index=range(len(y))))


def inputs(block, frame):
    return block.inputs(frame.drop(columns=PART).iloc[:0])


def run(block, frame, known=None, new=None):
    """The block's columns for `new`, or else for `frame`, after learning on `frame`."""
    names = inputs(block, frame)
    state = block.learn(frame[names], known) if isinstance(block, FittedBlock) else block.learn(frame[names])
    return block.apply((frame if new is None else new)[names], state)


def values(column):
    return [None if pd.isna(value) else value for value in column]
