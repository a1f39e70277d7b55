"""Every command of docs/new-competition.md, as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[3] / "docs/new-competition.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
@pytest.mark.real_data
def test_the_page_does_what_it_says(real_data, tmp_path):
    (tmp_path / "data/titanic").mkdir(parents=True)
    shutil.make_archive(tmp_path / "data/titanic/titanic", "zip", real_data / "kaggle/titanic")
    (tmp_path / "family.py").write_text(*blocks("python"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(commands):
        done = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    first, checked, copied, changed, with_block, compared = map(run, blocks("sh"))
    assert first.startswith(*blocks("text"))
    assert "is valid: 418 rows" in checked
    assert "; 0 fits run" in copied
    assert "; 10 fits run" in changed
    assert "; 10 fits run" in with_block
    assert "+family" in compared
