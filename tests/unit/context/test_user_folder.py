"""What a copy of a user's folder holds: ignore files, modes, links and large files."""

import os
import random
import subprocess
import tracemalloc

import pytest

from builder.context.folder import write_files
from builder.context.user_folder import (
    Directory,
    Link,
    read_docker_context,
    read_folder,
    tree_digest,
)
from builder.errors import InputError
from builder.files import files_below
from tests.support.repositories import commit_all, git
from tests.support.source_packages import c_extension

SOURCE = "out/wheels/wheel-1/build/source"
NAMES = ["a", "b", "a.env", "b c"]
GLOBS = ["a", "b", "*", "*.env", "?", "**", "[ab]", "b c"]


def write(root, *names, text=""):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def render(project, recipe="source_packages: [../ext]"):
    project.recipe(recipe, base="image: some/base")
    return project.builder("render", "app", "--out", "out")


def test_gitignore_files_are_read_as_git_reads_them(tmp_path):
    chance = random.Random(1)
    write(tmp_path, *(f"{a}/{b}/{c}" for a in NAMES[:2] for b in NAMES[:3] for c in NAMES))
    write(tmp_path, "a.env", "a/b c", "b c")
    git(tmp_path, "init")

    def line():
        glob = "/".join(chance.choices(GLOBS, k=chance.choice([1, 1, 2, 3])))
        return chance.choice(["", "", "!", "/", "!/"]) + glob + chance.choice(["", "", "/"])

    for _ in range(60):
        rules = {name: [line() for _ in range(3)] for name in (".gitignore", "a/.gitignore")}
        for name, lines in rules.items():
            write(tmp_path, name, text="\n".join(lines))
        command = ["git", "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
        listed = subprocess.check_output(command, cwd=tmp_path, text=True).split("\0")[:-1]
        assert sorted(read_folder(tmp_path)) == sorted(listed), rules


def test_the_repositorys_rules_apply_but_not_to_tracked_files(tmp_path):
    write(tmp_path, "ext/lib/blob.so", "ext/build/flags.cmake")
    commit_all(tmp_path)
    write(tmp_path, ".gitignore", text=".env\r\nlib/\r\nvendor/**\r\n")
    write(tmp_path, "ext/.env", "ext/lib/local.so", "ext/new.c", "vendor/x/.env", "vendor/x/a.c")
    tree = read_folder(tmp_path / "ext", leftovers=["/build/"])
    assert sorted(tree) == ["build/flags.cmake", "lib/blob.so", "new.c"]
    assert list(read_folder(tmp_path / "vendor/x")) == ["a.c"]


def test_dockerignore_starts_at_the_root_and_can_bring_back_a_file(tmp_path):
    write(tmp_path, "notes.md", "docs/notes.md", "data/big", "data/deep/keep", "x/y/z.log", "dist")
    write(tmp_path, ".dockerignore", text="# .\n*.md\n ./data/ \n!data/deep/keep\n**/*.log\n.*\n")
    write(tmp_path, ".gitignore", text="dist")
    assert list(read_folder(tmp_path)) == ["data/deep/keep", "docs/notes.md"]

    (tmp_path / "passwd").symlink_to("/etc/passwd")
    context = read_docker_context(tmp_path, tmp_path / "Dockerfile")
    files = [name for name, entry in context.items() if not isinstance(entry, Directory)]
    assert files == ["data/deep/keep", "dist", "docs/notes.md", "passwd"]
    assert context["passwd"] == Link("/etc/passwd") and "x/y" in context
    write(tmp_path, "Dockerfile.dockerignore", text="*\n!dist")
    assert list(read_docker_context(tmp_path, tmp_path / "Dockerfile")) == ["dist"]


def test_a_render_leaves_out_ignored_files_and_keeps_modes(project):
    folder = c_extension(project, "ext")
    write(folder, ".env", "data/set.bin", "key.pem", "private/note", "weights.pt", text="hunter2")
    write(folder, ".gitignore", text=".env\ndata/\noutside\n")
    write(folder, ".dockerignore", text="*.pt")
    (folder / "outside").symlink_to(project.write("secret", "hunter2"))
    (folder / "absolute").symlink_to(folder / "module.c")
    (folder / "key.pem").chmod(0o600)
    (folder / "private").chmod(0o700)
    ran = render(project)
    assert ran.status == 0 and ".env, data/, outside, weights.pt" in ran.stderr
    copy = project.root / SOURCE
    holders = [name for name, file in files_below(copy).items() if b"hunter2" in file.read_bytes()]
    assert holders == ["key.pem", "private/note"]
    assert [(copy / name).stat().st_mode & 0o777 for name in ("key.pem", "private")] == [
        0o600,
        0o700,
    ]
    assert os.readlink(copy / "absolute") == "module.c"


@pytest.mark.parametrize("kind", ["source package", "component"])
def test_a_link_to_the_outside_is_never_followed(project, kind):
    folder, recipe = c_extension(project, "ext"), "source_packages: [../ext]"
    if kind == "component":
        folder = project.write("images/tool/build.sh", "true").parent
        recipe = "components: {tool: {script: tool/build.sh}}"
    (folder / "step").symlink_to(project.write("secret", "hunter2"))
    (folder / "link").symlink_to("step")
    ran = render(project, recipe)
    assert ran.status == 2 and "has a link, link, to a file outside it" in ran.stderr
    assert not (project.root / SOURCE).exists()


def test_only_builders_own_output_is_left_out_and_that_is_said(project):
    folder = c_extension(project, "ext")
    names = ["a/fetched.json", "b/.rendered", "c/.fetching", "d/pyvenv.cfg"]
    write(folder, *names, text='{"files": {"x": 1}}')
    project.recipe("source_packages: [../ext]", base="image: some/base")
    assert project.builder("render", "app", "--out", "ext/inside").status == 0
    ran = render(project)
    assert set(files_below(project.root / SOURCE)) == {*names, "module.c", "setup.py"}
    assert "not copied: inside/" in ran.stderr


def test_a_large_file_is_streamed_and_must_not_change_meanwhile(tmp_path):
    write(tmp_path, "in/large")
    os.truncate(tmp_path / "in/large", 32 << 20)
    tracemalloc.start()
    tree = read_folder(tmp_path / "in")
    write_files({"out/large": tree["large"]}, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20 and (tmp_path / "out/large").stat().st_size == 32 << 20
    with pytest.raises(InputError, match="holds more than"):
        read_folder(tmp_path / "in", max_bytes=1 << 20)
    write(tmp_path, "in/large", text="edited")
    with pytest.raises(InputError, match="changed while"):
        write_files({"again": tree["large"]}, tmp_path)


def test_the_umask_changes_a_digest_only_where_modes_matter(tmp_path):
    write(tmp_path, "folder/file")
    before = read_folder(tmp_path)
    (tmp_path / "folder").chmod(0o700)
    (tmp_path / "folder/file").chmod(0o600)
    after = read_folder(tmp_path)
    assert tree_digest(before) == tree_digest(after)
    assert tree_digest(before, with_modes=True) != tree_digest(after, with_modes=True)
