"""Reading one file's column as numbers or dates, however the file spells them."""

import re
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness import Array, HarnessError

_SPREADSHEET_GAPS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "-", "--", "—")
MISSING = ("", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n", "?", ".", *_SPREADSHEET_GAPS)
"""What stands for a gap among numbers and dates. Among text these can be real levels."""
DATE_TYPE = "datetime64[us]"

_HEAD_ROWS = 1000
_ORNAMENTS = "[$€£¥₹%'\u2019\\s\u00a0\u202f]"
_NUMBER = {
    ".": r"[-+]?(\d*|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?",
    ",": r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?",
}
_NO_WORDS = r"[^\dA-Za-z]*\d[^A-Za-z]*([eE][-+]?\d+)?"
_WORDS = pa.array(["true", "false", "inf", "-inf", "infinity", "-infinity"])
_WORD_VALUES = pa.array([1, 0, np.inf, -np.inf, np.inf, -np.inf])
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)"
_DATE = (
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_YEAR_LAST}"
    rf"|([a-z]+,? )?(\d\d?(st|nd|rd|th)?[- ]{_MONTH}|{_MONTH}\.? \d\d?(st|nd|rd|th)?),?[- ](\d{{4}}|\d\d))"
    r"(,?[ t]\d\d?:\d\d.*)?"
)


def as_text(column: pd.Series) -> pd.Series:
    """A column as a CSV file would spell it."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.fillna("") if column.hasnans else column
    return column.astype(str).where(column.notna().to_numpy(), "")


@dataclass(frozen=True)
class Table:
    """One file's cells. `decimal` is the user's word on its decimal mark."""

    name: str
    cells: pd.DataFrame
    decimal: str | None = None

    def __getitem__(self, column: str) -> "Cells":
        return Cells(self, self.cells[column])

    def __contains__(self, column: object) -> bool:
        return column in self.cells.columns

    @cached_property
    def _first_cells(self) -> pd.Series:
        head = self.cells.head(_HEAD_ROWS).select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
        return pd.concat([pd.Series([""]), *(as_text(column) for _, column in head.items())], ignore_index=True)

    @cached_property
    def has_decimal_commas(self) -> bool:
        in_question = self.decimal or self._first_cells.str.contains(",", regex=False).any()
        return bool(in_question) and self.decimal_mark == ","

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that most of the first rows' numbers need, if any needs one."""
        if self.decimal:
            return self.decimal
        text = _bare(self._first_cells[self._first_cells.str.fullmatch(_NO_WORDS)].drop_duplicates())
        point, comma = (text.str.fullmatch(pattern).to_numpy(dtype=bool) for pattern in _NUMBER.values())
        points, commas = (point & ~comma).sum(), (comma & ~point).sum()
        return None if points == commas else "." if points > commas else ","


