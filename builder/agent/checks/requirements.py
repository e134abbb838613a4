"""What each installed package requires is installed, in a version that it accepts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import Distribution

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Trials
from builder.agent.facts import distributions, release

# Each refuses to start beside another release of the package that it serves.
_IN_STEP = {"flashinfer-cubin": "flashinfer-python", "flashinfer-jit-cache": "flashinfer-python"}
_CHANGES_SHOWN = 8


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    # Read once: a distribution parses its metadata anew at each use.
    installed = {name: _requirements(name, d, plan) for name, d in distributions().items()}
    roots = {canonicalize_name(module.partition(".")[0]) for module in plan.imports}
    wanted = [Requirement(line) for line in plan.wanted_packages]
    roots.update(canonicalize_name(requirement.name) for requirement in wanted)
    extras = [(canonicalize_name(r.name), extra) for r in wanted for extra in r.extras]
    of_server = list(_faults(plan, installed, [(name, "") for name in sorted(roots)] + extras))
    # A package that the server does not depend on cannot stop it.
    others = _faults(plan, installed, [(name, "") for name in installed])
    faults = [*of_server, *_out_of_step(plan)]
    faults += [replace(fault, severity="warning") for fault in others if fault not in of_server]
    unmet = {fault.where for fault in faults}
    reason = f"{len(installed) - len(unmet)} of {len(installed)} packages have what they require"
    return CheckResult(
        reason, [*dict.fromkeys(faults), *_changed_since_receipt(plan)], not installed
    )


def _faults(
    plan: CheckPlan, installed: Mapping[str, list[str]], start: Sequence[tuple[str, str]]
) -> Iterator[Fault]:
    """Follows the requirements of each package and extra in `start`."""
    waiting = [(name, extra) for name, extra in start if name in installed]
    seen = set(waiting)
    for name, extra in waiting:
        for line in installed[name]:
            try:
                requirement = Requirement(line)
                if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
                    continue
            except (InvalidRequirement, ValueError):
                message = f"its requirement {line!r} is malformed, so it was not checked"
                fix = "Use a release of the package with valid metadata."
                yield Fault("bad-package-metadata", name, message, fix, "warning")
                continue
            needed = canonicalize_name(requirement.name)
            version = plan.packages.get(needed)
            yield from _unmet(name, requirement, version)
            more = {(needed, extra) for extra in ("", *requirement.extras) if version} - seen
            seen.update(more)
            waiting.extend(sorted(more))


def _requirements(name: str, distribution: Distribution, plan: CheckPlan) -> list[str]:
    unstated = [
        line
        for server in plan.servers
        if server["package"] == name
        for releases, lines in server["unstated_requirements"].items()
        if release(plan.packages[name]) in SpecifierSet(releases)
        for line in lines
        if Requirement(line).name in plan.packages
    ]
    return [*(distribution.requires or ()), *unstated]


def _unmet(package: str, requirement: Requirement, version: str | None) -> Iterator[Fault]:
    wanted = f"{requirement.name}{requirement.specifier}"
    fix = f"Add `{wanted}` to the recipe's `packages`, or choose another version of {package}."
    if version is None:
        message = f"it requires {wanted}, which is not installed"
        yield Fault("missing-python-package", package, message, fix)
        return
    message = f"it requires {wanted}, but {version} is installed"
    try:
        parsed = Version(version)
    except InvalidVersion:
        if requirement.specifier:
            message += ", which is no valid version and cannot be compared"
            yield Fault("bad-package-metadata", package, message, fix, "warning")
        return
    failed = [s for s in requirement.specifier if not s.contains(parsed, prereleases=True)]
    if not failed:
        return
    fault = "companion-version-skew"
    if canonicalize_name(requirement.name) == "transformers":
        is_newer = Version(release(version)) >= Version(release(failed[0].version))
        fault = "transformers-too-new" if is_newer else "transformers-too-old"
    # A vendor pairs its own builds as it sees fit, and leaves the upstream pins as they are.
    is_vendors = parsed.local and not re.fullmatch(r"cu\d+|cpu", parsed.local)
    yield Fault(fault, package, message, fix, "warning" if is_vendors else "error")


def _out_of_step(plan: CheckPlan) -> Iterator[Fault]:
    if plan.image_env.get("FLASHINFER_DISABLE_VERSION_CHECK"):
        return
    for name, lead in _IN_STEP.items():
        own, wanted = (plan.packages.get(each, "").partition("+")[0] for each in (name, lead))
        if own and wanted and own != wanted:
            message = f"it is {own}, and {lead} is {wanted}"
            yield Fault("companion-version-skew", name, message, f"Install {name}=={wanted}.")


def _changed_since_receipt(plan: CheckPlan) -> Iterator[Fault]:
    recorded = (plan.receipt or {}).get("packages", plan.packages)
    changes = [
        f"{name} {recorded.get(name, 'absent')} -> {plan.packages.get(name, 'absent')}"
        for name in sorted({*recorded, *plan.packages})
        if recorded.get(name) != plan.packages.get(name)
    ]
    if changes:
        more = len(changes) - _CHANGES_SHOWN
        shown = ", ".join(changes[:_CHANGES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        fix = "Make the change in the recipe, so that the lock and the receipt follow it."
        yield Fault(
            "receipt-outdated", "packages", f"a later layer changed {shown}", fix, "warning"
        )
