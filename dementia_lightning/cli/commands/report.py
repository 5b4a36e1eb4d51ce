"""`report`: a sweep's results, from its run folders."""

from dementia_lightning.cli.config import Config
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.progress import say
from dementia_lightning.reporting.sweep import report


def main(config: Config) -> None:
    """Write the leaderboard, comparison and report, and print the first."""
    say(report(config["output"], Target(**config["decision"])))
