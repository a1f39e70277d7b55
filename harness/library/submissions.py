"""Past submissions: each one's bytes, its cross-fitted score, and its score on the leaderboard."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import FiniteFloat

from harness.contracts.dataset import Sample
from harness.contracts.plugin import Typed
from harness.errors import HarnessError
from harness.settings import Settings
from harness.store.store import Store


class LeaderboardSettings(Typed):
    run: str | None = None
    public: FiniteFloat | None = None
    private: FiniteFloat | None = None

    def scores(self) -> dict[str, float]:
        return self.model_dump(exclude={"run"}, exclude_none=True)


def record_submission(store: Store, settings: Settings, summary: dict[str, Any], folder: Path) -> None:
    """Keep the folder's submission, and put its checksum in `summary`.

    The bytes are kept, and not a recipe, since no later code or library could be trusted to give the same ones.
    """
    content = (folder / "submission.csv").read_bytes()
    summary["submission_sha256"] = hashlib.sha256(content).hexdigest()
    key, scores = _key(summary), settings.section("leaderboard", LeaderboardSettings).scores()
    earlier = store.meta("runs", key)
    if earlier is None or scores or store.get("runs", key) is None:
        meta = {name: summary[name] for name in ("run", "competition", "experiment", "metric", "score")}
        meta |= {"finished": datetime.now(UTC).isoformat(), "public": None, "private": None}
        value = {"size": len(content), "zstd": pa.compress(content, "zstd", asbytes=True)}
        store.keep("runs", key, value, (earlier or meta) | scores)


def keep_sample(store: Store, rows: str, sample: Sample | None) -> None:
    """So that members stored under `rows` can be blended into a submission where their data is not."""
    if sample is not None:
        layout = {"header": list(sample.table), "columns": list(sample.columns), "id_column": sample.id_column}
        if store.meta("rows", f"{rows}-sample") != layout:
            store.keep("rows", f"{rows}-sample", vars(sample), layout)


def kept_sample(store: Store, rows: str) -> Sample | None:
    value = store.get("rows", f"{rows}-sample")
    return value and Sample(**value | {"columns": tuple(value["columns"])})


def submissions(store: Store, competition: str | None) -> dict[str, dict[str, Any]]:
    """Each recorded submission's description by key, oldest first."""
    found = ((key, meta) for key in store.keys("runs") if (meta := store.meta("runs", key)))
    own = [(key, meta) for key, meta in found if competition in (None, meta["competition"])]
    return dict(sorted(own, key=lambda each: each[1]["finished"]))


def leaderboard(store: Store, competition: str) -> list[dict[str, Any]]:
    """The submissions with a public score: `run`, `experiment`, `metric`, `score`, `public` and `private`."""
    return [meta for meta in submissions(store, competition).values() if meta["public"] is not None]


def find_submission(store: Store, run: str, where: str) -> tuple[str, dict[str, Any], bytes]:
    """The key, description and bytes of a submission named by its `summary.json`, its folder or its run's key."""
    path = Path(run).expanduser()
    path = path / "summary.json" if path.is_dir() else path
    if path.is_file():
        try:
            keys = [_key(json.loads(path.read_bytes()))]
        except (ValueError, KeyError, TypeError):
            raise HarnessError(f"{where}: {path} is not the summary.json of a run that made a submission.") from None
    else:
        short = run.rstrip("/").rpartition("-")[2]
        keys = [key for key, meta in submissions(store, None).items() if meta["run"] == short]
    if len(keys) > 1:
        raise HarnessError(f"{where}: the run {run} wrote {len(keys)} different submissions. Name its summary.json.")
    if not keys or not (meta := store.meta("runs", keys[0])) or not (value := store.get("runs", keys[0])):
        raise HarnessError(
            f"{where}: the store {store.root} has no submission of '{run}'. Name a run's folder, or a key that "
            "command=runs lists, and set cache.dir to the store that the run used."
        )
    return keys[0], meta, pa.decompress(value["zstd"], value["size"], "zstd", asbytes=True)


def record_scores(store: Store, settings: LeaderboardSettings) -> dict[str, Any]:
    if settings.run is None or not settings.scores():
        raise HarnessError("To record a score, give both leaderboard.run=FOLDER and leaderboard.public=SCORE.")
    key, meta, _ = find_submission(store, settings.run, "leaderboard.run")
    store.put("runs", key, store.get("runs", key), meta | settings.scores())
    return meta


def _key(summary: Mapping[str, Any]) -> str:
    """Hashed, since a summary may be a stranger's and a key is part of a path."""
    return hashlib.sha256((summary["run"] + summary["submission_sha256"]).encode()).hexdigest()[:32]
