"""What `files`, `steps`, `workdir`, `user` and `labels` do before any build."""

import re

import pytest

from builder.context.dockerfile import dockerfile
from builder.context.plan import Plan
from builder.deliver.matrix_changes import Changes
from builder.errors import InputError


def plan_of(project, text):
    project.recipe(text, base="image: some/base")
    return Plan(project.target(), None, "some/base")


def test_each_key_and_each_files_content_is_among_the_inputs(project):
    first = project.write("recipes/a", "one")
    project.write("recipes/b", "one")
    texts = ["", "steps: [a]", "steps: [b]", "workdir: /a", "user: a", "labels: {a: b}"]
    texts += ["files: {a: /x}", "files: {a: /x, b: /x}", "files: {b: /x, a: /x}"]
    digests = [plan_of(project, text).digest for text in texts]
    first.chmod(0o600)
    assert plan_of(project, texts[-1]).digest == digests[-1], "the umask decides nothing"
    first.write_text("two")
    digests.append(plan_of(project, texts[-1]).digest)
    first.chmod(0o700)
    digests.append(plan_of(project, texts[-1]).digest)
    assert len(set(digests)) == len(digests)


def test_a_source_is_relative_to_the_recipe_that_names_it_and_steps_may_repeat(project):
    project.write("team/base.yaml", "extends: dcu\nfiles: {a: /a}\nsteps: [ldconfig]")
    child = "extends: ../team/base.yaml\nfiles: {append: /b}\nsteps: [ldconfig]"
    project.write("recipes/app.yaml", child)
    target, names = project.target(), ("team/a", "recipes/a")
    assert target.local_inputs == [project.root / "team/a", project.root / "recipes/append"]
    changes = [Changes(project.root, (project.root / n,), frozenset(target.files)) for n in names]
    assert [each.reason_for(target) for each in changes] == ["team/a changed", None]
    assert target.recipe.steps == ("ldconfig", "ldconfig")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("files: {'*.py': /app/}", "no file or directory"),
        ("files: {large: /app/}", "larger than 1.1 GB"),
        ("files: {large: ''}", "not a path"),
        ('files: {large: "/a\\nRUN id"}', "line break"),
        ("workdir: app", "absolute path"),
        ("user: 'a b'", "not a user"),
        ("labels: {accel-builder.inputs: a}", "reserved"),
        ('labels: {a: "b\\nRUN id"}', "line break"),
        ("steps: ['']", "empty"),
        (f"steps: [{'a' * 70_000}]", "Move them into a script"),
        ("steps: ['git clone https://me:s3cr3tX@git.example/a']", "credentials"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_with_its_line(project, text, said):
    with project.write("recipes/large", "").open("wb") as sparse:
        sparse.truncate((1 << 30) + 1)
    with pytest.raises(InputError) as refusal:
        assert plan_of(project, text).copies
    assert refusal.value.where.endswith("app.yaml:3")
    assert said in f"{refusal.value.message} {refusal.value.remedy}"


def test_a_private_file_stays_private_in_a_rendered_folder(project):
    project.write("recipes/key", "private").chmod(0o600)
    project.recipe("files: {key: /etc/key}", base="image: some/base")
    assert project.builder("render", "--target", "app", "--out", "out").status == 0
    assert (project.root / "out/files/1/key").read_text() == "private"
    assert (project.root / "out/files").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("mounts", [True, False])
def test_the_prebuild_and_the_patches_see_what_the_steps_did(project, mounts):
    project.write("recipes/app.yaml", "extends: dcu\nsteps: [pip install xgrammar]")
    text = dockerfile(Plan(project.target(), None, "some/base"), mounts=mounts)
    assert re.findall("^FROM .*", text, re.M)[-2:] == ["FROM custom AS prebuild", "FROM custom"]
    assert text.index("pip install xgrammar") < text.index("requests/patches.json")
