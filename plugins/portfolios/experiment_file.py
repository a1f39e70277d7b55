"""Saving what a run inferred and chose as an experiment that the user can edit."""

import re
from pathlib import Path
from typing import Any

import yaml

from harness import Result, Section, Supplement

_SECTIONS = ("competition", "data", "tasks", "folds", "blocks", "matrices", "members", "blenders", "overlays", "gate")
_HEADER = """\
# @package _global_
# To edit and run this, copy it to conf/experiment/mine.yaml in your working folder, then:
#     python -m harness +experiment=mine
# Whatever you leave as it is comes from the store, and is not fitted again.
"""


class ExperimentFile(Supplement):
    """Writes `experiment.yaml`: the inferred settings and the members that finished, with no portfolio."""

    def add(self, result: Result) -> list[Section]:
        study = result.study
        settings = study.settings.model_dump(exclude_unset=True)
        config = {"name": study.competition, **{name: settings[name] for name in _SECTIONS if settings.get(name)}}
        config["members"] = {name: spec for name, spec in config["members"].items() if name in result.members}
        given = {name: value for name, value in config["competition"].items() if value}
        config["competition"] = study.data.inferred.get("competition", {}) | given
        if folder := config["data"].get("dir"):
            config["data"]["dir"] = Path(str(folder)).expanduser().absolute()
        path = result.folder / "experiment.yaml"
        text = yaml.safe_dump(_plain(config), sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
        path.write_text(_HEADER + text, encoding="utf-8")
        study.console.say(f"Saved the inferred settings and chosen members, to edit and run: {path}")
        return []


def _plain(value: Any) -> Any:
    """Plain YAML without unset settings, in which Hydra reads a name such as `${x}` as text."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items() if each != ()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", str(value)) if isinstance(value, str | Path) else value
