"""Prediction tables as votes, metrics, intervals and comparisons."""
