"""Every form that git and diff write applies exactly, or is refused whole with its cause."""

import json
import subprocess
from pathlib import Path

import pytest

from builder.agent.patching.changes import FileContent, are_made, changed_files
from builder.errors import InputError
from builder.patch.fitting import repair_line_ends
from builder.patch.importing import commit_text, require_unaltered
from builder.patch.mapping import Mapper
from builder.recipe.patch_diff import diff_edits, read_diff
from builder.recipe.patch_parser import parse_commits
from tests.support.cli import builder
from tests.support.diffs import FORMS, RandomProject, Repository, files_below, run
from tests.support.environments import _pip
from tests.support.patching import DEMO, virtual_environment

CORE = "demo/core.py"
MENDED = DEMO[CORE].replace("41", "42")
PLAIN_FORMS = ("diff -ruN", "diff in colour")


def imported(tmp_path, diff, stock, exclude=()):
    """The package's files after an import with no environment, and what was left out."""
    (tmp_path / "a.diff").write_bytes(diff)
    files = {
        name: FileContent(c if isinstance(c, bytes) else c.encode()) for name, c in stock.items()
    }
    mapper = Mapper("demo", {"files": list(files), "other_tops": {"other": "other"}}, exclude)
    commits = mapper.mapped(
        parse_commits(repair_line_ends(read_diff(tmp_path / "a.diff")), Path("a.diff"))
    )
    require_unaltered(commits, files)
    edits = [edit for commit in commits for edit in diff_edits(commit_text(commit), Path("kept"))]
    after = {**files, **changed_files(edits, files.get)}
    assert not are_made(edits, files.get)
    return {name: file for name, file in after.items() if file}, {e.file for e in mapper.left_out}


@pytest.mark.parametrize("seed", [*range(6), pytest.param(None, marks=pytest.mark.heavy)])
def test_random_changes_in_each_form_give_gits_tree(tmp_path, seed):
    for number in range(6, 120) if seed is None else [seed]:
        project = RandomProject(tmp_path / str(number), number, plain=number % 3 == 0)
        for name, form in FORMS.items():
            if project.plain or name not in PLAIN_FORMS:
                files, left_out = imported(tmp_path, form(project.repository), project.stock)
                assert files == project.repository.files(), (number, name)
                assert {Path(file).name for file in left_out} == {"NOTES.md", "test_core.py"}


@pytest.mark.parametrize(
    ("seed", "form"),
    [
        (4, "format-patch"),
        *(pytest.param(*case, marks=pytest.mark.heavy) for case in enumerate(FORMS, 100)),
    ],
)
@pytest.mark.slow
def test_random_changes_import_apply_revert_and_uninstall(tmp_path, seed, form):
    project = RandomProject(tmp_path / "repository", seed, plain=form in PLAIN_FORMS)
    site = virtual_environment(tmp_path / "环境").install(project.stock)
    site.run(f"import compileall; compileall.compile_dir({str(site / 'demo')!a}, quiet=1)")
    (tmp_path / "fix.diff").write_bytes(FORMS[form](project.repository))
    stock = site.snapshot()

    def patch(*words):
        ran = builder("patch", *words, "--python", site.python, "--json", cwd=tmp_path)
        assert ran.status == 0, ran.stdout + ran.stderr

    patch("import", "fix.diff", "--id", "fix", "--package", "demo")
    assert site.snapshot() == stock
    patch("apply", "fix")
    assert files_below(site.folder) == project.repository.files()
    folders = {p.parent for p in (site / "demo").rglob("*") if "__pycache__" not in p.parts}
    assert all(any(p.name != "__pycache__" for p in f.iterdir()) for f in folders)
    site.run(f"import compileall; compileall.compile_dir({str(site / 'demo')!a}, quiet=1)")
    patch("revert")
    assert site.snapshot() == stock

    patch("apply", "fix")
    uninstall = [*_pip(), "--python", site.python, "uninstall", "-qy", "demo"]
    subprocess.run(uninstall, check=True, capture_output=True)
    assert [path.name for path in site.folder.iterdir()] == [".accel-builder"]
    patch("revert")
    assert site.snapshot() == {}


def link(repository):
    (repository.folder / "demo/alias.py").symlink_to("core.py")
    return repository.commit().diff()


