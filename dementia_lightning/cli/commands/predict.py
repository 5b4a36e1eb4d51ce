"""`predict`: new recordings' scores."""

import sys

from dementia_lightning.cli.config import Config, cache_of
from dementia_lightning.errors import refuse
from dementia_lightning.experiment.prediction import OK, predict
from dementia_lightning.progress import say


def main(config: Config) -> None:
    """Score what can be scored, and fail at the end if anything could not be."""
    cache, manifest = cache_of(config), config.pop("data")
    del config["cache_dir"], config["cache_limit_gb"]
    table = predict(**config, **manifest, cache=cache, fork="torch" not in sys.modules).recordings
    scored = table.loc[table["status"] == OK, ["recording", "score", "decision", "usable"]]
    if len(scored):
        say(scored.to_string(index=False, float_format="%.2f", max_rows=50))
    say(f"{table['note'].iloc[0]}\nResults: {config['output']}")
    unscored = table[table["status"] != OK]
    refuse([f"{row.recording} has no score: {row.status}" for row in unscored.itertuples()])
