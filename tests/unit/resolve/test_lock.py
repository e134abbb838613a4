"""Locks, resolved by the real uv from small wheels."""

import hashlib
import json
from pathlib import Path

import pytest

from builder.context.sources import Sources
from builder.errors import InputError
from builder.locations import SHIPPED
from builder.recipe.lock import current_lock
from builder.resolve.bases import BasePython
from builder.resolve.resolver import resolve

VENDOR_BASE = BasePython(
    "3.10",
    "2.35",
    {
        "torch": {"version": "2.4.1+das.opt1", "requires": ["numpy", "absent-on-purpose"]},
        "numpy": {"version": "1.25.0", "requires": []},
        "vllm": {"version": "0.7.2+das.opt1", "requires": ["torch"]},
    },
    is_installed=True,
)


def lock(project, *flags):
    ran = project.builder("lock", "--target", "app", "--json", *flags)
    assert ran.status == 0, ran.stderr
    return ran.json["packages"]


def test_a_lock_pins_hashes_and_keeps_versions_until_upgraded(project):
    wheel = project.wheel("server", "1.0", requires=["helper"])
    project.wheel("helper", "1.0")
    project.recipe("packages: [server]")
    assert lock(project) == {"helper": "1.0", "server": "1.0"}
    text = (project.root / "recipes/app.lock").read_text()
    assert hashlib.sha256(wheel.read_bytes()).hexdigest() in text
    assert "/" not in text

    project.wheel("helper", "2.0")
    assert lock(project)["helper"] == "1.0"
    assert lock(project, "--upgrade")["helper"] == "2.0"


def test_only_what_decides_the_packages_stales_a_lock(project):
    project.wheel("server", "1.0")
    project.recipe("packages: [server]")
    lock(project)
    project.recipe("packages: [server]\nenv: {A: b}\npatches: [xgrammar-prebuilt-loader]")
    assert current_lock(project.target()).packages["server"].version == "1.0"

    project.recipe("packages: [server>=1]")
    ran = project.builder("render", "--target", "app", "--out", "out", "--json")
    assert (ran.status, ran.ids) == (2, ["stale-lock"])
    assert "builder lock" in ran.stderr


def test_a_child_follows_its_parents_lock_until_it_changes_the_packages(project):
    project.write("recipes/app.yaml", "extends: cuda-a800\njit: deny\n")
    assert current_lock(project.target()).packages["vllm"].version == "0.19.1"
    project.write("recipes/app.yaml", "extends: cuda-a800\npackages: [librosa]\n")
    assert current_lock(project.target()) is None


@pytest.mark.parametrize(
    ("text", "said"),
    [("<<<<<<< HEAD\n", "not a lock"), (json.dumps({"schema": 2}), "format 2"), ("[]", "not a")],
)
def test_a_damaged_or_newer_lock_is_named(project, text, said):
    project.recipe()
    project.write("recipes/app.lock", text)
    with pytest.raises(InputError, match=rf"app\.lock.*{said}"):
        current_lock(project.target())


def test_a_package_that_no_index_has_points_at_the_recipe(project):
    project.recipe("packages: [nothing-like-it]")
    ran = project.builder("lock", "--target", "app")
    assert ran.status == 2
    assert "app.yaml:3" in ran.stderr


def test_a_mirror_that_does_not_answer_is_no_fault_of_the_recipe(project):
    project.recipe("packages: [server]")
    mirror = {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": "http://me:hunter2@127.0.0.1:1/simple"}
    ran = project.builder("lock", "--target", "app", "--json", UV_HTTP_RETRIES=0, **mirror)
    assert (ran.status, ran.ids) == (3, ["index-unreachable"])
    assert "hunter2" not in ran.stdout + ran.stderr


def on_vendor_base(project, text):
    project.wheel("torch", "2.9.0")
    project.wheel("numpy", "2.3.0")
    project.wheel("addon", "1.0", requires=["torch>=2", "numpy"])
    project.wheel("addon", "2.0", requires=["torch>=2.6"])
    project.recipe(text, base="image: vendor/dtk")
    sources = Sources(find_links=(project.wheels.as_uri(),), no_index=True)
    installed, kept = resolve(project.target(), VENDOR_BASE, sources, {})
    return {name: pin.version for name, pin in installed.items()}, kept


def test_the_vendors_torch_stays_and_nothing_is_installed_twice(project):
    assert on_vendor_base(project, "packages: [addon, vllm==0.7.2]") == (
        {"addon": "1.0"},
        {"numpy": "1.25.0", "torch": "2.4.1+das.opt1", "vllm": "0.7.2+das.opt1"},
    )


def test_replacing_the_vendors_torch_takes_the_recipes_word(project):
    with pytest.raises(InputError) as refusal:
        on_vendor_base(project, "packages: [addon==2.0]")
    assert refusal.value.fault == "vendor-torch-replaced"
    assert "may_replace: [torch]" in refusal.value.remedy
    installed, _ = on_vendor_base(project, "packages: [addon==2.0]\nmay_replace: [torch]")
    assert installed == {"addon": "2.0", "torch": "2.9.0"}


def test_a_recipe_and_lock_of_format_1_still_open_and_fit(project):
    target = project.target(str(Path(__file__).parents[2] / "formats/recipe-1/site.yaml"))
    assert target.recipe.env == {"GREETING": "$HOME"}
    assert current_lock(target).requirements().startswith("six==1.17.0 --hash=sha256:")


def test_another_file_of_a_release_changes_no_pin_and_another_content_does(project):
    wheel = project.wheel("server", "1.0")
    project.recipe("packages: [server]")
    lock(project)
    path = project.root / "recipes/app.lock"
    first = json.loads(path.read_text())
    first["packages"]["server"]["sha256"].append("f" * 64)  # as a fuller index would list it
    path.write_text(json.dumps(first))
    assert project.builder("lock", "app", "--json").json["changes"] == []
    assert json.loads(path.read_text()) == first
    assert project.builder("lock", "app", "--json", "--upgrade").json["changes"] == []

    assert project.wheel("server", "1.0", source="# rebuilt") == wheel
    assert "1.0 (other content)" in project.builder("lock", "app").stdout


def test_a_child_follows_the_users_lock_of_a_shipped_target(project):
    shipped = json.loads((SHIPPED / "recipes/cuda-a800.lock").read_text())
    shipped["packages"]["tqdm"]["version"] = "1.0"
    project.write("recipes/cuda-a800.lock", json.dumps(shipped))
    project.write("recipes/app.yaml", "extends: cuda-a800")
    assert current_lock(project.target()).packages["tqdm"].version == "1.0"
