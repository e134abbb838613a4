"""`builder make` when it is stopped at each stage, or when what it depends on stops."""

import json
import os
import signal
import socketserver
import subprocess
import threading
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from builder import process
from tests.support.cli import COMMAND
from tests.support.daemons import second_docker, wait_until
from tests.support.projects import python_base
from tests.support.registries import Relay
from tests.support.stamped import STAMP, edit, served_base, write_stamped


class SilentMirror(socketserver.ThreadingTCPServer):
    """Sends the start of each answer, and then nothing."""

    daemon_threads = True
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HalfAnswer)
        self.url, self.asked = f"http://127.0.0.1:{self.server_address[1]}", threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class _HalfAnswer(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            self.request.recv(65536)
            head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 9999\r\n\r\n"
            self.request.sendall(head + b"half")
            self.server.asked.set()
            while self.request.recv(65536):
                pass


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with served_base(tmp_path_factory.mktemp("served")) as found:
        yield found


@pytest.fixture
def mirror():
    with SilentMirror() as server:
        yield server
        server.shutdown()


class Scene:
    """A project whose `make` gets stuck at one stage, with temporary files and a cache apart."""

    def __init__(self, project, docker, mirror, served):
        self.project, self.docker, self.mirror = project, docker, mirror
        self.registry, self.base = served
        self.flags, self.marker = [], str(10**9 + uuid.uuid4().int % 10**9)
        self.temporary, self.cache = project.root.parent / "tmp", project.root.parent / "cache"
        self.temporary.mkdir()
        project.env |= {"TMPDIR": self.temporary, "BUILDER_CACHE": self.cache, "no_proxy": "*"}
        self.is_stuck = mirror.asked.is_set
        docker.tag(self.base, project.tag)

    def resolve(self):
        self.project.recipe("packages: [server]")
        self.project.env |= {"PIP_NO_INDEX": "", "PIP_INDEX_URL": self.mirror.url}

    def bootstrap(self):
        self.project.recipe("python: none")
        self.project.env["BUILDER_DEBIAN_MIRROR"] = f"{self.mirror.url}/debian"

    def download(self):
        edit(self.project, "first")
        source = f"{{url: '{self.mirror.url}/a.tar', sha256: {'a' * 64}}}"
        recipe = (
            f"python: none\ncomponents: {{first: {{script: first/build.sh, source: {source}}}}}"
        )
        self.project.recipe(recipe, base=f'image: "{self.base}"')

    def build(self):
        write_stamped(self.project, self.base)
        edit(self.project, "first", f"sleep {self.marker}\n{STAMP}")
        self.is_stuck = self.sleepers

    def verify(self):
        recipe = f"python: none\nchecks: {{commands: [/bin/sleep {self.marker}]}}"
        self.project.recipe(recipe, base=f'image: "{self.base}"')
        self.is_stuck = self.sleepers

    def sleepers(self):
        return _processes("cmdline", f"sleep\0{self.marker}\0")

    @contextmanager
    def stuck_make(self):
        env = {**os.environ, **{name: str(value) for name, value in self.project.env.items()}}
        command = [COMMAND, "make", "-t", "app", "--tag", self.project.tag, "--json", *self.flags]
        with subprocess.Popen(
            command,
            cwd=self.project.root,
            env={**env, "SCENE": self.marker},
            stdout=subprocess.PIPE,
            # A shell starts background jobs with SIGINT ignored, and Python would keep it so.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as make:
            try:
                wait_until(lambda: make.poll() is not None or self.is_stuck(), "the stage", 120)
                assert make.poll() is None, make.stdout.read()
                yield make
            finally:
                make.kill()

    def leftovers(self):
        wait_until(lambda: not _processes("environ", f"SCENE={self.marker}\0"), "its children")
        wait_until(lambda: not self.sleepers(), "the step or the container to end")
        containers = process.run([*self.docker.command, "ps", "--all", "--no-trunc"]).stdout
        written = [*self.cache.glob("archives/*"), *self.cache.glob("rootfs/*.tar")]
        scratch = [*self.temporary.iterdir(), *self.cache.glob("contexts/*")]
        ours = [line for line in containers.splitlines() if self.marker in line]
        return [*ours, *written, *scratch, *self.cache.rglob("*.partial")]

    def tag_has_moved(self):
        return self.docker.inspect(self.project.tag).id != self.docker.inspect(self.base).id


def _processes(part, text):
    found = []
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        with suppress(OSError):
            found += [int(path.parent.name)] if text.encode() in path.read_bytes() else []
    return found


@pytest.fixture
def scene(project, docker, mirror, served):
    return Scene(project, docker, mirror, served)


def ending_of(make):
    document = json.loads(make.stdout.read())
    return make.wait(), document["findings"][0]["id"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
@pytest.mark.parametrize("stage", ["resolve", "bootstrap", "download", "build", "verify"])
def test_a_stopped_make_leaves_nothing_and_moves_no_tag(scene, stage, sent):
    getattr(scene, stage)()
    with scene.stuck_make() as make:
        make.send_signal(sent)
        assert sent == signal.SIGKILL or ending_of(make) == (130, "interrupted")
    assert scene.leftovers() == []
    assert not scene.tag_has_moved()


@pytest.mark.heavy
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
@pytest.mark.parametrize("flag", ["--registry", "--cache-to"])
def test_a_stopped_upload_leaves_no_tag_of_the_registrys_here_or_there(scene, flag, sent):
    scene.project.recipe("python: none", base=f'image: "{scene.base}"')
    with Relay(scene.registry, budget=200_000) as line:
        place = f"{line.host}/t{scene.marker}"
        scene.flags = [flag, place, *(["--push"] if flag == "--registry" else [])]
        scene.is_stuck = lambda: line.dropped
        with scene.stuck_make() as make:
            make.send_signal(sent)
            assert sent == signal.SIGKILL or ending_of(make) == (130, "interrupted")
        assert scene.leftovers() == []
    assert scene.registry.tags(f"t{scene.marker}/app") == []
    assert place not in process.run([*scene.docker.command, "images"]).stdout


@pytest.mark.parametrize(
    ("stage", "fault"),
    [
        ("resolve", "index-unreachable"),
        ("bootstrap", "bootstrap-failed"),
        ("download", "index-unreachable"),
    ],
)
def test_a_mirror_that_times_out_is_named(scene, stage, fault):
    getattr(scene, stage)()
    apt = scene.project.write("apt.conf", 'Acquire::http::Timeout "1";\nAcquire::Retries "0";\n')
    ran = scene.project.make(PIP_TIMEOUT=1, UV_HTTP_TIMEOUT="", UV_HTTP_RETRIES=0, APT_CONFIG=apt)
    assert (ran.status, ran.ids) == (3, [fault])
    assert scene.mirror.url in ran.json["findings"][0]["message"]
    assert scene.leftovers() == []
    assert not scene.tag_has_moved()


@pytest.mark.heavy
def test_a_mirror_that_times_out_inside_a_step_fails_that_step(scene):
    project = scene.project
    project.wheel("server", "1.0")
    project.recipe("packages: [server]", base=f"image: {python_base(scene.docker)}")
    assert project.builder("lock", "--target", "app").status == 0
    env = {"PIP_NO_INDEX": "", "PIP_FIND_LINKS": "", "PIP_INDEX_URL": scene.mirror.url}
    ran = project.make(**env, PIP_TIMEOUT=1, UV_HTTP_TIMEOUT="", BUILDER_NETWORK="host")
    assert (ran.status, "Installing Python packages failed" in ran.stderr) == (4, True)
    assert "timed out" in ran.json["log_tail"] and scene.mirror.url in ran.json["log_tail"]
    assert not scene.tag_has_moved()


@pytest.mark.parametrize("stage", ["build", "verify"])
@pytest.mark.heavy
def test_an_engine_that_is_killed_is_blamed_and_not_the_image(scene, stage):
    getattr(scene, stage)()
    with second_docker() as own:
        scene.project.env |= own.env
        with scene.stuck_make() as make:
            own.daemon.kill()
            ending = ending_of(make)
        for orphan in scene.sleepers():
            os.kill(orphan, signal.SIGKILL)
    assert ending == (3, "no-engine")
    assert scene.leftovers() == []
