"""Subprocesses, the choice of engine, and the bootstrap's inputs."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from builder import process
from builder.engine.bootstrap import debian_rootfs, mirror_sources, scrub
from builder.engine.detect import find_engine
from builder.engine.failures import last_line
from builder.errors import InputError, MissingError
from tests.support.daemons import wait_until


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_timeout_ends_the_children_of_the_command_too():
    result = process.run(["sh", "-c", "sleep 600 & echo $!; wait"], timeout=0.5)
    assert result.status == process.TIMED_OUT
    wait_until(lambda: not is_running(int(result.stdout)), "the grandchild to end", 10)


def test_a_kill_cleans_up_only_the_open_blocks_whatever_their_names(tmp_path):
    done, pending = tmp_path / "done", tmp_path / "it's\n$(a) \\n\\c 文"
    done.touch()
    pending.touch()
    script = (
        "import os, sys\nfrom builder import process\n"
        "with process.if_killed(['rm', sys.argv[1]]): pass\n"
        "with process.if_killed(['rm', sys.argv[2]]): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, done, pending]).returncode == -9
    wait_until(lambda: not pending.exists(), "the clean-up", 10)
    assert done.exists()


def test_the_clients_afterthought_is_not_taken_for_its_reason():
    late = 'time="now" level=error msg="error waiting for container: context canceled"'
    assert last_line(f"Error: no such device\n{late}\n") == "no such device"


def test_credentials_are_masked_in_errors_and_in_the_echo():
    command = ["sh", "-c", "echo https://me:p%40ss@mirror/x token-1 >&2"]
    assert process.run(command, hidden=["token-1"]).stderr == "https://***@mirror/x ***\n"
    assert "p%40ss" not in process.quoted(command)


def test_a_command_that_fails_midway_explains_its_cut_output():
    command = ["sh", "-c", "echo half; echo broke >&2; exit 1"]
    with (
        pytest.raises(RuntimeError, match="broke"),
        process.reading(command, RuntimeError) as output,
    ):
        assert output.read() == b"half\n"
        raise EOFError


def test_with_no_engine_each_one_is_accounted_for(monkeypatch, tmp_path):
    for name in ("BUILDER_ENGINE", "DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingError, match="docker is not installed; podman is not installed"):
        find_engine()
    with pytest.raises(InputError, match="unknown engine"):
        find_engine("rkt")


def test_a_dead_docker_host_does_not_fall_back_to_podman(monkeypatch, tmp_path):
    monkeypatch.delenv("BUILDER_ENGINE", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/s")
    with pytest.raises(MissingError, match=r"^docker does not answer"):
        find_engine()


def test_a_suite_or_mirror_cannot_add_arguments_or_sources(monkeypatch):
    with pytest.raises(InputError):
        debian_rootfs("--hook=x", "linux/amd64")
    monkeypatch.setenv("BUILDER_DEBIAN_MIRROR", "http://mirror.example/d\ndeb http://other")
    with pytest.raises(InputError):
        mirror_sources("bookworm")


@pytest.mark.parametrize("listing", ["sources.list", "sources.list.d/0000mirror.list"])
def test_the_mirror_stays_in_the_base_and_its_login_does_not(monkeypatch, tmp_path, listing):
    monkeypatch.setenv("BUILDER_DEBIAN_MIRROR", "https://me:s3cret@mirror.example/debian/")
    sources = mirror_sources("bookworm")
    with tarfile.open(tmp_path / "raw", "w") as raw:
        for name in (f"./etc/apt/{listing}", "./var/lib/apt/lists/x", "./etc/resolv.conf"):
            member = tarfile.TarInfo(name)
            member.size = len(sources)
            raw.addfile(member, io.BytesIO(sources.encode()))
    scrub(tmp_path / "raw", tmp_path / "clean", sources)
    content = (tmp_path / "clean").read_bytes()
    assert b"deb https://mirror.example/debian-security bookworm-security main" in content
    assert b"s3cret" not in content


def test_a_short_token_in_the_mirrors_path_stays_out_of_the_base(tmp_path):
    tarfile.open(tmp_path / "raw", "w").close()
    scrub(tmp_path / "raw", tmp_path / "clean", "deb https://m.test/s3cr3tX/debian sid main\n")
    assert b"deb https://m.test/***/debian sid main" in (tmp_path / "clean").read_bytes()
