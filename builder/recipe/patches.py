"""Finds a patch's folder and turns it into one self-contained value for the agent."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

from builder.agent.patching import specs
from builder.agent.protocol import Json
from builder.errors import InputError
from builder.files import read_bytes, read_text
from builder.formats.document import MAX_BYTES, Document, read_document, suggest
from builder.formats.stored import refuse_newer
from builder.locations import SHIPPED, SearchPath
from builder.profiles.accelerator import AcceleratorKind
from builder.recipe.patch_diff import diff_edits, read_diff
from builder.recipe.patch_schema import SCHEMA, Edit, PatchFile

DESCRIPTION = "patch.yaml"
_OWN_KEYS = {"why", "edits", "package", "attempts", "probe"}
_OWN_KEY_LINE = re.compile(rb"(?m)^\W*(why|edits)\b")
_FORMS_OF_SCHEMA_2 = ("delete", "rename", "copy", "mode")


@dataclass(frozen=True)
class Patch:
    id: str
    description: PatchFile
    edits: tuple[Json, ...]
    probe: str | None
    accelerator: str | None = None

    @property
    def package(self) -> str:
        return self.description.package

    @property
    def before_prebuild(self) -> bool:
        return self.description.before_prebuild

    @property
    def sha256(self) -> str:
        return str(self.as_json()["sha256"])

    def bound(self, accelerator: str) -> Patch:
        """This patch as a recipe for that kind of accelerator applies it."""
        return replace(self, accelerator=accelerator)

    def as_json(self) -> Json:
        head = self.description.model_dump(mode="json", exclude={"edits", "probe"})
        content = {**head, "id": self.id, "edits": list(self.edits), "probe": self.probe}
        # The number is part of the checksum that stored ledgers and receipts hold.
        if self.probe is None or any(edit["form"] in _FORMS_OF_SCHEMA_2 for edit in self.edits):
            content["schema"] = 2
        spec = specs.with_checksum(content)
        return specs.bound(spec, self.accelerator) if self.accelerator else spec


def patch_names(search: SearchPath) -> list[str]:
    """List the ids of all patches, of every kind."""
    return sorted(_folders(search))


def patch_folders(search: SearchPath, kind: str) -> dict[str, Path]:
    folders = sorted(_folders(search).items())
    return {name: folder for name, folder in folders if _kind(_document(folder)) == kind}


def known_patches(search: SearchPath, accelerator: str) -> list[Patch]:
    """Load the patches that any image for this accelerator may need, narrowed to those releases."""
    # The others are not loaded, so a draft that no recipe lists stops nothing.
    folders = _folders(search)
    names = sorted(name for name in folders if _mentions_needed_on(folders[name]))
    patches = (load_patch(name, search) for name in names)
    needed = []
    for patch in patches:
        for kind, versions in patch.description.needed_on.items():
            if kind == accelerator:
                both = ",".join(filter(None, (patch.description.versions, versions)))
                description = patch.description.model_copy(update={"versions": both})
                needed.append(replace(patch, description=description, accelerator=accelerator))
    return needed


def describe_patch(name: str, search: SearchPath) -> Json:
    """A line of `patch list`. Of a template patch, only the keys that all kinds share are read."""
    folder = patch_folder(name, search)
    data = _document(folder).data
    if data.get("kind") != "template":
        data = load_patch(name, search).as_json()
    shared = {key: data.get(key) for key in ("kind", "package", "versions", "cures", "why")}
    return {"id": name, **shared, "optional": data.get("optional") is True, "folder": str(folder)}


def load_patch(name: str, search: SearchPath) -> Patch:
    folder = patch_folder(name, search)
    document = _document(folder)
    if _kind(document) == "template":
        raise InputError(
            f"`{name}` fixes a model's chat template, not an installed package",
            "Apply it to the model with `builder model template`.",
            where=document.where(("kind",)),
        )
    refuse_newer(document.data.get("schema"), document.where(("schema",)), SCHEMA)
    description = document.validate(PatchFile)
    for kind in description.needed_on:
        AcceleratorKind.named(kind, search, document.where(("needed_on", kind)))
    edits = tuple(
        {**change, "versions": edit.versions}
        for edit in description.edits
        for change in _changes(edit, folder, description.schema_version)
    )
    needs_probe = description.needed_on or "probe" in description.model_fields_set
    probe = folder / description.probe
    return Patch(
        name, description, edits, _read_probe(probe) if needs_probe or probe.exists() else None
    )


def patch_folder(name: str, search: SearchPath) -> Path:
    folders = _folders(search, only=name)
    if name not in folders:
        raise InputError(f"there is no patch `{name}`", suggest(name, _folders(search)))
    return folders[name]


def _document(folder: Path) -> Document:
    return read_document(folder / DESCRIPTION)


def _kind(document: Document) -> str:
    """A misspelled kind counts as `source`, whose loader then reports it."""
    return "template" if document.data.get("kind") == "template" else "source"


def _folders(search: SearchPath, only: str | None = None) -> dict[str, Path]:
    """Find each patch's folder by its id. The user's replace the shipped ones."""
    return {
        file.parent.name: file.parent
        for root in reversed(search.patches)
        for file in root.glob(f"*/{DESCRIPTION}")
        if only in (None, file.parent.name) and (root == SHIPPED / "patches" or _is_ours(file))
    }


def _is_ours(file: Path) -> bool:
    """Tell our patches, even broken ones, from the patch.yaml of Kustomize and other tools."""
    try:
        return not _OWN_KEYS.isdisjoint(read_document(file).data)
    except InputError:
        return bool(_OWN_KEY_LINE.search(_ascii_of(file)))


def _mentions_needed_on(folder: Path) -> bool:
    return bool(re.search(rb"(?m)^[^#\n]*\bneeded_on\b", _ascii_of(folder / DESCRIPTION)))


def _ascii_of(file: Path) -> bytes:
    """Read a file so that ASCII words can be found in it, whatever its encoding or syntax."""
    try:
        return read_bytes(file, limit=MAX_BYTES).replace(b"\0", b"")
    except InputError:
        return b""


def _changes(edit: Edit, folder: Path, schema: int) -> list[Json]:
    if edit.diff:
        path = folder / edit.diff
        text = read_text(path, limit=MAX_BYTES) if schema == 1 else read_diff(path)
        return diff_edits(text, path, schema=schema)
    if edit.append_file:
        block = read_text(folder / edit.append_file, limit=MAX_BYTES)
        return [{"form": "append", "file": edit.file, "text": block}]
    if edit.append:
        return [{"form": "append", "file": edit.file, "text": edit.append}]
    return [
        {
            "form": "regex" if edit.regex else "replace",
            "file": edit.file,
            "anchor": edit.regex or edit.replace,
            "text": edit.replacement,
            "count": edit.count,
        }
    ]


def _read_probe(path: Path) -> str:
    if not path.exists():
        raise InputError(
            "the patch has no probe, which `probe` and `needed_on` call for",
            "Write a script that runs the patched code and calls probe_kit.fault() on the fault.",
            where=str(path),
        )
    source = read_text(path, limit=MAX_BYTES)
    try:
        compile(source, path.name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InputError(
            f"the probe is not valid Python: {getattr(error, 'msg', error)}",
            "Correct it.",
            where=f"{path}:{getattr(error, 'lineno', None) or 1}",
        ) from None
    return source
