"""Waits that end as soon as they can."""

import time

# Only a failing test waits so long, so it can allow for a sanitizer on a busy machine.
PATIENCE = 60


def eventually(test, what="it", patience=PATIENCE):
    """Returns the first true value of `test()`. `what` may be a function, called on failure."""
    deadline = time.monotonic() + patience
    pause = 0.01
    while not (value := test()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {patience} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(1.3 * pause, 0.1)
    return value


def throughout(seconds, test, what="it"):
    """Fails if `test()` is false at any look in that time."""
    deadline = time.monotonic() + seconds
    while test():
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
    raise AssertionError(f"{what} did not hold for {seconds} s")
