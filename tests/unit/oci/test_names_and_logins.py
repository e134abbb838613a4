"""Where an image goes, and with whose login."""

import base64
import json
import os

import pytest

from builder.errors import InputError, MissingError
from builder.oci.logins import IDENTITY_TOKEN, find_login
from builder.oci.references import destination_for, parse_registry
from tests.support.hosts import FakeHost


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("BUILDER_REGISTRY", "REGISTRY_AUTH_FILE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/usr/bin:{os.environ['PATH']}")
    return FakeHost(tmp_path)


@pytest.mark.parametrize(
    ("name", "registry", "expected"),
    [
        ("builder-dcu:v2", "https://hub.test/llm/", "hub.test/llm/my-dcu:v2"),
        ("localhost/builder-dcu", "hub.test:5000", "hub.test:5000/my-dcu:latest"),
        ("sha256:" + "ab" * 32, "hub.test", "hub.test/my-dcu:latest"),
        ("hub.test:5000/team/serve", None, "hub.test:5000/team/serve:latest"),
        ("old.test/team/serve:1", "hub.test/llm", "hub.test/llm/my-dcu:1"),
    ],
)
def test_where_an_image_goes(name, registry, expected):
    assert str(destination_for(name, "My DCU", registry)) == expected


@pytest.mark.parametrize("name", ["builder-dcu:1", "team/serve", "localhost/builder-dcu:1"])
def test_docker_hub_is_never_a_default(name, monkeypatch):
    with pytest.raises(InputError, match="names no registry"):
        destination_for(name, "dcu", None)
    monkeypatch.setenv("BUILDER_REGISTRY", "hub.test")
    assert str(destination_for(name, "dcu", None).repository) == "hub.test/dcu"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "team",
        "hub.test/Team",
        "hub.test/a:1",
        "hub.test:99999",
        "hub.test/../a",
        "ci:secret@hub.test",
    ],
)
def test_what_is_no_registry(text):
    with pytest.raises(InputError, match="is not a registry") as refusal:
        parse_registry(text)
    assert "secret" not in str(refusal.value)


def auth(user):
    return {"auth": base64.b64encode(f"{user}:pass:word".encode()).decode()}


def user_for(place, engine="docker"):
    login = find_login(parse_registry(place), engine)
    return login and login.user


def test_each_engine_finds_its_own_login(home):
    auths = {
        "https://hub.test/v1/": auth("docker"),
        "https://index.docker.io/v1/": auth("hub"),
        "cloud.test": {"identitytoken": "refresh"},
    }
    home.write("config.json", json.dumps({"auths": auths}))
    home.write("containers/auth.json", json.dumps({"auths": {"hub.test/team": auth("podman")}}))
    assert user_for("hub.test/team/app") == "docker"
    assert user_for("hub.test/team/app", "podman") == "podman"
    assert user_for("hub.test/teammates", "podman") == "docker"
    assert user_for("docker.io/me") == "hub"
    assert user_for("cloud.test") == IDENTITY_TOKEN
    assert user_for("hub.test:5000") is None
    login = find_login(parse_registry("hub.test"), "docker")
    assert login.secret == "pass:word" and login.secret not in repr(login)


def test_a_helper_with_no_login_is_fine_and_a_broken_one_is_named(home):
    home.write("config.json", '{"credsStore": "test"}')
    home.program("docker-credential-test", "echo credentials not found in native keychain; exit 1")
    assert user_for("hub.test") is None
    home.program("docker-credential-test", "echo the keyring is locked; exit 1")
    with pytest.raises(MissingError, match="docker-credential-test failed: the keyring is locked"):
        user_for("hub.test")


@pytest.mark.parametrize("text", ["{", "[]", '{"auths": {"hub.test": {"auth": "a"}}}'])
def test_a_broken_file_of_logins_is_named(text, home):
    home.write("config.json", text)
    with pytest.raises(
        InputError, match=r"config\.json: the credentials in this file cannot be read"
    ):
        user_for("hub.test")
