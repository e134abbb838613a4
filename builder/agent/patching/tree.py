"""Stages one package's patched files with their RECORD rows and bytecode, and puts all back."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from builder.agent.patching import record_file
from builder.agent.patching.changes import FileContent
from builder.agent.patching.packages import Package, compiled
from builder.agent.patching.records import PackageHistory
from builder.agent.patching.stage import Stage, digest_of, rights_of, sha256
from builder.agent.protocol import AgentError, Json


class Tree:
    def __init__(self, package: Package, history: PackageHistory, stage: Stage) -> None:
        self.package = package
        self.history = history
        self.stage = stage
        self.touched: set[str] = set()
        """The names of the sources that this run has staged."""
        self._originals: dict[str, Json | None] = {}
        """What the folders were before a restore, which the disk does not show until the commit."""

    def read(self, name: str) -> bytes | None:
        return self.stage.read(self.package.path_of(name))

    def file(self, name: str) -> FileContent | None:
        content = self.read(name)
        is_executable = self.stage.is_executable(self.package.path_of(name))
        return None if content is None else FileContent(content, is_executable)

    def write(self, name: str, file: FileContent | None) -> None:
        path, content = self.package.path_of(name), file.content if file else None
        entry = self.history.files.get(name) or {
            "original": self.stage.snapshot(path),
            "bytecode": {pyc.name: self.stage.snapshot(pyc) for pyc in self._bytecode(path)},
            "record_row": self._row(name),
        }
        if file is None and entry["record_row"] and "record_at" not in entry:
            entry["record_at"] = self._original_rows(name).index(entry["record_row"])
        if file and file.executable != self.stage.is_executable(path):
            entry["executable"] = file.executable
        elif file is None:
            entry.pop("executable", None)
        self.history.files[name] = {**entry, "sha256": digest_of(content)}
        self._set_row(name, None if content is None else record_file.row_of(name, content))
        self._note_folders(name, is_removed=file is None)
        self.touched.add(name)
        self.stage.write(path, content, file.executable if file else None)
        for cache in self._bytecode(path):
            self.stage.write(cache, None if content is None else compiled(path, content, cache))

    def restore(self) -> None:
        """Returns every patched file to its original, and empties the history."""
        self.refuse_foreign_edits()
        for name, file in self.history.files.items():
            self._put_back(name, file)
            self._set_row(name, None if "record_at" in file else file["record_row"])
        for place, name in self._removed_rows():
            self._set_row(name, self.history.files[name]["record_row"], place)
        for name, rights in self.history.folders.items():
            if rights:
                self.stage.folders[self.package.path_of(name)] = rights
            else:
                self.stage.emptied.add(self.package.path_of(name))
        self._originals, self.history.folders = {**self._originals, **self.history.folders}, {}
        self.history.files, self.history.patches = {}, []

    def forget_if_reinstalled(self) -> None:
        """After a reinstall the backups are of another copy, and must never be put back."""
        replaced = [
            name
            for name, file in self.history.files.items()
            if file["original"] and file["original"]["sha256"] != file["sha256"]
        ]
        is_same = self.history.version == self.package.version
        if is_same and not (replaced and all(map(self._is_as_installed, replaced))):
            return
        for name, file in self.history.files.items():
            # An installer leaves a file that a patch added, where there was no RECORD to list it.
            is_ours = not file["original"] and digest_of(self.read(name)) == file["sha256"]
            if is_ours and self._row(name) is None:
                self._put_back(name, file)
        self.history.version, self.history.files, self.history.patches = (
            self.package.version,
            {},
            [],
        )
        self.history.folders = {}

    def refuse_foreign_edits(self) -> None:
        for name, file in self.history.files.items():
            original = file["original"] and file["original"]["sha256"]
            if digest_of(self.read(name)) not in (file["sha256"], original):
                raise AgentError(
                    "patched-file-changed",
                    "was changed after it was patched, and continuing would lose that change",
                    f"Undo the change, or reinstall {self.package.name} and apply the patches "
                    "again.",
                    str(self.package.path_of(name)),
                )

    def changed_files(self, record: Json) -> list[str]:
        """The patch's files that are no longer as the patches left them."""
        return [name for name in record["files"] if not self._is_as_patched(name)]

    def _is_as_patched(self, name: str) -> bool:
        file, entry = self.file(name), self.history.files[name]
        if file and entry.get("executable", file.executable) != file.executable:
            return False
        return bool(digest_of(file.content if file else None) == entry["sha256"])

    def _note_folders(self, name: str, *, is_removed: bool) -> None:
        parents = [str(parent) for parent in PurePosixPath(name).parents][:-1]
        for parent in parents:
            path = self.package.path_of(parent)
            on_disk = rights_of(path) if path.is_dir() else None
            original = self._originals.get(parent, on_disk)
            if is_removed or not original or not on_disk:
                self.history.folders.setdefault(parent, original)
            if is_removed:
                self.stage.emptied.add(path)
            elif rights := self.history.folders.get(parent):
                self.stage.folders[path] = rights

    def _is_as_installed(self, name: str) -> bool:
        content, file = self.read(name), self.history.files[name]
        if content is None or sha256(content) == file["sha256"]:
            return False
        # Without a RECORD to ask, the original's return is the only sign.
        row = self._row(name)
        if row is None:
            return bool(sha256(content) == file["original"]["sha256"])
        return row == record_file.row_of(name, content)

    def _put_back(self, name: str, file: Json) -> None:
        path = self.package.path_of(name)
        self.touched.add(name)
        self.stage.restore(path, file["original"])
        caches = path.parent / "__pycache__"
        if caches.is_dir() or "record_at" in file or file["sha256"] is None:
            for cache in {*(pyc.name for pyc in self._bytecode(path)), *file["bytecode"]}:
                self.stage.restore(caches / cache, file["bytecode"].get(cache))
        if file["original"] is None:  # Importing a new file may have made the folder.
            self.stage.emptied.add(caches)

    def _bytecode(self, source: Path) -> list[Path]:
        if source.suffix != ".py":
            return []
        caches = self.stage.files_in(source.parent / "__pycache__")
        return [c for c in caches if c.name.startswith(f"{source.stem}.") and c.suffix == ".pyc"]

    def _record(self, name: str) -> Path | None:
        """An editable package's RECORD does not list its sources."""
        return self.package.record if self.package.root_of(name) == self.package.site else None

    def _row(self, name: str) -> str | None:
        record = self._record(name)
        return record_file.row_in(self.stage.read(record) or b"", name) if record else None

    def _removed_rows(self) -> list[tuple[int, str]]:
        files = self.history.files
        return sorted((f["record_at"], name) for name, f in files.items() if "record_at" in f)

    def _original_rows(self, name: str) -> list[str]:
        """RECORD as it was before any patch."""
        files, record = self.history.files, self._record(name)
        assert record
        rows = [
            files[other]["record_row"] if other in files else row
            for other, row in record_file.rows(self.stage.read(record) or b"")
            if other not in files
            or (files[other]["record_row"] and "record_at" not in files[other])
        ]
        for place, other in self._removed_rows():
            rows.insert(place, files[other]["record_row"])
        return rows

    def _set_row(self, name: str, row: str | None, place: int = 0) -> None:
        if record := self._record(name):
            content = record_file.with_row(self.stage.read(record) or b"", name, row, place)
            self.stage.write(record, content)
