"""The Python entry point."""

from typing import Any

import pandas as pd


def run(*overrides: str, **frames: pd.DataFrame) -> Any:
    """Run with the command line's overrides. `train`, `test`, `sample` and `extra` take DataFrames in place of files.

    An experiment returns a `Result`, and other commands their table.
    """
    # Workers import this package too, and need neither Hydra nor the commands.
    from harness.commands import dispatch
    from harness.composing import compose_config, to_settings

    return dispatch(to_settings(compose_config(overrides), bool(frames)), frames)
