"""The edge where Hydra stops: a config composed, its errors put shortly, and the result turned into `Settings`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from harness.errors import HarnessError, suggest
from harness.search_path import CONFIG_PACKAGE, Clashes, SearchPath, options
from harness.settings import Settings, merge
from harness.study import uses_demo
from harness.validation import validate

EFFORTS = ("quick", "standard", "max")


def prepare_hydra() -> None:
    Plugins.instance().register(SearchPath)
    Plugins.instance().register(Clashes)
    _register_resolvers()


def compose_config(overrides: Sequence[str], with_hydra: bool = False) -> DictConfig:
    prepare_hydra()
    with config_errors(), initialize_config_module(CONFIG_PACKAGE, version_base="1.3"):
        return compose("config", list(overrides), return_hydra_config=with_hydra)


def lay_over(config: DictConfig, changes: Mapping[str, Any]) -> DictConfig:
    """Interpolations are still open, so they follow the changes."""
    values: Any = OmegaConf.to_container(config)
    with config_errors():
        return OmegaConf.create(merge(values, changes))


def to_settings(config: DictConfig, has_frames: bool = False, objects: Mapping[str, Any] | None = None) -> Settings:
    """`objects` replace the texts that stand in for them."""
    _register_resolvers()
    with config_errors():
        for section in ("competition", "data"):
            if not isinstance(config.get(section), DictConfig):
                raise HarnessError(f"{section} is a section. Set one of its keys, as in {section}.KEY=VALUE.")
        if config.effort is None:
            demo = uses_demo(config.data, config.competition.slug, bool(config.demo), has_frames)
            config.effort = "quick" if demo else "standard"
        if config.effort not in EFFORTS:
            raise HarnessError(f"effort={config.effort} is not valid. Choose from: {', '.join(EFFORTS)}.")
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    if isinstance(values.get("executor"), str):
        values["executor"] = {"name": values["executor"]}
    return validate(Settings, _restored(values, objects) if objects else values)


@contextmanager
def config_errors() -> Iterator[None]:
    """Turn what Hydra, OmegaConf and YAML raise into a message with a remedy."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise HarnessError(_message(error)) from None


def _message(error: BaseException) -> str:
    text, cause = str(error).strip(), error.__cause__ or error.__context__
    if isinstance(cause, HarnessError):
        return str(cause)
    if isinstance(error, OverrideParseException):
        return (
            f"The override {error.override!r} cannot be read. Write KEY=VALUE, with inner quotes around a value that "
            "holds =, parentheses or letters beyond ASCII: \"KEY='VALUE'\"."
        )
    if isinstance(error, MissingConfigException):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        hint = suggest(name, error.options or options(group))
        return f"There is no {group or 'config'} '{name}'. {hint}" + _LAUNCHERS * (group == "hydra/launcher")
    if found := re.match(r"Could not override '([^']*)'\.", text):
        return _unknown_key(found[1], text, cause)
    if found := re.match(r"Ambiguous value for argument '(.*)'", text):
        return f"{found[1]} holds commas. Write a list as [a,b], text as \"KEY='a,b'\", or sweep with -m."
    if isinstance(error, OmegaConfBaseException):
        return f"{f'{error.full_key}: ' if error.full_key else ''}{text.splitlines()[0]}"
    lines = text.split("Config search path")[0].splitlines()
    if isinstance(cause, OmegaConfBaseException):
        lines = [f"{lines[0]}:", str(cause).splitlines()[0]]
    return " ".join(line.strip() for line in lines if line.strip())


_LAUNCHERS = " The joblib and submitit launchers come with the extra: pip install 'kaggle-harness[sweeps]'."


def _unknown_key(key: str, text: str, cause: BaseException | None) -> str:
    if "defaults list" in text:
        return f"Write +{key}=NAME, with the plus sign."
    wrong = str(getattr(cause, "key", key))
    parent = getattr(cause, "parent_node", None)
    close = get_close_matches(wrong, [str(name) for name in parent] if isinstance(parent, DictConfig) else [], n=1)
    hint = f"Did you mean '{close[0]}' for '{wrong}'? " if close else ""
    return f"{key} is not in the config. {hint}To add it, write +{key}=VALUE."


def _restored(value: Any, objects: Mapping[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _restored(each, objects) for key, each in value.items()}
    if isinstance(value, list):
        return [_restored(each, objects) for each in value]
    return objects.get(value, value) if isinstance(value, str) else value


def _register_resolvers() -> None:
    OmegaConf.register_new_resolver("effort", _by_effort, replace=True)


def _by_effort(*choices: Any, _root_: DictConfig) -> Any:
    """`${effort:3,5,10}` is 3 at quick, 5 at standard and 10 at max."""
    if len(choices) != len(EFFORTS):
        raise HarnessError(f"${{effort:...}} takes three values, one for each of {', '.join(EFFORTS)}.")
    return choices[EFFORTS.index(_root_.effort or "standard")]
