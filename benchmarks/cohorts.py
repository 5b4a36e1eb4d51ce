"""Every model on every public cohort that it can read, as the table in docs/results.md.

The sweeps are kept in `runs/cohorts`, so a second call only finishes them.
"""

import re
from pathlib import Path

import pandas as pd

import dementia_lightning
from benchmarks.timing import SHARED_DATA, command

RESULTS = Path(__file__).parents[1] / "docs" / "results.md"
KEYPOINT_TASKS = {
    "REMAP: Parkinson's": ("remap/manifest.csv", "parkinsons"),
    "Gait: Parkinson's or normal": ("gait/parkinsons-or-normal.csv", "PD"),
    "Gait: severe or early arthritis": ("gait/arthritis-severity.csv", "severe"),
    "Gait: Parkinson's or arthritis": ("gait/parkinsons-or-arthritis.csv", "PD"),
}
_OF_VECTORS, _OF_IMAGES = ["linear", "shallow", "svm"], ["mcnn", "resnet50", "vgg16"]
_BASELINES = ["demographics", "metadata"]


def _row(name: str, manifest: str, positive: str, data: str, models: list[str]) -> str:
    output = Path("runs/cohorts", re.sub(r"\W", "-", manifest))
    command(
        f"train -m {data} data.manifest={SHARED_DATA / manifest} data.positive_label={positive} "
        f"data.unusable=exclude protocol.repeats=3 model={','.join(models)} logger=none "
        f"hydra/launcher=joblib output={output}"
    )
    results = dementia_lightning.load(output)
    board: pd.DataFrame = results.leaderboard.query("group == 1 and not superseded")
    cells = {row.model: f"{row.auroc:.2f}" for row in board.itertuples()}
    linear = board.set_index("model").loc["linear"]
    cells["linear"] += f" ({linear.auroc_low:.2f} to {linear.auroc_high:.2f})"
    people = results.groups[0].people.labels
    scores = (cells.get(model, "") for model in [*_OF_VECTORS, *_OF_IMAGES, *_BASELINES])
    return f"| {' | '.join([name, f'{people.sum()} + {(1 - people).sum()}', *scores])} |"


def main() -> None:
    """Train what is missing, and replace the page's first table."""
    header = ["cohort", "people", *(f"`{m}`" for m in [*_OF_VECTORS, *_OF_IMAGES, *_BASELINES])]
    lines = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    for name, task in KEYPOINT_TASKS.items():
        lines.append(_row(name, *task, "data=bsl", _OF_VECTORS + _OF_IMAGES))
    smile = "data=table data.features=smile_*"
    lines.append(_row("PARK smiles: Parkinson's", "smile/features.csv", "PD", smile, _OF_VECTORS))
    print(table := "\n".join(lines))
    page = re.sub(r"(?m)(^\|.*\n)+", lambda _: table + "\n", RESULTS.read_text(), count=1)
    RESULTS.write_text(page)


if __name__ == "__main__":
    main()
