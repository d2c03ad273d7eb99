"""Spaces out the requests to a host that limits their rate."""

import threading
import time

# The first refusal slows a host to 50 requests a second, and later ones down to one a second.
_FIRST_INTERVAL = 0.02
_LONGEST_INTERVAL = 1.0
# Limits are mostly counted by the second, so all the refusals within one second are one signal.
_SECONDS_BETWEEN_SLOWDOWNS = 1.0
_RECOVERY_PER_REPLY = 0.99


class Pacer:
    """Decides when the next request to one host may start. All threads share it."""

    def __init__(self) -> None:
        self._queue = threading.Lock()
        self._state = threading.Lock()
        self._interval = 0.0
        self._next_start = 0.0
        self._next_slowdown = 0.0

    def wait_for_turn(self) -> None:
        with self._queue:
            while (delay := self._claim_turn()) > 0:
                time.sleep(delay)

    def pause(self, seconds: float) -> None:
        """Hold back every request for this long, as Retry-After asks."""
        with self._state:
            self._next_start = max(self._next_start, time.monotonic() + seconds)

    def slow_down(self) -> None:
        """Halve the rate, since the host has refused a request without saying how long to wait."""
        with self._state:
            now = time.monotonic()
            if now >= self._next_slowdown:
                self._interval = min(max(2 * self._interval, _FIRST_INTERVAL), _LONGEST_INTERVAL)
                self._next_slowdown = now + _SECONDS_BETWEEN_SLOWDOWNS

    def speed_up(self) -> None:
        """Raise the rate a little, since the host has answered."""
        with self._state:
            self._interval *= _RECOVERY_PER_REPLY

    def _claim_turn(self) -> float:
        """Take the next turn if it is due. Otherwise return the seconds until it is."""
        with self._state:
            now = time.monotonic()
            if now < self._next_start:
                return self._next_start - now
            self._next_start = now + self._interval
            return 0
