"""Tells an index that did not answer uv from one that has nothing to fit."""

from __future__ import annotations

import re

from builder.errors import MissingError


def index_failure(said: str, what: str) -> MissingError | None:
    """uv also finds "no solution" where the index refused the credentials."""
    if "No solution found" in said and not re.search(r"\b40[13]\b", said):
        return None
    remedy = "Check pip's index, credentials, proxy and CA settings (`pip config list`)."
    return MissingError(f"{what}: {said}", remedy, fault="index-unreachable")
