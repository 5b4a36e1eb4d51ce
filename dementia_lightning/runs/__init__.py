"""The run folder's format, read and written."""
