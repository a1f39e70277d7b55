"""Matching column names and labels that two files spell differently."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

import pandas as pd

_YES = ["1", "true", "t", "yes", "y", "positive", "pos", "present", "presence", "success"]
_NO = ["0", "-1", "false", "f", "no", "n", "negative", "neg", "absent", "absence", "failure", "none"]


def name_key(name: str) -> str:
    """A column's or file's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def label_key(label: str) -> str:
    """A label without its case and spacing. Signs stay, since `A+` is not `A-`. `1.0` is `1`."""
    if re.fullmatch(r"[-+]?\d+([.,]0*)?", label):
        return str(int(re.split("[.,]", label)[0]))
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", label).casefold()).strip()


def polarity(label: str) -> bool | None:
    """True for a way of saying yes, False for a way of saying no."""
    key = label_key(label)
    return True if key in _YES else False if key in _NO else None


def respellings(found: Iterable[str], known: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    """For each of `found` that is not among `known`, the only one of `known` with the same key, if there is one."""
    exact = set(known)
    keys = Counter(map(key, exact))
    spelled = {key(name): name for name in exact if keys[key(name)] == 1}
    return {name: spelled[key(name)] for name in found if name not in exact and key(name) in spelled}


def with_names_of(table: pd.DataFrame, known: Iterable[str]) -> pd.DataFrame:
    """The table with its columns spelled as in `known`."""
    present = set(table.columns)
    wanted = list(known)
    renames = respellings(present.difference(wanted), [name for name in wanted if name not in present], name_key)
    claims = Counter(renames.values())
    return table.rename(columns={old: new for old, new in renames.items() if claims[new] == 1})
