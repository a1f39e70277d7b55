"""Where a competition's data is."""

import os
from pathlib import Path

from harness.errors import HarnessError


def kaggle_root() -> Path | None:
    """`/kaggle` inside a Kaggle notebook, else None. `HARNESS_KAGGLE_ROOT` moves it, to rehearse a notebook."""
    return Path(os.environ.get("HARNESS_KAGGLE_ROOT", "/kaggle")) if "KAGGLE_KERNEL_RUN_TYPE" in os.environ else None


def kaggle_mounts() -> list[Path]:
    if (root := kaggle_root()) is None:
        return []
    nested = ("competitions/*", "datasets/*/*", "notebooks/*/*")
    older = [
        path for path in (root / "input").glob("*") if not any(each.startswith(f"{path.name}/") for each in nested)
    ]
    return sorted(
        path for path in (*older, *(path for each in nested for path in (root / "input").glob(each))) if path.is_dir()
    )


def locate(named: str | None, slug: str | None) -> Path | None:
    """The named place, else `data/<slug>`, else Kaggle's mount."""
    if named is not None:
        if not (place := Path(str(named)).expanduser()).exists():
            raise HarnessError(f"data.dir: {place} does not exist.")
        return place
    if slug is not None:
        return next(
            (path for path in (Path("data") / slug, *kaggle_mounts()) if path.name == slug and path.exists()), None
        )
    competitions = [path for path in kaggle_mounts() if path.parent.name == "competitions"]
    return competitions[0] if len(competitions) == 1 else None
