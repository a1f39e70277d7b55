"""A notebook's code counts by what it does."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import HarnessError, StaticBlock
from harness.fingerprint import fingerprint

CELL = """
import functools, dataclasses, enum, re
import numpy as np, pandas as pd, harness

LIMIT = 5
UNUSED = 1
TABLE = pd.DataFrame({"a": [1.5, 2.5], "b": pd.Categorical(["x", "y"]), "c": ["p", "q"]})
WEIGHTS = np.arange(2000.0)
WORDS = {"one", "two", "three"}
PATTERN = re.compile("a+")
QUOTED = 7

class Side(enum.Enum):
    LEFT = "left"

@dataclasses.dataclass
class Options:
    power: int = 2

def by(factor):
    return lambda values: values * factor

triple = by(3)
shifted = functools.update_wrapper(functools.partial(np.add, 11), np.add)

@functools.lru_cache
def cached(number):
    return number + 13

def helper(values, offset=17, *, floor=19):
    try:
        return np.maximum(values + offset, floor) if LIMIT else helper(values)
    except KeyError:
        return [each * 23 for each in values]

def unrelated():
    return 29

class Base(harness.StaticBlock):
    @property
    def width(self):
        return 31

class Mine(Base):
    scale: float = 37

    def apply(self, frame, state):
        frame.query("a > @QUOTED")
        used = TABLE, WEIGHTS, WORDS, PATTERN, Side.LEFT, Options(), cached(1), self.width
        frame = frame.clip(lower=1)
        return shifted(triple(helper(frame))), used
"""


def key(cell):
    scope = {"__name__": "__main__"}
    exec(cell, scope)
    return fingerprint(scope["Mine"]())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 5", "LIMIT = 5.0"),
        ("2.5]", "2.6]"),
        ('"x", "y"', '"x", "z"'),
        ('"p", "q"', '"q", "p"'),
        ("np.arange(2000.0)", "np.arange(2000.0); WEIGHTS[1000] = 0"),
        ('"three"', '"four"'),
        ('"a+"', '"a*"'),
        ("QUOTED = 7", "QUOTED = 8"),
        ('"left"', '"right"'),
        ("power: int = 2", "power: int = 3"),
        ("by(3)", "by(4)"),
        ("np.add, 11", "np.subtract, 11"),
        ("+ 13", "+ 14"),
        ("offset=17", "offset=18"),
        ("floor=19", "floor=20"),
        ("np.maximum", "np.minimum"),
        ("lower=1", "upper=1"),
        ("KeyError", "ValueError"),
        ("* 23", "* 24"),
        ("return 31", "return 32"),
        ("= 37", "= 38"),
        ("triple(helper(frame))", "helper(triple(frame))"),
    ],
)
def test_an_edit_to_anything_it_reaches_changes_the_key(old, new):
    assert old in CELL
    assert key(CELL.replace(old, new)) != key(CELL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("UNUSED = 1", "UNUSED = 2"),
        ("return 29", "return 30"),
        ("LIMIT = 5", "\n\n# A comment.\nLIMIT = 5"),
        ("floor=19):", 'floor=19):\n    """A docstring."""'),
        ("class Mine(Base):", 'class Mine(Base):\n    """A docstring."""'),
        ("(values + offset, floor)", "(\n            values + offset,  # why\n            floor,\n        )"),
        ("frame, state):", "frame: pd.DataFrame, state) -> pd.DataFrame:"),
    ],
)
def test_comments_layout_and_unrelated_code_do_not(old, new):
    assert old in CELL
    assert key(CELL.replace(old, new)) == key(CELL)


def test_the_key_is_the_same_in_another_process(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    script = f"{CELL}\nfrom harness.fingerprint import fingerprint\nprint(fingerprint(Mine())['code'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == key(CELL)["code"]


def test_libraries_count_by_version_even_when_imported_inside_a_method():
    cell = CELL.replace('frame.query("a > @QUOTED")', "import xgboost")
    assert set(key(cell)["libraries"]) == {"numpy", "pandas", "xgboost"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("LIMIT = 5", "LIMIT = (each for each in [5])", "helper reads `LIMIT`: a generator cannot be"),
        ("if LIMIT", "if globals()['LIMIT']", r"helper calls globals\(\)"),
    ],
)
def test_what_cannot_be_followed_is_refused(old, new, message):
    with pytest.raises(HarnessError, match=message):
        key(CELL.replace(old, new))


@pytest.mark.slow
def test_a_numba_function_counts_by_its_code_whether_compiled_or_not():
    cell = CELL.replace("@functools.lru_cache", "import numba\n@numba.njit")
    assert key(cell) == key(f"{cell}\ncached(1)") != key(cell.replace("+ 13", "+ 14"))


class Holder(StaticBlock):
    value: object = None
    rate: float = 2

    def apply(self, frame, state):
        return frame


def test_parameters_that_json_would_confuse_stay_apart():
    values = [None, np.inf, -np.inf, np.nan, 1, "1", np.sqrt, np.log, {1, 2}, {1, 3}, lambda x: x, lambda x: -x]
    assert len({repr(fingerprint(Holder(value=each))) for each in values}) == len(values)


def test_a_default_counts_as_the_same_value_given():
    assert repr(fingerprint(Holder())) == repr(fingerprint(Holder(rate=2)))


def test_a_file_parameter_counts_by_content(tmp_path):
    keys = []
    for name, content in (("a", "1"), ("b", "1"), ("a", "2")):
        (tmp_path / name).write_text(content)
        keys.append(fingerprint(Holder(value=Path(tmp_path, name))))
    assert keys[0] == keys[1] != keys[2]
