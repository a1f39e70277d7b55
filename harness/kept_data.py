"""Large files are parsed and typed once. After that they are only hashed, and their table is read from the store."""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.contracts.dataset import Data, Dataset, Request, Sample, Source
from harness.contracts.plugin import State
from harness.fingerprint import fingerprint, trace
from harness.fitting.columns import frame_of
from harness.store.keys import digest
from harness.store.store import Store
from harness.text import text_from_arrays, text_to_arrays

# Smaller files are read about as quickly as the store would be.
_LEAST_BYTES = 1_000_000


def load_through(store: Store, dataset: Dataset, request: Request) -> Data:
    sources = dataset.sources(request)
    if not (contents := sources and _contents(sources)):
        return dataset.load(request)
    asked = replace(request, folder=None, metric=None, elsewhere=())
    metric = request.metric and fingerprint(request.metric)
    key = digest(contents, fingerprint(dataset), repr(asked), metric, trace((__name__, "_packed")))

    def is_unchanged(value: State, seconds: float) -> bool:
        """A file that was saved again meanwhile may not be the one that was hashed."""
        return _contents(dataset.sources(request) or {}) == contents

    return _unpacked(store.fetch("blocks", key, lambda: _packed(dataset.load(request)), is_worth_keeping=is_unchanged))


def _contents(sources: Mapping[str, Source | None]) -> dict[str, Any] | None:
    """None if the files are small, or if one is unreadable, which loading will explain."""
    try:
        with ThreadPoolExecutor() as threads:
            hashed = dict(zip(sources, threads.map(_hash_and_size, sources.values()), strict=True))
    except Exception:  # A damaged zip can raise almost any error.
        return None
    return hashed if sum(size for _, size in hashed.values()) >= _LEAST_BYTES else None


def _hash_and_size(source: Source | None) -> tuple[str, int]:
    if source is None:
        return "", 0
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest(), file.tell()  # type: ignore[call-overload]


def _packed(data: Data) -> State:
    def columns(table: pd.DataFrame) -> State:
        return {"columns": {name: each.values for name, each in table.items()}, "length": len(table)}

    sample = data.sample and vars(data.sample) | {
        "table": {name: text_to_arrays(cells) for name, cells in data.sample.table.items()}
    }
    return vars(data) | {
        "frame": columns(data.frame),
        "outcomes": columns(data.outcomes),
        "train_ids": text_to_arrays(data.train_ids),
        "test_ids": text_to_arrays(data.test_ids),
        "sample": sample,
    }


def _unpacked(value: State) -> Data:
    if sample := value["sample"]:
        table = pd.DataFrame({name: text_from_arrays(cells) for name, cells in sample["table"].items()})
        sample = Sample(**sample | {"table": table, "columns": tuple(sample["columns"])})
    return Data(
        **value
        | {name: frame_of(**value[name]) for name in ("frame", "outcomes")}
        | {name: text_from_arrays(value[name]) for name in ("train_ids", "test_ids")}
        | {name: tuple(value[name]) for name in ("features", "targets", "notes")}
        | {"sample": sample}
    )
