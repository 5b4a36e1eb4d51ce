"""Each step timed beside the way that a user would otherwise do it."""

import os

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # The commands set it, so baselines get it too.
