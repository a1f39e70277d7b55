"""The harness installed away from the checkout: from wheels, from git, in a notebook and beside another package."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

from tests.toy import Toy

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"
BUILDER = EXAMPLES / "kaggle/build_wheels.py"
# The harness itself, and what Kaggle's image lacks.
NOT_BORROWED = ("__editable__", "kaggle_harness", "harness", "hydra", "skops", "prettytable")
MAIN_JOB = "+experiment=heavy_stack", "only=[xgb_core,lgb_lean]", "demo.train_rows=600", "demo.test_rows=200"
SMALL = "demo.original_rows=200", "shared.rounds=5", "folds.count=2", "executor.threads=1", "output.dir=out"


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_python(folder):
    """A venv with links to this one's libraries, so that none is installed again."""
    venv.create(folder, symlinks=True)
    (borrowed := folder / "borrowed").mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.startswith(NOT_BORROWED):
            (borrowed / path.name).symlink_to(path)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(f"{borrowed}\n")
    return folder / "bin/python"


def install(python, *arguments):
    call(python, "-m", "pip", "install", "--quiet", "--no-compile", *arguments)


def run_main_job(python, folder):
    (folder / "harness").mkdir(parents=True)
    assert call(python, "-c", "import harness; print(harness.__file__)", cwd=folder).startswith(str(python.parents[1]))
    call(python, "-m", "harness", *MAIN_JOB, *SMALL, cwd=folder)
    assert len(pd.read_csv(folder / "out/submission.csv")) == 200
    assert (folder / "out/report.html").exists()


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    call(sys.executable, BUILDER, folder)
    return folder


def test_the_wheel_holds_every_file_of_the_packages(wheels, tmp_path):
    runpy.run_path(str(BUILDER))["copy_sources"](tmp_path)
    shutil.unpack_archive(next(wheels.glob("kaggle_harness-*.whl")), tmp_path / "wheel", "zip")
    for source, package in (("harness", "harness"), ("plugins", "harness_plugins"), ("conf", "harness_conf")):
        files = [path.relative_to(tmp_path / source) for path in (tmp_path / source).rglob("*") if path.is_file()]
        assert [each for each in files if not (tmp_path / "wheel" / package / each).exists()] == []


def test_from_wheels_with_the_example_package(wheels, tmp_path):
    python = new_python(tmp_path / "venv")
    install(python, "--no-index", "--find-links", wheels, "kaggle-harness")
    run_main_job(python, tmp_path / "elsewhere")

    install(python, shutil.copytree(EXAMPLES / "plugin_package", tmp_path / "package"))
    call(python, "-m", "harness", "+experiment=example", "executor.threads=1", "output.dir=example", cwd=tmp_path)
    summary = json.loads((tmp_path / "example/summary.json").read_text())
    task = summary["tasks"]["main"]
    assert summary["members"]["fine"]["model"] == "centroids"
    assert "median" in [each["name"] for each in task["blends"]]
    assert [each["name"] for each in task["overlays"]] == ["temperature"]
    assert "4 passed" in call(python, "-m", "pytest", "-q", "package/tests", cwd=tmp_path)


def test_from_a_git_url(wheels, tmp_path):
    (repository := tmp_path / "repository").mkdir()
    runpy.run_path(str(BUILDER))["copy_sources"](repository)
    shutil.copy(EXAMPLES.parent / ".gitignore", repository)
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], ["commit", "--message", "All"]):
        call(*git, *step)
    python = new_python(tmp_path / "venv")
    install(python, "--find-links", wheels, f"git+{repository.as_uri()}")
    run_main_job(python, tmp_path / "elsewhere")


def test_the_notebook_on_a_kaggle_shaped_folder_twice(wheels, tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    root, python = tmp_path / "kaggle", new_python(tmp_path / "venv")
    shutil.copytree(Toy.create(tmp_path).folder / "toy", root / "input/competitions/toy")
    shutil.copytree(wheels, root / "input/datasets/me/wheels")
    (kernel := tmp_path / "kernels/offline").mkdir(parents=True)
    launch = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": launch, "display_name": "offline", "language": "python"}))
    variables = {"JUPYTER_PATH": tmp_path, "IPYTHONDIR": tmp_path / "ipython", "HARNESS_KAGGLE_ROOT": root}
    for name, value in (variables | {"KAGGLE_KERNEL_RUN_TYPE": "Batch", "PIP_CONFIG_FILE": os.devnull}).items():
        monkeypatch.setenv(name, str(value))

    def execute(*further):
        (root / "working").mkdir()
        notebook = nbformat.read(EXAMPLES / "kaggle/stack.ipynb", as_version=4)
        notebook.cells += [nbformat.v4.new_code_cell(each, metadata={"tags": ["raises-exception"]}) for each in further]
        place = {"metadata": {"path": root / "working"}}
        NotebookClient(notebook, kernel_name="offline", timeout=900, startup_timeout=300, resources=place).execute()
        return [output for cell in notebook.cells for output in cell.get("outputs", ())]

    def fits(outputs):
        lines = "".join(each.get("text", "") for each in outputs).splitlines()
        return [line.partition(": ")[2] for line in lines if "fits to run" in line]

    outputs = execute("harness.run('efort=quick')")
    assert fits(outputs) == ["6 fits to run, 0 cached.", "3 fits to run, 6 cached."]
    assert any("trees_gaps" in each.get("data", {}).get("text/html", "") for each in outputs)
    assert [line.partition(".")[0] for line in outputs[-1]["traceback"]] == ["Error: efort is not in the config"]
    submission = (root / "working/submission.csv").read_bytes()
    assert submission.count(b"\n") == 101

    earlier = root / "input/notebooks/me/stack"
    earlier.parent.mkdir(parents=True)
    (root / "working").rename(earlier)
    before = {path: path.stat().st_mtime_ns for path in earlier.rglob("*")}
    assert fits(execute()) == ["0 fits to run, 6 cached.", "0 fits to run, 9 cached."]
    assert (root / "working/submission.csv").read_bytes() == submission
    assert {path: path.stat().st_mtime_ns for path in earlier.rglob("*")} == before
