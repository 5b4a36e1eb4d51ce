import pytest

from dementia_lightning.runs.sweep import Sweep
from tests.reporting.wandb_server import serving


@pytest.fixture
def sweep(tmp_path):
    return Sweep(tmp_path / "sweep")


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "home") as started:
        yield started
