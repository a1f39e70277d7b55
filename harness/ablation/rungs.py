"""An ablation's settings, and its rungs: members that each differ from a parent in one change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from re import Pattern
from typing import Any

from pydantic import Field

from harness.contracts.plugin import Typed
from harness.errors import HarnessError, suggest
from harness.plan import experiment_members
from harness.settings import MemberSettings, Names, merge
from harness.study import Study
from harness.validation import validate

BEST = "best"
"""As a parent: the best of the rungs listed earlier."""

_SHARED_BY_ALL = ("task", "folds", "quantiles")
_FEATURES = ("blocks", "columns", "drop")


class AblationSettings(Typed):
    member: str | None = None
    rungs: dict[str, dict[str, Any] | None] = {}
    leave_one_out: bool = False
    forward: Names = ()
    seeds: int = Field(5, ge=1, le=100)
    resamples: int = Field(800, ge=20, le=100_000)
    metrics: list[Any] = []
    inventory: dict[str, dict[str, Pattern[str]] | None] = {}


@dataclass(frozen=True)
class Rung:
    """`spec` is a whole member config. The root has no parent."""

    name: str
    spec: Mapping[str, Any]
    parent: str | None = None
    change: str = ""

    def child(self, name: str, change: Mapping[str, Any]) -> "Rung":
        """A change that names a matrix starts its blocks, columns and drop afresh."""
        where = f"ablation.rungs.{name}"
        for setting in _SHARED_BY_ALL:
            if setting in change:
                raise HarnessError(f"{where} cannot change `{setting}`: rungs are compared on the same rows and folds.")
        kept = {key: value for key, value in self.spec.items() if not ("matrix" in change and key in _FEATURES)}
        spec = merge(kept, change)
        validate(MemberSettings, spec, where)
        return Rung(name, spec, self.name, ", ".join(_in_words(change)))


def root_rung(study: Study, settings: AblationSettings) -> Rung:
    members = study.settings.members
    name = settings.member or next(iter(experiment_members(study)))
    if not members.get(name):
        raise HarnessError(f"ablation.member: there is no member '{name}'. {suggest(name, members)}")
    validate(MemberSettings, members[name], f"members.{name}")
    return Rung(name, {**members[name], "blend": True})


def declared(study: Study, settings: AblationSettings, root: Rung) -> list[tuple[str, str, dict[str, Any]]]:
    """Each configured rung's name, parent and change. A rung's parent is the root unless it names another."""
    rungs, known = [], [root.name, BEST]
    for name, spec in settings.rungs.items():
        if spec is None:
            continue
        change = dict(spec)
        parent = str(change.pop("parent", root.name))
        if name in known or study.settings.members.get(name):
            raise HarnessError(f"ablation.rungs.{name}: that name is taken. Give the rung another.")
        if parent not in known:
            raise HarnessError(
                f"ablation.rungs.{name}.parent: no rung '{parent}' comes before it. {suggest(parent, known)}"
            )
        rungs.append((name, parent, change))
        known.append(name)
    return rungs


def _in_words(change: Mapping[str, Any], path: str = "") -> Iterator[str]:
    for key, value in change.items():
        if path == "blocks." and not isinstance(value, Mapping):
            yield f"{'+' if value else '-'}{key}"
        elif isinstance(value, Mapping):
            yield from _in_words(value, f"{path}{key}.")
        else:
            yield f"{path}{key}={value}"
