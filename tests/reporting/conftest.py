import pytest

from dementia_lightning.runs.sweep import Sweep


@pytest.fixture
def sweep(tmp_path):
    return Sweep(tmp_path / "sweep")
