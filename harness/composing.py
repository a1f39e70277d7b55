"""The edge where Hydra stops: its search path, and a composed config turned into `Settings`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness import registry
from harness.errors import HarnessError
from harness.settings import Settings
from harness.study import uses_demo
from harness.validation import validate

CONFIG_PACKAGE = "harness_conf"
EFFORTS = ("quick", "standard", "max")


class _SearchPath(SearchPathPlugin):
    """Other packages' configs, and the user's own `conf/` folder."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for entry in registry.entry_points().select(group="harness.configs"):
            if entry.value != CONFIG_PACKAGE:
                search_path.append(entry.name, f"pkg://{entry.value}")
        if Path("conf").is_dir():
            search_path.append("local", f"file://{Path('conf').absolute()}")


def prepare_hydra() -> None:
    if _SearchPath not in Plugins.instance().discover(SearchPathPlugin):
        Plugins.instance().register(_SearchPath)
    OmegaConf.register_new_resolver("effort", _by_effort, replace=True)


def compose_config(overrides: Sequence[str]) -> DictConfig:
    prepare_hydra()
    try:
        with initialize_config_module(CONFIG_PACKAGE, version_base="1.3"):
            return compose("config", list(overrides))
    except (HydraException, OmegaConfBaseException) as error:
        raise HarnessError(str(error).split("Config search path")[0].strip()) from None


def to_settings(config: DictConfig, has_frames: bool = False) -> Settings:
    try:
        if config.effort is None:
            demo = uses_demo(config.data, config.competition.slug, bool(config.demo), has_frames)
            config.effort = "quick" if demo else "standard"
        if config.effort not in EFFORTS:
            raise HarnessError(f"effort={config.effort} is not valid. Choose from: {', '.join(EFFORTS)}.")
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise HarnessError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    if isinstance(values["executor"], str):
        values["executor"] = {"name": values["executor"]}
    return validate(Settings, values)


def _by_effort(*choices: Any, _root_: DictConfig) -> Any:
    """`${effort:3,5,10}` is 3 at quick, 5 at standard and 10 at max."""
    return dict(zip(EFFORTS, choices, strict=True))[_root_.effort]
