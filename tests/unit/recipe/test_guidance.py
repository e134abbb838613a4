"""A recipe that changes the server, or that is written like a Dockerfile."""

import pytest

from builder.errors import InputError


def load(project, text):
    project.write("recipes/app.yaml", text)
    return project.target().recipe


def test_another_server_on_a_vendors_recipe_brings_its_checks_and_drops_the_first_ones(project):
    recipe = load(project, "extends: dcu-dtk26\nserver: sglang")
    assert recipe.checks.imports == ("torch", "sglang.srt.entrypoints.http_server")
    assert recipe.checks.libraries == ()
    parent = project.target("dcu-dtk26").recipe
    dropped = {*parent.patches} - {*recipe.patches}
    assert dropped == {"vllm-platform-exclusive", "vllm-triton-attention-lengths"}


def test_an_inherited_start_of_the_first_server_goes_too(project):
    recipe = load(project, "extends: cuda-a800\nserver: sglang")
    assert (recipe.entrypoint, recipe.command) == (None, None)
    assert recipe.checks.libraries == ("triton/_C/libtriton*.so", "xgrammar/**/*.so")


def test_what_the_recipe_says_itself_stays(project):
    text = "extends: dcu\nserver: sglang\nchecks: {imports: {replace: [vllm]}}\n"
    recipe = load(project, f"{text}patches: [vllm-platform-exclusive]")
    assert "vllm" in recipe.checks.imports and "vllm-platform-exclusive" in recipe.patches
    assert load(project, "extends: dcu\nserver: vllm").checks == project.target("dcu").recipe.checks


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("copy: {a: /a}", "`files:"),
        ("COPY: a /a", "`files:"),
        ("run: [ldconfig]", "`steps:"),
        ("run: ldconfig", "`steps:"),
        ("RUN: ldconfig", "`steps:"),
        ("arg: {A: b}", "`base.args`"),
        ("from: debian", "`base:"),
        ("cmd: [a]", "`command:"),
        ("WORKDIR: /app", "`workdir`"),
        ("ENV: {A: b}", "`env`"),
    ],
)
def test_a_dockerfiles_word_points_to_the_right_key(project, line, key):
    with pytest.raises(InputError) as refusal:
        load(project, f"extends: dcu\n{line}")
    assert refusal.value.where.endswith("app.yaml:2") and key in refusal.value.remedy
