import os
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from dementia_lightning.cache import Cache
from tests.commands import require

SHARED = Path(__file__).parents[2] / "shared"

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", RAY_USAGE_STATS_ENABLED="0")
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The same CPU tests anywhere. `make gpu-check` uses a GPU.
settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        require(*marker.args)
    if item.get_closest_marker("real_data") and not (SHARED / "data").is_dir():
        pytest.skip("the public recordings are not in ../shared/data")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    """The manifest of 8 synthetic face videos."""
    from dementia_lightning.synthetic.cohort import write_cohort

    return write_cohort("mmse", tmp_path_factory.mktemp("faces"), participants=8, seconds=6)


@pytest.fixture(scope="session")
def signers(tmp_path_factory):
    """The manifest of 12 synthetic signers."""
    from dementia_lightning.synthetic.cohort import write_cohort

    return write_cohort("bsl", tmp_path_factory.mktemp("signers"), participants=12, seconds=20)


@pytest.fixture(scope="session")
def warm_cache(tmp_path_factory):
    """A cache that tests share, so that the cohorts above are prepared once."""
    return Cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, warm_cache):
    """Runs a command line in `tmp_path`, checks its exit status, and returns what it printed."""
    from dementia_lightning.cli.main import run

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command(line, *more, status=0):
        name, *words = shlex.split(line)
        if name not in ("synth", "report", "export", "fetch"):
            words.insert(0, f"cache_dir={warm_cache.root}")
        returned = run([name, *words, *map(str, more)])
        printed = "".join(capsys.readouterr())
        assert returned == status, printed
        return printed

    return command
