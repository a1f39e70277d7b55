"""The one exception that reaches a user as a message and not as a traceback."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class HarnessError(Exception):
    """Something the user can mend. The message gives the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [f"Error: {self}"]


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A closing sentence for an error about an unknown name: the nearest valid one, else a few of them."""
    names = list(choices)
    folded = {name.casefold(): name for name in names}
    if close := get_close_matches(wrong.casefold(), folded, n=1):
        return f"Did you mean '{folded[close[0]]}'?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:25])}{', ...' if len(names) > 25 else ''}."


def explain(error: BaseException) -> str:
    """An error in one line, with the place in a plugin's or the user's code that it came from."""
    if isinstance(error, HarnessError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if "-packages" not in frame.filename and "/lib/python" not in frame.filename]
    place = f" (at {(outside or frames)[-1].filename}:{(outside or frames)[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error).split('Stack trace')[0].strip()}{place}"


@contextmanager
def blamed(culprit: str) -> Iterator[None]:
    """Turn whatever a plugin raises into a message that names it."""
    try:
        yield
    except Exception as error:
        raise HarnessError(f"{culprit}: {explain(error)}") from error
