"""The way of a seal from a container with no engine to an image that was built later."""

from builder.engine.mounts import bind_mount
from builder.engine.protocol import Container
from tests.support.cli import builder


def seal_with_agent(engine, image, target, model, directory, arguments=(), env=None):
    """Runs the agent's `seal` in a container of `image`, and returns the seal file."""
    assert builder("agent", "--target", target, "--out", directory / "agent.pyz").status == 0
    flags = ["--mount", bind_mount(directory, "/work", read_only=False), "--shm-size=2g"]
    flags += ["--mount", bind_mount(model, "/data/model")]
    command = ["python3", "/work/agent.pyz", "seal", "--model", "/data/model"]
    command += ["--out", "/work/model.seal", "--", *arguments]
    outcome = engine.run(Container(image, command, env=env or {}, flags=flags, timeout=3600))
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    print(outcome.stdout)
    return directory / "model.seal"


def rebuild(target, directory, tag, *flags):
    """Builds the target again with a change that no kernel depends on."""
    recipe = directory / "rebuilt.yaml"
    recipe.write_text(f"schema: 1\nextends: {target}\nenv: {{RELEASE: second}}\n")
    made = builder("make", "--target", recipe, "--tag", tag, "--engine", "docker", *flags)
    assert made.status == 0, made.stdout + made.stderr


def add_seal(image, file, tag):
    added = builder("seal", image, "--from", file, "--tag", tag, "--engine", "docker", "--json")
    assert added.status == 0 and set(added.ids) <= {"stand-in-image"}, added.stdout + added.stderr
