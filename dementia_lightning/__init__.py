"""Screening for mild cognitive impairment from video. A research tool, not a medical device."""

__version__ = "0.1.0"

DISCLAIMER = "This is a research tool, not a medical device: its scores are not a diagnosis."
