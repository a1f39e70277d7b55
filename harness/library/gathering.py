"""Stored members and other people's predictions, chosen by the user and lined up on the same rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from harness import registry
from harness.console import Console
from harness.contracts.plugin import Array, Typed
from harness.errors import HarnessError
from harness.finished import Finished
from harness.library.basis import Aligner, Basis, MismatchError, basis_of_member, basis_of_study
from harness.library.listing import (
    Listed,
    best_first,
    is_pattern,
    list_members,
    matching,
    named_competition,
    nothing_stored,
    unknown_member,
)
from harness.library.outside import basis_of_labels, likely_leaks, require_one_order, require_signal
from harness.library.prediction_files import LABELS, check_labels, find_pairs, load_pair, read_array, read_file
from harness.locate import locate
from harness.plan import BASELINE
from harness.settings import Names, Settings
from harness.statistics import direction
from harness.store.store import Store
from harness.study import DEMO, open_study


class Choice(Typed):
    """`members` holds names, ids and patterns, by default all. `top` then keeps the best so many."""

    members: Names = ()
    top: PositiveInt | None = None


class PredictionsSettings(Typed):
    dir: Path | None = None
    trust: Names = ()


@dataclass(frozen=True, eq=False)
class Gathered:
    """`members` are in the order asked for. `leaks` names those whose OOF is too good to be believed.

    `settings` are the user's, laid over those that the latest member was fitted with.
    """

    settings: Settings
    basis: Basis
    members: dict[str, Finished]
    scores: dict[str, float]
    leaks: list[str]

    def common_folds(self) -> tuple[Array, Array | None]:
        """The coarsest folds that a stored member was fitted on, -1 where any member has no OOF, and its groups."""
        members = list(self.members.values())
        coarsest = min(members, key=lambda each: ("file" in each.meta, each.folds.max()))
        groups = self.basis.groups if coarsest.groups is None else coarsest.groups
        return np.where(np.all([each.covered for each in members], axis=0), coarsest.folds, -1), groups


def gather(
    store: Store, settings: Settings, frames: Mapping[str, pd.DataFrame], choice: Choice, where: str
) -> Gathered:
    console, outside = Console(settings.quiet), settings.section("predictions", PredictionsSettings)
    folder = outside.dir and outside.dir.expanduser()
    pairs = find_pairs(folder) if folder else {}
    competition = named_competition(settings, frames)
    has_labels = folder is not None and (folder / LABELS).is_file()
    names_ours = any(not is_pattern(each) and each not in pairs for each in choice.members)
    listed = list_members(store, competition) if competition or names_ours or not has_labels else []
    # Having tried the demo must not make a user name their one real competition.
    listed = [each for each in listed if each.meta["competition"] != DEMO] or listed
    if not listed and not pairs:
        raise HarnessError(nothing_stored(store, competition))
    if competition and not listed and store.keys("members"):
        console.say(f"Only the files are used. {nothing_stored(store, competition)}")
    chosen = _chosen(listed, list(pairs), choice.members, f"{where}.members")
    stored = [each for each in chosen if isinstance(each, Listed)]
    if len(competitions := sorted({each.meta["competition"] for each in stored})) > 1:
        raise HarnessError(f"The store has members of {', '.join(competitions)}. Name one with competition.slug=NAME.")

    named = [each for each in stored if chosen[each]]
    of_experiment = [each for each in stored if settings.members and each.meta["experiment"] == settings.name]
    latest = max(named or of_experiment or stored or listed, key=lambda each: each.meta["used"], default=None)
    given, settings = settings, _over_those_of(latest, settings)
    if _has_data(settings, frames):
        basis = basis_of_study(open_study(settings, frames), latest)
    elif latest is not None:
        basis = basis_of_member(store, latest, given)
    elif folder and has_labels:
        basis = basis_of_labels(folder, pairs, settings, console)
    else:
        raise HarnessError(f"These predictions need labels. Give data.dir=DIR, or put a {LABELS} in {folder}.")
    if folder and has_labels:
        check_labels(read_array(folder / LABELS), basis.truth, folder / LABELS)

    members = _load(Aligner(store, basis), basis, chosen, pairs, choice.top, settings)
    require_one_order(members)
    if basis.study is None and latest is None:
        require_signal(members, basis.truth)
    scores = {name: each.scores(store, basis.truth, settings.folds.headline)["score"] for name, each in members.items()}
    suspects = [name for name, each in members.items() if "file" in each.meta and name not in outside.trust]
    return Gathered(settings, basis, members, scores, likely_leaks(scores, suspects, basis.truth.task.metric))


def keep_best(gathered: Gathered, top: int | None, without: Sequence[str] = ()) -> Gathered:
    sign, names = (
        direction(gathered.basis.truth.task.metric),
        [name for name in gathered.members if name not in without],
    )
    best = sorted(names, key=lambda name: -sign * gathered.scores[name])[:top]
    members = {name: gathered.members[name] for name in names if name in best}
    return replace(gathered, members=members)


def _chosen(listed: list[Listed], files: list[str], references: Sequence[str], where: str) -> dict[Listed | str, bool]:
    """Stored members and files' names, each with whether the user named that very one."""
    chosen: dict[Listed | str, bool] = {}
    for reference in references or ["*"]:
        exact = not is_pattern(reference)
        stored = [each for each in matching(listed, reference) if exact or not each.name.endswith(BASELINE)]
        found: list[Listed | str] = [
            *stored,
            *(name for name in files if name == reference or fnmatchcase(name, reference)),
        ]
        if not found:
            raise unknown_member(reference, [*(each.name for each in listed), *files], where)
        for each in found:
            chosen[each] = exact or chosen.get(each, False)
    return chosen


