"""Shared fixtures. Those of engines also make the `builder` command choose that engine."""

import os
import signal
from collections import Counter

import pytest

from tests.support import cli
from tests.support.engines import ENVIRONMENTS, engine_of
from tests.support.patching import Site
from tests.support.projects import Project
from tests.support.warm_cli import WarmCli


def pytest_configure():
    # A run in the background inherits ignored signals, and would pass that on to those it stops.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    # Python images often set this, and each of many hundred commands would compile its imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    cli.WARM = WarmCli()


def pytest_make_parametrize_id(val, argname):
    """Bytes never name a test: an archive holds the time, and all workers must see the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A file's tests share a worker, and with it their fixtures.

    So do all on Podman and all on the classic builder: there, removing an image takes cached steps
    away from a build that is running. All of tests/e2e is heavy.
    """
    for item in items:
        if item.path.parent.name == "e2e":
            item.add_marker(pytest.mark.heavy)
        parameters = item.callspec.id.split("-") if hasattr(item, "callspec") else []
        used = {*item.fixturenames, *parameters} & {"podman", "classic_docker"}
        if used and item.get_closest_marker("buildkit_first"):
            item.add_marker(pytest.mark.heavy)
        item.add_marker(pytest.mark.xdist_group(max(used, default=item.path.stem)))
    if hasattr(config, "workerinput"):
        _order_for_workers(items)


def _order_for_workers(items):
    """Keep all workers busy to the end, which xdist's order by the number of tests does not.

    Podman's tests come first and bootstrap the base image, while other workers run the largest unit
    files. The other container tests follow, so that only short files are left at the end.
    """
    groups = {item: item.get_closest_marker("xdist_group").args[0] for item in items}
    sizes = Counter(groups.values())

    def rank(item):
        group = groups[item]
        if group == "podman":
            return 0, 0, group
        if "containers" in item.path.parts:
            return 2, -sizes[group], group
        return 1 if sizes[group] >= 30 else 3, -sizes[group], group

    items.sort(key=rank)


@pytest.fixture(autouse=True)
def _no_vendor_repository(monkeypatch):
    """No test may reach a vendor's package repository."""
    monkeypatch.setenv("BUILDER_SDK_MIRROR", "http://127.0.0.1:9")


def _choose(kind, monkeypatch):
    for name, value in ENVIRONMENTS[kind].items():
        monkeypatch.setenv(name, value)
    return engine_of(kind)


@pytest.fixture
def docker(monkeypatch):
    """Docker with BuildKit."""
    return _choose("docker", monkeypatch)


@pytest.fixture
def classic_docker(monkeypatch):
    return _choose("classic_docker", monkeypatch)


@pytest.fixture
def podman(monkeypatch):
    return _choose("podman", monkeypatch)


@pytest.fixture(params=ENVIRONMENTS)
def engine(request, monkeypatch):
    """Each of the three in turn."""
    return _choose(request.param, monkeypatch)


@pytest.fixture
def project(request, tmp_path):
    """A user's folder. Whatever was built under its tag is removed afterwards."""
    used = [
        request.getfixturevalue(n) for n in (*ENVIRONMENTS, "engine") if n in request.fixturenames
    ]
    project = Project(tmp_path / "项目 one")
    yield project
    for engine in used:
        engine.remove(project.tag)


@pytest.fixture
def site(tmp_path):
    """A folder of packages to patch, with `demo` 1.0 in it."""
    return Site(tmp_path).install()
