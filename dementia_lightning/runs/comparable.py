"""Which runs may be ranked together: those on the same people, labels and folds."""

from collections.abc import Mapping, Sequence
from typing import Any

from dementia_lightning.files import fingerprint

_OF_PEOPLE = [
    f"dementia_lightning.cohort.splits.{name}"
    for name in ("CrossValidation", "Holdout", "External")
]


def splits_people(settings: Mapping[str, Any]) -> bool:
    """Whether the protocol's folds follow from the participants' ids and labels alone."""
    return settings.get("protocol.class") in _OF_PEOPLE


def comparable(
    settings: Mapping[str, Any],
    people: Sequence[Mapping[str, int]],
    samples: Any,
    *,
    synthetic: bool,
    debug: bool,
) -> str:
    """The value of `RunInfo.comparable`.

    Args:
        settings: The run's flat settings.
        people: Each participant's class, in the cohort and then in the external one.
        samples: Plain data that says which samples there are. It counts only under a protocol
            that may split by them.
        synthetic: Whether the cohort was made up.
        debug: Whether the run is a trial, which has other folds than its settings say.
    """
    protocol = {key: value for key, value in settings.items() if key.startswith("protocol.")}
    protocol.pop("protocol.validation", None)  # It is taken from the training side.
    samples = None if splits_people(settings) else samples
    return fingerprint([people, protocol, samples, synthetic, debug])
