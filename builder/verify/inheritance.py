"""Finds out which of an image's errors its untouched base has too.

An image lists its base's errors in a label, so that it is judged alike where the base is absent.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256

from builder.agent.checks import CHECKS
from builder.agent.protocol import Json
from builder.context.environment import ANY_USER_ENV, variables_over_base
from builder.context.plan import Plan
from builder.engine.protocol import Engine, Image
from builder.errors import StepFailedError
from builder.image.labels import label
from builder.locations import SearchPath
from builder.recipe.schema import Recipe
from builder.verify.expectation import Expectation
from builder.verify.inside import Checker

# What these find is never the base's.
_OURS = ("prebuilt", "patches")


def label_for(engine: Engine, plan: Plan, base: Image) -> str:
    env = variables_over_base(plan, base.env)
    return ",".join(sorted(_errors_of(engine, base, plan.recipe, plan.target.search, env)))


def inherited_faults(
    engine: Engine, image: Image, expectation: Expectation, results: list[Json]
) -> list[Json]:
    suspects = _suspects(results)
    excused = set(label(image, "base-errors").split(","))
    # For an image whose label is absent, or was written with other checks than today's.
    if suspects.keys() - excused and expectation.recipe and expectation.base_id:
        base = engine.inspect(expectation.base_id)
        if base:
            excused |= _errors_of(engine, base, expectation.recipe, expectation.search, image.env)
    return [fault for identity, fault in suspects.items() if identity in excused]


def _errors_of(
    engine: Engine, base: Image, recipe: Recipe, search: SearchPath, env: Mapping[str, str]
) -> set[str]:
    """`env` is the image's. A base that cannot run the checks excuses nothing."""
    # Without these the base would fail for an unknown user first, and hide the fault in question.
    env = {**ANY_USER_ENV, **env}
    names = {*ANY_USER_ENV, "PYTHONUSERBASE"}
    if recipe.sdk:
        # The base has its toolkit on its paths only in a shell. The recipe's own values stay out.
        names |= env.keys() - (recipe.env.keys() - recipe.sdk.paths.keys())
    lent = {name: env[name] for name in names if env.get(name) not in (None, base.env.get(name))}
    request = Expectation(recipe.platform, search, recipe).as_request()
    with suppress(StepFailedError):
        only = [name for name in CHECKS if name not in _OURS]
        return set(_suspects(Checker(engine, base, env=lent).remembered(request, only)["checks"]))
    return set()


def _suspects(results: list[Json]) -> dict[str, Json]:
    """The errors that may be the base's. One in another release of its package is another."""
    keys = ("id", "where", "message", "version")
    return {
        sha256(json.dumps([fault.get(key) for key in keys]).encode()).hexdigest()[:16]: fault
        for result in results
        for fault in result["faults"]
        if fault["severity"] == "error" and not fault["ours"]
    }
