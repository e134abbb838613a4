"""Builds the DTK stand-ins: the small one, and the one on which vLLM serves."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

from builder.context.folder import source_files, write_files
from builder.context.plan import STEPS, files_below
from builder.context.sources import user_sources
from builder.engine.bootstrap import debian_rootfs
from builder.engine.protocol import Build
from builder.errors import MissingError
from builder.locations import SearchPath, cache_dir
from builder.profiles.card import load_card
from builder.profiles.card_attributes import simulation_variables
from builder.serve.simulation_library import SOURCES as CARD_SOURCES

HERE = Path(__file__).parent
PLATFORM = "linux/amd64"
TAG = "localhost/dtk-standin:{}"
SHARED_STEPS = ("step.sh", "install-system.sh", "installer.py", "install_toolchain.py")


def build_standin(engine, kind="small", on_step=lambda step: None):
    if not engine.has_mounts:
        raise MissingError("the stand-in needs BuildKit or Podman", "Run `make engine`.")
    sources = user_sources()
    files = {name: file.read_bytes() for name, file in files_below(HERE).items()}
    if kind == "serving":
        files["Dockerfile"] = files["serving/Dockerfile"]
        files |= _simulated_card_files()
    files |= {f"steps/{name}": (STEPS / name).read_bytes() for name in SHARED_STEPS}
    files["local/uv"] = Path(find_uv_bin())
    files["rootfs.tar"] = debian_rootfs("trixie", PLATFORM, on_step)
    secrets = source_files(sources, with_credentials=True)
    with tempfile.TemporaryDirectory() as context, tempfile.TemporaryDirectory() as private:
        write_files(files, Path(context))
        write_files(secrets, Path(private))
        build = Build(
            Path(context),
            cache_dir("logs") / f"dtk-standin-{kind}.log",
            PLATFORM,
            secrets={name: Path(private, name) for name in secrets},
            hidden=sources.credentials(),
        )
        image = engine.build(build, on_step)
    engine.tag(image.id, TAG.format(kind))
    return TAG.format(kind)


def _simulated_card_files():
    """Return the sources of the CUDA card that ATen runs on, and its description."""
    # A gfx90a also calls itself 9.0, and a CUDA build of torch gives the name as `gcnArchName`.
    card = load_card("h100-sxm5-80gb", SearchPath.default())
    variables = simulation_variables("gfx90a:sramecc+:xnack-", 65536, card.attributes, 1)
    renamed = {name.replace("BUILDER_", "STANDIN_"): value for name, value in variables.items()}
    files = {file.name: file.read_bytes() for file in CARD_SOURCES.iterdir() if file.is_file()}
    files["card.json"] = json.dumps(renamed).encode()
    return {f"simulated-card/{name}": content for name, content in files.items()}


@contextmanager
def standin(engine, kind="small"):
    """For a test. One that `make dcu-standin` left is brought up to date, and stays."""
    was_there = engine.inspect(TAG.format(kind))
    tag = build_standin(engine, kind)
    try:
        yield tag
    finally:
        if not was_there:
            engine.remove(tag)
