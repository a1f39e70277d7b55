"""The language of formulas: Python's syntax for arithmetic, read by `ast` and never executed.

A value is an array of floats or a category of text, with one entry a row. Flags are 0 and 1. Anything computed from a
missing number is missing, comparisons included.
"""

import ast
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from harness import Array, HarnessError, suggest
from harness_plugins.blocks.columns import as_text, by_level, cut, divide, extract, finite, text_to_number

Value: TypeAlias = Any
MOST_CHARACTERS = 2000


def _number(value: Value) -> Array:
    if isinstance(value, pd.Categorical):
        raise HarnessError("it uses text as a number. Convert it with lookup() or number(), or compare it with ==.")
    return np.asarray(value)


def _text(value: Value) -> pd.Categorical:
    return as_text(pd.Series(value))


def _numeric(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *values: finite(function(*map(_number, values)))


def _flag(test: Callable[..., Array]) -> Callable[..., Array]:
    return _numeric(lambda *values: np.where(reduce(np.logical_or, map(np.isnan, values)), np.nan, test(*values)))


def _lookup(value: Value, mapping: dict[Any, float], default: float = np.nan) -> Array:
    text, known = _text(value), {str(key).removesuffix(".0"): result for key, result in dict(mapping).items()}
    if isinstance(value, pd.Categorical):
        known |= mapping
    return by_level(text, (known.get(level, default) for level in text.categories.tolist()), float(default))


def _cut(value: Value, edges: list[float], labels: list[str] | None = None) -> pd.Categorical:
    if (np.diff(edges) <= 0).any() or (labels is not None and len(labels) != len(edges) + 1):
        raise HarnessError("cut() takes rising edges, and one label more than edges.")
    return cut(_number(value), edges, labels and [str(label) for label in labels])


def _matches(value: Value, pattern: str) -> Array:
    text, compiled = _text(value), re.compile(pattern)
    return by_level(text, (compiled.fullmatch(level) is not None for level in text.categories.tolist()), 0)


_where = _numeric(lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no)))

_OPERATORS: dict[type[ast.AST], Callable[..., Array]] = {
    ast.Add: _numeric(np.add),
    ast.Sub: _numeric(np.subtract),
    ast.Mult: _numeric(np.multiply),
    ast.Div: _numeric(divide),
    ast.FloorDiv: _numeric(lambda top, bottom: np.floor(divide(top, bottom))),
    ast.Mod: _numeric(np.mod),
    ast.Pow: _numeric(np.power),
    ast.USub: _numeric(np.negative),
    ast.UAdd: _numeric(np.positive),
    ast.Not: _flag(np.logical_not),
    ast.And: _flag(np.logical_and),
    ast.Or: _flag(np.logical_or),
    ast.Eq: _flag(np.equal),
    ast.NotEq: _flag(np.not_equal),
    ast.Lt: _flag(np.less),
    ast.LtE: _flag(np.less_equal),
    ast.Gt: _flag(np.greater),
    ast.GtE: _flag(np.greater_equal),
}


def _unary(function: Callable[[Array], Array]) -> Callable[[Value], Array]:
    return lambda value: _numeric(function)(value)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{
        name: _unary(getattr(np, name))
        for name in ("abs", "ceil", "cos", "exp", "floor", "log", "log1p", "round", "sign", "sin", "sqrt")
    },
    "min": lambda first, second, *more: reduce(_numeric(np.minimum), [first, second, *more]),
    "max": lambda first, second, *more: reduce(_numeric(np.maximum), [first, second, *more]),
    "clip": lambda value, low, high: _numeric(np.clip)(value, low, high),
    "where": lambda test, yes, no: _where(test, yes, no),
    "missing": lambda value: np.asarray(pd.isna(value), dtype=np.float64),
    "fill": lambda value, other: np.where(np.isnan(_number(value)), _number(other), value),
    "number": lambda value: text_to_number(_text(value)),
    "text": _text,
    "cut": _cut,
    "lookup": _lookup,
    "matches": _matches,
    "extract": lambda value, pattern: extract(_text(value), pattern),
}
# After the first, these functions' arguments are written out in the formula and not computed.
_TAKE_LITERALS = {"cut", "lookup", "matches", "extract"}


