"""Waiting for a condition, which is how everything here avoids fixed sleeps."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Only a failure takes this long, so it is sized for a badly overloaded machine.
DEFAULT_TIMEOUT_S = 60.0
FIRST_PAUSE_S = 0.005
LONGEST_PAUSE_S = 0.2


def wait_for(probe: Callable[[], T | None], what: str = "a condition", timeout_s: float = DEFAULT_TIMEOUT_S) -> T:
    """Calls `probe` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout_s
    pause_s = FIRST_PAUSE_S
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:g} s for {what}")
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, LONGEST_PAUSE_S)
    return result
