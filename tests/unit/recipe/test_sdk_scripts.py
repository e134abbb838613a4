"""`sdk.script` as one path and as a list."""

import subprocess

import pytest

from builder.context.plan import STEPS
from builder.errors import InputError


@pytest.mark.parametrize(
    ("inherited", "written", "stored"),
    [
        ("[/a, /b]", "/c", ["/c"]),
        ("[/a, /b]", "[/c, /a]", ["/c", "/a"]),
        ("/a", "[/b, /c]", ["/b", "/c"]),
        ("/a", "{append: [/b]}", ["/a", "/b"]),
    ],
)
def test_scripts_take_the_place_of_inherited_ones(project, inherited, written, stored):
    project.recipe(f"sdk: {{script: {inherited}}}", name="parent")
    project.write("recipes/app.yaml", f"extends: parent\nsdk: {{script: {written}}}")
    assert project.target().recipe.model_dump(mode="json")["sdk"]["script"] == stored


@pytest.mark.parametrize("written", ["[]", "env.sh", "[/a, 'b:c']", "{a: b}"])
def test_a_bad_script_is_refused_at_its_line(project, written):
    project.recipe(f"sdk: {{script: {written}}}")
    with pytest.raises(InputError, match=r"app.yaml:3: `sdk.script`"):
        project.target()


def test_a_step_sources_each_script_whatever_the_one_before_did(tmp_path):
    (tmp_path / "a.sh").write_text("export SEEN=a; set -eu -- left over\n")
    (tmp_path / "b.sh").write_text('export SEEN="$SEEN b$UNSET $#"; false\n')
    scripts = f"{tmp_path}/a.sh:{tmp_path}/b.sh"
    command = ["bash", STEPS / "in-sdk.sh", scripts, "printenv", "SEEN"]
    assert subprocess.check_output(command, text=True) == "a b 0\n"
