"""The one exception that reaches a user as a message and not as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class HarnessError(Exception):
    """Something the user can mend. The message gives the cause and the remedy."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A closing sentence for an error about an unknown name: the nearest valid one, else a few of them."""
    names = list(choices)
    folded = {name.casefold(): name for name in names}
    if close := get_close_matches(wrong.casefold(), folded, n=1):
        return f"Did you mean '{folded[close[0]]}'?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:25])}{', ...' if len(names) > 25 else ''}."
