"""Weights that make up for the rows that spells ending early never give."""

from typing import Annotated, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from harness import FittedBlock, Labels, State


class SurvivalWeights(FittedBlock):
    """1 / S(age), at most `cap`, where S is the Kaplan-Meier chance that a spell lasts `age` or longer.

    `age` is a feature. `duration`, `observed` (1, or 0 if the duration is a lower bound) and `spell` are train-only
    columns; the rows of one spell count once. A row of unknown age weighs 1. Name `column` as a member's `weight`.
    """

    # The curve is no feature, so a row's share in it cannot leak into its prediction.
    uses_labels: ClassVar[bool] = False
    age: str
    duration: str
    observed: str
    spell: str | None = None
    cap: Annotated[float, Field(ge=1)] = 4
    column: str = "survival_weight"

    def inputs(self, features: pd.DataFrame) -> list[str]:
        return [self.age]

    def outcomes(self) -> list[str]:
        return [self.duration, self.observed, *([self.spell] if self.spell else [])]

    def learn(self, frame: pd.DataFrame, labels: Labels) -> State:
        from scipy.stats import CensoredData, ecdf

        spells = labels.outcomes.dropna(subset=[self.duration, self.observed])
        if self.spell:
            spells = spells.drop_duplicates(self.spell)
        curve = ecdf(CensoredData.right_censored(spells[self.duration], spells[self.observed] == 0)).sf
        return {"times": curve.quantiles, "survival": np.append(1, curve.probabilities)}

    def apply(self, frame: pd.DataFrame, state: State) -> pd.DataFrame:
        ended_sooner = np.searchsorted(state["times"], frame[self.age].fillna(-np.inf), side="left")
        return pd.DataFrame({self.column: 1 / np.maximum(state["survival"][ended_sooner], 1 / self.cap)})
