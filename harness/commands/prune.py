"""`command=prune`: frees space in the store. It only shows what it would delete until told `prune.confirm=true`."""

import time
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from pydantic import NonNegativeFloat

from harness.commands import Frames
from harness.console import Console
from harness.contracts.plugin import Typed
from harness.errors import HarnessError
from harness.library.listing import Listed, list_members, named_competition, select
from harness.settings import Names, Settings
from harness.store.store import FORMAT, Store
from harness.study import open_store

_DAY = 86_400
# A younger draft may belong to a run that is still writing it.
_DRAFT_SECONDS = 3600


class PruneSettings(Typed):
    confirm: bool = False
    models: bool = False
    members: Names = ()
    older_than_days: NonNegativeFloat = 0


def main(settings: Settings, frames: Frames) -> pd.DataFrame:
    own, console = settings.section("prune", PruneSettings), Console(settings.quiet)
    store = open_store(settings)
    doomed, members = _doomed(store, own, named_competition(settings, frames))
    sizes = {what: _sizes(paths) for what, paths in doomed.items()}
    rows = [(what, len(each), sum(each) / 1e6) for what, each in sizes.items() if each]
    table = pd.DataFrame(rows, columns=["what", "files", "megabytes"]).set_index("what")
    if not rows:
        console.say(f"There is nothing to delete in {store.root}.")
        return table

    shown = [(what, files, f"{megabytes:,.1f} MB") for what, files, megabytes in rows]
    console.table(f"To delete from {store.root}", ["what", "files", "size"], shown)
    if members:
        console.say(
            f"\nThese members lose their predictions: {', '.join(f'{each.name} ({each.id})' for each in members)}."
        )
    total = f"{table['megabytes'].sum():,.1f} MB"
    if not own.confirm:
        console.say(f"\nNothing was deleted. Add prune.confirm=true to free {total}.")
        return table
    try:
        for paths in doomed.values():
            for path in paths:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise HarnessError(
            f"Cannot delete {error.filename}: {error.strerror}. Check the store's permissions."
        ) from None
    console.say(f"\nFreed {total}.")
    return table


def _doomed(store: Store, own: PruneSettings, competition: str | None) -> tuple[dict[str, list[Path]], list[Listed]]:
    """The files to delete, by what they are, and the members among them. Attached stores are never touched."""
    root, age = store.root / FORMAT, own.older_than_days * _DAY
    doomed = {
        "typed data and block outputs": _older(root.glob("blocks/*.zip"), age),
        "blends and scores": _older(root.glob("blends/*.zip"), age),
        "parts of reports": _older(root.glob("reports/*.zip"), age),
        "unfinished writes": _older(root.glob("*/*.tmp"), max(age, _DRAFT_SECONDS)),
        "kept models": _older(root.glob("models/*.zip"), age) if own.models else [],
    }
    if not own.members:
        return doomed, []
    chosen = select(list_members(store, competition), own.members, "prune.members")
    members = [each for each in chosen if _older([store.path("members", each.id)], age)]
    gone = {each.id for each in members}
    shared = {fit for each in list_members(store, None) if each.id not in gone for fit in each.meta["fits"]}
    fits = sorted({fit for each in members for fit in each.meta["fits"]}.intersection(store.keys("fits")) - shared)
    doomed["kept models"] = sorted({*doomed["kept models"], *(store.path("models", fit) for fit in fits)})
    doomed["members' predictions"] = [store.path("members", each.id) for each in members]
    doomed["fold fits"] = [store.path("fits", fit) for fit in fits]
    return doomed, members


def _older(paths: Iterable[Path], seconds: float) -> list[Path]:
    latest = time.time() - seconds
    return [path for path in paths if path.exists() and path.stat().st_mtime <= latest]


def _sizes(paths: Iterable[Path]) -> list[int]:
    return [path.stat().st_size for path in paths if path.exists()]
