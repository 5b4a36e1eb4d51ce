import pytest
from playwright.sync_api import sync_playwright

from dementia_lightning.runs.sweep import Sweep
from tests.commands import BROWSER, require
from tests.reporting.wandb_server import serving


@pytest.fixture
def sweep(tmp_path):
    return Sweep(tmp_path / "sweep")


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "home") as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    require("browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)
