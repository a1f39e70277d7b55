"""Build the wheels that install the harness in a Kaggle notebook with the internet off.

    python examples/kaggle/build_wheels.py [FOLDER]

They are all pure Python, so wheels built on any machine serve.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SOURCES = ("pyproject.toml", "README.md", "harness", "plugins", "conf")
# What Kaggle's image may lack. pip leaves alone those that it has. The parser has no wheel to download, so it is built.
COMPANIONS = ("hydra-core>=1.3.2,<1.4", "omegaconf>=2.3,<2.4", "antlr4-python3-runtime==4.9.*", "skops", "prettytable")


def copy_sources(folder: Path) -> None:
    """A build in the checkout would leave a `build` folder, whose stale files get into later wheels."""
    for name in SOURCES:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder)


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as sources:
        copy_sources(Path(sources))
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", str(folder)]
        if status := subprocess.call([*pip, sources, *COMPANIONS]):
            sys.exit(status)
    print(f"Upload {folder} as a Kaggle dataset and attach it. Then, in the notebook:")
    print("%pip install --no-index --find-links /kaggle/input/datasets/OWNER/SLUG kaggle-harness")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "wheels"))
