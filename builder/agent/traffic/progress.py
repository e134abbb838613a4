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
    done: int = 0
    start: float = field(default_factory=time.monotonic)

    def advance(self, requests: int, kernels: int) -> str:
        """Count further `requests`, and return a line with them and the `kernels` so far."""
        self.done += requests
        text = f"{self.done} of {self.total} requests, {kernels} kernels compiled"
        if self.total * _SHARE_FOR_AN_ESTIMATE <= self.done < self.total:
            seconds = (time.monotonic() - self.start) * (self.total - self.done) / self.done
            text += f", about {math.ceil(seconds / 60)} min left"
        return text
