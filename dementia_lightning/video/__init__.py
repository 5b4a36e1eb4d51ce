"""A video file as upright, square-pixel frames at wanted times."""
