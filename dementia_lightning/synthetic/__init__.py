"""Made-up cohorts, written as real files. They are never clinical evidence."""
