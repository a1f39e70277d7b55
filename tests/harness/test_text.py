import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.store.keys import digest
from harness.text import TEXT, text_from_arrays, text_to_arrays


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=4), max_size=6), st.integers(0, 6))
def test_text_has_one_form_however_it_is_held(rows, cut):
    whole = pd.Series(["before", *rows, "after"], dtype=TEXT)
    pieces = pd.concat([pd.Series(each, dtype=TEXT) for each in (rows[:cut], rows[cut:])])
    forms = [text_to_arrays(each) for each in (whole.iloc[1:-1], pieces, pd.Index(rows, dtype=object))]
    assert len({digest(form) for form in forms}) == 1
    assert text_from_arrays(forms[0]).tolist() == rows
