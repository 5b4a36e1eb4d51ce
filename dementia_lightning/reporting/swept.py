"""Finding the settings that tell configurations apart."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dementia_lightning.cohort.rows import grouped
from dementia_lightning.files import fingerprint
from dementia_lightning.reporting.configuration import Configuration
from dementia_lightning.runs.superseded import INPUT_KEYS

UNSET = "unset"
RECORDINGS = "data.recordings"
"""Stands in for the manifest, whose path is never a setting, when runs read different ones."""
_NAMES = {
    "data": "kind of data",
    "epoch_samples": "samples a recording in each epoch",
    "model.cost": "SVM cost",
    "model.finetune": "trained layers",
    "optimizer": "optimiser",
    "optimizer.lr": "learning rate",
    "optimizer.weight_decay": "weight decay",
    "trainer.max_epochs": "epochs",
    "data.clip_seconds": "clip length (s)",
    "data.image_size": "image size (px)",
}


def described(configurations: Sequence[Configuration]) -> dict[Configuration, dict[str, Any]]:
    """Each one's settings, with a short hash of its data or code where only those differ."""
    found = {c: dict(c.settings) for c in configurations}
    current = [c for c in configurations if not (c.superseded or c.run.info.debug)]
    current = [c for c in current if not c.run.info.members]
    by_input = grouped(
        current, lambda c: tuple(map(({"data.visits": "all"} | c.settings).get, INPUT_KEYS))
    )
    for alike in by_input.values():
        if len({c.run.info.data_hash for c in alike}) > 1:
            for c in alike:
                found[c][RECORDINGS] = c.run.info.data_hash[:6]
    for twins in grouped(current, lambda c: fingerprint(found[c])).values():
        for c in twins if len(twins) > 1 else ():
            found[c]["code"] = fingerprint(c.run.info.code)[:6]
    return found


def key_name(key: str) -> str:
    """A setting in words, for an axis or a column."""
    group, _, name = key.rpartition(".")
    words = _NAMES.get(
        key, name if group in ("", "model", "data", "trainer") else f"{group} {name}"
    )
    return words[0].upper() + words[1:].replace("_", " ")


def in_order(values: Iterable[Any]) -> list[Any]:
    """A key's values: numbers by size, and then text, in which `resnet101` follows `resnet50`."""

    def order(value: Any) -> tuple[bool, Any]:
        is_text = not isinstance(value, int | float)
        return is_text, re.sub(r"\d+", lambda n: n[0].zfill(12), str(value)) if is_text else value

    return sorted(values, key=order)


def owners(key: str) -> tuple[str, str]:
    """The choices that may bring a key with them, as `optimizer` brings `optimizer.lr`."""
    return "model", key.partition(".")[0]


def swept_keys(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys that were varied.

    A key is left out if it only changes along with one of its `owners`. What the runs read is
    never left out, even if each model read something else.
    """

    def varies(key: str, given: Iterable[str], among: Iterable[Mapping[str, Any]]) -> bool:
        fixed = [other for other in given if other != key]
        alike = grouped(among, lambda row: tuple(row.get(other) for other in fixed))
        return any(len({row.get(key, UNSET) for row in rows}) > 1 for rows in alike.values())

    in_order = dict.fromkeys(key for row in settings for key in row)
    keys = sorted(in_order, key=lambda key: (key != "model", not key.startswith("model")))
    swept = [
        key
        for key in keys
        if varies(
            key,
            () if key in ("data", RECORDINGS) else owners(key),
            (row for row in settings if key in row),
        )
    ]
    for key in keys:  # A key that only some runs were given may be all that tells them apart.
        if key not in swept and varies(key, swept, settings):
            swept.append(key)
    return [key for key in keys if key in swept]
