"""`source_packages` as far as the build context: recipes, locks, files and digests."""

import io
import random
import runpy
import tarfile

import pytest

from builder.context.plan import STEPS, Plan
from builder.context.sources import user_sources
from builder.context.user_folder import Program
from builder.errors import BuilderError
from builder.files import sha256_of
from builder.locations import SHIPPED
from builder.make import fitting
from builder.progress import Progress
from builder.recipe.lock import Lock, current_lock, recipe_checksum
from builder.recipe.schema import Recipe
from builder.recipe.source_package import Git, Sdist, SourceFolder, origin_of
from builder.resolve.bases import BaseImage, BasePython
from builder.resolve.locking import resolve_lock
from builder.resolve.source_packages import source_package_files
from tests.support.repositories import commit_all, git
from tests.support.source_packages import (
    ANSWER_DIFF,
    c_extension,
    publish_commit,
    publish_sdist,
    serving,
)

SOURCE = "wheels/wheel-1/build/source/"


@pytest.fixture(autouse=True)
def _own_cache_and_index(project, monkeypatch, tmp_path):
    for name, value in {**project.env, "BUILDER_CACHE": tmp_path / "cache"}.items():
        monkeypatch.setenv(name, str(value))


def listing(project, entries):
    project.recipe(f"source_packages: [{entries}]")
    return project.target()


def locked(target, **options):
    lock = resolve_lock(None, target, None, Progress(), **options)
    target.files[0].with_suffix(".lock").write_text(lock.text())
    return lock


def plan_of(target):
    return Plan(target, current_lock(target), None)


def files_of(target):
    return source_package_files(plan_of(target), user_sources(), Progress())[0]


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("../ext", SourceFolder("../ext")),
        ("my ext", SourceFolder("my ext")),
        ("Causal_Conv1d == 1.5.0", Sdist("causal-conv1d", "1.5.0")),
        ("git+https://host/a/b.git@0a1b2c3", Git("https://host/a/b.git", "0a1b2c3")),
        ("https://u:p@ss@host/b@fix/one", Git("https://u:p@ss@host/b", "fix/one")),
        ("git+ssh://git@host/b@v1#subdirectory=c/d/", Git("ssh://git@host/b", "v1", "c/d")),
    ],
)
def test_the_short_form_tells_its_origin(text, origin):
    assert origin_of(text) == origin


def test_any_text_is_refused_or_keeps_its_meaning_in_a_receipt():
    pieces = ["git+", "https://", "u:p@", "host", "/", "@", "v1", "==", "1.0", "..", " ", "#", "-"]
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 7)))
        try:
            origin = origin_of(text)
        except ValueError as error:
            assert "://" not in text or "u:p@" not in str(error)
            continue
        assert str(origin_of(str(origin))) == str(origin)


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ("'git+https://me:hunter2@host/b.git'", "not a git repository with a commit"),
        ("'git@host:a/b.git@v1'", "not a git repository with a commit"),
        ("ext>=1", "names no single release"),
        ("ext==1.*", "is not one version"),
        ("flash-attn", "is not a directory"),
        ("../recipes", "has neither pyproject.toml nor setup.py"),
        ("../ext, ../ext", "twice"),
        ("{source: ../ext, patch: [a]}", "Perhaps you meant `patches`"),
        ("{source: ../ext, patches: [absent.diff]}", "has no patch file"),
        (
            "{source: ../ext, patches: [answer.diff, again.diff]}",
            "cannot be patched with again.diff",
        ),
        ("../broken", "pyproject.toml that cannot be read"),
        ("../linked", "to a folder outside it"),
    ],
)
def test_a_bad_entry_is_refused_at_its_line(project, entries, said):
    c_extension(project, "ext")
    (c_extension(project, "linked") / "shared").symlink_to("../ext")
    project.write("broken/pyproject.toml", "[build-system\n")
    project.write("recipes/answer.diff", ANSWER_DIFF)
    project.write("recipes/again.diff", ANSWER_DIFF)
    with pytest.raises(BuilderError) as raised:
        files_of(listing(project, entries))
    error = raised.value
    assert said in f"{error.message} {error.remedy}" and "hunter2" not in error.message
    assert error.where.endswith("app.yaml:3")


