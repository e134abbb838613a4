"""A trial start finds its server wherever that listens, and never waits in silence."""

import shutil

import pytest

from builder.agent.sealing import session
from builder.agent.traffic.batches import Batch, Request
from builder.agent.traffic.tasks import find_offer
from builder.engine.mounts import bind_mount
from builder.errors import InputError, StepFailedError
from builder.locations import SearchPath
from builder.progress import Progress
from builder.recipe.targets import load_target
from builder.serve import access
from builder.serve.servable import prepare
from builder.serve.trial import start_trial
from builder.verify.expectation import read_expectation
from builder.verify.serves import start_server
from builder.verify.tiny_model import write_tiny_model
from tests.support.sealing import STAND_IN

ONE_REQUEST = [Batch("a request", (Request("/v1/completions", {"prompt": "a"}),))]


@pytest.fixture
def servable_of(workshop, tmp_path):
    """Takes a script for `sh -c`, in an image that has the stand-in server."""
    model = write_tiny_model(tmp_path / "tiny")
    (workshop.root.folder / "usr/local/bin").mkdir(parents=True)
    shutil.copy(STAND_IN / "vllm", workshop.root.folder / "usr/local/bin")

    def make(script, *arguments):
        image = workshop.build(f'ENTRYPOINT ["sh", "-c", "{script}"]')
        return prepare(workshop.engine, image, model, arguments, assumed_kind="cpu")

    return make


def test_a_port_and_a_key_that_a_script_chooses_are_found(docker, servable_of):
    servable = servable_of("P=9001; vllm serve /model --port $P --api-k key-$P")
    with start_trial(docker, servable, servable.image.id, 60) as server:
        server.send(ONE_REQUEST)
    assert (server.answered, server.endpoint.port) == (1, 9001)


def test_a_server_is_asked_for_the_task_that_it_offers(docker, servable_of):
    servable = servable_of("exec vllm serve /model --route /v1/rerank")
    with start_trial(docker, servable, servable.image.id, 60) as server:
        offer = find_offer(server)
    assert (offer.generates_text, [task.name for task in offer.tasks]) == (False, ["rerank"])


def test_the_gate_starts_the_server_on_an_engine_that_cannot_see_our_files(
    docker, servable_of, monkeypatch
):
    image = servable_of("exec vllm serve /model").image
    monkeypatch.setattr(access, "bind_mount", lambda s, t, **_: bind_mount(f"/absent{s}", t))
    target = load_target("cpu", SearchPath.default())
    expectation = read_expectation(docker, image, target.search, target)
    with start_server(docker, image, expectation, None, Progress()) as finish:
        result = finish()
    assert (result.check.status, result.check.findings) == ("passed", ())


def test_a_healthy_server_that_gives_no_token_fails_by_that_cause(docker, servable_of, monkeypatch):
    monkeypatch.setattr(session, "STALL_SECONDS", 1)
    servable = servable_of("exec vllm serve /model --mute")
    with (
        pytest.raises(StepFailedError, match="is healthy, and produced no token") as raised,
        start_trial(docker, servable, servable.image.id, 60) as server,
    ):
        server.send(ONE_REQUEST)
    assert raised.value.fault == "server-stalled"


def test_a_missing_program_is_named_and_dropped_arguments_are_refused(docker, servable_of):
    script = ". /dev/null; exec absent/vllm serve /model"
    servable = servable_of(script)
    with (
        pytest.raises(StepFailedError, match="absent/vllm: not found") as raised,
        start_trial(docker, servable, servable.image.id, 60),
    ):
        pass
    assert raised.value.fault == "entry-point-missing"
    with pytest.raises(InputError, match="would drop these arguments"):
        servable_of(script, "--dtype", "half")
