"""Long columns of text, such as ids, handled without making a Python string for each row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.contracts.plugin import Array

TEXT = pd.StringDtype("pyarrow_numpy") if pd.__version__ < "2.3" else pd.StringDtype("pyarrow", na_value=np.nan)
"""Text that stays in Arrow's memory, which is the default from pandas 3 on."""


def text_to_arrays(text: pd.Index | pd.Series) -> tuple[Array, Array]:
    """Where each row starts and the last ends, and all rows' UTF-8 bytes. No row may be missing."""
    joined = pa.table({"text": pa.array(text.astype(TEXT).array)})["text"].cast(pa.large_string()).combine_chunks()
    _, offsets, content = joined.buffers()
    edges = np.frombuffer(offsets, np.int64)[joined.offset : joined.offset + len(joined) + 1]
    return edges - edges[0], np.frombuffer(content, np.uint8)[edges[0] : edges[-1]]


def text_from_arrays(arrays: Sequence[Array]) -> pd.Index:
    edges, content = arrays
    text = pa.LargeStringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(content))
    text.validate(full=True)  # The arrays may come from a stranger's store.
    return pd.Index(pd.array(text, TEXT))
