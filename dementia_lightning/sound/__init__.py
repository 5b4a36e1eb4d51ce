"""Sound files and sound tracks, and transcripts."""
