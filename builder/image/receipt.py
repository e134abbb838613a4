"""An image's receipt: what it was built from, and what it holds."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from builder.agent.protocol import Json
from builder.context.plan import RECEIPT_SCHEMA
from builder.engine.protocol import Engine, Image
from builder.errors import InputError
from builder.formats.stored import json_object, refuse_newer
from builder.image.files import read_image_file
from builder.locations import IMAGE_RECEIPT
from builder.recipe.schema import Recipe

MAX_RECEIPT_BYTES = 16 << 20


class _Record(BaseModel):
    """A part of a receipt. Unknown keys are kept, so a later release can add some."""

    model_config = ConfigDict(frozen=True, extra="allow", serialize_by_alias=True, defer_build=True)

    def as_json(self) -> Json:
        """Return the keys and values that were stored, with no defaults added."""
        return self.model_dump(mode="json", exclude_unset=True)


class BaseRecord(_Record):
    """The base that the image was built on."""

    debian: str | None = None
    image: str | None = None
    digest: str | None = None
    id: str | None = None


class PatchRecord(_Record):
    """A patch that the recipe asked for, and its outcome."""

    id: str
    sha256: str
    state: str
    package: str = ""
    version: str | None = None
    cures: str | None = None
    """The id of the fault that it fixes."""
    detail: str = ""
    files: dict[str, str | None] = Field(default_factory=dict)
    """The checksum of each changed file, or None for a deleted one."""


class PrebuiltRecord(_Record):
    """An extension that was compiled at build time."""

    name: str
    sha256: str
    architectures: tuple[str, ...]
    """Empty for CPU code."""
    module: str = ""
    file: str = ""
    key: str = ""
    kind: str = ""


class JitSiteRecord(_Record):
    """A place where the image can still compile at run time."""

    id: str
    package: str = ""
    compiles: str = ""
    needs: dict[str, bool] = Field(default_factory=dict)
    """Each tool that it needs, and whether the image has it."""
    ready: bool = False
    cache: str | None = None


class SourcePackageRecord(_Record):
    """A package that was compiled from source for this image."""

    source: str = ""
    name: str = ""
    version: str = ""
    commit: str | None = None
    sha256: str | None = None
    patches: dict[str, str] = Field(default_factory=dict)
    libraries: tuple[str, ...] = ()
    has_gpu_sources: bool = False


class Receipt(_Record):
    """What an image was built from, and what it holds."""

    format: int = Field(alias="schema")
    builder: str = ""
    """The version of builder that made the image."""
    target: str
    recipe_json: Json = Field(alias="recipe")
    """Kept as stored, so that a recipe with a later release's keys leaves the rest readable."""
    base: BaseRecord = Field(default_factory=BaseRecord)
    lock: str | None = None
    """The lock's checksum."""
    python: str | None = None
    packages: dict[str, str | None] = Field(default_factory=dict)
    """The version of each Python package, by canonical name. Broken metadata gives None."""
    patches: tuple[PatchRecord, ...] = ()
    prebuilt: tuple[PrebuiltRecord, ...] = ()
    jit_sites: tuple[JitSiteRecord, ...] = ()
    components: dict[str, str] = Field(default_factory=dict)
    """The checksum of each component's script directory."""
    source_packages: tuple[SourcePackageRecord, ...] = ()

    @classmethod
    def parse(cls, content: bytes) -> Receipt:
        """Parse a stored receipt. Raises `InputError` if it is damaged or of a newer format."""
        if len(content) > MAX_RECEIPT_BYTES:
            raise _refusal(f"is larger than the limit of {MAX_RECEIPT_BYTES:,} bytes")
        document = json_object(content)
        found = document.get("schema")
        refuse_newer(found, IMAGE_RECEIPT, RECEIPT_SCHEMA, "the image's receipt has")
        try:
            return cls.model_validate(document)
        except ValidationError:
            raise _refusal("is damaged") from None

    def read_recipe(self) -> Recipe:
        """Return the recipe as it was built. Raises `InputError` if this builder cannot read it."""
        try:
            return Recipe.model_validate(self.recipe_json)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) or "it"
            remedy = "Upgrade builder, or name the image's target with `--target`."
            problem = f"has a recipe that this builder cannot read, at `{place}`"
            raise _refusal(problem, remedy) from None


def read_receipt(engine: Engine, image: Image, *, lenient: bool = False) -> Receipt | None:
    """Read an image's receipt. Returns None if it has none or, with `lenient`, a damaged one."""
    content = read_image_file(engine, image, IMAGE_RECEIPT)
    if content is None:
        return None
    try:
        return Receipt.parse(content)
    except InputError:
        if lenient:
            return None
        raise


def _refusal(problem: str, remedy: str = "Name the image's target with `--target`.") -> InputError:
    return InputError(f"the image's receipt {problem}", remedy, where=IMAGE_RECEIPT)
