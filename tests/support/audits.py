"""Python environments and images with planted faults, and the checks' answers about them."""

import json
import os
import subprocess
import sys
import textwrap
import zipfile
from dataclasses import dataclass

from builder.verify.answers import ChecksAnswer
from builder.verify.expectation import describe_profiles
from builder.verify.load_errors import name_faults
from tests.support.environments import torch_python
from tests.support.patching import SHIPPED_ONLY, _unpacked_agent, agent_python
from tests.support.projects import write_wheel


@dataclass(frozen=True)
class Answer:
    accelerator: str
    checks: dict

    def __getitem__(self, name):
        return self.checks[name]

    @property
    def faults(self):
        return [fault for check in self.checks.values() for fault in check["faults"]]

    def found(self, severity="error"):
        """Each fault of this severity, as its id and place."""
        return [(f["id"], f["where"]) for f in self.faults if f["severity"] == severity]


class Packages:
    """A folder that serves as site-packages."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def install(self, name, version="1.0", source="", requires=()):
        source = textwrap.dedent(source)
        wheel = write_wheel(self.folder, name, version, source=source, requires=requires)
        self.unpack(wheel)
        wheel.unlink()

    def unpack(self, *wheels):
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self.folder)

    def torch_label(self, version="2.10.0", *, cuda=None, hip=None, source=""):
        """Torch's version files alone, for checks that read no more of it."""
        self.install("torch", version, source)
        self.write("torch/version.py", f"cuda = {cuda!r}\nhip = {hip!r}\n")


class Venv(Packages):
    """An empty virtual environment, in which the real agent runs its checks."""

    def __init__(self, root, python=None):
        python = python or agent_python()
        subprocess.run([python, "-m", "venv", "--without-pip", root / "venv"], check=True)
        super().__init__(next(root.glob("venv/lib/python*/site-packages")))
        self.root, self.state, self.python = root, root / "state", root / "venv/bin/python"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root / "home"), "USER": "serve"}
        # So that the checks find neither a toolkit of this machine's nor its loader settings.
        self.env |= {"CUDA_HOME": "/absent", "LD_LIBRARY_PATH": "/usr/lib64"}

    @classmethod
    def with_real_torch(cls, root):
        """Behind its own packages lie a CPU build of torch, and numpy."""
        made = cls(root, torch_python())
        made.shared = torch_python().parents[1] / made.folder.relative_to(root / "venv")
        made.write("torch.pth", f"{made.shared}\n")
        return made

    def agent(self, command, request, env=()):
        if command == "check":
            request = {**describe_profiles(SHIPPED_ONLY, request["accelerator"]), **request}
        arguments = [command, "--state", self.state, "--request", "-"]
        done = subprocess.run(
            [self.python, _unpacked_agent().name, *arguments],
            input=json.dumps(request),
            env={**self.env, **{name: str(value) for name, value in dict(env).items()}},
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=sys.stderr,
            text=True,
            check=True,
        )
        answer = json.loads(done.stdout)
        if command != "check":
            return answer
        named = name_faults(ChecksAnswer.model_validate(answer)).model_dump(mode="json")
        return {"accelerator": named["kind"]["name"], "checks": named["checks"]}

    def check(self, *only, env=(), accelerator="cpu", **request):
        request = {"accelerator": accelerator, **request, **({"only": only} if only else {})}
        return answer_of(self.agent("check", request, env))


def answer_of(document):
    answer = Answer(document["accelerator"], {check["name"]: check for check in document["checks"]})
    assert "check-broken" not in [fault["id"] for fault in answer.faults], answer.faults
    return answer


def statuses(ran):
    return {check["name"]: check["status"] for check in ran.json["checks"]}


def errors(ran):
    return [(f["id"], f["where"]) for f in ran.json["findings"] if f["severity"] == "error"]
