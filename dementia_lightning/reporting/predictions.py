"""What `predict` returns, prints and writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from dementia_lightning.cohort.rows import alike, listed
from dementia_lightning.errors import UserError
from dementia_lightning.evaluation.metrics import as_plain
from dementia_lightning.files import write_csv, write_text
from dementia_lightning.reporting.page import is_our_page
from dementia_lightning.reporting.pictures import NOT_A_DEVICE
from dementia_lightning.reporting.verdict import Verdict
from dementia_lightning.reporting.wording import paragraph
from dementia_lightning.runs.overwriting import check_output

OK = "ok"
TITLE = "Predictions"
_RESULTS = ["recording", "participant", "score", "decision", "status", "usable", "samples"]
_MEMBERSHIP = ["in_cohort", "fold_models"]
_AGREEMENT = ["fold_low", "fold_high", "folds_positive", "samples_positive"]
_CAVEATS = {
    "synthetic": "trained on synthetic data",
    "confounded": "The result is confounded",
    "superseded": "It is superseded",
    "code changed": "has changed since training",
}
"""Each mark, and the words by which a note or a verdict, even a stored one, says it."""


@dataclass(frozen=True)
class Predictions:
    """What `predict` found.

    Attributes:
        recordings: The table in `predictions.csv`, with a row per recording. `status` is `ok`, or
            the reason why there is no `score` and `decision`.
        samples: The scores over time, with each fold model's own as `fold_K`. That is empty for a
            model that trained on the person. An ensemble has those of each `run`.
        contributions: For a linear model, a row for each scored recording that adds up to its
            log-odds: the intercept, each named feature and each image view.
        verdict: Which run was used, and how it did when it was tested.
        device: What the models ran on.
    """

    recordings: pd.DataFrame
    samples: pd.DataFrame
    contributions: pd.DataFrame | None
    verdict: Verdict
    device: str

    @classmethod
    def of(
        cls,
        results: pd.DataFrame,
        samples: pd.DataFrame,
        contributions: pd.DataFrame | None,
        verdict: Verdict,
        note: str,
        device: str,
    ) -> Self:
        """Put the note and the verdict in every row, so that a copied row keeps them."""
        auroc = as_plain(verdict.auroc)
        table = results[_RESULTS].assign(
            note=note,
            **results[_MEMBERSHIP].astype({"in_cohort": "boolean"}),
            run=verdict.run,
            auroc=auroc["value"],
            auroc_low=auroc["low"],
            auroc_high=auroc["high"],
            beats_chance=verdict.beats_chance,
            beats_baselines=verdict.beats_baselines,
            optimistic=verdict.optimistic,
            verdict=verdict.text,
            adds=verdict.adds,
            adds_to_recording=verdict.adds_to_recording,
            threshold=verdict.threshold,
            **results[_AGREEMENT],
        )
        return cls(table, samples, contributions, verdict, device)

    @property
    def results(self) -> pd.DataFrame:
        """`recordings` without the columns that are the same in every row."""
        return self.recordings[_RESULTS + _MEMBERSHIP + _AGREEMENT]

    @property
    def marks(self) -> list[str]:
        """The caveats, each in a few words, for what is downloaded from the page."""
        verdict, said = self.verdict, " ".join(self.remarks())
        unbeaten = "the baselines" * (verdict.beats_baselines is False)
        unbeaten = unbeaten if verdict.beats_chance else "chance"
        return [
            NOT_A_DEVICE,
            *(mark for mark, words in _CAVEATS.items() if words in said),
            *["optimistic"] * verdict.optimistic,
            *[f"not shown to beat {unbeaten}"] * bool(unbeaten),
        ]

    def remarks(self) -> list[str]:
        """The paragraphs that go with the scores."""
        members = int(self._scored["in_cohort"].sum())
        known = (
            f"In the training cohort: {members} of the scored recordings. Only the fold models "
            "that left that person out scored each."
        )
        note = self.recordings["note"].iloc[0]
        return [*[known] * bool(members), self.verdict.text, note, f"Device: {self.device}"]

    def summary(self) -> str:
        """The scores and remarks, for the terminal."""
        shown = ["recording", "score", "decision", "usable"]
        shown += ["fold_low", "fold_high"] * bool(self._scored["fold_low"].count())
        shown += _MEMBERSHIP * bool(self._scored["in_cohort"].any())
        table = self._scored[shown].to_string(index=False, float_format="%.2f", max_rows=50)
        remarks = [paragraph(text) for text in self.remarks()]
        return "\n".join([table] * bool(len(self._scored)) + remarks)

    def problems(self) -> list[str]:
        """A sentence for each cause for which recordings have no score."""
        unscored = self.recordings[self.recordings["status"] != OK].itertuples()
        return [
            f"{first.recording} has no score: {first.status}"
            + f" The same goes for {listed([row.recording for row in others])}." * bool(others)
            for first, *others in alike(unscored, lambda row: str(row.status))
        ]

    def write(self, folder: Path, page: str | None) -> None:
        """Write the tables and any page, readable by their owner alone."""
        write_csv(folder / "predictions.csv", self.recordings)
        write_csv(folder / "samples.csv", self.samples)
        for name in ("contributions.csv", "predictions.html"):
            (folder / name).unlink(missing_ok=True)
        if self.contributions is not None:
            write_csv(folder / "contributions.csv", self.contributions.reset_index())
        if page:
            write_text(folder / "predictions.html", page)

    @property
    def _scored(self) -> pd.DataFrame:
        return self.recordings[self.recordings["status"] == OK]


def check_prediction_files(folder: Path, source: Path) -> None:
    """Refuse a folder in which predictions would overwrite a file that is not an earlier one."""
    headers = {
        "predictions.csv": ",".join(_RESULTS),
        "samples.csv": "participant,recording,sample,time",
        "contributions.csv": "recording,participant,",
    }
    check_output(folder, headers, source)
    if (page := folder / "predictions.html").exists() and not is_our_page(page, TITLE):
        raise UserError(f"{page} would be overwritten. Choose another output.")
