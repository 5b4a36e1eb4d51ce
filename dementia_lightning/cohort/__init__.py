"""A manifest as typed records, and splits of its participants."""
