"""Credentials, tokens and signed queries stay out of what builder writes and prints."""

import hashlib
import json
import random
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from builder.addresses import private_parts, secrets_in, without_secrets
from builder.context.build_variables import BuildVariables
from builder.context.folder import write_files
from builder.context.plan import Plan
from builder.context.sources import user_sources
from builder.errors import InputError
from builder.files import files_below
from builder.locations import SHIPPED
from builder.make.project_copy import project_files
from builder.process import mask
from builder.recipe.lock import recipe_checksum
from builder.recipe.self_reference import extend, split_with_separators
from builder.resolve import own_wheels
from tests.support.source_packages import c_extension

# Nothing in its shape says that it is a secret.
TOKEN = "sesame"


def everything(project, ran):
    files = files_below(project.root / "out").values()
    return b"".join(file.read_bytes() for file in files) + (ran.stdout + ran.stderr).encode()


@pytest.mark.parametrize("variable", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "https_proxy"])
def test_any_password_is_passed_on_whole_and_written_nowhere(monkeypatch, variable):
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "")
    chance = random.Random(1)
    for _ in range(200):
        password = "HEAD" + "".join(chance.choices("/ ,#?@:'\"[]\\$=&密", k=3)) + "TAIL"
        if "://" in password:
            continue
        monkeypatch.setenv(variable, f"https://me:{password}@mirror.example:8443/simple")
        sources = user_sources()
        public = sources.shell_script(with_credentials=False)
        assert not re.search("HEAD|TAIL|mirror", public), password
        assert unquote(urlsplit(sources.environment()[variable]).password) == password
        assert password in sources.credentials()


@pytest.mark.parametrize(
    "address",
    [
        "https://mirror.example/repository/pypi-proxy_2/root/pypi/+simple/",
        "https://mirror.example:8443/org/_packaging/feed@Local/pypi/simple",
        "http://mirror.example/archive/debian/20240101T000000Z",
        "https://mirror.example/whl/rocm6.2.4 http://[::1]:80/whl/cu128",
        "https://mirror.example/releases/v1.2.3/Tool-1.2.3rc1.tar.gz",
    ],
)
def test_a_plain_address_stays_as_it_is(address):
    assert (without_secrets(address), secrets_in(address)) == (address, [])


@pytest.mark.parametrize(
    "setting",
    [
        {"PIP_INDEX_URL": f"https://mirror.example/{TOKEN}/team/simple/"},
        {"PIP_FIND_LINKS": f"https://mirror.example/wheels?sig={TOKEN}"},
        {"BUILDER_CONDA_CHANNEL": f"https://mirror.example/t/{TOKEN}/conda-forge"},
        {"BUILDER_DEBIAN_MIRROR": f"https://mirror.example/{TOKEN}/debian"},
    ],
    ids=min,
)
def test_a_render_has_a_token_only_when_asked(project, setting):
    project.recipe("python: none\nsystem_packages: [jq]", base="image: some/base")
    command = ["render", "--target", "app", "--out", "out"]
    ran = project.builder(*command, **setting)
    assert "--with-credentials" in ran.stderr and TOKEN.encode() not in everything(project, ran)
    ran = project.builder(*command, "--with-credentials", **setting)
    assert TOKEN.encode() in everything(project, ran)


@pytest.mark.parametrize("is_cached", [True, False])
@pytest.mark.parametrize("url", ["me:{}@H/a.tgz", "H/a.tgz?Expires=1&Signature={}", "H/{}/a.tgz"])
def test_a_components_address_is_recorded_and_shown_without_its_secret(project, url, is_cached):
    url = "http://" + url.replace("H", "127.0.0.1:9").format(TOKEN)
    checksum = hashlib.sha256(b"archive").hexdigest()
    if is_cached:
        project.write(f"cache/archives/{checksum}", "archive")
    project.write("images/tool/build.sh", "true")
    component = f"script: tool/build.sh, source: {{url: '{url}', sha256: {checksum}}}"
    project.recipe(f"python: none\ncomponents: {{tool: {{{component}}}}}", base="image: some/base")
    ran = project.builder("render", "--target", "app", "--out", "out", BUILDER_CACHE="cache")
    assert ran.status == (0 if is_cached else 3)
    said = everything(project, ran)
    assert b"/a.tgz" in said and TOKEN.encode() not in said


def write_private_recipe(project):
    """A package that holds its own recipe, with the token in each build-only place."""
    c_extension(project, ".")
    project.write("images/tool/build.sh", "true")
    text = f"""
        index: https://mirror.example/{TOKEN}/simple
        build_sdk: {{package: dnn, files: [a], repository: "http://h/{TOKEN}/apt jammy main"}}
        source_packages: [{{source: .., env: {{GITHUB_PAT: {TOKEN}, MAX_JOBS: 13}}}}]
        components: {{tool: {{script: tool/build.sh, env: {{DB: {TOKEN}, CPU: a78}}}}}}
        """
    return project.recipe(text, base="image: some/base")


