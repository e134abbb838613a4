"""Says how far a server has come with the requests of a warm-up or a proof."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field

_SHARE_FOR_AN_ESTIMATE = 0.05


@dataclass
class TrafficProgress:
    """Counts the requests that are done, and estimates the time that the others will take."""

    total: int
    kernels: int = 0
    done: int = 0
    last_report: float = field(default_factory=time.monotonic)
    _timed_requests: int = 0
    _timed_seconds: float = 0

    def advance(self, requests: int, kernels: int) -> str:
        """Count further `requests`, and return a line with them and the `kernels` so far."""
        now = time.monotonic()
        # Most compiles come with the first requests, so they say nothing about the later ones.
        if kernels == self.kernels:
            self._timed_requests += requests
            self._timed_seconds += now - self.last_report
        self.done, self.kernels, self.last_report = self.done + requests, kernels, now
        text = f"{self.done} of {self.total} requests, {kernels} kernels compiled"
        if self._timed_requests >= self.total * _SHARE_FOR_AN_ESTIMATE and self.done < self.total:
            seconds = (self.total - self.done) * self._timed_seconds / self._timed_requests
            text += f", about {math.ceil(seconds / 60)} min left"
        return text
