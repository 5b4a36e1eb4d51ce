"""`make gpu-check`, as far as it goes without a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.gpu_check.__main__ import report
from benchmarks.gpu_check.plan import Row

ROOT = Path(__file__).parents[1]
ABSENT = """
    ai_edge_litert av chardet hydra hydra_plugins omegaconf openpyxl platformdirs plotly pose_format
    python_calamine pytorch_ranger ray silero_vad submitit torch_optimizer wandb wandb_workspaces
    xlrd
"""
"""Our dependencies that a GPU image does not usually have."""


def make(tmp_path, *words):
    blocking = f"import sys; sys.modules.update(dict.fromkeys({ABSENT.split()}))"
    (tmp_path / "sitecustomize.py").write_text(blocking)
    bare = {"PYTHONPATH": str(tmp_path), "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    line = ["make", "gpu-check", f"PYTHON={sys.executable}", *words]
    return subprocess.run(line, cwd=ROOT, env=os.environ | bare, capture_output=True, text=True)


def test_the_rehearsal_passes_every_check_offline_and_without_most_dependencies(tmp_path):
    done = make(tmp_path, "REHEARSE=1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "says nothing of a GPU" in done.stdout
    passed = [line.split()[0] for line in done.stdout.splitlines() if line.endswith(" ok")]
    assert passed == ["Flow:", "Training", "Training", "Training:", *["Stored"] * 6]
    assert "against plain Lightning in bf16" in done.stdout


@pytest.mark.slow
def test_without_a_gpu_it_fails_with_one_line(tmp_path):
    done = make(tmp_path)
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("make")]
    assert (done.returncode, "sees no GPU" in line) == (2, True)


def test_a_mismatch_or_an_error_fails_but_a_missed_speed_does_not(capsys):
    def broken():
        yield Row.gap("near", 0.02)
        raise RuntimeError("CUDA error")

    rows = [Row.gap("far", 0.021), Row.gap("NaN", float("nan")), Row.speed("slow", 2, 1, goal=5)]
    assert report({"broken": broken, "later": lambda: rows}) == ["broken", "far", "NaN"]
    assert "missed" in capsys.readouterr().out
