"""What decides whether `base.dockerfile` is built again, and what cannot build it."""

import pytest

from builder.errors import InputError
from builder.recipe.secrets import refuse_secrets
from builder.resolve.base_dockerfile import dockerfile_inputs


def inputs(project, more="", text=""):
    project.recipe(text, base=f"dockerfile: ../team/Dockerfile{more}")
    return dockerfile_inputs(project.target())


def test_only_the_dockerfile_its_context_and_its_arguments_count(project):
    project.write("team/Dockerfile", "FROM a\n")
    project.write("team/.dockerignore", "data\n")
    seen = [inputs(project)]
    for name in ("team/data/weights", "team/.git/HEAD", "elsewhere"):
        project.write(name, "")
    assert inputs(project, text="env: {A: b}\npackages: [a]") == seen[0]

    seen += [inputs(project, ", args: {A: b}"), inputs(project, ", target: a")]
    for name in ("team/main.py", "team/Dockerfile"):
        project.write(name, "edited")
        seen.append(inputs(project))
    assert len(set(seen)) == len(seen)
    assert (project.root / "team").resolve() in [p.resolve() for p in project.target().local_inputs]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (", context: absent", "no context"),
        (", image: a", "one kind of base"),
        (", args: {HF_TOKEN: s3cr3tX}", "a secret in HF_TOKEN"),
    ],
)
def test_a_mistake_is_refused(project, more, said):
    project.write("team/Dockerfile", "FROM a\n")
    with pytest.raises(InputError, match=said):
        inputs(project, more)
        refuse_secrets(project.target())


@pytest.mark.parametrize("command", ["render", "fetch"])
def test_what_cannot_build_it_says_so_first(project, command):
    project.recipe(base="dockerfile: Dockerfile")
    ran = project.builder(command, "--target", "app", "--out", "out")
    assert ran.status == 2 and "does not support `base.dockerfile`" in ran.stderr
    assert not list(project.root.glob("out/*"))
