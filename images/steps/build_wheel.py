"""Usage: build_wheel.py requirements|build; builds /build/source into a wheel in /build/wheel.

The build is not isolated, as an extension must be compiled against the torch that will load it.
"""

from __future__ import annotations

import email
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import compile_output
from installer import install
from wheels import fail, installed, name_of, refuse_replacing, require_fit, unmet, with_job_limits

BUILD = Path("/build")
SOURCE, WHEEL = BUILD / "source", BUILD / "wheel"
VARIABLES = Path("/run/builder/variables")

Json = dict[str, Any]


def protected_in(request: Json) -> dict[str, str]:
    return {name: v for name, v in installed().items() if name in request["protected"]}


def install_requirements(request: Json, requirements: list[str]) -> None:
    """Only those that are unmet, so a vendor's image may need no network."""
    protected, wanted = protected_in(request), []
    for text in unmet(requirements, installed()):
        if (name := name_of(text)) in protected:
            print(f"Building against the image's {name} {protected[name]}, in place of {text}.")
        else:
            wanted.append(text)
    if not wanted:
        return
    kept = Path(tempfile.mkdtemp(), "kept.txt")
    kept.write_text("".join(f"{name}=={version}\n" for name, version in protected.items()))
    try:
        install("-c", str(kept), *wanted)
    except SystemExit:
        message = f"its build requires {', '.join(wanted)}, which could not be installed"
        fix = "Check the package index, or name other versions in its `build_requires`."
        fail("source-build-failed", request["source"], message, fix)


def package_environment() -> dict[str, str]:
    """Return our environment with the package's own variables, which only its backend gets."""
    if not VARIABLES.exists():
        return dict(os.environ)
    result = subprocess.run(["sh", str(VARIABLES), "/usr/bin/env", "-0"], stdout=subprocess.PIPE)
    if result.returncode:
        sys.exit(result.returncode)
    pairs = (os.fsdecode(pair).partition("=") for pair in result.stdout.split(b"\0") if pair)
    return {name: value for name, _, value in pairs}


def call(request: Json, hook: str, *arguments: str) -> Any:
    answer = Path(tempfile.mkdtemp(), "answer.json")
    command = [sys.executable, str(Path(__file__).with_name("call_backend.py"))]
    command += [str(BUILD / "build.json"), str(answer), hook, *arguments]
    environment = with_job_limits({"PYTHONUNBUFFERED": "1", **package_environment()})
    status, lines = compile_output.run(command, SOURCE / request["subdirectory"], environment)
    if status or not answer.exists():
        error = compile_output.first_error(lines).replace(f"{SOURCE}/", "")
        error = "Killed, as when memory runs out" if status == -9 else error
        message = error or f"its build ended with status {status}, and printed nothing"
        fail("source-build-failed", request["source"], message, compile_output.remedy_for(error))
    return json.loads(answer.read_text())


def build(request: Json) -> None:
    source, protected, image = request["source"], protected_in(request), BUILD / "image.json"
    # With one time for all, no generated file looks older than what it was made from.
    for path in SOURCE.rglob("*"):
        os.utime(path, (1e9, 1e9), follow_symlinks=False)
        # A private mode would reach the wheel, and any user must be able to import it.
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    install_requirements(request, call(request, "get_requires_for_build_wheel") or [])

    # A refusal is worth most before a compile that may take an hour.
    folder = tempfile.mkdtemp()
    if described := call(request, "prepare_metadata_for_build_wheel", folder):
        text = Path(folder, described, "METADATA").read_text("utf-8")
        versions = json.loads(image.read_text()) if request["alone"] else None
        require_fit(source, email.message_from_string(text), protected, versions)

    WHEEL.mkdir()
    if any(
        path.suffix in (".cu", ".hip") for path in (SOURCE / request["subdirectory"]).rglob("*")
    ):
        (WHEEL / "has-gpu-sources").touch()
    call(request, "build_wheel", str(WHEEL))
    after = installed()
    for name, version in protected.items():
        if after.get(name) != version:
            refuse_replacing(source, name, version, f"its build changed it to {after.get(name)}")


def main() -> None:
    request = json.loads((BUILD / f"{sys.argv[1]}.json").read_bytes())
    if sys.argv[1] == "build":
        build(request)
    else:
        # Build requirements stay in this stage, so they meet none of the wheel's own.
        (BUILD / "image.json").write_text(json.dumps(installed()))
        install_requirements(request, request["requires"])


if __name__ == "__main__":
    main()