def test_a_child_replaces_a_release_and_paths_stay_with_their_own_recipe(project):
    c_extension(project, "ext")
    project.recipe("source_packages: [../ext, a==1, 'git+https://h/b@v1', c==1]", name="parent")
    changes = "{remove: [c], append: [{source: A==2}, 'git+https://h/b@v2']}"
    text = f"extends: ../../recipes/parent.yaml\nsource_packages: {changes}"
    plan = plan_of(project.target(str(project.write("deep/er/app.yaml", text))))
    sources = [each["source"] for each in plan.receipt["source_packages"]]
    assert sources == ["../ext", "a==2", "git+https://h/b@v2"]
    assert "module.c" in plan.folders["wheel-1"]


def test_the_digest_follows_content_patches_and_variables_but_not_leftovers(project):
    c_extension(project, "ext")
    project.write("recipes/answer.diff", ANSWER_DIFF)
    digests = [plan_of(listing(project, "../ext")).digest]
    for name in "build/a.o", ".git/HEAD", "ext.egg-info/x", "env/pyvenv.cfg", "a/__pycache__/x":
        project.write(f"ext/{name}", "left over")
    project.write("ext/env/bin/activate", "")
    assert plan_of(project.target()).digest == digests[0]
    project.write("ext/a/build/needed.h", "")
    digests.append(plan_of(project.target()).digest)
    for keys in "env: {HF_TOKEN: a}", "env: {HF_TOKEN: b}", "patches: [answer.diff]":
        digests.append(plan_of(listing(project, f"{{source: ../ext, {keys}}}")).digest)
    project.write("recipes/answer.diff", ANSWER_DIFF.replace("7", "8"))
    assert len({*digests, plan_of(project.target()).digest}) == 6


def test_a_folder_keeps_the_lock_valid_and_a_release_does_not(project):
    project.recipe()
    plain = project.target()
    assert "source_packages" not in locked(plain).text()
    assert recipe_checksum(listing(project, "../ext").recipe) == recipe_checksum(plain.recipe)
    with pytest.raises(BuilderError, match="stale"):
        current_lock(listing(project, "ext==1.0"))


def test_a_stored_lock_with_source_packages_still_fits_its_recipe(project):
    target = project.target(str(SHIPPED / "tests/formats/source-packages-1/site.yaml"))
    pins = current_lock(target).source_packages
    _, release, fork = (str(package.origin) for package in target.recipe.source_packages)
    assert (pins[release].sha256, pins[fork].commit) == ("a" * 64, "c" * 40)


def test_the_lock_pins_an_sdist(project, monkeypatch, tmp_path):
    archive = publish_sdist(project, c_extension(project, "ext"))
    project.write("recipes/answer.diff", ANSWER_DIFF).write_bytes(
        b"\xef\xbb\xbf" + ANSWER_DIFF.replace("\n", "\r\n").encode()
    )
    target = listing(project, "{source: ext==1.0.0, patches: [answer.diff]}")
    assert locked(target).source_packages["ext==1.0.0"].sha256 == sha256_of(archive)
    assert b"#define ANSWER 7\n" in files_of(target)[f"{SOURCE}module.c"]

    project.write("ext/more.c", "")
    publish_sdist(project, project.root / "ext")
    monkeypatch.setenv("BUILDER_CACHE", str(tmp_path / "another machine"))
    locked(target)
    with pytest.raises(BuilderError, match="the lock pins"):
        files_of(target)
    locked(target, keep_versions=False)
    assert f"{SOURCE}more.c" in files_of(target)


