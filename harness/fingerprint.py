"""What a plugin contributes to a key: its parameters, the code it can reach and its libraries' versions.

Code is read from source and never run, so fingerprinting a network imports no torch. It is followed name by name
through the plugin's own package and the engine: editing one helper touches only the plugins that reach it.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from harness.contracts.plugin import Plugin
from harness.store.keys import digest

WHOLE_MODULE = "*"

# These move data about or check it, and compute nothing.
_PLUMBING = {"filelock", "joblib", "pydantic", "rich", "threadpoolctl"}
# Looking up an import's distribution is slow, so the common exception is spelled out.
_DISTRIBUTIONS = {"sklearn": "scikit-learn"}

Reference = tuple[str, str]


def fingerprint(plugin: Plugin) -> dict[str, Any]:
    kind = type(plugin)
    return {"parameters": plugin.model_dump(mode="json"), **trace((kind.__module__, kind.__qualname__.split(".")[0]))}


@cache
def trace(*starts: Reference) -> dict[str, Any]:
    """The digest of all code reachable from these (module, name) pairs, and the versions of the libraries it uses."""
    own = {"harness", *(module.partition(".")[0] for module, _ in starts)}
    waiting, seen = list(starts), set()
    statements: dict[str, set[_Statement]] = defaultdict(set)
    libraries = set()
    while waiting:
        reference = module_name, name = waiting.pop()
        if reference in seen:
            continue
        seen.add(reference)
        package = module_name.partition(".")[0]
        if package not in own:
            libraries.add(package)
        elif module := _parse(module_name):
            for statement in module.statements_for(name):
                statements[module_name].add(statement)
                waiting.extend(statement.references)
            if module.is_package and name != WHOLE_MODULE and _locate(f"{module_name}.{name}"):
                waiting.append((f"{module_name}.{name}", WHOLE_MODULE))
    code = [[each.text for each in sorted(found)] for found in statements.values()]
    versions = {name: _version(name) for name in sorted(libraries - _PLUMBING - sys.stdlib_module_names)}
    return {"code": digest(sorted(code)), "libraries": versions}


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


@cache
def _parse(name: str) -> _Module | None:
    spec = _locate(name)
    if spec is None:
        return None
    is_source = spec.origin is not None and spec.origin.endswith(".py")
    nodes: dict[str | None, list[ast.stmt]] = defaultdict(list)
    for node in ast.parse(Path(str(spec.origin)).read_bytes()).body if is_source else ():
        for bound, statement in _bindings(node):
            nodes[bound].append(statement)
    return _Module(name, spec.submodule_search_locations is not None, dict(nodes))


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


@cache
def _locate(name: str) -> ModuleSpec | None:
    """Find a module without importing its parent packages."""
    parent, _, _ = name.rpartition(".")
    if not parent:
        return find_spec(name)
    folders = getattr(_locate(parent), "submodule_search_locations", None)
    return PathFinder.find_spec(name, list(folders)) if folders else None


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(_DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:
        return ", ".join(metadata.version(name) for name in metadata.packages_distributions().get(package, ()))
