"""Turning config into typed values, with errors in the user's terms."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from harness.errors import HarnessError, suggest

_T = TypeVar("_T", bound=BaseModel)


def validate(kind: type[_T], values: Any, where: str = "") -> _T:
    """`values` as a `kind`. `where` is their place in the config."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = error.errors()
        # A mistyped name also shows up as a missing one, and the typo is the cause.
        problem = next((each for each in problems if each["type"] == "extra_forbidden"), problems[0])
        path = [str(step) for step in problem["loc"] if "[" not in str(step)]
        setting = ".".join([where, *path]).strip(".")
        if problem["type"] == "extra_forbidden":
            raise HarnessError(f"{setting} is not a setting. {suggest(path[-1], _fields(kind, path[:-1]))}") from None
        if problem["type"] == "missing":
            raise HarnessError(f"{setting} must be set.") from None
        if problem["type"] == "value_error":
            raise HarnessError(f"{setting}: {problem['ctx']['error']}") from None
        raise HarnessError(f"{setting}={problem['input']!r} is not valid. {problem['msg']}.") from None


def _fields(kind: type[BaseModel], path: list[str]) -> list[str]:
    for step in path:
        if step in kind.model_fields:
            kind = _nested(kind.model_fields[step].annotation) or kind
    return list(kind.model_fields)


def _nested(annotation: Any) -> type[BaseModel] | None:
    if get_args(annotation):
        return next(filter(None, map(_nested, get_args(annotation))), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
