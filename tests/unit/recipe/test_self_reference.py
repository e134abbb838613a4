"""A variable's reference to itself extends it, and every other `$` is text."""

import random
import subprocess

import pytest

from builder.context.quoting import variable_word
from builder.recipe.self_reference import extend


@pytest.mark.parametrize(
    ("value", "extended", "alone"),
    [
        ("/a:${PATH}", "/a:/old", "/a"),
        ("$PATH:/a", "/old:/a", "/a"),
        ("/a:$PATH:/b", "/a:/old:/b", "/a:/b"),
        ("/a${PATH:+:$PATH}", "/a:/old", "/a"),
        ("${PATH:+${PATH}:}/a", "/old:/a", "/a"),
        ("-O2 ${PATH:-}", "-O2 /old", "-O2 "),
        ("$HOME:$PATHS:${PATH_2}", "$HOME:$PATHS:${PATH_2}", "$HOME:$PATHS:${PATH_2}"),
    ],
)
def test_a_reference_is_replaced_and_leaves_no_empty_entry(value, extended, alone):
    assert (extend("PATH", value, "/old"), extend("PATH", value, "")) == (extended, alone)


@pytest.mark.parametrize("earlier", ["", "/old $x"])
def test_a_shell_expands_the_quoted_value_to_the_same_text(earlier):
    chance = random.Random(1)
    pieces = [*":$\\\"'{} a", "$V", "${V}", "$VV", "${W}", "${V:+:$V}"]
    values = ["".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(300)]
    script = "".join(f"printf '%s\\n' {variable_word('V', value)}\n" for value in values)
    printed = subprocess.check_output(["/bin/sh", "-c", script], env={"V": earlier}, text=True)
    assert printed.splitlines() == [extend("V", value, earlier) for value in values]


def test_a_child_extends_the_value_of_the_recipe_that_it_extends(project):
    project.recipe("env: {LIBS: /parent, PATH: '/parent:$PATH'}", name="parent")
    child = "extends: parent\nenv: {LIBS: '/child:${LIBS}', PATH: '/child:${PATH}'}"
    project.write("recipes/app.yaml", child)
    assert project.target().recipe.env == {"LIBS": "/child:/parent", "PATH": "/child:/parent:$PATH"}
