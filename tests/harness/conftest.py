import pytest

from tests.packages import site_folder


@pytest.fixture
def site(tmp_path):
    yield from site_folder(tmp_path)
