"""A second `fetch` into a folder: it resumes, repairs, and loses nothing of the user's."""

import shutil

import pytest

from builder.errors import InputError
from builder.files import files_below
from builder.make import fetch as fetching
from builder.progress import Progress
from builder.resolve.fetched import Fetched
from tests.support.rdk import pack_deb


@pytest.fixture
def fetch(project, workshop, monkeypatch):
    """Fetches the project's recipe, on a base of one file and without builder's own wheels."""
    project.write("root/usr/sdk.h", "header")
    project.write("images/tool/build.sh", "true")
    shutil.copytree(project.root / "root", workshop.folder / "root", dirs_exist_ok=True)
    text = """
        python: none
        build_sdk: {package: hobot-dnn, files: [usr/sdk.h]}
        components: {tool: {script: tool/build.sh, uses_sdk: true}}
        """
    project.recipe(text, base=f"image: {workshop.build(base='scratch')}")
    monkeypatch.setattr(fetching, "write_own_wheels", lambda folder, **options: [])

    def run(sdk=project.root / "root"):
        out = project.root / "out"
        fetching.fetch(project.target(), out, Progress(), engine_name="docker", sdk=sdk)
        fetched = Fetched.open(out)
        fetched.require_whole()
        return fetched

    return run


def test_the_users_files_stay_and_our_old_ones_go(project, fetch):
    old = project.write("images/tool/old.txt", "old")
    out = fetch().folder
    old.unlink()
    package = pack_deb(project.root / "root", out / "sdk/vendor.deb")
    for name in ("project/notes.txt", "sdk/usr/sdk.h"):
        project.write(f"out/{name}", "mine")
    assert fetch(package).edits() == ["project/notes.txt"]
    files = files_below(out)
    assert package.is_file() and "project/images/tool/old.txt" not in files
    mine = [name for name, file in files.items() if file.read_bytes() == b"mine"]
    assert mine == ["project/notes.txt", "set-aside-1/sdk/usr/sdk.h"]


def test_a_fetch_that_was_stopped_resumes(project, fetch, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    out = fetch().folder
    project.write("images/tool/build.sh", "second")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fetching, "write_atomically", stop)
        fetch()
    with pytest.raises(InputError, match="was stopped"):
        Fetched.open(out).require_whole()
    project.write("images/tool/build.sh", "third")
    assert fetch().edits() == []
    assert (out / "project/images/tool/build.sh").read_text() == "third"
    assert not [*out.glob(".*"), *out.glob("set-aside-*")]

    # Version 0.1.0 left an empty mark, and copies that its listing did not know yet.
    project.write("out/.fetching", "")
    project.write("out/project/images/tool/build.sh", "unknown")
    assert fetch().edits() == []
    assert (out / "set-aside-1/project/images/tool/build.sh").read_text() == "unknown"
