"""Plugin packages laid out in a folder as pip would install them."""

import sys

from harness.code.local import begin_run

MODEL = """\
import numpy as np

import harness


class Flat(harness.Model):
    kinds = ("binary",)

    def fit(self, train, valid, context):
        from {name}.level import LEVEL

        return LEVEL

    def predict(self, fitted, x, context):
        return np.full((len(x.values), 1), fitted)
"""


def install(folder, name, model="flat", level=0.25, experiment=None):
    """A package with one model, which predicts the `LEVEL` of a module that it imports late."""
    (folder / name / "conf/experiment").mkdir(parents=True)
    (folder / name / "__init__.py").touch()
    (folder / name / "model.py").write_text(MODEL.format(name=name))
    (folder / name / "level.py").write_text(f"LEVEL = {level}\n")
    if experiment:
        (folder / name / f"conf/experiment/{experiment}.yaml").write_text(f"# @package _global_\nname: {name}\n")
    (record := folder / f"{name}-1.0.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    entry_points = f"[harness.models]\n{model} = {name}.model:Flat\n[harness.configs]\n{name} = {name}.conf\n"
    (record / "entry_points.txt").write_text(entry_points)
    return folder / name


def site_folder(folder):
    """For a fixture: a folder on the path, of which nothing is remembered afterwards."""
    (site := folder / "site").mkdir()
    sys.path.insert(0, str(site))
    built_in = _built_in_plugins()
    yield site
    for name in [name for name in sys.modules if (site / name.partition(".")[0]).is_dir()]:
        del sys.modules[name]
    sys.path.remove(str(site))
    begin_run()
    # An edit makes the harness import every plugin package afresh, and other tests hold the earlier classes.
    if any(sys.modules.get(name) is not module for name, module in built_in.items()):
        for name in _built_in_plugins():
            del sys.modules[name]
        sys.modules.update(built_in)


def _built_in_plugins():
    return {name: module for name, module in sys.modules.items() if name.partition(".")[0] == "harness_plugins"}


def member(name, plugin):
    return f"+members.{name}={{model: {{plugin: '{plugin}'}}}}"
