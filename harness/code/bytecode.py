"""What a compiled function does and which outside names it reads, with its comments and layout left out."""

import dis
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from types import CodeType
from typing import Any

_LAYOUT = {"EXTENDED_ARG", "NOP", "RESUME"}
_ATTRIBUTES = {"LOAD_ATTR", "LOAD_METHOD"}


def operations(code: CodeType) -> list[Any]:
    """The signature, instructions and exception handlers. Jumps go by position, and nested code stays code."""
    kept = _instructions(code)
    offsets = [each.offset for each in kept]

    def argument(each: dis.Instruction) -> Any:
        if each.opcode in dis.hasconst:
            return code.co_consts[each.arg or 0]  # Python 3.11 gives no `argval` for a call's keywords.
        return bisect_left(offsets, each.argval) if each.opcode in dis.hasjrel else each.argval

    handlers = [
        [*(bisect_left(offsets, offset) for offset in (each.start, each.end, each.target)), each.depth]
        for each in getattr(dis.Bytecode(code), "exception_entries")  # noqa: B009
    ]
    signature = [code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames, code.co_freevars]
    return [signature, [(each.opname, argument(each)) for each in kept], handlers]


def global_reads(code: CodeType) -> Iterator[list[str]]:
    """Each global name that is read, with the attributes taken from it: `np.linalg.norm` gives all three."""
    for kept in _nested(code):
        for position, each in enumerate(kept):
            if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                attributes = takewhile(lambda later: later.opname in _ATTRIBUTES, kept[position + 1 :])
                yield [each.argval, *(later.argval for later in attributes)]


def quoted_reads(code: CodeType) -> Iterator[str]:
    """Names that pandas looks up from within text, as in `frame.query("x > @LIMIT")`."""
    for kept in _nested(code):
        for each in kept:
            if each.opname == "LOAD_CONST" and isinstance(each.argval, str):
                yield from re.findall(r"@(\w+)", each.argval)


def imports(code: CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The imports inside a function: the module, perhaps with leading dots, and the names taken from it."""
    for kept in _nested(code):
        for level, names, each in zip(kept, kept[1:], kept[2:], strict=False):
            if each.opname == "IMPORT_NAME":
                yield "." * level.argval + each.argval, names.argval or ()


def _instructions(code: CodeType) -> list[dis.Instruction]:
    kept = []
    for each in dis.get_instructions(code):
        if len(halves := re.findall("(?:LOAD|STORE)_FAST", each.opname)) == 2:
            # Python 3.13 fuses two of these when they are on one line.
            kept += [each._replace(opname=half, argval=name) for half, name in zip(halves, each.argval, strict=True)]
        elif each.opname not in _LAYOUT:
            kept.append(each)
    return kept


def _nested(code: CodeType) -> Iterator[list[dis.Instruction]]:
    yield _instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