def test_a_render_holds_no_private_value_and_names_what_its_build_needs(project):
    write_private_recipe(project)
    ran = project.builder("render", "app", "--out", "out", "--json", BUILDER_SDK_MIRROR="")
    assert ran.status == 0, ran.stderr
    assert TOKEN.encode() not in everything(project, ran)
    arguments = [
        "BUILDER_INDEX_URL",
        "BUILDER_SDK_MIRROR",
        "WHEEL_1_GITHUB_PAT",
        "COMPONENT_TOOL_DB",
    ]
    assert ran.json["build_args"] == arguments
    request = json.loads((project.root / "out/requests/finish.json").read_text())
    assert request["receipt"]["recipe"]["components"]["tool"]["env"] == {"DB": "***", "CPU": "a78"}

    def run(**given):
        command = ["sh", "-euc", '. out/sources/env; echo "$UV_DEFAULT_INDEX"']
        return subprocess.run(command, cwd=project.root, env=given, capture_output=True, text=True)

    assert "BUILDER_INDEX_URL: is not set" in run().stderr
    assert run(BUILDER_INDEX_URL="https://a", BUILDER_SDK_MIRROR="b").stdout == "https://a\n"

    ran = project.builder("render", "app", "--out", "out", "--with-credentials")
    files = files_below(project.root / "out").values()
    holders = [file for file in files if TOKEN.encode() in file.read_bytes()]
    assert len(holders) == 4 and not any(file.stat().st_mode & 0o077 for file in holders)


def test_a_fetched_recipe_has_no_private_value_and_still_fits_its_lock(project, tmp_path):
    recipe = write_private_recipe(project)
    git = f"'git+https://me:{TOKEN}@h/a.git@v1#subdirectory=b'"
    recipe.write_text(
        recipe.read_text().replace("source_packages: [", f"source_packages: [{git}, ")
    )
    plan = Plan(project.target(), None, None)
    (site := tmp_path / "site").mkdir()
    write_files(project_files(plan, with_credentials=False)[0], site)
    files = files_below(site)
    assert not any(TOKEN.encode() in file.read_bytes() for file in files.values())

    copy = project.target(str(next(f for name, f in files.items() if name.endswith("app.yaml"))))
    assert recipe_checksum(copy.recipe) == recipe_checksum(plan.recipe)
    assert copy.recipe.source_packages[1].env["MAX_JOBS"] == "13"
    with pytest.raises(InputError, match="left out the value of GITHUB_PAT"):
        assert Plan(copy, None, None).variables


@pytest.mark.parametrize("earlier", ["", "/usr/bin"])
def test_a_build_gets_each_value_as_typed_from_its_script_or_from_arguments(tmp_path, earlier):
    chance = random.Random(1)
    pieces = ["a b", "'", '"', "$(id)", "$OTHER", "\\", ":", "${OWN}", "$OWN", "`", "密"]
    for _ in range(25):
        value = "".join(chance.choices(pieces, k=chance.randint(0, 4)))
        texts = [text for text, _, _ in split_with_separators("OWN", value) if text]
        for withhold in (False, True):
            variables = BuildVariables("wheel-1", {"OWN": value}, withhold)
            (tmp_path / "script").write_text(variables.script())
            given = {"OWN": earlier, **dict(zip(variables.arguments, texts, strict=withhold))}
            command = ["sh", tmp_path / "script", "printenv", "OWN"]
            said = subprocess.check_output(command, env=given, text=True)
            assert said == extend("OWN", value, earlier) + "\n", value


def test_output_shows_no_part_of_an_index_address_that_could_be_a_token():
    hidden = private_parts(f"https://h/{TOKEN}/simple/ https://h/python https://plain/simple")
    said = f"GET https://h/{TOKEN}/simple/a/ failed; url: /{TOKEN}/simple/a/"
    assert TOKEN not in mask(said, hidden)
    plain = "/usr/bin/python3 https://plain/simple/a/"
    assert mask(plain, hidden) == plain


def test_builders_own_wheel_has_no_private_value_of_a_recipe_in_its_checkout(project, monkeypatch):
    shipped = own_wheels._data_members(with_credentials=False)
    assert shipped["builder/data/recipes/rdk-s100.yaml"] == SHIPPED / "recipes/rdk-s100.yaml"
    assert all(isinstance(member, Path) for member in shipped.values())

    write_private_recipe(project)
    project.write("patches/.gitignore", ".env")
    project.write("patches/.env", TOKEN)
    monkeypatch.setattr(own_wheels, "SHIPPED", project.root)
    members = own_wheels._data_members(with_credentials=False)
    assert "builder/data/recipes/app.yaml" in members
    assert not any(TOKEN.encode() in own_wheels._content(each) for each in members.values())