def test_an_sdist_that_leaves_its_folder_is_refused(project):
    with tarfile.open(project.wheels / "ext-1.0.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("ext-1.0/../setup.py"), io.BytesIO())
    with pytest.raises(BuilderError, match="leaves its directory"):
        files_of(listing(project, "ext==1.0"))


def test_the_lock_pins_a_tag_to_its_commit_and_holds_no_login(project, monkeypatch, tmp_path):
    folder = c_extension(project, "ext")
    commit = publish_commit(folder)
    with serving(project.root) as address:
        public = f"git+{address}/ext/.git@v1"
        target = listing(project, repr(public.replace("://", "://me:hunter2@")))
        assert locked(target).source_packages[public].commit == commit
        project.write("ext/later.c", "")
        later = publish_commit(folder)
        monkeypatch.setenv("BUILDER_CACHE", str(tmp_path / "another machine"))
        files, plan = files_of(target), plan_of(target)
        assert {name for name in files if SOURCE in name} == {
            f"{SOURCE}module.c",
            f"{SOURCE}setup.py",
        }
        assert "hunter2" not in f"{files}{plan.receipt}{plan.lock.text()}"
        assert Recipe.model_validate(plan.receipt["recipe"]).source_packages[0].source == public
        assert locked(target, keep_versions=False).source_packages[public].commit == later
        assert plan_of(target).digest != plan.digest
        with pytest.raises(BuilderError, match="has no v2"):
            locked(listing(project, repr(public.replace("@v1", "@v2"))))


def test_a_short_commit_brings_its_submodules(project):
    inner, outer = c_extension(project, "inner"), project.write("outer/README", "").parent
    publish_commit(inner)
    commit_all(outer)
    with serving(project.root) as address:
        git(outer, "submodule", "add", f"{address}/inner/.git", "third")
        commit = commit_all(outer)
        target = listing(project, f"'git+{outer.as_uri()}@{commit[:8]}#subdirectory=third'")
        assert [pin.commit for pin in locked(target).source_packages.values()] == [commit]
    assert f"{SOURCE}third/module.c" in files_of(target)


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ('k.cu(3): error: identifier "x" is undefined\n    x;\n    ^', "Fix the source"),
        ("k.c:1:10: fatal error: Python.h: No such file or directory", "python3-dev"),
        ("k.hip:2:9: fatal error: 'hipblas.h' file not found", "that header"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_20'", "Fix the source"),
        ("/usr/bin/ld: cannot find -lcublas: No such file or directory", "Fix the source"),
        ("g++: fatal error: Killed signal terminated program cc1plus", "more memory"),
        ("/bin/sh: 1: c++: not found", "Add g++"),
    ],
)
def test_the_first_error_is_the_compilers(error, remedy):
    step = runpy.run_path(STEPS / "compile_output.py")
    before = ["[1/2] nvcc -DA='b: error: c' k.cu -o k.o", "k.cu(1): warning #177-D: unused"]
    after = ["k.cu(9): error: a later one", "RuntimeError: Error compiling objects for extension"]
    assert step["first_error"]([*before, *error.splitlines(), *after]) == error
    assert remedy in step["remedy_for"](error)
    assert step["first_error"]([*before, after[1], ""]) == after[1]


def test_a_diff_may_delete_rename_add_a_program_and_change_one_of_mixed_line_ends(project):
    folder = c_extension(project, "ext")
    (folder / "mixed").write_bytes(b"one\r\ntwo\n\xb5\n")
    for name in ("gone", "moved"):
        project.write(f"ext/{name}", f"{name}\n")
    commit_all(folder)
    (folder / "mixed").write_bytes(b"one\r\nthree\r\n\xb5\n")
    (folder / "gone").unlink()
    (folder / "moved").rename(folder / "arrived")
    project.write("ext/run", "#!/bin/sh\n").chmod(0o755)
    git(folder, "add", "--all")
    target = listing(project, "{source: ../ext, patches: [all.diff]}")
    git(folder, "diff", "--cached", f"--output={project.root / 'recipes/all.diff'}")
    git(folder, "reset", "--hard")

    plan = Plan(target, None, None)
    files = source_package_files(plan, user_sources(), Progress())[0]
    assert not {f"{SOURCE}gone", f"{SOURCE}moved"} & set(files)
    assert files[f"{SOURCE}arrived"] == b"moved\n"
    assert files[f"{SOURCE}run"] == Program(b"#!/bin/sh\n")
    assert files[f"{SOURCE}mixed"].read() == b"one\r\nthree\r\n\xb5\n"
    assert plan.digest


@pytest.mark.parametrize(("sources", "modules"), [("", ()), ("../ext", ("ext.kernel",))])
def test_a_module_stays_for_the_prebuild_if_a_source_package_may_bring_it(
    project, monkeypatch, sources, modules
):
    prebuild = "prebuild: {modules: [ext.kernel], only_with: {ext.kernel: ext>=1}}"
    project.recipe(f"source_packages: [{sources}]\n{prebuild}", base="image: vendor/base")
    monkeypatch.setattr(fitting, "base_python", lambda *_: BasePython("3.11", "2.36"))
    base, lock = BaseImage("vendor/base", None), Lock(recipe="0" * 64, base={})
    fitted, _ = fitting.fit_to_base(None, project.target(), base, lock, Progress())
    assert fitted.recipe.prebuild.modules == modules
