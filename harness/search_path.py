"""Where configs are looked for: ours, then other packages', then the user's own `conf/` folder."""

import filecmp
from collections import defaultdict
from pathlib import Path

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_search_path import ConfigSearchPath
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.search_path_plugin import SearchPathPlugin

from harness.code.origins import CONFIGS, entry_points, locate
from harness.errors import HarnessError

CONFIG_PACKAGE = "harness_conf"
LOCAL = "this folder"


def config_folders() -> dict[Path, str]:
    """Each folder and who provides it, ours first. Packages are not imported, so a broken one stops nothing."""
    folders = dict.fromkeys(_folders_of(CONFIG_PACKAGE), "harness")
    for entry in entry_points().select(group=CONFIGS):
        provider = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.name
        folders |= dict.fromkeys(_folders_of(entry.value), provider)
    if Path("conf").is_dir():
        folders.setdefault(Path("conf").resolve(), LOCAL)
    return folders


def config_files() -> dict[str, list[tuple[Path, str]]]:
    """For each config, such as `experiment/auto`, the files that differ in content and their providers."""
    files: dict[str, list[tuple[Path, str]]] = defaultdict(list)
    for folder, provider in config_folders().items():
        for path in sorted(folder.glob("*/**/*.yaml")):
            known = files[path.relative_to(folder).with_suffix("").as_posix()]
            if not any(filecmp.cmp(path, other, shallow=False) for other, _ in known):
                known.append((path, provider))
    return dict(files)


def options(group: str) -> list[str]:
    return sorted(name.removeprefix(f"{group}/") for name in config_files() if name.startswith(f"{group}/"))


class SearchPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        others = list(config_folders().items())[1:]
        for folder, provider in others:
            search_path.append(provider, f"file://{folder}")
        if others:
            search_path.prepend("clashes", f"{Clashes.scheme()}://{others[0][0]}")


class Clashes(FileConfigSource):
    """Hydra takes the first file of a name without a word. This source comes first, and holds the disputed names."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        self._disputed = {name: files for name, files in config_files().items() if len(files) > 1}

    @staticmethod
    def scheme() -> str:
        return "clashes"

    def is_config(self, config_path: str) -> bool:
        return config_path.removesuffix(".yaml") in self._disputed

    def load_config(self, config_path: str) -> ConfigResult:
        name = config_path.removesuffix(".yaml")
        claims = " and ".join(f"{path} ({provider})" for path, provider in self._disputed[name])
        raise HarnessError(f"The config {name} is both {claims}. Rename or remove one.")


def _folders_of(package: str) -> list[Path]:
    return [Path(each).resolve() for each in getattr(locate(package), "submodule_search_locations", None) or ()]
