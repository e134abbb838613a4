"""Whatever starts on a base that uses its home directory starts on our image, for any user."""

import pytest

from builder.engine.protocol import Container
from tests.support.audits import Packages
from tests.support.projects import output_of

# It reads data from its home and from its cache, and writes to the cache where it can.
SERVER = """
import os
from pathlib import Path
cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
DATA = (Path.home() / "data/words").read_text() + (cache / "huggingface/tokens").read_text()
(cache / "vllm").mkdir(exist_ok=True)
(cache / "vllm/log").write_text("started")
(Path.home() / ".triton").mkdir(exist_ok=True)
(Path.home() / ".triton/kernel").write_text("")
"""
START = ("python3", "-c", "import server; print(server.DATA)")


@pytest.mark.parametrize(
    ("home", "instructions"),
    [
        ("root", ["RUN chmod 700 /root"]),
        (
            "home/app",
            ["RUN useradd app && chown -R app /home/app && chmod 700 /home/app", "USER app"],
        ),
    ],
)
@pytest.mark.heavy
def test_packages_and_data_in_the_bases_home_stay_usable(
    workshop, project, docker, home, instructions
):
    site = Packages(workshop.root.folder / home / ".local/lib/python3.11/site-packages")
    site.install("server", source=SERVER)
    workshop.root.write(f"{home}/data/words", "one ")
    workshop.root.write(f"{home}/.cache/huggingface/tokens", "two")
    workshop.root.write(f"{home}/.cache/vllm/log", "")
    base = workshop.build(*instructions)
    assert output_of(docker, base, *START) == "one two\n"
    assert docker.run(Container(base, START, user="12345", read_only=True)).status

    # A step runs as root, and must leave the home of another user writable.
    steps = ["mkdir ~/.triton"] if home != "root" else []
    project.recipe(f"checks: {{imports: [server]}}\nsteps: {steps}", base=f"image: {base}")
    ran = project.make()

    assert (ran.status, ran.json["findings"]) == (0, [])
    assert b'"server"' in docker.read_file(project.tag, "/opt/builder/receipt.json")
    assert output_of(docker, project.tag, "sh", "-c", "echo $HOME") == f"/{home}\n"
    for options in ({}, {"read_only": True}, {"user": "12345", "read_only": True}):
        assert output_of(docker, project.tag, *START, **options) == "one two\n"