@pytest.mark.parametrize(
    ("change", "form", "words"),
    [
        ({"demo/new.py": "N = 1\n"}, lambda r: r.compared("diff", "-ru"), "content is missing"),
        ({}, lambda r: r.compared("diff", "-u"), "without -r"),
        ({}, lambda r: r.compared("diff", "-rc"), "not a unified diff"),
        ({}, lambda r: r.compared("diff", "-r"), "not a unified diff"),
        ({}, lambda r: r.diff("--word-diff"), "shorter than its header"),
        ({}, lambda r: r.diff()[:-30], "ends in the middle"),
        ({}, link, "alias.py is a symbolic link"),
        ({"demo/a.bin": b"\0\1"}, lambda r: r.diff(), "a.bin is a binary file"),
        ({"demo/a.bin": b"\0\1"}, lambda r: r.series(), "a.bin is a binary file"),
        ({"demo/a.bin": b"\0\1"}, lambda r: r.compared("diff", "-ruN"), "binary file"),
        ({CORE: DEMO[CORE] + "X = 1\n"}, lambda r: r.diff("-U0"), "no context"),
        ({CORE: None}, lambda r: r.diff("-D"), "lacks its content"),
        ({CORE: None, "tests/core.py": MENDED}, lambda r: r.diff(), "--no-renames"),
        ({"csrc/kernel.cu": "//\n"}, lambda r: r.diff(), "`source_packages`"),
        ({"demo/fast.pyx": "#\n"}, lambda r: r.diff(), "`source_packages`"),
        ({"other/new.py": "X = 1\n"}, lambda r: r.diff(), "belongs to other"),
        ({CORE: MENDED + "# x \n"}, FORMS["stripped"], "lost trailing spaces"),
        ({}, lambda r: r.series("--no-stat"), "cannot be told from its diff"),
        ({}, lambda r: r.series("--attach"), "has attachments"),
    ],
)
def test_what_cannot_be_exact_is_refused_with_its_cause(tmp_path, change, form, words):
    repository = Repository(tmp_path, DEMO).commit({CORE: MENDED}).commit(change)
    with pytest.raises(InputError) as caught:
        imported(tmp_path, form(repository), DEMO)
    assert words in f"{caught.value.message} {caught.value.remedy}"
    assert caught.value.where.startswith("a.diff:")


def test_what_is_not_installed_is_listed_whatever_its_kind(tmp_path):
    aside = ["docs/a.png", "tests/demo/core.py", "tests/a.cu", "demo/tests/a.py", "setup.py"]
    aside += ["tools/demo/new.py", "csrc/kernel.cu"]
    change = {CORE: MENDED, "demo/b.cu": "//\n", **dict.fromkeys(aside, b"\0")}
    stock = {**DEMO, "demo/a.cu": "// compiled at run time\n"}
    diff = Repository(tmp_path, stock).commit(change).diff("--binary")
    files, left_out = imported(tmp_path, diff, stock, exclude=["csrc"])
    assert (set(files), left_out) == ({*stock, "demo/b.cu"}, set(aside))


def test_a_python_file_that_this_release_lacks_is_not_left_out(tmp_path):
    repository = Repository(tmp_path, {**DEMO, "demo/later.py": "A = 1\n"})
    diff = repository.commit({CORE: MENDED, "demo/later.py": "A = 2\n"}).diff()
    with pytest.raises(InputError, match=r"demo/later\.py, which this release"):
        imported(tmp_path, diff, DEMO)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("core.py.orig", "core.py"),
        ("core.py", "core.py.new"),
        ("demo.orig/core.py", "demo/core.py"),
        ("{}/tests/site-packages/demo/core.py", "mine.py"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_diff_of_two_files_finds_the_installed_one(tmp_path, old, new, encoding):
    for name, text in (old.format(tmp_path), DEMO[CORE]), (new, MENDED):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    diff = run("diff", "-u", old.format(tmp_path), new, cwd=tmp_path).decode().encode(encoding)
    assert imported(tmp_path, diff, DEMO)[0][CORE].content == MENDED.encode()


def test_bytes_that_are_not_utf_8_and_mixed_line_ends_stay_as_they_are(tmp_path):
    stock = {**DEMO, "demo/a.txt": "注\r\nb\n".encode("gbk")}
    change = {"demo/a.txt": "注释\nb\r\n".encode("gbk"), "demo/b.txt": b"\xff\r"}
    repository = Repository(tmp_path, stock).commit(change)
    files = imported(tmp_path, repository.diff(), stock)[0]
    assert files == repository.files()
    assert json.dumps(diff_edits(read_diff(tmp_path / "a.diff"), Path("a"))).isascii()
