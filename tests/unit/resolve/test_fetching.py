"""The wheels that `fetch` chooses, a recipe's own indexes, and the listing of a fetched folder."""

import json
from pathlib import Path

import pytest

from builder.context.folder import write_files
from builder.context.plan import Plan
from builder.context.sources import Sources, user_sources
from builder.errors import InputError, MissingError
from builder.files import files_below, sha256_of
from builder.locations import SearchPath
from builder.make.offline import asked_for
from builder.make.project_copy import load_with_copies, project_files
from builder.progress import Progress
from builder.recipe.lock import PinnedPackage, current_lock, read_lock, recipe_checksum
from builder.resolve.bases import BasePython
from builder.resolve.fetched import Fetched
from builder.resolve.wheel_downloads import download_wheels, wheel_tags
from tests.support.projects import write_wheel
from tests.support.source_packages import serving

SAMPLE = Path(__file__).parents[2] / "formats" / "fetched-1"
BEST = "cp311-cp311-manylinux_2_28_x86_64"
TAGS = [
    "cp311-cp311-manylinux2014_x86_64",
    "cp311-cp311-manylinux_2_39_x86_64",
    "cp311-cp311-manylinux_2_28_aarch64",
    "cp312-cp312-manylinux_2_28_x86_64",
    "cp39-abi3-manylinux_2_34_x86_64",
    BEST,
    "py3-none-any",
]


def test_the_best_pinned_wheel_for_the_image_is_taken_and_then_kept(tmp_path):
    (index := tmp_path / "index/kernel").mkdir(parents=True)
    files = {tag: index / f"kernel-1.0-{tag}.whl" for tag in TAGS}
    for tag, file in files.items():
        file.write_text(tag)
    tags = wheel_tags(BasePython("3.11", "2.36"), "linux/amd64")

    def taken(address, folder, *pinned):
        pin = PinnedPackage(version="1.0", sha256=tuple(sha256_of(files[tag]) for tag in pinned))
        found = download_wheels({"kernel": pin}, tags, Sources(address), folder, Progress())
        return [file.read_text() for file in {*found, *folder.iterdir()}]

    with serving(index.parent) as address:
        assert taken(address, tmp_path / "all", *TAGS) == [BEST]
        assert taken(address, tmp_path / "pure", "py3-none-any") == ["py3-none-any"]
        with pytest.raises(InputError, match="checksum that the lock pins"):
            taken(address, tmp_path / "none", TAGS[1])
    assert taken(address, tmp_path / "all", *TAGS) == [BEST]
    with pytest.raises(MissingError):
        taken(address, tmp_path / "other", *TAGS)


def test_a_recipe_names_its_index(project, tmp_path):
    (folder := tmp_path / "index/private").mkdir(parents=True)
    write_wheel(folder, "private", "1.0")
    with serving(folder.parent) as address:
        project.recipe(f"index: {address}\npackages: [private]")
        ran = project.builder("lock", "app", PIP_NO_INDEX="0", PIP_INDEX_URL="http://127.0.0.1:9")
    assert ran.status == 0, ran.stderr
    assert "127.0.0.1" not in (project.root / "recipes/app.lock").read_text()


def test_its_login_comes_from_netrc_or_from_pips_settings_for_that_host(project, monkeypatch):
    others = "[https://b.example.com/team, http://b.example.com/plain, https://c.example.com]"
    project.recipe(f"index: https://a.example.com/simple\nextra_indexes: {others}")
    settings = {
        **project.env,
        "NETRC": project.write("netrc", "machine a.example.com login me password one"),
        "PIP_INDEX_URL": "https://you:two@b.example.com/simple",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    sources = user_sources(project.target().recipe)
    assert sources.index == "https://me:one@a.example.com/simple"
    assert sources.extra_indexes == (
        "https://you:two@b.example.com/team",
        "http://b.example.com/plain",
        "https://c.example.com",
    )


@pytest.mark.parametrize(
    "address", ["https://me:hunter2@a.example/x", "https://a.example/?key=hunter2", "me:hunter2"]
)
def test_a_secret_in_a_recipes_index_is_refused_and_not_repeated(project, address):
    project.recipe(f"extra_indexes: ['{address}']")
    ran = project.builder("show", "app")
    assert ran.status == 2 and "hunter2" not in ran.stderr + ran.stdout


def test_fetch_leaves_a_folder_of_the_users_alone(project):
    project.recipe()
    project.write("out/notes.txt", "mine")
    assert project.builder("fetch", "app", "--out", "out").status == 2
    assert list(files_below(project.root / "out")) == ["notes.txt"]


def test_a_listing_of_format_1_opens_and_still_serves_its_recipe():
    fetched = Fetched.open(SAMPLE)
    target = load_with_copies(fetched.listing.target, SearchPath.default(), fetched)
    plan = Plan(target, read_lock(SAMPLE / "lock.json"), None)
    assert tuple(asked_for(plan, current_lock(target))) == fetched.listing.serves
    with pytest.raises(InputError, match=r"builder/\S+\.whl is missing"):
        fetched.require_whole()


@pytest.mark.parametrize("name", ["../outside", "/etc/outside", ""])
def test_a_listing_names_nothing_outside_its_folder(name, tmp_path):
    listing = json.loads((SAMPLE / "fetched.json").read_text())
    (tmp_path / "fetched.json").write_text(json.dumps({**listing, "files": {name: "0" * 64}}))
    with pytest.raises(InputError, match="leaves the folder"):
        Fetched.open(tmp_path)


def test_files_and_requirements_travel_without_their_indexes(project, tmp_path):
    requirements = f"""
        # pip-compile --index-url=https://h/sesame/simple
        -r more/base.txt
        -ihttps://h/sesame/simple
        --extra-index https://me:sesame@h/simple --pre
        --find-links \\
          https://h/sesame
        first-thing==1.0 \\
          --hash=sha256:{"a" * 64}  # why
        """
    project.write("requirements.txt", requirements)
    project.write("more/base.txt", "--trusted-host=sesame\nsecond-if>=2")
    project.write("conf/.gitignore", ".env")
    project.write("conf/.env", "sesame")
    project.write("start.sh", "true").chmod(0o750)
    (project.root / "empty").mkdir()
    outside = project.write("../outside", "sesame").resolve()
    copies = f"../conf: /conf, ../start.sh: /start.sh, ../empty: /empty, {outside}: /outside"
    project.recipe(f"requirements: [../requirements.txt]\nfiles: {{{copies}}}\nsteps: ['true']")
    plan = Plan(project.target(), None, None)
    (site := tmp_path / "site").mkdir()
    write_files(project_files(plan, with_credentials=False)[0], site)
    assert not any(b"sesame" in file.read_bytes() for file in files_below(site).values())

    there = Plan(project.target(str(site / "recipes/app.yaml")), None, None)
    assert there.digest == plan.digest
    assert recipe_checksum(there.recipe) == recipe_checksum(plan.recipe)
    assert (site / "start.sh").stat().st_mode & 0o777 == 0o750
    ran = project.builder("fetch", "app", "--out", "out", PATH="")
    assert "`steps` with no network" in ran.stderr and f"must have {outside}" in ran.stderr
