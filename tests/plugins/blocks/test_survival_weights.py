import numpy as np
import pandas as pd

from harness import Labels, Regression
from harness_plugins.blocks.survival_weights import SurvivalWeights


def test_weights_are_the_capped_inverse_of_reaching_an_age_with_each_spell_counted_once():
    spells = pd.DataFrame({"id": [0, 1, 2, 3], "length": [2.0, 3, 4, 6], "ended": [1.0, 0, 1, 1]})
    outcomes = spells.loc[[0, 0, 1, 2, 3, 3, 3]].reset_index(drop=True)
    block = SurvivalWeights(age="age", duration="length", observed="ended", spell="id", cap=5)
    state = block.learn(pd.DataFrame({"age": np.ones(7)}), Labels(Regression(), np.zeros((7, 1)), np.ones(7), outcomes))
    weights = block.apply(pd.DataFrame({"age": [1, 2, 3, 4, 5, 6, 7, np.nan]}), state)["survival_weight"]
    np.testing.assert_allclose(weights, [1, 1, 4 / 3, 4 / 3, 8 / 3, 8 / 3, 5, 1])
