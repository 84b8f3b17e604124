"""The settings of the random tests."""

import os

SEED = int(os.environ.get("BERTH_SEED", 1))
# They run so many times as long.
LENGTH = int(os.environ.get("BERTH_LENGTH", 1))
