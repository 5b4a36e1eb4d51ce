"""The tables of a run folder, and their columns."""

from typing import Literal

TableName = Literal[
    "folds", "predictions", "curves", "recordings", "covariates", "measures", "elbows", "exclusions"
]
"""The CSV files of a finished run, and their columns.

- `folds`: repeat, fold, participant, split. Both numbers count from 0.
- `predictions`: participant, recording, sample, repeat, fold, split, label (0 or 1), score.
  The split `test` is what a run is ranked on. `protocol=clip_split` adds `train` and `heldout`.
  `protocol=external` adds `external`, scored once by every fold's model.
- `curves`: repeat, fold, epoch, then `train_loss` and whatever else was logged. It has no rows
  for a model that is fitted in one step.
- `recordings`: participant, recording, label, age, sex, site, visit, format, width, height, fps,
  seconds, bit_rate, sharpness, brightness, usable, samples, codec, left_out.
- `covariates`: participant, diagnosis, then `covariate:NAME` for each, with a row per recording.
- `measures`: participant, recording, sample, label, time, then a column per measure.
- `elbows`: participant, label, arm, offset (a bin's centre), share (of the participant's frames).
  It has no rows for face video.
- `exclusions`: participant, recording, label, cause, row, message. It is there only if rows of the
  manifest were left out as unusable.
"""

PREDICTION_COLUMNS = [
    "participant",
    "recording",
    "sample",
    "repeat",
    "fold",
    "split",
    "label",
    "score",
]
TEXT_COLUMNS = (
    "participant",
    "recording",
    "split",
    "sex",
    "site",
    "visit",
    "format",
    "codec",
    "diagnosis",
    "arm",
    "cause",
)
