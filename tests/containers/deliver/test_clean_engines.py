"""`builder clean` on engines and a cache folder of the test's own."""

import pytest

from tests.support.cli import builder
from tests.support.daemons import SECOND_ENGINES
from tests.support.deliverables import Workshop
from tests.support.projects import Project

RECIPE = "python: none\ncomponents: {part: {script: part/build.sh}}\nenv: {ROUND: '%s'}"


@pytest.mark.parametrize("kind", SECOND_ENGINES)
@pytest.mark.buildkit_first
def test_only_what_builder_made_and_nothing_needs_goes(kind, monkeypatch, tmp_path):
    monkeypatch.setenv("BUILDER_CACHE", str(tmp_path / "cache"))
    project = Project(tmp_path / "project")
    with SECOND_ENGINES[kind]() as own:
        engine = own.choose(monkeypatch)
        shop = Workshop(engine, tmp_path)
        base = shop.build("RUN touch /theirs")

        def make(name, tag):
            project.write("images/part/build.sh", f'echo {name} > "$OUT/{name}"\n')
            project.recipe(RECIPE % name, base=f"image: {base}")
            made = project.builder("make", "-t", "app", "--tag", f"localhost/{tag}:1", "--json")
            assert made.status == 0, made.stderr
            return made.json["id"]

        replaced, used, parent = make("a", "used"), make("b", "used"), make("c", "parent")
        tagged = make("d", "tagged")
        child = shop.build("RUN touch /theirs-too", on="localhost/parent:1")
        own.call("create", "--pull=never", used, "true")
        # As `base.dockerfile` leaves one after its Dockerfile was edited.
        name = shop.build()
        stale = engine.inspect(name).id
        engine.tag(stale, "localhost/builder-dockerfile:0123456789abcdef")
        engine.remove(name)
        everything = {stale, replaced, used, parent, tagged, base, child}

        def left_after(*flags):
            # This process holds the lock of the cache that it chose above.
            ran = builder("clean", *flags, env={"BUILDER_CACHE": tmp_path / "other"})
            assert ran.status == 0, ran.stderr
            return set(filter(engine.inspect, everything)), ran.stdout

        left, said = left_after("--all", "--dry-run")
        assert left == everything and "kept: a container uses it" in said
        assert left_after()[0] == everything - {stale, replaced}
        assert left_after("--all")[0] == everything - {stale, replaced, tagged}
        assert all(image.tags for image in engine.images())
        if kind == "docker":
            steps = own.call("system", "df", "-v", "--format", "{{json .BuildCache}}")
            assert "touch /theirs" in steps and "build-component.sh" not in steps
