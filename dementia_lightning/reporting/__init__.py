"""Figures, pages and W&B: views of the run folders."""
