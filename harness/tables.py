"""Reading and writing a table file."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from harness.contracts.dataset import Source
from harness.errors import HarnessError
from harness.text import TEXT

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 1 << 20
_HEAD_LINES = 30


def read_table(path: Source, *, encoding: str = "utf-8", strict: bool = False) -> pd.DataFrame:
    """A CSV file's cells as the text they hold, or a parquet file's as typed. Either may be compressed or zipped.

    Semicolons, tabs or bars may separate the cells. Titles above the header, blank rows and blank unnamed columns are
    left out. `strict` allows none of that: it is for files that another program will read.
    """
    try:
        name, content = _unpack(path.name, path.read_bytes())
        if name.endswith((".parquet", ".pq")):
            table = pd.read_parquet(io.BytesIO(content))
            return table.reset_index(drop=not any(table.index.names))
        return _read_csv(path.name, content, encoding, strict)
    except UnicodeError:
        raise HarnessError(
            f"{path.name} is not {encoding} text. Save it as CSV in UTF-8, or name its encoding, as in "
            "data.encoding=cp1252 or data.encoding=utf-16."
        ) from None
    except MemoryError:  # Arrow's is also an ArrowException, but says nothing about the file.
        raise
    except FileNotFoundError:
        raise HarnessError(f"There is no file {path}. Check the path.") from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException, csv.Error) as error:
        cause = str(error).splitlines()[0][:200]
        raise HarnessError(f"{path.name} cannot be read: {cause}. Mend it, or download it again.") from None


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As CSV without the index, and many times faster than pandas."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(table.columns)
    # Arrow quotes all text or none, and ids look as they came only without quotes.
    texts = (table[column].astype(str) for column in table.columns if table[column].dtype != np.float64)
    quoting = "needed" if any(text.str.contains('[",\r\n]').any() for text in texts) else "none"
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False, nthreads=1), file, options)


def _unpack(name: str, content: bytes) -> tuple[str, bytes]:
    """The name, in lower case, and bytes of the file inside any layers of compression."""
    unpackers: dict[str, Callable[[bytes], bytes]] = {
        ".gz": gzip.decompress,
        ".bz2": bz2.decompress,
        ".xz": lzma.decompress,
    }
    path = PurePath(name.lower())
    if path.suffix in unpackers:
        return _unpack(path.stem, unpackers[path.suffix](content))
    if path.suffix != ".zip":
        return path.name, content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        inner = [file for file in archive.namelist() if not file.endswith("/") and PurePath(file).name[0] != "."]
        if len(inner) != 1:
            raise HarnessError(f"{name} holds {len(inner)} files where one table was expected. Unzip it and name one.")
        return _unpack(inner[0], archive.read(inner[0]))


def _read_csv(name: str, content: bytes, encoding: str, strict: bool) -> pd.DataFrame:
    with io.TextIOWrapper(io.BytesIO(content), encoding) as text:
        lines = list(islice(text, _HEAD_LINES))
    if not "".join(lines).strip():
        raise HarnessError(f"{name} is empty. Download or write it again.")
    lines[0] = lines[0].removeprefix("\ufeff")
    separator = "," if strict else max(_SEPARATORS, key=lambda candidate: _fit(lines, candidate))
    titles = 0 if strict else _titles(lines, separator)
    rows = csv.reader(lines[titles:], delimiter=separator)
    header = [cell if strict else cell.strip() for cell in next(rows)]
    positions = [str(position) for position in range(len(header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=positions,
                skip_rows=titles + rows.line_num,
                encoding=encoding,
                block_size=max(_HEAD_BYTES, 100 * len(lines[-1])),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in content,
                invalid_row_handler=lambda row: "error" if strict or row.text.strip() else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise UnicodeError from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise HarnessError(
                f"{name} has a line that does not fit its header of {len(header)} columns ({str(error)[:200]}). "
                "Delete titles, notes and totals, quote cells that hold the separator, or download the file again."
            ) from None
        table = pa.table({position: pa.array([], pa.large_string()) for position in positions})
    cells = table.to_pandas(types_mapper=lambda _: TEXT).set_axis(header, axis=1)
    cells = cells if strict else _without_blanks(cells)
    if repeated := [column for column, count in Counter(cells.columns).items() if count > 1]:
        raise HarnessError(f"{name} has several columns named '{repeated[0]}'. Give each column its own name.")
    return cells


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """How many of these lines a separator splits into one number of cells, and that number. Zeros if only a few."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if row)
    count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
    return (count, width) if 2 * count >= widths.total() else (0, 0)


def _titles(lines: list[str], separator: str) -> int:
    """How many lines precede the header: blank ones, and in a wider table those with text in the first cell only."""
    after_first = 1 if any(_fit(lines, separator)) else 0
    rows = (next(csv.reader([line], delimiter=separator), []) for line in lines)
    return next((number for number, row in enumerate(rows) if "".join(row[after_first:]).strip()), 0)


def _without_blanks(cells: pd.DataFrame) -> pd.DataFrame:
    columns = [cells.iloc[:, position] for position in range(cells.shape[1])]
    kept = [bool(column.name) or bool((column != "").any()) for column in columns]
    blank = np.ones(len(cells), dtype=bool)
    for column in columns:
        blank &= (column == "").to_numpy()
        if not blank.any():
            return cells if all(kept) else cells.loc[:, kept]
    return cells.loc[~blank, kept].reset_index(drop=True)
