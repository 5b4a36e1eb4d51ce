"""The docs' examples, run as a reader would, in an empty folder."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

from dementia_lightning.models import load_model
from tests.commands import in_new_process, runs

ROOT = Path(__file__).parents[1]


def follow(page, run_command):
    """Save each block that names its file, and run each bash block. Text blocks are output."""
    blocks = re.findall(
        r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL
    )
    for named_before, language, text in blocks:
        if language == "bash":
            for program, arguments in (line.split(" ", 1) for line in text.splitlines()):
                runpy.run_path(arguments) if program == "python" else run_command(arguments)
        elif language != "text":
            file = Path(named_before or re.match(r"# (\S+)", text)[1])
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)


def now_and_as_released(name):
    return pytest.mark.parametrize("page", [f"docs/{name}", f"tests/released_docs/{name}"])


@now_and_as_released("tutorial.md")
@pytest.mark.slow
def test_the_tutorial(cli, page):
    follow(page, cli)
    assert len(runs("runs/study")) == 3 + 3
    assert pd.read_csv("runs/external/leaderboard.csv")["external_auroc"].count() == 1
    assert "(external)" in Path("bundle/MODEL_CARD.md").read_text()
    assert pd.read_csv("scores/predictions.csv")["status"].tolist() == ["ok"]


@now_and_as_released("extending.md")
@pytest.mark.slow
def test_adding_a_model_a_data_set_a_callback_and_an_experiment(cli, tmp_path, monkeypatch, page):
    monkeypatch.setattr("dementia_lightning.cache.user_cache", lambda: tmp_path / "user-cache")

    def installed(line):
        return (
            cli(line) if line.startswith("synth") else in_new_process(*line.split(), "cache_dir=c")
        )

    follow(page, installed)
    if page.startswith("docs"):
        (svm,) = (run for run in runs("runs/light") if not run.info.baseline)
        assert load_model(svm.checkpoints()[0]).reads == ("light",)
        trained = svm.table("predictions").query("participant == 'S001'")
        again = pd.read_csv("light-scores/samples.csv")[f"fold_{trained['fold'].iloc[0]}"]
        assert again.tolist() == pytest.approx(trained["score"].tolist(), abs=1e-5)
    own = [run for run in runs("runs/mine") if not run.info.baseline]
    assert sorted(run.info.settings["model.dropout"] for run in own) == [0, 0.5]
    assert own[0].table("curves")["weight_norm"].nunique() == 2 * 3
    assert pd.read_csv("scores/predictions.csv")["samples"].tolist() == [4]

    line = "train experiment=mine data.manifest=cohort/manifest.csv output=runs/mine cache_dir=c"
    assert "Already done: 5" in cli(line)
    Path("my_model.py").write_text(Path("my_model.py").read_text() + "# Edited.\n")
    assert "Already done: 3" in cli(line)
    grid = "# @package _global_\nhydra: {sweeper: {params: {optimiser: 'adam,sgd'}}}"
    Path("conf/experiment/typo.yaml").write_text(grid)
    assert 'Did you mean "optimizer"' in cli(f"{line} experiment=typo", status=1)
    Path("conf/experiment/typo.yaml").write_text("seed: 1")
    assert "must start with" in cli(f"{line} experiment=typo", status=1)
    Path("conf/experiment/typo.yaml").write_text("# @package _global_\nmodel: {bakbone: resnet34}")
    assert 'Did you mean "model.backbone"' in cli(f"{line} experiment=typo", status=1)


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], (
                page,
                anchor,
            )