@dataclass(frozen=True)
class Expression:
    """A parsed formula. `quoted` maps stand-in identifiers to the names that were in backticks."""

    tree: ast.expr
    quoted: dict[str, str]

    @classmethod
    def parse(cls, source: str) -> "Expression":
        if len(source) > MOST_CHARACTERS:
            raise HarnessError(f"it is over {MOST_CHARACTERS:,} characters long. Move parts of it into `let`.")
        quoted: dict[str, str] = {}

        def stand_in(match: re.Match[str]) -> str:
            if match[1] is None:
                # Text is raw, so that a pattern's backslashes need no doubling.
                return repr(match[0][1:-1])
            quoted[name := f"__quoted_{len(quoted)}__"] = match[1]
            return name

        try:
            plain = re.sub(r"""`([^`]*)`|'[^']*'|"[^"]*\"""", stand_in, source)
            return cls(ast.parse(f"({plain}\n)", mode="eval").body, quoted)
        except (SyntaxError, ValueError) as error:
            raise HarnessError("it is not a valid expression. Put names with spaces or signs in backticks.") from error

    def names(self) -> list[str]:
        """The columns and other formulas that it reads."""
        nodes = list(ast.walk(self.tree))
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        return [
            self.quoted.get(node.id, node.id) for node in nodes if isinstance(node, ast.Name) and node not in called
        ]

    def evaluate(self, values: dict[str, Value], rows: int) -> Value:
        def compare(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Array:
            match left, operator, right:
                case _, ast.In() | ast.NotIn(), ast.List() | ast.Tuple() | ast.Set():
                    members = ast.literal_eval(right)
                case _, ast.Eq() | ast.NotEq(), ast.Constant(value=str(member)):
                    members = [member]
                case ast.Constant(value=str()), ast.Eq() | ast.NotEq(), _:
                    return compare(right, operator, left)
                case _ if type(operator) in _OPERATORS:
                    return _OPERATORS[type(operator)](visit(left), visit(right))
                case _:
                    raise HarnessError("it compares in a way that formulas lack. Use ==, !=, <, <=, >, >= or in [...].")
            found = _lookup(visit(left), dict.fromkeys(members, 1), 0)
            return found if isinstance(operator, ast.In | ast.Eq) else 1 - found

        def call(name: str, arguments: list[ast.expr]) -> Value:
            if name not in FUNCTIONS:
                raise HarnessError(f"there is no function '{name}'. {suggest(name, FUNCTIONS)}")
            function, computed = FUNCTIONS[name], 1 if name in _TAKE_LITERALS else len(arguments)
            given = [visit(argument) for argument in arguments[:computed]]
            try:
                return function(*given, *map(ast.literal_eval, arguments[computed:]))
            except (TypeError, ValueError, re.error) as error:
                usage = ", ".join(inspect.signature(function).parameters)
                raise HarnessError(f"{name}({usage}) cannot take these arguments.") from error

        def visit(node: ast.expr) -> Value:
            match node:
                case ast.Constant(value=int() | float() as constant):
                    return np.full(rows, float(constant))
                case ast.Name(id=name):
                    return values[self.quoted.get(name, name)]
                case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
                    return _OPERATORS[type(sign)](visit(operand))
                case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                    return _OPERATORS[type(operator)](visit(left), visit(right))
                case ast.BoolOp(op=joint, values=operands):
                    return reduce(_OPERATORS[type(joint)], map(visit, operands))
                case ast.Compare(left=left, ops=tests, comparators=others):
                    return reduce(_OPERATORS[ast.And], map(compare, [left, *others], tests, others))
                case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                    return call(name, arguments)
            raise HarnessError(
                f"`{ast.unparse(node)}` is not part of the language. It has arithmetic, comparisons, and, or, not, "
                f"and the functions {', '.join(sorted(FUNCTIONS))}."
            )

        try:
            with np.errstate(all="ignore"):
                return visit(self.tree)
        except (RecursionError, OverflowError, TypeError, ValueError) as error:
            raise HarnessError("it is too deeply nested, or has a constant that formulas cannot use.") from error
