import numpy as np
import pandas as pd
import pytest

from harness import Request
from harness_plugins.datasets.files import CompetitionFiles


@pytest.fixture
def tables():
    """A small binary competition, by file name."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "id": [f"{row:03}" for row in range(90)],
            "size": (random.random(90) * 4000 - 500).round(2),
            "colour": random.choice(["red", "green", "NA"], 90),
            "day": pd.date_range("2024-01-01", periods=90).strftime("%Y-%m-%d"),
            "sold": random.choice(["yes", "no"], 90),
        }
    )
    test = rows[60:].reset_index(drop=True)
    return {
        "train.csv": rows[:60].copy(),
        "test.csv": test.drop(columns="sold"),
        "sample_submission.csv": test[["id"]].assign(sold=0.5),
    }


@pytest.fixture
def load(tmp_path_factory):
    """Save tables or text by file name in a new folder, and load it. `data` holds the plugin's parameters."""

    def load(tables, data=None, **request):
        folder = tmp_path_factory.mktemp("competition")
        for name, table in tables.items():
            path = folder / name
            path.parent.mkdir(exist_ok=True)
            if isinstance(table, pd.DataFrame):
                table.to_parquet(path) if path.suffix == ".parquet" else table.to_csv(path, index=False)
            else:
                path.write_bytes(table if isinstance(table, bytes) else table.encode())
        return CompetitionFiles(**data or {}).load(Request(folder, **request))

    return load