def _has_data(settings: Settings, frames: Mapping[str, pd.DataFrame]) -> bool:
    named = frames or settings.demo or settings.data.get("train")
    return bool(named or locate(settings.data.get("dir"), settings.competition.slug))


def _over_those_of(member: Listed | None, settings: Settings) -> Settings:
    """The task and folds that a stored member knows need not be typed again."""
    if member is None:
        return settings
    stored, task = member.meta["settings"], member.meta["task"]
    tasks = {} if settings.tasks else stored["tasks"]
    competition = stored["competition"]
    if not (settings.tasks or tasks or settings.competition.metric):
        kind = {"kind": task["kind"]["name"], "quantiles": task["kind"]["quantiles"]}
        competition = competition | kind | {"metric": task["metric"], "target": task["targets"]}
    own_folds = settings.folds.model_dump(exclude_defaults=True)
    return settings.amended(
        {
            "competition": competition | settings.competition.model_dump(exclude_defaults=True),
            "tasks": tasks,
            "folds": {} if "scheme" in own_folds else stored.get("folds", {}) | own_folds,
        }
    )


def _load(
    aligner: Aligner,
    basis: Basis,
    chosen: Mapping[Listed | str, bool],
    pairs: Mapping[str, tuple[Path, Path]],
    top: int | None,
    settings: Settings,
) -> dict[str, Finished]:
    """A stored member that does not fit is an error if it was named, and is left out if a pattern found it."""
    stored = [each for each in chosen if isinstance(each, Listed)]
    metric = registry.spec_of(basis.truth.task.metric)
    loaded: dict[Listed | str, Finished] = {}
    misfits, ranked = [], 0
    for member in best_first(stored) if top else stored:
        comparable = member.meta["metric"] == metric
        if top and comparable and ranked >= top:
            continue
        try:
            finished = aligner.load(member)
            if not chosen[member]:
                _require_like_folds(finished, basis, settings.folds.scheme)
            loaded[member] = finished
            ranked += comparable
        except MismatchError as error:
            if chosen[member]:
                raise
            misfits.append(str(error))
    for name in (each for each in chosen if isinstance(each, str)):
        oof, test = (read_file(path, basis.id_column) for path in pairs[name])
        loaded[name] = load_pair(name, oof, test, basis)
    if not loaded:
        raise HarnessError(f"No stored member fits this data. {misfits[-1]}")
    if misfits:
        Console(settings.quiet).say(f"{len(misfits)} stored members are left out. For one, {misfits[-1]}")

    repeats = Counter(each.meta["name"] for each in loaded.values())
    members = {}
    for each in filter(loaded.__contains__, chosen):
        is_ambiguous = isinstance(each, Listed) and repeats[each.name] > 1
        members[loaded[each].meta["name"] + f"@{loaded[each].id[:6]}" * is_ambiguous] = loaded[each]
    return members


def _require_like_folds(member: Finished, basis: Basis, scheme: str) -> None:
    """A member whose folds ignored groups or time outscores honest ones, and would take their weight."""
    own = member.meta["settings"]["folds"]["scheme"]
    unlike = own != scheme and {own, scheme} != {"stratified", "plain"}
    if unlike or (member.groups is None) != (basis.groups is None):
        raise MismatchError(f"{member.meta['name']} ({member.id}) used another scheme of folds. Name it to use it.")
