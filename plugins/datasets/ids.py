"""Which column identifies the rows, and the ids themselves."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from harness import Array, HarnessError, suggest
from harness_plugins.datasets.cells import Table, as_text
from harness_plugins.datasets.names import name_key, respellings


def spelled(table: Table, column: str) -> pd.Index:
    """A column as ids. Whole numbers that a DataFrame holds as floats lose their `.0`."""
    cells = table.cells[column]
    if pd.api.types.is_float_dtype(cells) and (cells % 1 == 0).all():
        cells = cells.astype(np.int64)
    return pd.Index(as_text(cells)).rename(None)


def _are_distinct(ids: pd.Index) -> bool:
    text = pa.array(ids.array)
    try:
        text[:100].cast(pa.int64())
        if (np.diff(text.cast(pa.int64())) > 0).all():  # Most ids count upwards, which needs no hashing.
            return True
    except pa.ArrowInvalid:
        pass
    return len(text.unique()) == len(text)


def read_ids(table: Table, column: str) -> pd.Index:
    ids = spelled(table, column)
    if (ids == "").any():
        raise HarnessError(
            f"Row {(ids == '').argmax() + 1:,} of {table.name} has no id in '{column}'. Fill it or delete the row, "
            "or set competition.id to another column."
        )
    if not _are_distinct(ids):
        repeated = ids[ids.duplicated()]
        raise HarnessError(
            f"{table.name} has duplicate ids in '{column}': {len(repeated):,} repeat(s), such as '{repeated[0][:60]}'. "
            "Remove the repeated rows, or set competition.id to a column that is different in every row."
        )
    return ids


def find_ids(
    named: str | None, train: Table, test: Table, sample: Table | None, targets: Collection[str]
) -> tuple[str | None, str | None]:
    """The id column's name in test and in the sample. Either may have none."""
    columns = [column for column in test.cells.columns if column not in targets]
    offered = [] if sample is None else [column for column in sample.cells.columns if column not in targets]
    in_test = {**{column: column for column in columns}, **respellings([*offered, named or ""], columns, name_key)}
    if named is not None and named not in in_test and named not in offered and named not in train:
        raise HarnessError(
            f"competition.id is '{named}', but {test.name} has no such column. {suggest(named, columns)}"
        )
    chosen = in_test.get(named) if named else None
    if sample is None:
        return chosen or _likely_id(test, columns), None
    shared = [column for column in offered if column in in_test and chosen in (None, in_test[column])]
    if len(shared) > 1:
        shared = [column for column in shared if _are_distinct(spelled(sample, column))] or shared
    if shared and (sample.cells.shape[1] > 1 or _is_id_name(shared[0])):
        return in_test[shared[0]], shared[0]
    first = sample.cells.columns[0]
    ids = spelled(sample, first)
    if sample.cells.shape[1] == 1 or first in targets or not (_is_id_name(first) or _are_distinct(ids)):
        return chosen or _likely_id(test, columns), None
    varied = (column for column in columns if test.cells[column].head(200).is_unique)
    same_values = (column for column in varied if spelled(test, column).sort_values().equals(ids.sort_values()))
    return chosen or next(same_values, None) or _likely_id(test, columns), first


def _is_id_name(column: str) -> bool:
    return bool(re.search(r"(^|[\W_])(id|Id|ID)$|[a-z](Id|ID)$|^(index|key)$", column))


def _likely_id(table: Table, columns: list[str]) -> str | None:
    """The column called `id`, else a first column named like one and different in every row."""
    plain = (column for column in columns if name_key(column) == "id")
    first = (column for column in columns[:1] if _is_id_name(column) and _are_distinct(spelled(table, column)))
    return next(plain, None) or next(first, None)


def find_train_id(
    named: str | None, train: Table, test: Table, test_id: str | None, targets: Collection[str]
) -> str | None:
    """Train's name for the id, if it has one."""
    if test_id in train or named in train:
        return test_id if test_id in train else named
    return _likely_id(train, [column for column in train.cells.columns if column not in test and column not in targets])


def check_sample_ids(sample: Table, column: str | None, test: Table, test_ids: pd.Index | None) -> None:
    remedy = "Download both again, or set data.sample and data.test to files that belong together."
    if len(sample.cells) != len(test.cells):
        raise HarnessError(
            f"{sample.name} has {len(sample.cells):,} rows but {test.name} has {len(test.cells):,}. {remedy}"
        )
    if column is None or test_ids is None or test_ids.equals(spelled(sample, column)):
        return
    ids = read_ids(sample, column)
    if len(unknown := ids[test_ids.get_indexer(ids) < 0]):
        raise HarnessError(
            f"{sample.name} has {len(unknown):,} id(s) that {test.name} lacks: it has '{unknown[0][:60]}' where "
            f"{test.name} has '{test_ids.difference(ids, sort=False)[0][:60]}'. {remedy}"
        )


def row_hashes(rows: pd.DataFrame) -> Array:
    """A number for each row that depends on its values alone, and not on the order of rows or columns."""
    return np.asarray(pd.util.hash_pandas_object(rows[sorted(rows.columns)], index=False))


def ids_from_content(features: pd.DataFrame, outcomes: pd.DataFrame) -> pd.Index:
    """Ids that follow their rows into any order. Rows with equal features are numbered by their outcomes."""
    rows = pd.DataFrame({"features": row_hashes(features), "outcomes": row_hashes(outcomes)})
    repeats = rows[rows["features"].duplicated(keep=False)].sort_values("outcomes", kind="stable")
    rows.loc[repeats.index, "features"] += repeats.groupby("features").cumcount().astype(np.uint64)
    return pd.Index(pa.array(rows["features"]).cast(pa.large_string()).to_pandas())


def is_informative(ids: pd.Series) -> bool:
    """Whether typed ids say something of their rows: times, or text like `0013_01` with parts that rows share."""
    if not isinstance(ids.dtype, pd.CategoricalDtype):
        return bool(pd.api.types.is_datetime64_any_dtype(ids))
    parts = ids.dropna().head(5000).astype(str).str.split(r"[-_/|: ]", regex=True, expand=True).iloc[:, :8]
    return any(1 < parts[part].nunique() < 0.9 * parts[part].count() and parts[part].notna().all() for part in parts)
