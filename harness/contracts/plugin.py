"""The base of every plugin."""

from typing import Any, TypeAlias

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Array: TypeAlias = NDArray[Any]

State: TypeAlias = Any
"""Plain data: None, numbers, text, bytes, arrays and DataFrames, nested in lists and dicts with text keys.

The store keeps it without pickle. Tuples come back as lists.
"""


class Typed(BaseModel):
    """Frozen values checked against their annotations. An unknown field is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, protected_namespaces=(), coerce_numbers_to_str=True
    )


class Plugin(Typed):
    """A small class whose annotated fields are its parameters.

    Its parameters, its code and the versions of the libraries it imports go into the key of whatever it computes.
    Import heavy libraries inside the methods that need them, so that a cached run never loads them.
    """

    def imports(self) -> list[str]:
        """Code that the parameters name as text, such as `sklearn.svm.SVC`. It then counts in keys too."""
        return []
