"""Each mistake gets one short message and a non-zero exit."""

import re
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from harness import HarnessError
from harness.__main__ import main
from harness.composing import compose_config, to_settings
from harness.settings import DATA_PLACEHOLDERS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["+experiment=heavy_stak"], "no experiment 'heavy_stak'. Did you mean 'heavy_stack'?"),
        (["experiment=toy"], "Write +experiment=NAME"),
        (["efort=quick"], "efort is not in the config. Did you mean 'effort'"),
        (["+efort=quick"], "efort is not a setting. Did you mean 'effort'?"),
        (["effort=fast"], "Choose from: quick, standard, max"),
        (["heavy_stack"], "The override 'heavy_stack' cannot be read"),
        (["data.dir=a(1)"], "inner quotes"),
        (["only=a,b"], "Write a list as [a,b]"),
        (["data=toy"], "data is a section"),
        (["~members.absent"], "members.absent"),
        (["name=${absent}"], "name: Interpolation key 'absent' not found"),
        (["+experiment=crooked"], "crooked.yaml"),
        (["executor=ray"], "no executor 'ray'. Choose from: dask, local"),
        (["command=plann"], "Did you mean 'plan'?"),
        (["+experiment=toy", "executor=dask"], "needs executor.address"),
        (["+experiment=planes", "members.first.model.plugin=absent:Plane"], "No module named 'absent'"),
        (["-m", "+experiment=toy,absent"], "no experiment 'absent'"),
        (["-m", "folds.cont=2,3"], "Did you mean 'count'"),
        (["-m", "hydra/launcher=jobib"], "Did you mean 'joblib'?"),
        (["-m", "folds.count=range("], "cannot be read"),
        (["--data.dir=toy"], "no option --data.dir=toy"),
        (["--resolve"], "--cfg"),
    ],
)
def test_a_mistake(toy, capsys, arguments, message):
    (toy.folder / "conf/experiment/crooked.yaml").write_text("members: {a: [}\n")
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    said = caught.value.code
    assert said.startswith("Error: ")
    assert message in said
    assert (len(said) < 400, "\n" in said, capsys.readouterr().err) == (True, False, "")


def test_help_names_the_users_experiments_and_says_what_each_command_does(toy, capsys):
    main(["--help"])
    page = capsys.readouterr().out
    assert "planes, toy" in page
    commands = page.partition("Commands\n")[2].partition("\n\n")[0].splitlines()
    assert "  plan      what is cached, what would run and why" in commands
    assert all(len(line.split()) > 3 for line in commands)


def test_the_config_can_be_printed(toy, capsys):
    main(["+experiment=toy", "--cfg", "job", "--resolve"])
    assert "plugin: target_encoding" in capsys.readouterr().out


def test_every_setting_that_a_message_or_page_names_can_be_typed_as_written():
    root, config = Path(__file__).parents[2], OmegaConf.to_container(compose_config(["executor=dask"]))
    paths = [root / "README.md", *(root / "docs").glob("*.md"), *root.glob("harness/**/*.py")]
    text = "".join(path.read_text() for path in (*paths, *root.glob("plugins/**/*.py")))
    named = {pair for pair in re.findall(r"(?<![+~\w.])([a-z_]+)\.([a-z_]+)=(?!=)", text) if pair[0] in config}
    assert ("data", "encoding") in named
    assert [f"{section}.{key}" for section, key in named if key not in config[section]] == []


@pytest.mark.parametrize("override", ["data.types={day:text}", "+data.types={day:text}", "+data.types.day=text"])
def test_a_data_setting_is_taken_with_or_without_a_plus(toy, override):
    data = toy.run(override, "only=line", "data.sample=false").study.data
    assert (data.frame["day"].dtype, data.sample) == ("category", None)


def test_only_placeholders_lose_their_nulls():
    assert {key for key, value in compose_config([]).data.items() if value is None} == DATA_PLACEHOLDERS
    assert to_settings(compose_config(["+data.limit=null"])).data == {"plugin": "files", "limit": None}


def test_files_can_be_named_without_a_folder(toy):
    files = ["data.dir=null", "data.train=toy/train.csv", "data.test=toy/test.csv", "only=line"]
    with pytest.raises(HarnessError, match=r"data\.sample=FILE, or data\.sample=false"):
        toy.run(*files)
    with pytest.raises(HarnessError, match=r"data\.sample: absent\.csv does not exist"):
        toy.run(*files, "data.sample=absent.csv")
    assert toy.run(*files, "data.sample=toy/sample_submission.csv").submission.equals(toy.run("only=line").submission)


def test_the_full_error_reaches_into_a_workers_fit(toy, monkeypatch):
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    printed, _ = toy.start("+members.first.model.fault=raise", "only=first", "executor.threads=2").communicate()
    assert 'raise ValueError("planted fault")' in printed
    assert re.search(r"planted fault \(at .*mine\.py:\d+\)", printed)
