"""Each step timed beside the way that a user would otherwise do it."""
