"""Finds a base's home directory, and whether the base keeps anything there."""

from __future__ import annotations

from builder import memo
from builder.context.plan import Home
from builder.engine.protocol import Container, Engine, Image
from builder.locations import SHIPPED

_SURVEY = SHIPPED / "images" / "sdk" / "home.sh"
_TIMEOUT_SECONDS = 300


def find_home(engine: Engine, image: Image) -> Home:
    """Look into the base as its own user. If that cannot be done, the home counts as in use."""
    script = _SURVEY.read_text()

    def survey() -> list[str] | None:
        result = engine.run(Container(image.id, ["sh", "-c", script], timeout=_TIMEOUT_SECONDS))
        return None if result.status else result.stdout.splitlines()

    lines = memo.cached("home", image.id, script, learn=survey) or []
    paths = [line for line in lines if line.startswith("/")]
    path = paths[-1] if paths else image.env.get("HOME", "/root")
    is_chosen = "HOME" in image.env or "XDG_CACHE_HOME" in image.env
    return Home(path, is_used=is_chosen or lines[-1:] != ["empty"])
