"""The assertions that all the checks share."""

import copy
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from harness.code.live import Reach
from harness.contracts.plugin import Array, Plugin, State
from harness.errors import explain
from harness.fingerprint import fingerprint
from harness.kinds import Kind
from harness.store.entry import read_value, write_entry

_T = TypeVar("_T")


@contextmanager
def promise(plugin: Plugin, what: str) -> Iterator[None]:
    """Any error within is reported as this promise, broken."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip() if isinstance(error, AssertionError) else explain(error)
        raise AssertionError(f"{type(plugin).__name__} must {what}. {cause}") from error


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


@contextmanager
def stable_key(plugin: Plugin) -> Iterator[None]:
    with promise(plugin, "have a key"):
        before = fingerprint(plugin)
    yield
    with promise(plugin, "keep what it learns in its state"):
        require(fingerprint(plugin) == before, "Running it changed its own attributes, or a global that it reads.")


def untouched(function: Callable[..., _T], *inputs: Any) -> _T:
    """Call a function that must leave its inputs as they are: other members share them."""
    given = copy.deepcopy(inputs)
    before = Reach().describe(given)
    result = function(*given)
    require(Reach().describe(given) == before, "It changed its input.")
    return result


def stored(state: State) -> State:
    """The state as the store gives it back."""
    with tempfile.TemporaryDirectory() as folder:
        write_entry(Path(folder, "entry"), state, {})
        return read_value(Path(folder, "entry"))


def require_predictions(predicted: Array, rows: int, kind: Kind) -> None:
    require(np.shape(predicted) == (rows, kind.outputs), f"Got {np.shape(predicted)}, not {(rows, kind.outputs)}.")
    require(np.isfinite(predicted).all(), "Some are missing or infinite.")
    if kind.probabilistic:
        require(np.allclose(kind.tidy(predicted), predicted, atol=1e-4), "They are not probabilities.")


def require_same(left: Array, right: Array, tolerance: float = 0.0) -> None:
    require(np.shape(left) == np.shape(right), f"The shapes {np.shape(left)} and {np.shape(right)} differ.")
    require(np.allclose(left, right, tolerance, tolerance), f"Values differ by up to {np.abs(left - right).max():.3g}.")
