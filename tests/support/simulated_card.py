"""The simulated card's library, compiled on this machine, and NVIDIA's own headers and ptxas."""

import hashlib
import subprocess
import zipfile

from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.serve import simulation_library
from builder.serve.simulation_mount import card_variables
from tests.support.environments import _cached, wheel

_WHEELS = {
    12: ("nvidia-cuda-runtime-cu12==12.8.90", "nvidia-cuda-nvcc-cu12==12.8.93"),
    13: ("nvidia-cuda-runtime==13.0.96", "nvidia-cuda-crt==13.0.88"),
}


def library_folder():
    sources = sorted(simulation_library.SOURCES.iterdir())
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()
    with _cached("simulated-card", digest) as (folder, ready):
        if not ready:
            folder.mkdir(exist_ok=True)
            script = simulation_library.SOURCES / "build.sh"
            subprocess.run(["sh", script, folder / "built"], check=True)
            simulation_library.install((folder / "built").read_bytes(), folder)
    return folder


def card_environment(card="a800-sxm4-80gb", count=1):
    variables = card_variables(load_card(card, SearchPath.default()), count)
    return {**variables, "LD_LIBRARY_PATH": str(library_folder())}


def toolkit(major):
    """The unpacked wheels of a CUDA release."""
    with _cached("cuda-headers", *_WHEELS[major]) as (folder, ready):
        if not ready:
            for requirement in _WHEELS[major]:
                with zipfile.ZipFile(wheel(requirement)) as archive:
                    archive.extractall(folder, [n for n in archive.namelist() if "/nvvm/" not in n])
            for program in folder.glob("nvidia/*/bin/*"):
                program.chmod(0o755)
    return folder


def include_flags(major):
    return [f"-I{folder}" for folder in toolkit(major).glob("nvidia/*/include")]
