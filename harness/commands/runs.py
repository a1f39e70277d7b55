"""`command=runs`: every finished member and every submission in the store. It reads no data."""

from itertools import groupby

import pandas as pd

from harness.commands import Frames
from harness.console import Console
from harness.library.gathering import Choice
from harness.library.listing import (
    Listed,
    best_first,
    contest,
    list_members,
    named_competition,
    nothing_stored,
    select,
)
from harness.library.submissions import LeaderboardSettings, record_scores, submissions
from harness.plan import recipe_changes
from harness.settings import Settings
from harness.study import open_store

_CHANGES_SHOWN = 3
_COLUMNS = ["competition", "id", "member", "metric", "score", "seconds", "finished", "differs"]


def main(settings: Settings, frames: Frames) -> pd.DataFrame:
    choice, store, console = settings.section("runs", Choice), open_store(settings), Console(settings.quiet)
    if (scores := settings.section("leaderboard", LeaderboardSettings)) != LeaderboardSettings():
        recorded = record_scores(store, scores)
        console.say(f"Recorded the leaderboard score of {recorded['experiment']}-{recorded['run']}.")
    competition = named_competition(settings, frames)
    listed = list_members(store, competition)
    predecessors = _predecessors(listed)
    shown = select(listed, choice.members, "runs.members") if choice.members else listed
    if choice.top:
        shown = [each for _, rivals in groupby(best_first(shown), contest) for each in list(rivals)[: choice.top]]

    table = pd.DataFrame([_row(each, predecessors[each]) for each in shown], columns=_COLUMNS)
    for name, own in table.groupby("competition"):
        console.table(f"Members of {name}", _COLUMNS[1:], own[_COLUMNS[1:]].itertuples(index=False))
    if not listed:
        console.say(nothing_stored(store, competition))
    if submitted := submissions(store, competition):
        columns = ["run", "competition", "experiment", "metric", "score", "public", "private"]
        rows = [[*map(each.get, columns), _minute(each["finished"])] for each in submitted.values()]
        console.table("Submissions", [*columns, "finished"], rows)
    return table.set_index("id")


def _predecessors(listed: list[Listed]) -> dict[Listed, Listed | None]:
    """Each member's previous version, or else the previous member of its task and family."""
    latest: dict[tuple[str, ...], Listed] = {}
    predecessors = {}
    for member in listed:
        by_name = (*contest(member)[:2], "name", member.name)
        by_family = (*contest(member)[:2], "family", member.meta["recipe"]["model"]["family"])
        predecessors[member] = latest.get(by_name) or latest.get(by_family)
        latest[by_name] = latest[by_family] = member
    return predecessors


def _row(member: Listed, predecessor: Listed | None) -> tuple[object, ...]:
    meta = member.meta
    if predecessor is None:
        differs = f"the first {meta['recipe']['model']['family']}"
    else:
        changes = recipe_changes(predecessor.meta["recipe"], meta["recipe"]) or ["the rows' ids"]
        more = [f"{len(changes) - _CHANGES_SHOWN} more"] * (len(changes) > _CHANGES_SHOWN)
        differs = f"from {predecessor.id[:6]}: {'; '.join([*changes[:_CHANGES_SHOWN], *more])}"
    figures = meta["metric"]["plugin"], meta["score"], round(meta["seconds"]), _minute(meta["finished"])
    return meta["competition"], member.id, member.name, *figures, differs


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")
