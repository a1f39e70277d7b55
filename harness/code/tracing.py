"""The digest of installed code, from its source.

Code is read and never run, so tracing a network imports no torch. It is followed name by name through every package
that is not a library: editing one helper touches only the plugins that reach it.
"""

from collections import defaultdict
from functools import cache
from typing import Any

from harness.code.origins import locate, origin_of, package_of, versions
from harness.code.outline import EVERY_NAME, WHOLE_MODULE, Reference, outline
from harness.code.sources import source_of
from harness.store.keys import digest

__all__ = ["WHOLE_MODULE", "Reference", "follow", "trace"]


def trace(*starts: Reference) -> dict[str, Any]:
    """The digest of all code reachable from these (module, name) pairs, and the versions of the libraries it uses."""
    code, libraries = follow(*starts)
    return {"code": code, "libraries": versions(libraries)}


@cache
def follow(*starts: Reference) -> tuple[str, set[str]]:
    """The digest, and the libraries' names."""
    own = {package_of(module) for module, _ in starts}
    waiting, seen = list(starts), set()
    statements: dict[str, set[tuple[int, str]]] = defaultdict(set)
    libraries = set()
    while waiting:
        reference = module_name, name = waiting.pop()
        if reference in seen:
            continue
        seen.add(reference)
        package = package_of(module_name)
        if package not in own and origin_of(package) == "library":
            libraries.add(package)
        elif spec := locate(module_name):
            is_package = spec.submodule_search_locations is not None
            parent = module_name if is_package else module_name.rpartition(".")[0]
            bound = outline(module_name, parent, source_of(module_name), str(spec.origin))
            for each in bound if name == WHOLE_MODULE else (name, EVERY_NAME):
                for statement in bound.get(each, ()):
                    statements[module_name].add((statement.line, statement.text))
                    waiting += [(there, what) for there, what in statement.references]
            if is_package and name != WHOLE_MODULE and locate(f"{module_name}.{name}"):
                waiting.append((f"{module_name}.{name}", WHOLE_MODULE))
    return digest(sorted([text for _, text in sorted(found)] for found in statements.values())), libraries
