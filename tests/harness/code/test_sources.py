"""An installed package that changes under a live process never puts one code's results under the other's key."""

import importlib
import os
import py_compile
import sys

import pytest

from harness.code.local import begin_run
from harness.code.origins import origin_of, versions
from harness.composing import compose_config, to_settings
from harness.experiment import prepare
from harness.plan import experiment_members
from harness.scheduler import carry_out
from harness.study import open_study
from tests.packages import install, member

FLAT = member("flat", "flat"), "only=flat", "folds.run=[0,1]"


def fitted(toy):
    result = toy.run(*FLAT)
    return result.summary["fits_run"], result.test["flat"].iloc[0]


def test_an_edit_between_runs_is_taken_up(toy, site):
    level = install(site, "between") / "level.py"
    assert fitted(toy) == (2, 0.25)
    level.write_text("LEVEL = 0.75\n")
    assert fitted(toy) == (2, 0.75)
    level.write_text("# As before.\nLEVEL = 0.25\n")
    assert fitted(toy) == (0, 0.25)


def test_bytecode_from_before_an_edit_of_the_same_size_and_second_is_not_run(toy, site):
    level = install(site, "hasty") / "level.py"
    os.utime(level, (1000.1, 1000.1))
    os.utime(py_compile.compile(level), (1000.2, 1000.2))
    level.write_text("LEVEL = 0.75\n")
    os.utime(level, (1000.3, 1000.3))
    assert fitted(toy) == (2, 0.75)


def test_an_edit_after_the_import_and_before_the_first_run(toy, site):
    level = install(site, "early") / "level.py"
    importlib.invalidate_caches()
    assert importlib.import_module("early.level").LEVEL == 0.25
    begin_run()
    level.write_text("LEVEL = 0.5 + 0.25\n")
    assert fitted(toy) == (2, 0.75)


@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=pytest.mark.slow)], ids=["in process", "in workers"])
def test_an_edit_between_the_key_and_the_fit_waits_for_the_next_run(toy, site, threads):
    level = install(site, f"during{threads}") / "level.py"
    begin_run()
    study = open_study(to_settings(compose_config(["+experiment=toy", *FLAT, f"executor.threads={threads}"])))
    plan, _ = prepare(study, experiment_members(study))
    level.write_text("LEVEL = 0.75\n")
    outcome = carry_out(study, plan)
    outcome.raise_failures()
    assert outcome.finished["flat"].test[0, 0] == 0.25
    assert fitted(toy) == (2, 0.75)


def test_a_library_upgraded_after_its_import_is_neither_version(site):
    (site / "maths").mkdir()
    (site / "maths/__init__.py").write_text("__version__ = '1.0'\n")
    (record := site / "maths-1.0.dist-info").mkdir()

    def found(version):
        (record / "METADATA").write_text(f"Name: maths\nVersion: {version}\n")
        begin_run()
        return versions({"maths"})["maths"]

    assert found("1.0") == "1.0"
    importlib.import_module("maths")
    assert (origin_of("maths"), found("1.0"), found("2.0")) == ("library", "1.0", "2.0 with 1.0 loaded")
    del sys.modules["maths"]
    assert found("2.0") == "2.0"
