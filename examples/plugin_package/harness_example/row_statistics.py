"""A static block."""

import pandas as pd

from harness import State, StaticBlock


class RowStatistics(StaticBlock):
    """How many of a row's numbers are missing, and how far the others lie from their columns' means."""

    prefix: str = "row"

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return list(features.select_dtypes("number"))

    def learn(self, frame: pd.DataFrame) -> State:
        # What is taken from other rows goes into the state, so that a new file gets the same values.
        return {"mean": frame.mean(), "spread": frame.std()}

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        distance = ((frame - state["mean"]) / state["spread"]).abs()
        return pd.DataFrame(
            {f"{self.prefix}_missing": frame.isna().sum(axis=1), f"{self.prefix}_oddness": distance.mean(axis=1)}
        )
