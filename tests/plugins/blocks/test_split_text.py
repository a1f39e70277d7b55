import pytest

from harness_plugins.blocks.split_text import SplitText
from tests.plugins.blocks.frames import run, typed, values

ROWS = range(24)


@pytest.mark.parametrize(
    ("texts", "first"),
    [
        ([f"{'BC'[n % 2]}/{n}/{'PS'[n // 12]}" for n in ROWS], {"part_1": "B", "part_2": 0, "part_3": "P"}),
        (
            [f"{13 + n // 2:04d}_0{n % 2 + 1}" for n in ROWS],
            {"part_1": 13, "part_1_code": "0013", "part_2": 1, "part_2_code": "01"},
        ),
        (["2 years", "< 1 year", "10+ years", "5 years"], {"number": 2, "word": "years"}),
        ([f"${n + 1},200.5" for n in ROWS], {"number": 1200.5}),
        ([f"{'CE'[n % 2]}{85 + n}" for n in ROWS], {"number": 85, "word": "C"}),
        (["18-25", "26-35", "36-50"], {"number": 18, "last_number": 25}),
        (["red", "dark green", "blue"], {}),
    ],
)
def test_structure_is_found(texts, first):
    added = run(SplitText(), typed({"c": [*texts, None]}))
    assert {name.removeprefix("c_"): added[name][0] for name in added} == first
    assert added.iloc[-1].isna().all()


def test_titles_and_surnames():
    names = [
        f"{surname}, {title}. {surname[::-1]}" for surname in ("Oak", "Elm", "Fir") for title in ("Mr", "Mrs", "Dr")
    ]
    assert run(SplitText(), typed({"c": names})).iloc[1].to_dict() == {"c_part_1": "Oak", "c_title": "Mrs"}


def test_a_named_separator_and_rows_with_fewer_parts():
    added = run(SplitText(separator="::"), typed({"c": ["a::1", "b"]}))
    assert [values(added[name]) for name in added] == [["a", "b"], [1, None]]