@dataclass(frozen=True)
class Cells:
    """One column of one file. Whatever is slow is worked out on its distinct values."""

    table: Table
    column: pd.Series

    @cached_property
    def coded(self) -> tuple[Array, pd.Series]:
        """Each row's position among the distinct values, and those values as trimmed text."""
        codes, distinct = self.column.factorize(use_na_sentinel=False)
        return codes, as_text(pd.Series(distinct)).str.strip()

    @cached_property
    def _lower(self) -> pa.Array:
        return pc.utf8_lower(pa.array(self.coded[1], pa.large_string()))

    @cached_property
    def gaps(self) -> Array:
        """Which distinct values stand for a missing number or date."""
        return np.asarray(pc.is_in(self._lower, pa.array(MISSING)))

    @cached_property
    def numbers(self) -> tuple[Array, Array]:
        """The rows as floats, and which rows hold something else than a number or a gap."""
        if (plain := self._plain_numbers()) is not None:
            return plain, np.zeros(len(plain), dtype=bool)
        codes, distinct = self.coded[0], _ascii_digits(self.coded[1])
        values = np.array(_WORD_VALUES.take(pc.index_in(self._lower, _WORDS)), dtype=np.float64)
        if (candidates := distinct.str.fullmatch(_NO_WORDS).to_numpy(dtype=bool)).any():
            values[candidates] = self._spelled_numbers(distinct[candidates])
        return values[codes], (np.isnan(values) & ~self.gaps)[codes]

    def _plain_numbers(self) -> Array | None:
        if pd.api.types.is_numeric_dtype(self.column):
            return np.asarray(self.column.to_numpy(dtype=np.float64, na_value=np.nan))
        if not isinstance(self.column.dtype, pd.StringDtype):
            return None
        text = pa.array(self.column)
        if pc.any(empty := pc.equal(text, "")).as_py():
            text = pc.if_else(empty, None, text)
        try:
            text[:_HEAD_ROWS].cast(pa.float64())  # A cast that fails is slow, so the first rows try it alone.
            return None if self.table.has_decimal_commas else np.asarray(text.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None

    def _spelled_numbers(self, distinct: pd.Series) -> Array:
        bare = _bare(distinct)
        digits = bare.str.contains(r"^[-+.,]*\d").to_numpy(dtype=bool)
        fits = {mark: digits & bare.str.fullmatch(pattern).to_numpy(dtype=bool) for mark, pattern in _NUMBER.items()}
        points, commas = fits["."].sum(), fits[","].sum()
        mark = self.table.decimal_mark if points == commas else "." if points > commas else ","
        doubtful = distinct[fits["."] & bare.str.contains(",").to_numpy(dtype=bool)]
        if mark is None and len(doubtful) and fits["."].all() and len(distinct) + self.gaps.sum() == len(self.gaps):
            raise HarnessError(
                f"'{doubtful.iloc[0]}' in column '{self.column.name}' of {self.table.name} has a comma that may mark "
                "thousands or decimals. Set data.decimal=point or data.decimal=comma."
            )
        mark = mark or "."
        plain = bare[fits[mark]].str.replace("," if mark == "." else ".", "", regex=False).str.replace(",", ".")
        values = np.full(len(distinct), np.nan)
        values[fits[mark]] = pa.array(plain, pa.large_string()).cast(pa.float64())
        values[distinct.str.endswith("%").to_numpy(dtype=bool)] /= 100
        return values

    @cached_property
    def looks_like_dates(self) -> bool:
        if pd.api.types.is_datetime64_any_dtype(self.column):
            return True
        if pd.api.types.is_numeric_dtype(self.column):
            return False
        filled = self._lower.filter(pa.array(~self.gaps))[:_HEAD_ROWS]
        if not pc.any(pc.match_substring_regex(filled, r"\d\D+\d")).as_py():
            return False
        return bool(pc.mean(pc.match_substring_regex(filled, f"^{_DATE}$")).as_py() > 0.9)

    @cached_property
    def _day_and_month(self) -> pd.DataFrame:
        """The first two numbers of the dates that end in the year, where the two differ."""
        distinct = self.coded[1]
        pairs = distinct[distinct.str.match(_YEAR_LAST)].str.extract(_YEAR_LAST).astype(int)
        return pairs[pairs[0] != pairs[1]]

    @cached_property
    def day_first(self) -> bool | None:
        """Whether the day precedes the month, if some date shows it."""
        first, second = (bool((self._day_and_month[place] > 12).any()) for place in (0, 1))
        if first and second:
            raise HarnessError(
                f"Column '{self.column.name}' of {self.table.name} has some dates with the day first and some with "
                "the month first. Write them all as 2024-01-31, or set its data.types to text."
            )
        return first if first or second else None

    def dates(self, day_first: bool | None) -> tuple[Array, Array]:
        """The rows as times in UTC, and which hold something else. `day_first` serves where no date shows the order."""
        if pd.api.types.is_datetime64_any_dtype(self.column):
            return _naive(self.column), np.zeros(len(self.column), dtype=bool)
        codes, distinct = self.coded
        day_first = day_first if self.day_first is None else self.day_first
        if day_first is None and len(self._day_and_month):
            raise HarnessError(
                f"'{distinct[self._day_and_month.index[0]]}' in column '{self.column.name}' of {self.table.name} may "
                "have the day or the month first. Set data.day_first=true or data.day_first=false."
            )
        values = _naive(pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True))
        values[~distinct.str.match(r"\d{4}\D").to_numpy(dtype=bool)] = np.datetime64("NaT")
        for guess in (True, False):  # One format reads most at speed; the rest are read one by one.
            rest = np.isnat(values) & distinct.str.lower().str.fullmatch(_DATE).to_numpy(dtype=bool)
            if rest.any():
                values[rest] = _spelled_dates(distinct[rest], bool(day_first), guess)
        return values[codes], (np.isnat(values) & ~self.gaps)[codes]


def _ascii_digits(text: pd.Series) -> pd.Series:
    """Full-width digits, and those of other scripts, as 0 to 9."""
    if not pc.any(pc.match_substring_regex(pa.array(text, pa.large_string()), r"[^\P{Nd}0-9]")).as_py():
        return text
    return text.str.replace(r"\d", lambda digit: str(int(digit[0])), regex=True)


def _bare(text: pd.Series) -> pd.Series:
    """Numbers without currency signs and grouping spaces, and with a plain minus."""
    grouped = text.str.contains(r"\d\s+(?:\d{1,2}|\d{4,})(?:\D|$)")  # `1 2` is a list, and `1 200` a number.
    bare = text.where(grouped, text.str.replace(_ORNAMENTS, "", regex=True)).str.replace("\u2212", "-", regex=False)
    return bare.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)


def _spelled_dates(text: pd.Series, day_first: bool, guess: bool) -> Array:
    day_first = day_first and bool(re.match(_YEAR_LAST, text.iloc[0]))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        spelling = None if guess else "mixed"
        return _naive(pd.to_datetime(text, format=spelling, dayfirst=day_first, errors="coerce", utc=True))


def _naive(times: pd.Series) -> Array:
    return np.array(times if times.dt.tz is None else times.dt.tz_convert(None), dtype=DATE_TYPE)
