"""Describes an image or a lock as named values in sections, which `diff` compares."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from builder.addresses import MASK, without_secrets
from builder.agent.guard import seal
from builder.agent.guard.secrets import is_secret
from builder.engine.protocol import Engine, Image
from builder.errors import InputError, StepFailedError
from builder.formats.stored import json_object
from builder.image.agent import call_agent
from builder.image.files import list_files, read_image_file
from builder.image.identity import is_as_built
from builder.image.labels import LABEL_PREFIX, label
from builder.image.receipt import Receipt, read_receipt
from builder.image.system_packages import read_system_packages
from builder.locations import IMAGE_STATE, SearchPath
from builder.profiles.server import Server
from builder.recipe.lock import Lock

# The image itself shows what these recipe keys did, in a section of their own.
_KEYS_SHOWN_ELSEWHERE = ("packages", "patches", "env", "entrypoint", "command")
# The first three have sections of their own. The others are derived from what is compared.
_LABELS_SHOWN_ELSEWHERE = ("model", "sealed", "sdk", "inputs", "lock", "rootfs", "base-errors")
_CHECKSUM = re.compile(r"[0-9a-f]{40,64}")


@dataclass(frozen=True)
class Value:
    text: str
    content: object = None
    """What may differ while the text stays, such as a checksum or a masked secret."""


Values = dict[str, Value]
Contents = Mapping[str, Mapping[str, Value]]
"""By section and name. A section that cannot be known is absent."""


def describe_lock(lock: Lock) -> Contents:
    """Return the base, the packages and the SDK that a lock pins."""
    packages = {name: Value(version) for name, version in lock.from_base.items()}
    packages |= {name: Value(pin.version, set(pin.sha256)) for name, pin in lock.packages.items()}
    for source, pin in (lock.source_packages or {}).items():
        packages[source] = Value((pin.commit or pin.sha256 or "")[:12], pin)
    sdk = {}
    if lock.build_sdk:
        checksum = lock.build_sdk.sha256 or lock.build_sdk.files
        sdk[lock.build_sdk.package] = Value(checksum[:12], lock.build_sdk)
    base = _describe_base(lock.base.model_dump(), lock.python)
    return {"base": base, "packages": packages, "sdk": sdk}


def describe_whole_lock(lock: Lock) -> Contents:
    """Return the same, and a section with every other key of the lock."""
    shown = {"base", "python", "packages", "from_base", "source_packages", "build_sdk"}
    return {**describe_lock(lock), "lock": _flatten(lock.model_dump(mode="json", exclude=shown))}


def describe_image(engine: Engine, image: Image) -> Contents:
    """Return every section that can be known without reading all of an image's files."""
    receipt = read_receipt(engine, image)
    contents = {
        "variables": {name: _describe_value(name, text) for name, text in image.env.items()},
        "settings": _describe_settings(image),
        "labels": _describe_labels(image),
        "model": _flatten(json_object(label(image, "model"))),
        "seal": _describe_seal(engine, image),
        "sdk": _flatten({"files": label(image, "sdk") or None}),
        # An image with no receipt has none of ours.
        "patches": {},
        "kernels": {},
    }
    if receipt:
        contents |= _describe_receipt(receipt)
    packages = _describe_python_packages(engine, image, receipt)
    if packages is not None:
        contents["packages"] = packages
    system_packages = read_system_packages(engine, image)
    if system_packages is not None:
        contents["system-packages"] = {
            f"{package.name}:{package.architecture}": Value(package.version)
            for package in system_packages
        }
    return contents


def describe_files(engine: Engine, image: Image) -> Values:
    """Return every file of an image. This reads the whole image."""
    return {
        path: Value(f"{file.size} bytes, mode {file.mode:04o}", file)
        for path, file in list_files(engine, image).items()
    }


def _describe_base(pin: Mapping[str, object], python: str | None) -> Values:
    stated = {**pin, "python": python}
    return {name: Value(str(text)) for name, text in stated.items() if text}


