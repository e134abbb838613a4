"""Seals an environment on this machine by the agent's own steps, with no container."""

import json
import shutil
import tarfile
import textwrap
from pathlib import Path

from builder.agent.guard import installation, seal
from builder.agent.guard.caches import KERNELS
from builder.locations import SearchPath
from builder.profiles.server import Server
from builder.seal.layer import cache_env
from tests.support.extensions import Environment

SAMPLE = Path(__file__).parents[1] / "formats/seal-1/seal.json"
STAND_IN = Path(__file__).parents[1] / "standins/vllm_server"
VLLM = Server.named("vllm", SearchPath.default())


class Sealable(Environment):
    def __init__(self, root, base_python, server=VLLM):
        super().__init__(root, base_python)
        installation.install(self.state, self.site_packages)
        (self.state / seal.SERVER).parent.mkdir(parents=True)
        (self.state / seal.SERVER).write_text(server.model_dump_json())
        self.kernels, self.events = root / "kernels", root / "events.jsonl"
        self.variables |= {
            n: v.replace(KERNELS, str(self.kernels)) for n, v in cache_env(server).items()
        }
        self.variables |= {"BUILDER_JIT_LOG": str(self.events), "TMPDIR": str(root)}

    def seal(self, **fields):
        """Seals with these record `fields`. The caches are then gone, as in a new container."""
        archive = self.root / "kernels.tar"
        self.agent("seal", {"action": "gather", "archive": str(archive), "bytecode": False})
        with tarfile.open(archive) as packed:
            for member in packed:
                Path("/", member.name).parent.mkdir(parents=True, exist_ok=True)
                Path("/", member.name).write_bytes(packed.extractfile(member).read())
        record = json.loads(SAMPLE.read_text())
        record["device"] |= {"cards": [], "cpu_features": []}
        (self.state / seal.RECORD).write_text(json.dumps(record | fields))
        shutil.rmtree(self.kernels)
        self.compiles()

    def serve(self, code, *arguments, **variables):
        """Runs `code` under the command line of `vllm serve`."""
        (self.root / "vllm").write_text(textwrap.dedent(code))
        return self._run([self.root / "vllm", "serve", *arguments], variables)

    def declare(self, package, version):
        """Makes a release look installed."""
        metadata = f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
        self.write(f"{package.replace('-', '_')}-{version}.dist-info/METADATA", metadata)

    def logged(self):
        """Returns the events of the compile log."""
        text = self.events.read_text() if self.events.exists() else ""
        return [json.loads(line) for line in text.splitlines()]

    def compiles(self):
        """What was logged since the last call: (names of kernels, commands of compilers)."""
        events = self.logged()
        self.events.unlink(missing_ok=True)
        return tuple([e[key] for e in events if key in e] for key in ("name", "command"))
