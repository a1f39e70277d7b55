"""The digest of installed code, from its source.

Code is read and never run, so tracing a network imports no torch. It is followed name by name through every package
that is not a library: editing one helper touches only the plugins that reach it.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import resolve_name
from typing import Any

from harness.code.origins import locate, origin_of, package_of, versions
from harness.code.sources import source_of
from harness.errors import HarnessError
from harness.store.keys import digest

WHOLE_MODULE = "*"

Reference = tuple[str, str]


def trace(*starts: Reference) -> dict[str, Any]:
    """The digest of all code reachable from these (module, name) pairs, and the versions of the libraries it uses."""
    code, libraries = follow(*starts)
    return {"code": code, "libraries": versions(libraries)}


@cache
def follow(*starts: Reference) -> tuple[str, set[str]]:
    """The digest, and the libraries' names."""
    own = {package_of(module) for module, _ in starts}
    waiting, seen = list(starts), set()
    statements: dict[str, set[_Statement]] = defaultdict(set)
    libraries = set()
    while waiting:
        reference = module_name, name = waiting.pop()
        if reference in seen:
            continue
        seen.add(reference)
        package = package_of(module_name)
        if package not in own and origin_of(package) == "library":
            libraries.add(package)
        elif module := _module(module_name):
            for statement in module.statements_for(name):
                statements[module_name].add(statement)
                waiting.extend(statement.references)
            if module.is_package and name != WHOLE_MODULE and locate(f"{module_name}.{name}"):
                waiting.append((f"{module_name}.{name}", WHOLE_MODULE))
    return digest(sorted([each.text for each in sorted(found)] for found in statements.values())), libraries


@dataclass(frozen=True, order=True)
class _Statement:
    """Imports count as line 0, so that their order is layout."""

    line: int
    text: str
    references: tuple[Reference, ...] = field(compare=False)


@dataclass
class _Module:
    name: str
    is_package: bool
    # Statements that bind no plain name, such as `TABLE["a"] = 1`, are under None and count for every name.
    nodes: dict[str | None, list[ast.stmt]]
    _digested: dict[int, _Statement] = field(default_factory=dict)

    def statements_for(self, name: str) -> list[_Statement]:
        names = list(self.nodes) if name == WHOLE_MODULE else [name, None]
        return [self._statement(node) for each in names for node in self.nodes.get(each, ())]

    def _statement(self, node: ast.stmt) -> _Statement:
        if id(node) not in self._digested:
            references = tuple(self._references(node))
            self._digested[id(node)] = _Statement(node.lineno, ast.unparse(node), references)
        return self._digested[id(node)]

    def _references(self, statement: ast.stmt) -> Iterator[Reference]:
        """Also strips what cannot change a result: docstrings, and the annotations of functions."""
        for node in ast.walk(statement):
            match node:
                case ast.Name(id=name) if name in self.nodes:
                    yield self.name, name
                case ast.Import(names=aliases):
                    yield from ((alias.name, WHOLE_MODULE) for alias in aliases)
                case ast.ImportFrom(module=source, names=aliases, level=level):
                    package = self.name if self.is_package else self.name.rpartition(".")[0]
                    yield from ((resolve_name("." * level + (source or ""), package), each.name) for each in aliases)
                case ast.FunctionDef():
                    node.returns = None
                    node.body = [child for child in node.body if not _is_docstring(child)]
                    for argument in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
                        argument.annotation = None
                case ast.ClassDef():
                    node.body = [child for child in node.body if not _is_docstring(child)]


def _module(name: str) -> _Module | None:
    spec = locate(name)
    return None if spec is None else _parse(name, spec.submodule_search_locations is not None, source_of(name))


@cache
def _parse(name: str, is_package: bool, source: bytes) -> _Module:
    nodes: dict[str | None, list[ast.stmt]] = defaultdict(list)
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise HarnessError(f"{name}, line {error.lineno}: {error.msg}") from None
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            # Exporting changes no fit, and needs libraries that a fit does not.
            node.body = [child for child in node.body if getattr(child, "name", None) != "to_onnx"]
        for bound, statement in _bindings(node):
            nodes[bound].append(statement)
    return _Module(name, is_package, dict(nodes))


def _bindings(node: ast.stmt) -> Iterator[tuple[str | None, ast.stmt]]:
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
                yield None if alias.name == "*" else alias.asname or alias.name, single
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Compare(left=ast.Name(id="__name__"))):
            pass
        case _ if not _is_docstring(node):
            yield None, node


def _registers_itself(node: ast.FunctionDef | ast.ClassDef) -> bool:
    """Whether a decorator like `@table.register` may put it to use without anything naming it."""
    return any("register" in ast.unparse(decorator) for decorator in node.decorator_list)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
