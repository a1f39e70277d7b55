"""The file format of a store entry: an uncompressed zip of JSON, npy, parquet and raw bytes. Nothing is pickled.

`meta.json` is a small description that can be read alone. `value.json` holds the value's structure, and names the
other files. The zip's checksums cover them all.
"""

import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from harness.contracts.plugin import State
from harness.errors import HarnessError

_CHUNK_BYTES = 1 << 18


def write_entry(path: Path, value: State, meta: dict[str, Any]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("meta.json", json.dumps(meta))
        archive.writestr("value.json", json.dumps(_pack(value, archive)))


def read_meta(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        return dict(json.loads(archive.read("meta.json")))


def is_sound(path: Path) -> bool:
    """Check every byte without decoding any. Raises if the entry is damaged."""
    with zipfile.ZipFile(path) as archive:
        for name in {"meta.json", "value.json", *archive.namelist()}:
            with archive.open(name) as file:
                while file.read(_CHUNK_BYTES):
                    pass
    return True


def read_value(path: Path) -> State:
    with zipfile.ZipFile(path) as archive:
        archive.read("meta.json")  # Reading checks it: an entry is sound only as a whole.
        return _unpack(json.loads(archive.read("value.json")), archive)


def array_bytes(value: State) -> int:
    """The size of a value's arrays, which is most of its entry's."""
    if isinstance(value, dict | list | tuple):
        return sum(map(array_bytes, value.values() if isinstance(value, dict) else value))
    return int(getattr(value, "nbytes", 0))


def _pack(value: State, archive: zipfile.ZipFile) -> Any:
    def attach(suffix: str, write: Callable[[IO[bytes]], object]) -> dict[str, str]:
        name = f"{len(archive.filelist)}.{suffix}"
        with archive.open(name, "w", force_zip64=True) as file:
            write(file)
        return {suffix: name}

    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return [_pack(item, archive) for item in value]
        case dict() if all(isinstance(key, str) for key in value):
            return {"dict": {key: _pack(item, archive) for key, item in value.items()}}
        case bytes() | bytearray():
            return attach("bin", lambda file: file.write(value))
        case np.ndarray() if value.dtype == object:
            return {"objects": _pack(value.tolist(), archive)}
        case np.ndarray():
            return attach("npy", lambda file: np.lib.format.write_array(file, value, allow_pickle=False))
        case pd.Categorical():
            return {"category": _pack([value.codes, value.categories.tolist()], archive)}
        case pd.DataFrame():
            return attach("parquet", lambda file: file.write(value.to_parquet()))
        case pd.Series():
            return {"series": _pack([value.to_frame("values"), value.name], archive)}
    raise HarnessError(
        f"A plugin returned a {type(value).__name__}{' with keys that are not text' * isinstance(value, dict)}, which "
        "cannot be stored. State must be plain data: numbers, text, bytes, arrays, Series and DataFrames, in lists "
        "and in dicts with text keys. A model converts its fit in `save` and `load`."
    )


def _unpack(node: Any, archive: zipfile.ZipFile) -> State:
    match node:
        case list():
            return [_unpack(item, archive) for item in node]
        case {"dict": items}:
            return {key: _unpack(item, archive) for key, item in items.items()}
        case {"bin": name}:
            return archive.read(name)
        case {"objects": items}:
            return np.array(_unpack(items, archive), dtype=object)
        case {"npy": name}:
            with archive.open(name) as file:
                array = np.lib.format.read_array(file, allow_pickle=False)
                file.read()  # The checksum is compared at the end.
            return array
        case {"category": parts}:
            return pd.Categorical.from_codes(*_unpack(parts, archive))
        case {"parquet": name}:
            return pd.read_parquet(io.BytesIO(archive.read(name)))
        case {"series": parts}:
            frame, name = _unpack(parts, archive)
            return frame["values"].rename(name)
    return node
