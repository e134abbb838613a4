"""Leaves out the modules that a recipe wants only with certain versions of a package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version


def left_out(
    modules: Sequence[str], only_with: Mapping[str, str], versions: Mapping[str, str]
) -> dict[str, str]:
    """Returns a reason for each module whose requirement `versions` does not meet."""
    reasons = {}
    for module in filter(only_with.__contains__, modules):
        requirement = Requirement(only_with[module])
        version = versions.get(canonicalize_name(requirement.name))
        if version is None:
            reasons[module] = f"{requirement.name} is not installed"
        elif not _meets(version, requirement):
            reasons[module] = f"it is for {requirement}, and {version} is installed"
    return reasons


def _meets(version: str, requirement: Requirement) -> bool:
    try:
        # A vendor's 0.1.12.dev0+das is 0.1.12 in all but name.
        return Version(version).base_version in requirement.specifier
    except InvalidVersion:
        return True  # The import will tell.
