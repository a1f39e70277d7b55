"""CV against the leaderboard scores that were recorded for a competition."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness.library.submissions import LeaderboardSettings, leaderboard
from harness.report.plots import plot, series
from harness.settings import Settings
from harness.store.store import Store


def leaderboard_view(store: Store, settings: Settings, competition: str, own: Mapping[str, Any]) -> Any:
    """`own` has this run's `run`, `experiment`, `metric` and `score`. Runs under another metric are left out."""
    runs = {each["run"]: each for each in leaderboard(store, competition) if each["metric"] == own["metric"]}
    given = settings.section("leaderboard", LeaderboardSettings)
    if given.public is not None:  # It is recorded with the submission, which comes after the report.
        runs[own["run"]] = {**own, "public": given.public, "private": given.private}
    if not runs:
        return None
    table = pd.DataFrame(list(runs.values())).astype(dict.fromkeys(("score", "public", "private"), float))
    tips = [f"{each['experiment']} {each['run']}" for each in runs.values()]
    lines = [
        series(board, table["score"], table[board], "dots", colour, tips)
        for colour, board in enumerate(("public", "private"))
    ]
    boards = table[["public", "private"]].stack()
    lines.append(series("this run's CV", [own["score"]] * 2, [boards.min(), boards.max()], "dashed", 5))
    note = f"The public score is {(table['public'] - table['score']).mean():+.3g} from CV on average."
    if len(table) > 2 and pd.notna(agreement := table[["score", "public"]].rank().corr().iloc[0, 1]):
        note += f" Their rank correlation is {agreement:.2f}."
    return {"plot": plot("", "CV", "leaderboard", lines), "note": note, "runs": list(runs.values())[::-1]}
