"""The folder that `builder fetch` writes: what it lists, and whether it is whole."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from builder.context.outputs import FETCH_LISTING, FETCH_RECORD
from builder.errors import InputError
from builder.files import read_text
from builder.formats.stored import Stored
from builder.formats.values import Digest, ImageReference, Sha256
from builder.progress import some_of
from builder.recipe.lock import MAX_BYTES
from builder.resolve.downloads import sum_of
from builder.resolve.output_folder import (
    Member,
    Written,
    is_unchanged,
    merge,
    names_below,
    read_record,
)

LISTING = FETCH_LISTING
LOCK = "lock.json"
BASE = "base.tar"
PROJECT = "project"
"""Holds the copies of recipes, patches and sources, which are there to be edited."""


class FetchedBase(BaseModel):
    id: Digest
    override: ImageReference | None = None
    """What `--base` named."""


class Listing(Stored):
    what = "the listing of a fetched folder"
    remedy = "Copy the file again, or run `builder fetch` again."

    builder: str
    target: str
    recipe_folders: tuple[Member, ...] = ()
    """Where the copies of the user's recipes are."""
    base: FetchedBase | None = None
    serves: tuple[str, ...]
    """All that the recipe asked to have downloaded, in words."""
    sdk_labels: dict[str, str] = {}  # noqa: RUF012
    files: dict[Member, Sha256]
    links: dict[Member, str] = {}  # noqa: RUF012
    """The fingerprint of each link. One that leads to a file is in `files` too."""

    @property
    def written(self) -> Written:
        kinds = (self.files, self.links)
        return merge(*({name: [value] for name, value in kind.items()} for kind in kinds))


@dataclass(frozen=True)
class Fetched:
    folder: Path
    listing: Listing

    @classmethod
    def open(cls, folder: Path) -> Fetched:
        file = folder / LISTING
        if not file.is_file():
            remedy = "Name a folder that `builder fetch` has finished, and copy all of it."
            raise InputError(f"it has no {LISTING}", remedy, where=str(folder))
        return cls(folder.resolve(), Listing.parse(read_text(file, limit=MAX_BYTES), str(file)))

    def below(self, *tops: str) -> dict[str, Path]:
        """The listed files that have these names, or are in these folders."""
        names = (name for name in self.listing.files if name.partition("/")[0] in tops)
        return {name: self.folder / name for name in names}

    def edits(self) -> list[str]:
        """List the copies that were changed, added or removed."""
        written = self.listing.written
        names = {name for name in written if name.startswith(f"{PROJECT}/")}
        names |= {f"{PROJECT}/{name}" for name in names_below(self.folder / PROJECT)}
        return sorted(n for n in names if not is_unchanged(self.folder / n, written.get(n, ())))

    def require_whole(self) -> None:
        record = self.folder / FETCH_RECORD
        if record.is_file() and read_record(record):
            raise InputError(
                "a fetch was stopped while it was updating this folder",
                "Run `builder fetch` into it again.",
                where=str(self.folder),
                fault="fetched-file-damaged",
            )
        names = [name for name in self.listing.files if not name.startswith(f"{PROJECT}/")]
        with ThreadPoolExecutor(4) as pool:
            faults = list(filter(None, pool.map(self._fault_of, names)))
        if faults:
            raise InputError(
                some_of(faults),
                "Copy these files again. `builder fetch` into the same folder also restores them.",
                where=str(self.folder),
                fault="fetched-file-damaged",
            )

    def _fault_of(self, name: str) -> str | None:
        file = self.folder / name
        if not file.is_file():
            return f"{name} is missing"
        return None if sum_of(file) == self.listing.files[name] else f"{name} was altered"
