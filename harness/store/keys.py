"""Keys: content hashes of plain values."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd


def digest(*parts: Any) -> str:
    """A key for JSON values, arrays, categoricals and text indexes. The order of a dict's items counts."""
    return _hash(json.dumps(parts, default=_stand_in).encode())


def _hash(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _stand_in(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, _hash(np.ascontiguousarray(value).reshape(-1).view(np.uint8))]
    if isinstance(value, pd.Categorical):
        return [value.codes, value.categories]
    if isinstance(value, pd.Index):
        return [len(value), _hash("\0".join(value.astype(str).to_numpy(object)).encode())]
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{type(value).__name__} cannot be part of a key")
