"""The parts of a recipe that only its build needs, and that are kept out of what builder stores.

No name or shape tells every secret from a setting. So all of these count as private, except for a
few variables that are known to be settings.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from builder.addresses import archive_address, without_paths, without_secrets
from builder.files import read_text
from builder.formats.document import read_document
from builder.locations import SHIPPED
from builder.recipe.requirement_files import MAX_BYTES
from builder.recipe.targets import Target

LEFT_OUT = "<left out by builder fetch>"
PUBLIC_VARIABLES = (
    "BPU_ALIGNMENT",
    "CMAKE_BUILD_PARALLEL_LEVEL",
    "CMAKE_BUILD_TYPE",
    "CPU",
    "FORCE_CUDA",
    "MAX_JOBS",
    "NVCC_THREADS",
    "PYTORCH_ROCM_ARCH",
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "SOURCE_DATE_EPOCH",
    "TORCH_CUDA_ARCH_LIST",
)
# pip also takes an abbreviation, and a backslash may break the line before the value.
_INDEX_OPTION = re.compile(r"(?<!\S)(-[if]|--(?:i|ex|f|t|py)[\w-]*)(?:[= \t]|\\\n)*(?:\\\n|\S)+")

Yaml = dict[str, Any]


def is_private(name: str, value: str) -> bool:
    """Say whether a variable of a component or source package is private."""
    return name not in PUBLIC_VARIABLES and bool(value)


def public_repository(target: Target) -> str | None:
    """Return `build_sdk.repository` as it may be stored. That of a shipped recipe is public."""
    sdk = target.recipe.build_sdk
    if sdk is None or sdk.repository is None:
        return None
    if target.document.where(("build_sdk", "repository")).startswith(f"{SHIPPED}/recipes/"):
        return without_secrets(sdk.repository)
    return without_paths(sdk.repository)


def without_private_values(recipe: Yaml, mask: str) -> Yaml:
    """Return a recipe's data, as typed or as dumped, with `mask` for each private variable."""
    recipe = copy.deepcopy(recipe)
    recipe.pop("index", None)
    recipe.pop("extra_indexes", None)
    _mask_variables(_mapping(_mapping(recipe.get("base")).get("args")), mask)
    sdk = _mapping(recipe.get("build_sdk"))
    if isinstance(sdk.get("repository"), str):
        sdk["repository"] = without_paths(sdk["repository"])
    for component in map(_mapping, _mapping(recipe.get("components")).values()):
        _mask_variables(_mapping(component.get("env")), mask)
        source = _mapping(component.get("source"))
        if isinstance(source.get("url"), str):
            source["url"] = archive_address(source["url"])
    for entries in _lists(recipe.get("source_packages")):
        for index, entry in enumerate(entries):
            if isinstance(entry, str):
                entries[index] = _public_source(entry)
            package = _mapping(entry)
            _mask_variables(_mapping(package.get("env")), mask)
            if isinstance(package.get("source"), str):
                package["source"] = _public_source(package["source"])
    return recipe


def public_copy(file: Path) -> bytes | None:
    """Return a recipe's file without its private values, or None if it has none."""
    data = read_document(file).data
    public = without_private_values(data, LEFT_OUT)
    if file.parent == SHIPPED / "recipes" and "build_sdk" in data:
        public["build_sdk"] = data["build_sdk"]
    if public == data:
        return None
    return yaml.safe_dump(public, sort_keys=False, allow_unicode=True, encoding="utf-8")


def public_requirements(file: Path) -> bytes | None:
    """Return a requirements file without its indexes, or None if it names none."""
    text = read_text(file, limit=MAX_BYTES)
    # pip-compile repeats its command, index and all, in a comment.
    public = re.sub(r"(?m)(^|[ \t])#.*://.*", "", text)
    public = _INDEX_OPTION.sub("", public)
    return None if public == text else public.encode()


def _public_source(source: str) -> str:
    """Remove a git address's credentials. The revision after it has an `@` of its own."""
    found = re.fullmatch(r"(.*://.*)(@[^@]*)", source)
    return without_secrets(found[1]) + found[2] if found else source


def _mask_variables(variables: Yaml, mask: str) -> None:
    for name, value in variables.items():
        if isinstance(value, str) and is_private(name, value):
            variables[name] = mask


def _mapping(value: object) -> Yaml:
    return value if isinstance(value, dict) else {}


def _lists(value: object) -> Iterator[list[Any]]:
    """Yield a plain list, or the lists of `append`, `replace` and `remove`."""
    return (each for each in (value, *_mapping(value).values()) if isinstance(each, list))
