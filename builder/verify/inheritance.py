"""Finds out which of an image's errors its untouched base has too.

An image lists its base's errors in a label, so that it is judged alike where the base is absent.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256

from builder.agent.checks import CHECKS
from builder.context.environment import ANY_USER_ENV, variables_over_base
from builder.context.plan import Plan
from builder.engine.protocol import Engine, Image
from builder.errors import StepFailedError
from builder.image.labels import label
from builder.locations import SearchPath
from builder.recipe.schema import Recipe
from builder.verify.answers import ReportedFault
from builder.verify.expectation import Expectation
from builder.verify.inside import Checker

# What these find is never the base's.
_OURS = ("prebuilt", "patches")
_READS_WANTED_PACKAGES = "requirements"


def label_for(engine: Engine, plan: Plan, base: Image) -> str:
    """Check the untouched base, and return the label that lists its errors."""
    env = variables_over_base(plan, base.env)
    return ",".join(sorted(_check_base(engine, base, plan.recipe, plan.target.search, env)))


def find_inherited(
    engine: Engine, image: Image, expectation: Expectation, faults: Iterable[ReportedFault]
) -> list[ReportedFault]:
    """Return those of an image's faults that its base has too."""
    errors = _index_errors(faults)
    of_base = set(label(image, "base-errors").split(","))
    # For an image whose label is absent, or was written with other checks than today's.
    if errors.keys() - of_base and expectation.recipe and expectation.base_id:
        base = engine.inspect(expectation.base_id)
        if base:
            of_base |= _check_base(engine, base, expectation.recipe, expectation.search, image.env)
    return [fault for digest, fault in errors.items() if digest in of_base]


def _check_base(
    engine: Engine, base: Image, recipe: Recipe, search: SearchPath, env: Mapping[str, str]
) -> set[str]:
    """Return the digests of the base's errors under the image's `env`; none if it cannot be run."""
    # Without these the base would fail for an unknown user first, and hide the fault in question.
    env = {**ANY_USER_ENV, **env}
    names = {*ANY_USER_ENV, "PYTHONUSERBASE"}
    if recipe.sdk:
        # The base has its toolkit on its paths only in a shell. The recipe's own values stay out.
        names |= env.keys() - (recipe.env.keys() - recipe.sdk.paths.keys())
    added = {name: env[name] for name in names if env.get(name) not in (None, base.env.get(name))}
    checker = Checker(engine, base, env=added)
    request = Expectation(recipe.platform, search, recipe).as_request()
    slow_checks = [name for name in CHECKS if name not in (*_OURS, _READS_WANTED_PACKAGES)]
    with suppress(StepFailedError):
        # Asked apart, so that a new package in the recipe does not repeat the slow checks.
        slow = checker.run_cached({**request, "wanted_packages": []}, slow_checks)
        quick = checker.run_cached(request, [_READS_WANTED_PACKAGES])
        return set(_index_errors([*slow.faults, *quick.faults]))
    return set()


def _index_errors(faults: Iterable[ReportedFault]) -> dict[str, ReportedFault]:
    """Return the errors that may be the base's, by a digest that holds their package's version."""
    errors = {}
    for fault in faults:
        if fault.severity == "error" and not fault.ours:
            identity = json.dumps([fault.id, fault.where, fault.message, fault.version])
            errors[sha256(identity.encode()).hexdigest()[:16]] = fault
    return errors
