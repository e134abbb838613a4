"""The places where a package can be looked at: a Python, an image, a container, a bare release."""

from __future__ import annotations

import base64
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.agent.protocol import Json
from builder.engine.detect import find_engine
from builder.engine.protocol import Container, Engine
from builder.engine.service import Service
from builder.errors import CheckFailedError, InputError, MissingError, StepFailedError
from builder.image.agent import TIMEOUT_SECONDS, answer_of, invocation
from builder.patch.in_place import interpreter
from builder.patch.releases import unpacked_release
from builder.progress import Progress
from builder.recipe.lock import current_lock
from builder.recipe.schema import MACHINES
from builder.recipe.targets import Target
from builder.resolve.bases import obtain_base
from builder.resolve.locking import resolve_lock

# The agent unpacks itself into the temporary folder, and must leave nothing in a live container.
_TIDILY = ["sh", "-c", 'd=$(mktemp -d) && TMPDIR=$d "$@"; s=$?; rm -rf "$d"; exit $s', "sh"]
_ERRORS = {
    "bad-input": InputError,
    "missing-python-package": MissingError,
    "patched-file-changed": CheckFailedError,
    "patch-interrupted": CheckFailedError,
}


@dataclass(frozen=True)
class Choice:
    """What the flags name. `python` alone is on this machine; with another, it is inside that."""

    python: str | None = None
    image: str | None = None
    container: str | None = None
    target: Target | None = None
    engine: str | None = None


@dataclass(frozen=True)
class Environment:
    name: str
    run: Callable[[list[str], bytes], process.Result]
    """Runs a command there, with this standard input."""
    python: str = "python3"
    state: Path | None = None
    origin: Environment | None = None
    """The image that a container was started from."""

    def ask(self, action: str, **request: object) -> Json:
        request = {"action": action, "state": self.state and str(self.state), **request}
        try:
            result = self.run(*invocation("package", request, self.python))
            return answer_of(result, "package", self.name)
        except StepFailedError as error:
            if error.fault not in _ERRORS:
                raise
            where = self.name if error.fault == "missing-python-package" else error.where
            kind = _ERRORS[error.fault]
            raise kind(error.message, error.remedy, where=where, fault=error.fault) from None

    def read(self, package: str, names: Iterable[str]) -> dict[str, Json]:
        """The files that exist. `content` is None for one that is too large to be a source."""
        files = self.ask("read", package=package, files=sorted(names))["files"]
        return {
            name: {**file, "content": None if text is None else base64.b64decode(text)}
            for name, file in files.items()
            if file
            for text in [file["content"]]
        }

    def try_patches(self, specs: Sequence[Json]) -> list[Json]:
        """What each would do, after those before it. Changes nothing."""
        results: list[Json] = self.ask("try", patches=specs)["patches"]
        return results


@contextmanager
def chosen_environment(choice: Choice, package: str, progress: Progress) -> Iterator[Environment]:
    flags = {"--image": choice.image, "--container": choice.container, "--target": choice.target}
    if len(given := [flag for flag, value in flags.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} cannot be used together", "Give one of them.")
    python = choice.python or "python3"
    if choice.target:
        with _of_target(choice.target, choice, package, progress) as environment:
            yield environment
    elif choice.image:
        engine = find_engine(choice.engine)
        yield _in_image(engine, engine.existing(choice.image).id, choice.image, python)
    elif choice.container:
        yield _in_container(find_engine(choice.engine), choice.container, python)
    else:
        path = interpreter(python)
        yield Environment(path, _on_host({}), path)


@contextmanager
def bare_release(
    package: str,
    version: str,
    progress: Progress,
    *,
    python: str | None = None,
    for_python: str | None = None,
    machine: str = "x86_64",
) -> Iterator[Environment]:
    """The release's wheel, in front of what `python` has installed. The default is our own."""
    path = interpreter(python) if python else sys.executable
    with unpacked_release(package, version, progress, python=for_python, machine=machine) as site:
        run = _on_host({"PYTHONPATH": str(site)})
        yield Environment(f"{package} {version}", run, path, site / ".state")


@contextmanager
def _of_target(
    target: Target, choice: Choice, package: str, progress: Progress
) -> Iterator[Environment]:
    """The release that the target installs or, if it installs none, its base."""
    lock, engine, base = current_lock(target), None, None
    if not target.recipe.base.debian and not (lock and package in lock.packages):
        engine = find_engine(choice.engine)
        base = obtain_base(engine, target, lock.base if lock else None, progress)
    lock = lock or resolve_lock(engine, target, base, progress)
    if pin := lock.packages.get(package):
        machine = MACHINES[target.recipe.platform]
        with bare_release(
            package,
            pin.version,
            progress,
            python=choice.python,
            for_python=lock.python,
            machine=machine,
        ) as environment:
            yield environment
    elif engine and base:
        yield _in_image(engine, base.image.id, base.reference, choice.python or "python3", base.env)
    else:
        remedy = "Check the name, or give `--image` or `--python`."
        raise InputError(f"{target.name} does not install {package}", remedy, where="--package")


def _on_host(variables: dict[str, str]) -> Callable[[list[str], bytes], process.Result]:
    def run(command: list[str], stdin: bytes) -> process.Result:
        # Not in the user's folder: a checkout of the package there would be imported in its place.
        with process.scratch_folder() as scratch:
            env = {**variables, "TMPDIR": str(scratch)}
            return process.run(command, stdin=stdin, env=env, cwd=scratch)

    return run


def _in_image(
    engine: Engine, image: str, name: str, python: str, env: dict[str, str] | None = None
) -> Environment:
    def run(command: list[str], stdin: bytes) -> process.Result:
        return engine.run(Container(image, command, stdin, env=env or {}, timeout=TIMEOUT_SECONDS))

    return Environment(name, run, python)


def _in_container(engine: Engine, name: str, python: str) -> Environment:
    container = Service(engine, name)
    found = container.describe("{{.State.Running}} {{.Image}}")
    if found is None:
        remedy = f"Give a name or id from `{engine.name} ps`."
        raise InputError(f"there is no container {name}", remedy, where="--container")
    is_running, image = found.split()
    if is_running != "true":
        remedy = f"Start it, or save it with `{engine.name} commit` and give `--image`."
        raise InputError(f"the container {name} is not running", remedy, where="--container")

    def run(command: list[str], stdin: bytes) -> process.Result:
        return container.execute([*_TIDILY, *command], stdin)

    origin = _in_image(engine, image, f"the image of {name}", python)
    return Environment(name, run, python, origin=origin)
