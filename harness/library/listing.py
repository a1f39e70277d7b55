"""Finding stored members by name, id or pattern, from their descriptions alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness import registry
from harness.contracts.metric import Metric
from harness.errors import HarnessError, suggest
from harness.settings import Settings
from harness.statistics import direction
from harness.store.store import Store
from harness.study import DEMO, competition_name, replace_the_files, uses_demo

_SHORTEST_ID = 4


@dataclass(frozen=True, eq=False)
class Listed:
    """`meta` is as of the member's latest use. `names` gives the time at which each of its names last meant it."""

    id: str
    meta: dict[str, Any]
    names: dict[str, str]

    @property
    def name(self) -> str:
        return str(self.meta["name"])


def named_competition(settings: Settings, frames: Mapping[str, Any]) -> str | None:
    """The name under which a run with these settings would store its members, if they point to any data."""
    if uses_demo(settings.data, settings.competition.slug, bool(settings.demo), bool(frames)):
        return DEMO
    place = None if replace_the_files(frames) else settings.data.get("dir")
    folder = None if place is None else Path(str(place)).expanduser()
    named = folder or frames or settings.competition.slug or settings.data.get("train")
    return competition_name(settings, folder) if named else None


def list_members(store: Store, competition: str | None) -> list[Listed]:
    """In order of latest use. With no competition, those of all."""
    uses: dict[str, list[dict[str, Any]]] = {}
    for use in filter(None, (store.meta("uses", key) for key in store.keys("uses"))):
        uses.setdefault(use["id"], []).append(use)
    listed = []
    for key in store.keys("members"):
        if meta := store.meta("members", key):
            history = [meta | {"used": meta["finished"]}, *sorted(uses.get(key, ()), key=lambda use: use["used"])]
            if own := [use for use in history if competition in (None, use["competition"])]:
                listed.append(Listed(key, meta | own[-1], {use["name"]: use["used"] for use in own}))
    return sorted(listed, key=lambda each: each.meta["used"])


def nothing_stored(store: Store, competition: str | None) -> str:
    """Why a listing is empty, and what to do."""
    if others := sorted({each.meta["competition"] for each in list_members(store, None)}):
        return (
            f"The store {store.root} has no members of {competition}, only of {', '.join(others)}. "
            "Name one with competition.slug=NAME."
        )
    return f"The store {store.root} has no finished members. Run an experiment first, or set cache.dir."


def is_pattern(reference: str) -> bool:
    return any(sign in reference for sign in "*?[")


def matching(listed: Sequence[Listed], reference: str) -> list[Listed]:
    """A name gives the version last run, a pattern every version that matches, and the start of an id that member."""
    if named := [each for each in listed if reference in each.names]:
        return [max(named, key=lambda each: each.names[reference])]
    if is_pattern(reference):
        return [each for each in listed if fnmatchcase(each.name, reference)]
    start = reference.rpartition("@")[2]
    found = [each for each in listed if len(start) >= _SHORTEST_ID and each.id.startswith(start)]
    if len(found) > 1:
        raise HarnessError(f"{len(found)} members' ids start with {start}. Give more of the id.")
    return found


def unknown_member(reference: str, names: Iterable[str], where: str) -> HarnessError:
    return HarnessError(
        f"{where}: no member matches '{reference}'. {suggest(reference, dict.fromkeys(names))} "
        "command=runs lists them; write an id that reads as a number as @ID."
    )


def select(listed: Sequence[Listed], references: Sequence[str], where: str) -> list[Listed]:
    """The members that any reference matches, oldest first."""
    wanted = set()
    for reference in references:
        if not (found := matching(listed, reference)):
            raise unknown_member(reference, (each.name for each in listed), where)
        wanted.update(found)
    return [each for each in listed if each in wanted]


def best_first(listed: Sequence[Listed]) -> list[Listed]:
    """By stored score, within each competition, task and metric."""
    metrics = {each.meta["metric"]["plugin"] for each in listed}
    signs = {name: direction(registry.find(Metric, name, "A stored member's metric")) for name in metrics}
    return sorted(listed, key=lambda each: (contest(each), -signs[each.meta["metric"]["plugin"]] * each.meta["score"]))


def contest(member: Listed) -> tuple[str, str, str]:
    """Members that share this have scores that can be ranked."""
    return member.meta["competition"], member.meta["task"]["name"], member.meta["metric"]["plugin"]
