"""The `sdk` section of a recipe: a vendor's toolkit that a shell script puts on the paths."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field

from builder.formats.document import Section
from builder.formats.values import ImagePath, Variable

_Scripts = Annotated[
    tuple[ImagePath, ...],
    Field(min_length=1),
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=str | tuple[str, ...],
    ),
]


class Sdk(Section):
    """A toolkit in the base that works only once a script has been sourced."""

    script: _Scripts
    """One, or a list in order. Build steps source it in bash; what it sets becomes `ENV`."""
    host_copies: dict[ImagePath, ImagePath] = Field(default_factory=dict)
    """A folder that the host mounts, and the copy in the base that it must come ahead of."""
    paths: dict[Variable, tuple[ImagePath, ...]] = Field(default_factory=dict)
    """The toolkit's usual folders. `make` adds those that the script misses; `render` uses all."""

    @property
    def script_list(self) -> str:
        """As one argument for our shell scripts. No such path holds a colon."""
        return ":".join(self.script)

    def is_on_host(self, path: str) -> bool:
        return any(_is_below(path, folder) for folder in self.host_copies)

    def is_bundled(self, path: str) -> bool:
        return any(_is_below(path, folder) for folder in self.host_copies.values())

    def on_host(self, path: str) -> str:
        """The host's counterpart of a bundled path; any other text as it is."""
        for host, bundled in self.host_copies.items():
            if _is_below(path, bundled):
                return host.rstrip("/") + path.removeprefix(bundled.rstrip("/"))
        return path


def _is_below(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
