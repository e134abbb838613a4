"""Makes the plan: what the request says, and what the image itself shows of the rest."""

from __future__ import annotations

import glob
import json
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from builder.agent import facts
from builder.agent.checks import vllm_plugins
from builder.agent.checks.plan import CheckPlan
from builder.agent.facts import TorchBuild, package_folder
from builder.agent.protocol import Json

_PASSED_ON = (
    "architectures",
    "wanted_packages",
    "prebuild_modules",
    "command",
    "host_mounts",
    "promised_driver",
    "references",
    "timeout",
)


def make_plan(request: Json, state: Path) -> CheckPlan:
    """A request with no `accelerator` is one for an image with no recipe."""
    packages, torch = facts.versions(), facts.torch_build()
    servers = [server for server in request["servers"] if server["package"] in packages]
    if accelerator := request.get("accelerator"):
        imports, patterns = request.get("imports", ()), request.get("libraries", ())
        unmatched = [p for p in dict.fromkeys(patterns) if p[0] != "!" and not _glob(p)]
    else:
        accelerator = _shown_kind(request["kinds"], packages, servers, torch)
        imports = [module for server in servers for module in server["imports"]]
        imports = imports or _console_script(request.get("command", ())) or ["torch"] * bool(torch)
        patterns, unmatched = [pattern for server in servers for pattern in server["libraries"]], []
    plugins = vllm_plugins.in_use() if "vllm" in packages else []
    if plugins:  # They bring the kernels, so vLLM may be built without its own.
        unmatched = [pattern for pattern in unmatched if not pattern.startswith("vllm/")]
    receipt = _receipt(state)
    compiled = (receipt or {}).get("source_packages", ())
    patterns = [*patterns, *(glob.escape(name) for each in compiled for name in each["libraries"])]
    environment = {**os.environ, **request.get("own_env", {})}
    return CheckPlan(
        state=state,
        kind=request["kinds"][accelerator],
        servers=servers,
        packages=packages,
        torch=torch,
        receipt=receipt,
        libraries=matching(patterns),
        unmatched_patterns=unmatched,
        imports=list(dict.fromkeys(imports)),
        image_env={name: value for name, value in environment.items() if value is not None},
        plugins=plugins,
        known_patches=request.get("known_patches", {}).get(accelerator, ()),
        **{key: request[key] for key in _PASSED_ON if key in request},
    )


def matching(patterns: Sequence[str]) -> dict[str, Path]:
    """Return the server's libraries, by their names below site-packages.

    They are those of `patterns` and of vLLM's platform plugin. `!pattern` excludes in any position.
    """
    of_plugins = {f"{plugin.package}/*.so" for plugin in vllm_plugins.in_use()}
    found: dict[str, Path] = {}
    for pattern in [*patterns, *of_plugins]:
        if not pattern.startswith("!"):
            found.update(_glob(pattern))
    excluded = {name for p in patterns if p.startswith("!") for name in _glob(p[1:])}
    return {name: path for name, path in sorted(found.items()) if name not in excluded}


def _glob(pattern: str) -> dict[str, Path]:
    # All of sys.path, as a vendor may install in a system folder; an editable install is on none.
    roots = [Path(folder) for folder in sys.path if os.path.isdir(folder)]
    if package := package_folder(pattern.partition("/")[0]):
        roots = list(dict.fromkeys([package.parent, *roots]))
    # pathlib refuses `**` inside a name, and matches only folders with it at the end.
    parts = [part if part == "**" else re.sub(r"\*+", "*", part) for part in pattern.split("/")]
    usable = "/".join([*parts, "*"] if parts[-1] == "**" else parts)
    found: dict[str, Path] = {}
    for root in roots:
        for path in root.glob(usable):
            if not os.path.isdir(path):
                found.setdefault(path.relative_to(root).as_posix(), path)
    return found


def _shown_kind(
    kinds: Json, packages: Mapping[str, str], servers: Sequence[Json], torch: TorchBuild | None
) -> str:
    builds = " ".join(packages[server["package"]].partition("+")[2] for server in servers)
    # The toolkit and the server are asked before torch, which pip may have replaced.
    signs: tuple[Callable[[Json], object], ...] = (
        lambda kind: any(os.path.isdir(f"{folder}/lib") for folder in kind["toolkits"]),
        lambda kind: packages.keys() & kind["packages"],
        lambda kind: kind["server_builds"] and re.search(kind["server_builds"], builds),
        lambda kind: torch and kind["torch_version"] and getattr(torch, kind["torch_version"]),
    )
    return next((name for shows in signs for name, kind in kinds.items() if shows(kind)), "cpu")


def _console_script(command: Sequence[str]) -> list[str]:
    """The module behind the image's entry point, which is safe to import."""
    program = os.path.basename(command[0]) if command else None
    return [
        entry.module
        for distribution in facts.distributions().values()
        for entry in distribution.entry_points
        if entry.group == "console_scripts" and entry.name == program
    ]


def _receipt(state: Path) -> Json | None:
    try:
        receipt = json.loads((state / "receipt.json").read_bytes())
    except (OSError, ValueError):
        return None
    return receipt if isinstance(receipt, dict) else None
