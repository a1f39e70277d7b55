import os
from pathlib import Path

import pytest

from tests.toy import Toy


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("HARNESS_REAL_DATA")
    if not folder:
        pytest.skip("HARNESS_REAL_DATA is unset")
    return Path(folder).resolve()


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Toy.create(tmp_path)
