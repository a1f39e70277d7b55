"""The facts about a table that decide which members suit it. None of them depends on the labels."""

from dataclasses import dataclass

import pandas as pd

from harness import Data, Task

_ROWS_INSPECTED = 200_000


@dataclass(frozen=True)
class Profile:
    """`levels` counts each feature's distinct values among `inspected` rows of train.

    `twins` is the share of those rows whose features all equal another row's.
    """

    rows: int
    extra_rows: int
    outputs: int
    inspected: int
    levels: dict[str, int]
    text: tuple[str, ...]
    dates: tuple[str, ...]
    twins: float

    @property
    def numbers(self) -> list[str]:
        others = {*self.text, *self.dates}
        return [name for name in self.levels if name not in others]

    @property
    def work(self) -> float:
        """Roughly what one boosting round costs, in rows of a table with 16 columns and one output."""
        return float((self.rows + self.extra_rows) * self.outputs * (0.5 + len(self.levels) / 32))

    def recurring(self, names: list[str], rows_a_value: int) -> list[str]:
        """Those columns that have over two values, and this many rows for each on average."""
        return [name for name in names if 2 < self.levels[name] <= self.inspected / rows_a_value]


def profile_of(data: Data, task: Task) -> Profile:
    train = data.frame.iloc[data.span("train")][list(data.features)]
    hashes = pd.util.hash_pandas_object(train, index=False)
    # Rows chosen by their hash are the same in any order, and come with their twins.
    kept = (hashes % (1 + len(train) // _ROWS_INSPECTED) == 0).to_numpy()
    inspected = train[kept]
    return Profile(
        rows=len(train),
        extra_rows=len(data.outcomes) - len(train),
        outputs=task.kind.outputs,
        inspected=len(inspected),
        levels={name: int(count) for name, count in inspected.nunique().items()},
        text=tuple(train.select_dtypes("category")),
        dates=tuple(train.select_dtypes("datetime")),
        twins=float(hashes[kept].duplicated(keep=False).mean()),
    )
