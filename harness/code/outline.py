"""A module's top-level statements by the name that they bind, each with the names that it refers to."""

import ast
import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from harness.code.sources import source_of
from harness.errors import HarnessError

WHOLE_MODULE = "*"
# Statements that bind no plain name, such as `TABLE["a"] = 1`, count for every name.
EVERY_NAME = ""

Reference = tuple[str, str]


class Statement(NamedTuple):
    """Imports count as line 0, so that their order is layout."""

    line: int
    text: str
    references: list[list[str]]


@cache
def outline(module: str, package: str, source: bytes, path: str) -> dict[str, list[Statement]]:
    """Parsing would slow every cached run, so this is kept beside the bytecode, under a hash of its inputs."""
    if not source:
        return {}
    key = hashlib.sha256(b"\0".join([f"{module} {package}".encode(), source, source_of(__name__)])).hexdigest()
    kept = Path(cache_from_source(path)).with_suffix(".outline")
    with suppress(OSError, ValueError, KeyError):
        return {name: [Statement(*row) for row in rows] for name, rows in json.loads(kept.read_bytes())[key].items()}
    statements = _parse(module, package, source)
    _keep(kept, {key: statements})
    return statements


def _keep(path: Path, value: Any) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        draft.write_text(json.dumps(value), encoding="ascii")
        draft.replace(path)


def _parse(module: str, package: str, source: bytes) -> dict[str, list[Statement]]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise HarnessError(f"{module}, line {error.lineno}: {error.msg}") from None
    nodes: dict[str, list[ast.stmt]] = defaultdict(list)
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            # Exporting changes no fit, and needs libraries that a fit does not.
            node.body = [child for child in node.body if getattr(child, "name", None) != "to_onnx"]
        for bound, statement in _bindings(node):
            nodes[bound].append(statement)

    def described(node: ast.stmt) -> Statement:
        references = sorted(set(_references(node, module, package, nodes)))
        return Statement(node.lineno, ast.unparse(node), [list(each) for each in references])

    return {name: [described(node) for node in own] for name, own in nodes.items()}


def _references(statement: ast.stmt, module: str, package: str, bound: Container[str]) -> Iterator[Reference]:
    """Also strips what cannot change a result: docstrings, and the annotations of functions."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name) if name in bound:
                yield module, name
            case ast.Import(names=aliases):
                yield from ((alias.name, WHOLE_MODULE) for alias in aliases)
            case ast.ImportFrom(module=source, names=aliases, level=level):
                yield from ((resolve_name("." * level + (source or ""), package), each.name) for each in aliases)
            case ast.FunctionDef():
                node.returns = None
                node.body = [child for child in node.body if not _is_docstring(child)]
                for argument in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
                    argument.annotation = None
            case ast.ClassDef():
                node.body = [child for child in node.body if not _is_docstring(child)]


def _bindings(node: ast.stmt) -> Iterator[tuple[str, ast.stmt]]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) if not _registers_itself(node):
            yield name, node
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            yield name, node
        case ast.Import(names=aliases):
            for alias in aliases:
                yield (alias.asname or alias.name).partition(".")[0], ast.Import([alias], lineno=0)
        case ast.ImportFrom(module=source, names=aliases, level=level):
            for alias in aliases:
                single = ast.ImportFrom(source, [alias], level, lineno=0)
                yield EVERY_NAME if alias.name == "*" else alias.asname or alias.name, single
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Compare(left=ast.Name(id="__name__"))):
            pass
        case _ if not _is_docstring(node):
            yield EVERY_NAME, node


def _registers_itself(node: ast.FunctionDef | ast.ClassDef) -> bool:
    """Whether a decorator like `@table.register` may put it to use without anything naming it."""
    return any("register" in ast.unparse(decorator) for decorator in node.decorator_list)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
