"""Writes the reference pages that are generated from the code.

`make docs` runs this, and a test checks that the committed pages are up to date.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from packaging.requirements import Requirement

from builder.agent.guard.hooking import packages_of
from builder.agent.guard.sites import SITES, Hook
from builder.cli.reference import command_pages
from builder.faults.reference import reference as fault_page
from builder.locations import SHIPPED, SearchPath
from builder.model.vllm.releases import RELEASES
from builder.profiles.accelerator import AcceleratorKind
from builder.profiles.card import Card
from builder.profiles.server import Server
from builder.profiles.vendor import Vendor
from builder.recipe.lock import read_lock
from builder.recipe.reference import json_schema, key_table, profile_key_table
from builder.recipe.targets import load_target

NOTICE = "<!-- Made from the code by `make docs`. -->"
LOCKED_PACKAGES = ("vllm", "sglang", "torch", "triton", "xgrammar")

PROFILE_PAGE = """\
# Profile keys

A profile is a YAML file that describes a server, a vendor, a kind of accelerator or a card. builder
reads profiles from the same directories as [recipes](recipes.md). Your own file replaces a shipped
one of the same name, and nothing is merged, so start from a copy.
[The Ascend example](../examples/ascend) adds a vendor and an accelerator in this way.

A profile takes its name from its file, and may state the version of its format as `schema: 1`. A
nested key that is marked as required is needed only if its parent is given.

## Servers

`recipes/servers/NAME.yaml` says how a server starts, which of its flags matter, and where it keeps
what it compiles.

{servers}
## Vendors

`recipes/vendors/NAME.yaml` says how to recognise a host with this vendor's cards, and what a
container needs to reach them.

{vendors}
## Accelerators

`recipes/accelerators/NAME.yaml` describes a programming model, which a recipe names as
`accelerator.kind`.

{accelerators}
## Cards

`recipes/cards/NAME.yaml` holds what a card reports to CUDA, so that it can be simulated.
`builder detect --save-card FILE` writes one from a real card.

{cards}"""

RELEASE_PAGE = """\
# Supported releases

builder does not refuse a release for being newer than those below. The gate starts the server, and
a seal checks its own hooks, so a release that no longer fits fails there with the reason.
[`scripts/try_newest_vllm.py`](../scripts/try_newest_vllm.py) runs both on the newest vLLM.

## The shipped locks

These are the combinations that the shipped targets install. A target that builds on a vendor's
image uses that image's releases.

{locks}
`builder list` says how far each target was tried, and [patch-releases.md](patch-releases.md) which
releases each patch fits.

## Model checks

Without an image to read, `builder model check` uses facts that were read from these releases. For
any other, it relies only on what the neighbouring releases have in common.

{model_checks}
## Hooks

The [guard](no-jit.md) wraps these functions to see and reuse compiles. If a release in the stated
range lacks a required one, a seal fails with `jit-hook-missing`. The other hooks only save time.
The tests check this table against the real packages of every shipped lock.

{hooks}"""


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""
    lines = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    lines += [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join(lines) + "\n"


def locked_versions(target: str) -> dict[str, str]:
    """Return the versions in a shipped target's lock, and those that it compiles from source."""
    recipes = SHIPPED / "recipes"
    lock = read_lock(recipes / f"{target}.lock")
    versions = {name: pin.version for name, pin in lock.packages.items()}
    recipe = load_target(str(recipes / f"{target}.yaml"), SearchPath.default()).recipe
    for component in recipe.components.values():
        if component.source and component.source.pypi:
            requirement = Requirement(component.source.pypi)
            versions[requirement.name] = str(requirement.specifier).removeprefix("==")
    return versions


def lock_table() -> str:
    """Return the main releases of each shipped target that locks any of them."""
    rows = []
    for target in sorted(lock.stem for lock in SHIPPED.glob("recipes/*.lock")):
        versions = locked_versions(target)
        cells = [versions.get(package, "") for package in LOCKED_PACKAGES]
        if any(cells):
            rows.append([f"`{target}`", *cells])
    return format_table(["target", *LOCKED_PACKAGES], rows)


def describe_range(hook: Hook) -> str:
    """Return the releases that a hook fits, in words."""
    if hook.since and hook.before:
        return f"from {hook.since}, before {hook.before}"
    if hook.since:
        return f"from {hook.since}"
    if hook.before:
        return f"before {hook.before}"
    return "all"


def hook_table() -> str:
    """Return every hook of the guard, grouped by the package that it steps into."""
    rows = [
        [
            packages_of(site, hook)[0],
            describe_range(hook),
            f"`{hook.name}`",
            "yes" if hook.required else "no",
        ]
        for site in SITES
        for hook in site.hooks
    ]
    rows.sort(key=lambda row: row[0])
    return format_table(["package", "releases", "function", "required"], rows)


def release_page() -> str:
    """Return the page of supported releases."""
    known = json.loads(RELEASES.read_bytes())
    rows = [[package, ", ".join(versions)] for package, versions in known.items()]
    model_checks = format_table(["package", "releases"], rows)
    return RELEASE_PAGE.format(locks=lock_table(), model_checks=model_checks, hooks=hook_table())


def profile_page() -> str:
    """Return the page of every profile's keys."""
    kinds = (Server, Vendor, AcceleratorKind, Card)
    return PROFILE_PAGE.format_map({kind.folder: profile_key_table(kind) for kind in kinds})


def references() -> dict[str, str]:
    """Return the text of each generated file, by its path in the repository."""
    return {
        "recipes/recipe.schema.json": json.dumps(json_schema(), indent=1) + "\n",
        "docs/recipe-keys.md": f"{NOTICE}\n# Recipe keys\n\n{key_table()}",
        "docs/profile-keys.md": f"{NOTICE}\n{profile_page()}",
        "docs/releases.md": f"{NOTICE}\n{release_page()}",
        "docs/commands.md": f"{NOTICE}\n# Commands\n\n{command_pages()}",
        "docs/faults.md": f"{NOTICE}\n{fault_page()}",
    }


if __name__ == "__main__":
    for name, text in references().items():
        (SHIPPED / name).write_text(text, encoding="utf-8")
