"""Text as people save it, and what a kill or a full disk leaves behind."""

import errno
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from builder.errors import InputError, MissingError
from builder.files import read_text
from builder.make.export import export_files
from builder.make.render import render
from builder.progress import Progress
from builder.recipe.build_sdk import Export
from tests.support.daemons import wait_until

KILLED_WHILE_WRITING = """
import os, pathlib
from builder.files import write_atomically
from builder.locations import SearchPath
from builder.progress import Progress
from builder.make.render import render
from builder.recipe.targets import load_target

pathlib.Path.write_bytes = lambda path, content: (path.touch(), os.kill(os.getpid(), 9))
out = pathlib.Path("out")
out.mkdir()
"""


@pytest.mark.parametrize(
    "work",
    [
        "write_atomically(out / 'lock', 'text')",
        "render(load_target('app', SearchPath.default()), out, Progress())",
    ],
    ids=["file", "render"],
)
def test_a_kill_leaves_nothing_partial(project, work):
    project.recipe("python: none", base="image: some/base")
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING + work], cwd=project.root)
    assert killed.returncode == -9
    out = project.root / "out"
    wait_until(lambda: {p.name for p in out.iterdir()} <= {".rendered"}, "the tidying up", 5)


@pytest.mark.parametrize("command", ["render", "export"])
def test_a_full_disk_is_the_machines_fault(project, monkeypatch, command):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    project.recipe("python: none", base="image: some/base")
    monkeypatch.setattr(Path, "write_bytes", full)
    out, engine = project.root / "out", SimpleNamespace(read_file=lambda image, path: b"text")
    with pytest.raises(MissingError) as failure:
        if command == "render":
            render(project.target(), out, Progress())
        else:
            export_files(engine, "image", Export(files={"a": "/a"}), out)
    assert (failure.value.exit_status, failure.value.fault) == (3, "disk-full")


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        ("name: 基础镜像\n".encode("gbk"), "gb18030"),
        ("name: Müller\n".encode("latin-1"), "gb18030"),
    ],
)
def test_a_file_that_is_not_unicode_gets_one_warning(tmp_path, caplog, data, encoding):
    (path := tmp_path / "file").write_bytes(data)
    assert read_text(path, limit=99) == read_text(path, limit=99) == data.decode(encoding)
    (warning,) = caplog.messages
    assert f"{path}: " in warning and encoding in warning and "as UTF-8" in warning


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("text", ["", "name: Müller\n", "PYTHONIOENCODING: gbk  # 你好\n"])
def test_unicode_is_read_in_silence(tmp_path, caplog, text, encoding):
    (path := tmp_path / "file").write_text(text, encoding, newline="\r\n")
    assert (read_text(path, limit=999), caplog.messages) == (text, [])


def test_valid_utf8_is_always_read_as_utf8(tmp_path, caplog):
    chance, path = random.Random(1), tmp_path / "file"
    words = "Käännä tämä suomeksi größer déjà ñu привет ελλάδα 你好 한국 ½ © 🚀".split()  # noqa: SIM905
    texts = [" ".join(chance.choices(words, k=chance.randint(1, 3))) for _ in range(200)]
    for text in ["Käännä tämä suomeksi", *texts]:
        path.write_text(f"env:\n  SYSTEM_PROMPT: {text}\n", "utf-8")
        assert read_text(path, limit=999) == f"env:\n  SYSTEM_PROMPT: {text}\n"
    assert caplog.messages == []


@pytest.mark.parametrize(
    "data",
    [
        "name: café\n".encode("latin-1"),
        "<?xml version='1.0' encoding='latin-1'?>café\n".encode("latin-1"),
        "name: 你好".encode("utf-16")[:-1],
        b"\x81\n\xff",
    ],
)
def test_any_other_encoding_is_refused(tmp_path, data):
    (path := tmp_path / "file").write_bytes(data)
    with pytest.raises(InputError, match="is not text"):
        read_text(path, limit=99)
