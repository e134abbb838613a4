"""Follows what a process did after an error, to tell whether that error ended it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Aftermath:
    """What the rest of a log shows about one of its error lines."""

    line: int
    process: str
    """The process's label in the log, such as its pid. Empty if the lines carry none."""
    only_logged: bool
    """It is a logger's message, and no part of an exception."""
    continued: bool = False
    """The same process logged progress afterwards."""
    served: bool = False
    """The server was up afterwards."""
    superseded: bool = False
    """A later failure is not known to follow from it."""

    @property
    def ended_process(self) -> bool:
        """Whether nothing in the log speaks against this being the fatal error."""
        return not (self.superseded or self.served or self.continued)

    @property
    def survived(self) -> bool:
        """Whether the process got past this line, and failed later for another reason."""
        return self.superseded and self._went_on

    def note_failure(self, line: int, *, may_follow: bool) -> None:
        """Take a later failure into account.

        `may_follow` marks one that an exception brings about: the next in its chain, or a crash.
        """
        if line > self.line and (self._went_on or not may_follow):
            self.superseded = True

    @property
    def _went_on(self) -> bool:
        return self.only_logged or self.continued or self.served
