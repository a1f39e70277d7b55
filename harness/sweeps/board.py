"""Where a sweep's jobs say how they ended. Launchers hold results and output back until the end; files do not."""

import json
from dataclasses import asdict, dataclass
from operator import attrgetter
from pathlib import Path

from harness.console import Console


@dataclass(frozen=True)
class Record:
    """`label` holds the swept values. A job that has only started has not `ended`, and some commands have no score."""

    number: int
    label: str
    ended: bool = False
    error: str | None = None
    metric: str | None = None
    score: float | None = None
    greater_is_better: bool = False
    fits_run: int | None = None
    fits_cached: int | None = None
    folder: str | None = None

    @property
    def failed(self) -> bool:
        return self.error is not None or not self.ended

    def line(self) -> str:
        score = "done" if self.score is None else f"{self.metric} {self.score:.6f}"
        return f"Job {self.number} ({self.label}){f' failed: {self.error}' if self.failed else f': {score}'}"


@dataclass(frozen=True)
class Board:
    folder: Path

    def post(self, record: Record) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{record.number}.draft"
        draft.write_text(json.dumps(asdict(record)), encoding="utf-8")
        draft.replace(draft.with_suffix(".json"))

    def records(self) -> list[Record]:
        found = [Record(**json.loads(path.read_bytes())) for path in self.folder.glob("*.json")]
        return sorted(found, key=lambda each: each.number)


def ranked(records: list[Record]) -> list[Record]:
    """Best first within each metric, then jobs without a score, then failures."""

    def place(record: Record) -> tuple[bool, bool, str, float]:
        score = (record.score or 0.0) * (-1 if record.greater_is_better else 1)
        return record.failed, record.score is None, record.metric or "", score

    return sorted(records, key=place)


def show_ranking(console: Console, records: list[Record]) -> None:
    shown = attrgetter("number", "label", "metric", "score", "fits_run", "fits_cached")
    rows = [(*shown(each), "failed" if each.failed else each.folder) for each in ranked(records)]
    console.table("Sweep", ["job", "values", "metric", "score", "fits run", "cached", "results"], rows)
