import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from harness_plugins.blocks.groups import choose_keys, find_groups, learn_groups
from tests.plugins.blocks.frames import recoded, typed, values


@given(seed=st.integers(0, 999), levels=st.sampled_from([2, 9, 200]), width=st.integers(1, 3), whole=st.booleans())
@settings(derandomize=True, deadline=None, max_examples=30)
def test_rows_share_a_learned_group_exactly_when_their_values_match(seed, levels, width, whole):
    random = np.random.default_rng(seed)
    drawn = random.integers(levels, size=(3, 300))
    frame = typed({"a": drawn[0].astype(str), "b": drawn[1] / (1 if whole else 2) - 3, "c": drawn[2].astype(str)})
    frame = frame.mask(random.random(frame.shape) < [0.1, 0 if whole else 0.1, 0.1, 0])
    key = ["a", "b", "c"][:width]
    (learned,), numbering = learn_groups(recoded(frame[:150]), [key])
    (found,) = find_groups(frame, numbering)
    rows = list(zip(*(values(frame[name]) for name in key), strict=True))
    assert (found.codes[:150] == learned.codes).all()
    assert learned.sum()[found.codes].tolist() == [rows[:150].count(row) for row in rows]


def test_patterns_expand_and_keys_are_not_repeated():
    frame = typed({"a_cat": ["x"], "b_cat": ["y"], "n (s)": [1]})
    assert choose_keys(frame, ["a_cat", "*_cat", ["a_cat", "n (s)"]]) == [["a_cat"], ["b_cat"], ["a_cat", "n (s)"]]
    assert choose_keys(frame, ["*"]) == [["a_cat"], ["b_cat"], ["n (s)"]]
