import numpy as np
import pytest

from harness import HarnessError
from harness_plugins.blocks.formulas import Formulas
from tests.plugins.blocks.frames import inputs, run, typed, values

FRAME = typed({"a": [4, -1, np.nan], "b (s)": [2, 1e-10, 1], "name": ["D044", "it's `x`", None]})


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a / `b (s)`", [2, None, None]),
        ("-a ** 2 + 7 // 2 % 2", [-15, 0, None]),
        ("sqrt(a)", [2, None, None]),
        ("9 ** 9 ** 9", [None] * 3),
        ("0 < a <= 4", [1, 0, None]),
        ("not a > 0 or a == 9", [0, 1, None]),
        ("clip(a, 0, 3) + max(a, 1, 2) + min(a, 0)", [7, 1, None]),
        ("where(a > 0, 10, fill(a, 0))", [10, -1, None]),
        ("missing(a) + missing(name)", [0, 0, 2]),
        ("a in [4.0, 5]", [1, 0, 0]),
        ("name != 'D044'", [0, 1, 1]),
        ('"it\'s `x`" == name', [0, 1, 0]),
        ("lookup(name, {'D044': -2}, 5)", [-2, 5, 5]),
        ("lookup(a, {4: 1})", [1, None, None]),
        (r"matches(name, 'D\d+')", [1, 0, 0]),
        (r"number(extract(name, '\bD(\d+)'))", [44, None, None]),
        ("cut(a, [-1, 3], ['low', 'mid', 'high'])", ["high", "low", None]),
        ("text(a)", ["4", "-1", None]),
        ("3", [3, 3, 3]),
    ],
)
def test_language(formula, expected):
    assert values(run(Formulas(columns={"out": formula}), FRAME)["out"]) == expected


def test_formulas_read_each_other_in_any_order_and_only_needed_columns_are_inputs():
    block = Formulas(columns={"last": "first + x", "first": "2 * x"}, let={"x": "a", "unused": "name"})
    assert inputs(block, FRAME) == ["a"]
    assert run(block, FRAME).iloc[0].to_dict() == {"last": 12, "first": 8}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a.real", "not part of the language"),
        ("a[0]", "not part of the language"),
        ("(lambda: 1)()", "not part of the language"),
        ("print(a)", "no function 'print'"),
        ("clp(a, 0, 1)", "Did you mean 'clip'"),
        ("clip(a, 0)", r"clip\(value, low, high\)"),
        ("abs(a, a)", r"abs\(value\)"),
        ("lookup(name, a)", "cannot take"),
        ("matches(name, '(')", "cannot take"),
        ("cut(a, [2, 1])", "rising edges"),
        ("name * 2", "text as a number"),
        ("a +", "not a valid expression"),
        ("out + 1", "reads itself"),
        ("a+" * 1500 + "a", "2,000 characters"),
        ("a+" * 990 + "a", "deeply nested"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_refused_while_planning(formula, message):
    with pytest.raises(HarnessError, match=message):
        inputs(Formulas(columns={"out": formula}), FRAME)
