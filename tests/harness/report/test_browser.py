import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.harness.report.competitions import KINDS, STRONG, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_draws_from_one_file_and_runs_nothing(browser, tmp_path, kind):
    address = (run(tmp_path, kind, keep_models=True).folder / "report.html").as_uri()
    # Without the page's own policy, so that escaping alone is tested.
    page, requests, problems = browser.new_page(bypass_csp=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: problems.append(message.text))
    page.goto(address)

    assert requests == [address]
    assert problems == []
    assert STRONG in page.locator("#features-1").inner_text()
    assert page.locator("#verdict strong").bounding_box()["y"] < 300
    curves = page.locator("#calibration-1 figure").first.locator("polyline").all()
    assert max(curve.bounding_box()["width"] for curve in curves) > 100
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.close()
