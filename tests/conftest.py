import os
from pathlib import Path

import pytest
from hypothesis import settings

from dementia_lightning.cache import Cache

SHARED = Path(__file__).parents[2] / "shared"

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", RAY_USAGE_STATS_ENABLED="0")
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not (SHARED / "data").is_dir():
        pytest.skip("the public recordings are not in ../shared/data")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")
