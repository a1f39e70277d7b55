import pytest

import harness
from harness import HarnessError
from tests.packages import install, member


def test_a_broken_plugin_fails_only_the_runs_that_use_it(toy, site):
    (install(site, "cracked") / "__init__.py").write_text("raise RuntimeError('planted fault')\n")
    assert toy.run("command=plan")["to_run"].sum() == 6
    with pytest.raises(HarnessError, match=r"cracked.model:Flat \(cracked 1.0\) failed to load.*planted fault"):
        toy.run("command=plan", member("flat", "flat"))


def test_a_clash_of_plugins_names_both_and_either_can_be_named_in_full(toy, site):
    install(site, "left"), install(site, "right")
    with pytest.raises(HarnessError, match="'flat' is claimed by") as caught:
        toy.run("command=plan", member("flat", "flat"))
    assert all(f"({name} 1.0)" in str(caught.value) for name in ("left", "right"))
    assert "flat" in toy.run("command=plan", "only=flat", member("flat", "right.model:Flat")).index


@pytest.mark.parametrize(("name", "other"), [("auto", r"\(kaggle-harness "), ("planes", r"\(this folder\)")])
def test_a_clash_of_configs_names_both_and_stops_only_its_own_runs(toy, site, name, other):
    install(site, f"rival_{name}", experiment=name)
    with pytest.raises(HarnessError, match=f"experiment/{name} is both") as caught:
        toy.run(experiment=name)
    assert caught.match(other)
    assert caught.match(rf"\(rival_{name} 1.0\)")
    assert len(toy.run("command=plan")) == 2


def test_the_list_gives_parameters_origins_and_problems(toy, site, capsys):
    (install(site, "listed", experiment="theirs") / "model.py").write_text("import absent_library\n")
    table = harness.run("command=plugins").set_index(["kind", "name"])
    assert table.loc[("model", "lightgbm"), "origin"].startswith("kaggle-harness ")
    assert "num_leaves=" in table.loc[("model", "lightgbm"), "parameters"]
    assert table.loc[("experiment", "theirs"), "origin"] == "listed 1.0"
    assert list(table.index[table["problem"] != ""]) == [("model", "flat")]
    assert "absent_library" in capsys.readouterr().out
