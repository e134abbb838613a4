"""The manual says what the code does."""

import json
import re
import shlex

import jsonschema
import pytest
import typer
import yaml

from builder.cli.reference import commands
from builder.locations import SHIPPED
from scripts.write_references import references

PAGES = sorted([*SHIPPED.glob("*.md"), *SHIPPED.glob("docs/*.md")])
COMMANDS = commands()
# These need no image, model or registry, so they run here just as they are shown.
SELF_CONTAINED = ("list", "show", "patch list", "detect", "matrix", "render")
SHELL_WORDS = {"|", ">", ">>", "<", "&&", "||", ";", "2>&1", "&"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def shown_commands(page):
    """The arguments of each `builder` command in a page's shell blocks."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|[|&] |=\S+ |bin/)builder (.*)", line.strip()):
            words = shlex.split(found[1], comments=True)
            yield words[: next((n for n, w in enumerate(words) if w in SHELL_WORDS), len(words))]


def name_of(words):
    return next((n for n in COMMANDS if words[: len(n.split())] == n.split()), None)


@pytest.mark.parametrize(("name", "text"), references().items(), ids=references())
def test_a_reference_is_up_to_date(name, text):
    assert (SHIPPED / name).read_text("utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_shown_parses_and_every_link_leads_somewhere(page):
    for words in shown_commands(page):
        if words[0] in ("--help", "--version", "--install-completion"):
            continue
        name = name_of(words)
        assert name, f"no such command: {words}"
        arguments = [word for word in words[len(name.split()) :] if word != "--debug"]
        command = COMMANDS[name]
        given, left_over, _ = command.make_parser(typer.Context(command)).parse_args(arguments)
        assert not left_over, words
        assert all(given.get(each.name) for each in command.params if each.required), words
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def self_contained(page):
    return [
        words
        for words in shown_commands(page)
        if name_of(words) in SELF_CONTAINED
        and not re.search(r"[$~]|--changed|--save-card", " ".join(words))
    ]


@pytest.mark.parametrize("page", [*filter(self_contained, PAGES)], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_commands_that_need_nothing_run(page, project):
    for block in blocks(page, "yaml"):
        if named := re.match(r"# (recipes/\S+)", block):
            project.write(named[1], block)
    for words in self_contained(page):
        ran = project.builder(*words)
        assert ran.status == 0, f"{words}: {ran.stderr}"


def variables_in(text):
    return set(re.findall(r"\bBUILDER_[A-Z0-9_]*[A-Z0-9]\b", text))


def test_every_variable_in_the_source_has_a_row_in_the_manual():
    folders = ("builder", "images", "patches", "recipes", "scripts")
    files = (file for folder in folders for file in (SHIPPED / folder).rglob("*"))
    sources = [file for file in files if file.is_file() and file.suffix != ".pyc"]
    named = variables_in("\n".join(file.read_text("latin-1") for file in sources))
    first_cells = re.findall(r"^\|[^|]*", (SHIPPED / "docs/environment.md").read_text(), re.M)
    assert "BUILDER_JIT" in named
    assert not named - variables_in(" ".join(first_cells)), "add it to docs/environment.md"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_and_explains_each_argument(name):
    assert f"builder {name}" in COMMANDS[name].help.partition("Examples:")[2]
    assert all(parameter.help for parameter in COMMANDS[name].params)


@pytest.mark.slow
def test_the_editors_schema_takes_the_shipped_recipes_and_refuses_a_typo():
    schema = json.loads((SHIPPED / "recipes/recipe.schema.json").read_text("utf-8"))
    for recipe in SHIPPED.glob("recipes/*.yaml"):
        jsonschema.validate(yaml.safe_load(recipe.read_text("utf-8")), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"prebuild": {"module": ["a"]}}, schema)
