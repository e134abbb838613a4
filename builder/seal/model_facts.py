"""What a seal needs to know of the model before a server starts."""

from __future__ import annotations

import json
import stat
from dataclasses import dataclass
from pathlib import Path

from builder.context.model import MODEL_FOLDER
from builder.engine.protocol import Engine, Image
from builder.image.agent import ARBITRARY_USER
from builder.image.labels import label
from builder.model.config import ModelConfig
from builder.model.folder import Folder
from builder.model.layout import locate


@dataclass(frozen=True)
class ModelFacts:
    """A model's name, and what shapes the requests and the user of a proof."""

    name: str
    config: ModelConfig
    reader: str = ARBITRARY_USER
    """The proof's user: an unknown one, unless only the files' owner may read them."""


def read_model_facts(engine: Engine, image: Image, path: Path | None) -> ModelFacts:
    """Read the facts of the model at `path`, or with no path of the one that the image holds."""
    if path is None:
        name = json.loads(label(image, "model"))["name"]
        config = engine.read_file(image.id, f"{MODEL_FOLDER}/config.json")
        return ModelFacts(name, ModelConfig.parse(config))
    folder = Folder(locate(path))
    location, files = folder.location, folder.files
    statuses = (file.stat() for file in (location.folder, *files.values()) if file.exists())
    private = next((status for status in statuses if not status.st_mode & stat.S_IROTH), None)
    reader = f"{private.st_uid}:{private.st_gid}" if private else ARBITRARY_USER
    return ModelFacts(location.name, folder.config, reader)
