"""`participants.csv`: whom a run got right, and the number under which the report shows them."""

import pandas as pd

from dementia_lightning.evaluation.votes import is_positive
from dementia_lightning.files import csv_text, write_text
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.runs.folder import PARTICIPANTS, Run

_COLUMNS = ["participant", "label", "score", "decision", "number", "votes", "right", "split"]


def numbered(configuration: Configuration, split: str = "test") -> pd.DataFrame:
    """A row for each participant of its `run`, with their means over the repeats.

    `support` is what decides: the share of positive samples under a vote, and otherwise the score.
    People are numbered by class and by that, so that a number does not lead back to an id.
    """
    units = configuration.units("participant", split).query("seed == 0")
    units = units.assign(right=units["positive"] == units["label"])
    people = units.groupby(["participant", "label"], as_index=False)[
        ["score", "support", "right"]
    ].mean()
    people = people.sort_values(["label", "support", "score"], ignore_index=True)
    return people.assign(number=people.index + 1, positive=is_positive(people["support"]))


def write_participants(configuration: Configuration) -> None:
    """Write the file into the folder of each of its finished runs."""
    for alone in configuration.by_seed():
        run = alone.run
        splits = filter(alone.has_split, ("test", "heldout", "external"))
        text = csv_text(
            pd.concat(_named(run, numbered(alone, s)).assign(split=s) for s in splits)[_COLUMNS]
        )
        if not ((file := run.path / PARTICIPANTS).is_file() and file.read_text("utf-8") == text):
            write_text(file, text)


def _named(run: Run, people: pd.DataFrame) -> pd.DataFrame:
    names = dict(enumerate(run.info.labels))
    return people.assign(
        label=people["label"].map(names),
        decision=people["positive"].astype(int).map(names),
        votes=people["support"] if run.info.decision == "vote" else None,
    )