def _describe_receipt(receipt: Receipt) -> dict[str, Values]:
    recipe = receipt.recipe_json
    # Reading it fills in the keys that an earlier release did not store.
    with suppress(InputError):
        recipe = receipt.read_recipe().model_dump(mode="json")
    recipe = {key: value for key, value in recipe.items() if key not in _KEYS_SHOWN_ELSEWHERE}
    components = recipe.pop("components", None)
    scripts = {name: {"files": checksum} for name, checksum in receipt.components.items()}
    return {
        "base": _describe_base(receipt.base.as_json(), receipt.python),
        "patches": {patch.id: Value(patch.state, patch.sha256) for patch in receipt.patches},
        "kernels": {
            entry.name: Value(", ".join(entry.architectures) or "CPU", entry.sha256)
            for entry in receipt.prebuilt
        },
        "components": _flatten(components) | _flatten(scripts),
        "recipe": _flatten(recipe),
        "receipt": _flatten({"builder": receipt.builder, **(receipt.model_extra or {})}),
    }


def _describe_python_packages(
    engine: Engine, image: Image, receipt: Receipt | None
) -> Values | None:
    """Return the installed Python packages, or None if they cannot be found out."""
    if receipt and is_as_built(engine, image):
        versions = receipt.packages
    else:
        try:
            found = call_agent(engine, image.id, "facts", {})["packages"]
        except StepFailedError:
            return None
        versions = {name: package["version"] for name, package in found.items()}
    packages = {name: Value(version or "unknown") for name, version in versions.items()}
    # A fork keeps its version from commit to commit.
    for built in receipt.source_packages if receipt else ():
        if packages.get(built.name) == Value(built.version):
            packages[built.name] = Value(built.version, (built.commit, built.sha256, built.patches))
    return packages


def _describe_settings(image: Image) -> Values:
    settings = _flatten({"platform": image.platform, "user": image.user or None})
    settings |= _flatten(image.other_settings)
    secrets = _find_secret_arguments(image)
    for name, words in (("entrypoint", image.entrypoint), ("command", image.command)):
        if words:
            text = without_secrets(shlex.join(words))
            for secret in secrets:
                text = re.sub(rf"(?<![\w-]){re.escape(secret)}(?![\w-])", MASK, text)
            settings[name] = Value(text, words)
    return settings


def _find_secret_arguments(image: Image) -> list[str]:
    """Return the values that any known server would read as secrets from the image's command."""
    return [
        value
        for server in Server.every(SearchPath.default())
        for argument in server.parse_command(image.entrypoint, image.command).arguments
        if argument.flag in server.secret_flags
        for value in filter(None, argument.values)
    ]


def _describe_labels(image: Image) -> Values:
    shown = [LABEL_PREFIX + name for name in _LABELS_SHOWN_ELSEWHERE]
    return _flatten({name: text for name, text in image.labels.items() if name not in shown})


def _describe_seal(engine: Engine, image: Image) -> Values:
    if not label(image, "sealed"):
        return {}
    record = json_object(read_image_file(engine, image, f"{IMAGE_STATE}/{seal.RECORD}") or b"")
    kernels = record.pop("kernels", None)
    values = _flatten({**record, "id": label(image, "sealed")})
    if isinstance(kernels, list):
        values["kernels"] = Value(str(len(kernels)), kernels)
    return values


def _flatten(document: object, path: str = "") -> Values:
    """Return the leaves of a JSON document by dotted path. Null and `[]` count as absent."""
    if isinstance(document, Mapping):
        values: Values = {}
        for key, child in document.items():
            values |= _flatten(child, f"{path}.{key}" if path else str(key))
        return values
    if document is None or document == []:
        return {}
    return {path: _describe_value(path.rpartition(".")[2], document)}


def _describe_value(name: str, value: object) -> Value:
    """Return a value with a text that is safe and short enough to print."""
    if is_secret(name):
        return Value(MASK, value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if _CHECKSUM.fullmatch(text):
        return Value(text[:12], value)
    return Value(without_secrets(text), value)
