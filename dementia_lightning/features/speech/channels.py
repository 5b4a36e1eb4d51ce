"""Telling the participant from the examiner when each has a channel."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from dementia_lightning.errors import UserError
from dementia_lightning.features.speech.activity import SILENT, Flags, Powers
from dementia_lightning.features.speech.speaker import UNCLEAR, WHERE

_SMOOTHED_FRAMES = 5
_APART, _FURTHEST = 3.0, 25.0
"""Decibels between two channels."""


def nearer(own: Powers, other: Powers, own_speech: Flags, other_speech: Flags) -> Flags:
    """The frames in which the voice is nearer to the microphone of the channel `own`.

    Each microphone also hears the other person, and their gains may differ. So the line is drawn
    halfway between the balance when one channel is loud and the balance when the other is.
    """
    if not (own_speech.any() and other_speech.any()):
        return own_speech
    ours, theirs = (
        10 * np.log10(uniform_filter1d(power.astype(float), _SMOOTHED_FRAMES).clip(SILENT / 1e4))
        for power in (own, other)
    )
    balance = ours - theirs
    high = np.quantile(balance[_loud(ours, own_speech)], 0.9)
    low = np.quantile(balance[_loud(theirs, other_speech)], 0.1)
    if high - low <= 2 * _APART:  # One may be quieter, as a recorder's safety track is.
        raise UserError(
            f"its channels carry the same sound, so they do not tell who speaks. {WHERE} to "
            "`alone` or to a transcript's label, or leave it empty for a video.",
            cause=UNCLEAR,
        )
    line = float(np.clip([low, high], -_FURTHEST, _FURTHEST).mean())
    return np.asarray(own_speech & (balance > line))


def _loud(level: Powers, speech: Flags) -> Flags:
    return np.asarray(speech & (level > np.quantile(level[speech], 0.98) - 10))
