"""The kinds of value in a recipe. Each is safe to put in a Dockerfile once it is validated."""

from __future__ import annotations

import re
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator

from builder.errors import InputError

_TAG = r"([\w.-]+(:\d+)?/)?[a-z0-9]+(([./]|_{1,2}|-+)[a-z0-9]+)*(:\w[\w.-]{0,127})?"


def _matching(pattern: str, kind: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} is not {kind}\nWrite one such as `{example}`.")
        return value

    return AfterValidator(check)


def checked_tag(tag: str, flag: str = "--tag") -> str:
    """Refuses a bad name before the work that it is meant for."""
    if not re.fullmatch(_TAG, tag, re.ASCII) or tag.startswith("-"):
        remedy = "Write one in lower case, such as `registry.example.com/team/serve:1`."
        raise InputError(f"{tag!r} is not a valid image name", remedy, where=flag)
    return tag


def _one_line(value: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]", value):
        # The value is not repeated, since it may be a private key.
        raise ValueError("the value has a line break or control character\nKeep it on one line.")
    return value


def _no_parent_step(value: str) -> str:
    if ".." in value.split("/"):
        raise ValueError(f"{value!r} leaves its directory\nRemove the `..`.")
    return value


def _requirement(value: str) -> str:
    try:
        requirement = Requirement(value)
    except InvalidRequirement:
        raise ValueError(
            f"{value!r} is not a Python requirement\nWrite one such as `vllm[audio]==0.17.0`."
        ) from None
    if requirement.url:
        raise ValueError(
            f"{requirement.name} is given by address, which a lock cannot hold\n"
            "Put its wheel in a folder named by PIP_FIND_LINKS, and give its name and version."
        )
    return value


def _pattern(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}\nCorrect it.") from None
    return value


Line = Annotated[str, AfterValidator(_one_line)]
Filled = Annotated[Line, _matching(r".*\S.*", "a path", "folder/file")]
Workdir = Annotated[Line, _matching(r"/.*", "an absolute path", "/app")]
User = Annotated[str, _matching(r"\w[\w.-]*(:\w[\w.-]*)?", "a user", "1000:1000")]
Stage = Annotated[str, _matching(r"[A-Za-z][\w.-]*", "a stage's name", "runtime")]
Name = Annotated[str, _matching(r"[a-z0-9]+([._-][a-z0-9]+)*", "a lower-case name", "my-name")]
Architecture = Annotated[str, _matching(r"[a-z][a-z0-9_-]*", "an architecture", "sm_80")]
Version = Annotated[str, _matching(r"\d+(\.\d+)*", "a version", "525.60.13")]
PythonChoice = Annotated[str, _matching(r"3\.\d+|base|none", "a version, base or none", "3.11")]
Variable = Annotated[str, _matching(r"[A-Za-z_]\w*", "a variable's name", "VLLM_LOGGING_LEVEL")]
Module = Annotated[str, _matching(r"[A-Za-z_]\w*(\.\w+)*", "a module's name", "package.module")]
Sha256 = Annotated[str, _matching(r"[0-9a-f]{64}", "a SHA-256 sum", "64 hexadecimal digits")]
Size = Annotated[str, _matching(r"\d+[kmg]", "a size", "16g")]
Ulimit = Annotated[str, _matching(r"(-1|\d+)(:(-1|\d+))?", "a limit", "1024:4096")]
PciId = Annotated[str, _matching(r"[0-9a-f]{4}", "a PCI id", "10de")]
Pattern = Annotated[Line, AfterValidator(_pattern)]
PythonRequirement = Annotated[Line, AfterValidator(_requirement)]
SystemPackage = Annotated[
    str, _matching(r"[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?(=[\w.+:~*-]+)?", "a package", "libgomp1")
]
CondaPackage = Annotated[
    str, _matching(r"\w[\w.-]*(=[\w.*]+){0,2}", "a conda-forge package", "cuda-version=12.8")
]
ImageReference = Annotated[
    str,
    _matching(
        _TAG + r"(@sha256:[0-9a-f]{64})?",
        "an image reference",
        "registry.example.com/team/image:tag",
    ),
]
ImagePath = Annotated[
    str,
    _matching(r"/[\w./+@-]*", "a plain absolute path", "/usr/local/bin"),
    AfterValidator(_no_parent_step),
]
DevicePath = Annotated[
    str,
    _matching(r"/[\w./+@-]*#?", "a device's path", "/dev/kfd"),
    AfterValidator(_no_parent_step),
]
RelativePath = Annotated[
    str,
    _matching(r"\w[\w./+-]*", "a plain relative path", "folder/file.sh"),
    AfterValidator(_no_parent_step),
]
Glob = Annotated[
    str,
    _matching(r"!?[\w*][\w./+*?\[\]-]*", "a pattern below site-packages", "package/**/*.a"),
    AfterValidator(_no_parent_step),
]
Digest = Annotated[str, _matching(r"sha256:[0-9a-f]{64}", "a digest", "sha256:…")]
Commit = Annotated[str, _matching(r"[0-9a-f]{40,64}", "a commit", "40 hexadecimal digits")]
PackageVersion = Annotated[str, _matching(r"\w[\w.+!-]*", "a package's version", "0.17.0")]


def slug(name: str) -> str:
    """A target's name as an image reference or a file name can hold it."""
    return "-".join(re.findall(r"[a-z0-9]+", name.lower())) or "image"
