"""Planning a build on a bootstrapped Debian."""

from types import SimpleNamespace

from builder.engine import bootstrap
from builder.make.planning import plan_build
from builder.progress import Progress


def test_a_refresh_takes_the_mirrors_current_debian(project, monkeypatch, tmp_path):
    releases = iter([b"before the update", b"after the update"])
    monkeypatch.setenv("BUILDER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(bootstrap, "_bootstrap", lambda path, *_: path.write_bytes(next(releases)))
    project.recipe("python: none", base="debian: bookworm")

    def inputs(**options):
        engine = SimpleNamespace(platform="linux/amd64")
        return plan_build(engine, project.target(), Progress(), **options)[0].digest

    assert inputs() == inputs() != inputs(refresh=True) == inputs()
