"""What a bundle says of itself: its cohort, protocol, results and limits."""

import re
from collections.abc import Sequence
from typing import Any

from dementia_lightning import DISCLAIMER
from dementia_lightning.evaluation.metrics import from_plain
from dementia_lightning.reporting.exclusions import Exclusions
from dementia_lightning.reporting.findings import WARNINGS
from dementia_lightning.reporting.wording import counted, interval
from dementia_lightning.runs.folder import Run

_LIMITS = """\
- Scores assume that both classes are equally likely. They are not a person's risk.
- It knows only people, cameras and tasks like this cohort's. Test it on your own first.
- The results are those of single fold models, and `predict` uses their mean.
- A recording of the cohort is recognised, and scored by the fold models that left its person out.
  A new recording of that person is not, as a bundle has no ids: it gets an overconfident score.
- A recording far outside the cohort's range, or with far less material, gets no score.
- The weights were fitted to patients' recordings, and an SVM keeps some of its training vectors.
  Share the bundle as the cohort's consent allows."""


def model_card(run: Run, remarks: Sequence[str]) -> str:
    """The card, in Markdown, with no ids or paths. `remarks` go at the top, in bold."""
    info = run.info
    settings = [[key, value] for key, value in info.settings.items()]
    settings += [["views read", ", ".join(info.reads)]] * bool(info.reads)
    settings += [["member", name] for name in info.members]
    fits = info.fits + sum(member.info.fits for member in run.members())
    return "\n\n".join(
        [
            f'# Model card: {_text(info.settings["model"])} for "{_text(info.labels[1])}"',
            DISCLAIMER,
            *[f"**{WARNINGS['synthetic']}**"] * info.synthetic,
            *(f"**{_text(remark)}**" for remark in remarks),
            "```\ndementia-lightning predict run=THIS_FOLDER input=RECORDING output=scores\n```",
            "## Cohort",
            _cohort(run),
            *([_text(left_out.sentences())] if (left_out := Exclusions.of(run)) else []),
            "## Results",
            f"By participant under `protocol={info.settings['protocol']}`, with 95% intervals, "
            f"from {counted(fits, 'fold model')}. No figure in this table is corrected, "
            "and its decisions follow the model's own rule.",
            _results(run.metrics),
            "## Limits",
            _LIMITS,
            "## Settings and protocol",
            _table(["key", "value"], [*settings, *map(list, info.versions.items())]),
            "## Pretrained parts",
            "`models/` holds ImageNet or other weights from timm, Google's MediaPipe models "
            "(Apache-2.0) and any speech backbones, under their own licences.\n",
        ]
    )


def _cohort(run: Run) -> str:
    recordings, folds = run.table("recordings"), run.table("folds")
    external = recordings["participant"].isin(folds["participant"][folds["split"] == "external"])
    rows = []
    for (is_external, label), members in recordings.groupby([external, "label"]):
        people = members.groupby("participant").first()
        ages = people["age"].dropna().quantile([0.5, 0.25, 0.75])
        rows.append(
            [
                run.info.labels[label] + " (external)" * is_external,
                len(people),
                len(members),
                "{:.0f} ({:.0f} to {:.0f})".format(*ages) if ages.notna().all() else "unknown",
                ", ".join(
                    f"{n} {sex or 'unknown'}" for sex, n in people["sex"].value_counts().items()
                ),
                len(set(members["site"]) - {""}) or "unknown",
            ]
        )
    return _table(
        ["class", "participants", "recordings", "median age (quartiles)", "sex", "sites"], rows
    )


def _results(metrics: dict[str, Any]) -> str:
    splits = {"test": metrics} | {s: metrics[s] for s in metrics if s in ("external", "heldout")}
    names = [name for name, cell in metrics["participant"].items() if isinstance(cell, dict)]
    rows = [
        [name, *(interval(from_plain(s["participant"][name])) for s in splits.values())]
        for name in names
    ]
    return _table(["metric", *splits], rows)


def _table(header: list[str], rows: list[list[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(value: object) -> str:
    return re.sub(r"([\\`*\[\]<>|&!#])", r"\\\1", " ".join(str(value).split()))
