import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from harness import HarnessError


def respelled(column, spell):
    return lambda table: table.assign(**{column: table[column].map(spell)})


def in_digits_from(zero):
    return lambda number: str(number).translate({ord("0") + digit: zero + digit for digit in range(10)})


def dated(spelling):
    return respelled("day", lambda day: pd.Timestamp(day).strftime(spelling))


@pytest.mark.parametrize("name", ["train.csv", "test.csv"])
@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv(index=False, sep=";", decimal=","),
        lambda table: table.to_csv(),
        respelled("size", lambda size: f"{size:,.2f}"),
        respelled("size", lambda size: f"{size:_.2f} €".replace(".", ",").replace("_", ".")),
        respelled("size", lambda size: f"(${-size:.2f})" if size < 0 else f" ${size:.2f}"),
        *(respelled("size", in_digits_from(zero)) for zero in (0xFF10, 0x0660)),
        respelled("colour", lambda colour: f" {colour} "),
        dated("%d/%m/%Y"),
        dated("%m/%d/%y"),
        dated("%d.%m.%Y %H:%M"),
        dated("%Y/%m/%d"),
        dated("%d-%b-%y"),
        dated("%B %d, %Y"),
        dated("%Y-%m-%dT01:00:00+01:00"),
    ],
)
def test_other_spellings_give_the_same_frame(tables, load, name, save):
    assert_frame_equal(load({**tables, name: save(tables[name])}).frame, load(tables).frame)


def test_levels_are_spelled_as_in_train(tables, load):
    clean = load(tables).frame
    tables["test.csv"]["colour"] = tables["test.csv"]["colour"].str.title()
    assert_frame_equal(load(tables).frame, clean)


def test_na_is_a_level_among_text_and_a_gap_among_numbers(tables, load):
    tables["test.csv"]["size"] = ["NA", "", "#N/A", *range(27)]
    frame = load(tables).frame
    assert list(frame["colour"].cat.categories) == ["NA", "green", "red"]
    assert list(np.flatnonzero(frame["size"].isna())) == [60, 61, 62]


def test_a_stray_word_among_numbers_is_missing_and_noted(tables, load):
    tables["test.csv"]["size"] = ["about 5", *range(29)]
    data = load(tables)
    assert data.frame["size"].isna().sum() == 1
    assert any("'about 5'" in note and "data.types" in note for note in data.notes)
    assert "about 5" in load(tables, {"types": {"size": "text"}}).frame["size"].cat.categories


@pytest.mark.parametrize(
    ("cell", "setting", "value", "read_as"),
    [
        ("01/02/2024", "day_first", True, pd.Timestamp("2024-02-01")),
        ("01/02/2024", "day_first", False, pd.Timestamp("2024-01-02")),
        ("1,234", "decimal", "point", 1234),
        ("1,234", "decimal", "comma", 1.234),
    ],
)
def test_an_ambiguous_spelling_needs_its_setting(tables, load, cell, setting, value, read_as):
    for name in ("train.csv", "test.csv"):
        tables[name]["size"] = cell
    with pytest.raises(HarnessError, match=f"'{cell}'.*data.{setting}="):
        load(tables)
    assert (load(tables, {setting: value}).frame["size"] == read_as).all()


@pytest.mark.parametrize(("column", "cell"), [("day", 45000), ("size", "large"), ("colour", 1)])
def test_a_column_of_another_type_in_test_is_refused(tables, load, column, cell):
    tables["test.csv"][column] = cell
    with pytest.raises(HarnessError, match=f"Column '{column}'"):
        load(tables)
