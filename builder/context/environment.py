"""The variables that an image gets from us and from its recipe."""

from __future__ import annotations

from collections.abc import Mapping

from builder.context.plan import Plan
from builder.context.quoting import variable_word, word
from builder.recipe.self_reference import extend

# With these an image works for any user on a read-only root, given a tmpfs on /tmp.
ANY_USER_ENV = {"HOME": "/tmp", "USER": "serve", "XDG_CACHE_HOME": "/tmp/.cache"}


def home_words(plan: Plan) -> list[dict[str, str]]:
    """Return the ENV instructions that name the home directory, if the image keeps it."""
    if not plan.keeps_home:
        return []
    # `render` cannot look at the base, so its build takes the base's HOME or else root's.
    home = word(plan.base_home.path) if plan.base_home else '"${HOME:-/root}"'
    # Build steps and other users have another HOME, and must find the same packages.
    user_base = '"${PYTHONUSERBASE:-${BUILDER_HOME}/.local}"'
    return [{"BUILDER_HOME": home}, {"PYTHONUSERBASE": user_base}]


def environment_words(plan: Plan) -> dict[str, str]:
    """Return the serving environment's variables, quoted for a Dockerfile."""
    words = {"USER": f'"${{USER:-{ANY_USER_ENV["USER"]}}}"'}
    if not plan.keeps_home:
        words |= {name: word(ANY_USER_ENV[name]) for name in ("HOME", "XDG_CACHE_HOME")}
    return words | {name: variable_word(name, value) for name, value in plan.recipe.env.items()}


def variables_over_base(plan: Plan, base_env: Mapping[str, str]) -> dict[str, str]:
    """Return the SDK's and the recipe's variables, with the values that they get on this base."""
    variables = dict(plan.sdk_env or {})
    if plan.base_home and plan.keeps_home:
        user_base = f"{plan.base_home.path}/.local"
        variables["PYTHONUSERBASE"] = base_env.get("PYTHONUSERBASE") or user_base
    earlier = {**base_env, **variables}
    for name, value in plan.recipe.env.items():
        variables[name] = extend(name, value, earlier.get(name, ""))
    return variables
