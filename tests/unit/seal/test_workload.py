"""The traffic of a seal follows what the server offers."""

import base64
import io
import wave
from dataclasses import replace
from email import message_from_bytes
from types import SimpleNamespace

import pytest

from builder.agent.sealing.client import _encode
from builder.agent.traffic.batches import ServedModel
from builder.agent.traffic.kinds import Features
from builder.agent.traffic.sweep import parse_most_logprobs
from builder.agent.traffic.tasks import find_offer
from builder.agent.traffic.workload import Workload

COMPLETE, EMBED, RERANK = "/v1/completions", "/v1/embeddings", "/v1/rerank"
TRANSCRIBE = "/v1/audio/transcriptions"


def workload_of(routes, accepted=(), adapters=()):
    server = SimpleNamespace(
        find_routes=lambda paths: set(paths) & set(routes),
        accepts=lambda request: request.path in accepted,
    )
    return Workload(find_offer(server), Features(512), adapters, 2048, has_sized_kernels=True)


def requests_in(batches):
    return [request for batch in batches for request in batch.requests]


@pytest.mark.parametrize(
    ("routes", "accepted", "paths"),
    [
        ([EMBED, RERANK, "/pooling"], [], {EMBED, RERANK}),
        (["/pooling"], [], {"/pooling"}),
        ([TRANSCRIBE], [], {TRANSCRIBE}),
        ([COMPLETE, TRANSCRIBE], [], {COMPLETE, "/v1/chat/completions", TRANSCRIBE}),
        ([COMPLETE, EMBED, RERANK], [COMPLETE], {COMPLETE, "/v1/chat/completions"}),
        ([COMPLETE, EMBED, RERANK], [EMBED], {EMBED}),
    ],
)
def test_the_warm_up_and_the_proof_use_the_paths_that_work(routes, accepted, paths):
    workload = workload_of(routes, accepted)
    for batches in workload.warm_up_batches(), workload.proof_batches(1):
        assert {request.path for request in requests_in(batches)} == paths
        assert len(requests_in(batches)) > 10


def test_embeddings_get_the_sweep_of_sizes_within_their_context():
    inputs = [r.body["input"] for r in requests_in(workload_of([EMBED]).warm_up_batches())]
    lengths = [[len(text.split()) for text in texts] for texts in inputs]
    assert max(map(max, lengths)) < 512
    assert {each[0] for each in lengths} >= set(range(1, 129))
    assert {sum(each[1:]) for each in lengths} >= set(range(2032, 2049))


def test_every_request_is_also_sent_to_an_adapter():
    sent = requests_in(workload_of([COMPLETE], adapters=("sql", "chat")).proof_batches(1))
    models = [request.body.get("model") for request in sent]
    assert set(models) == {None, "sql", "chat"} and models.count(None) == len(models) / 2


def test_audio_is_uploaded_as_a_form():
    _, body, audio = workload_of([TRANSCRIBE]).warm_up_batches()[0].requests[0]
    media_type, data = _encode(body, base64.b64encode(audio).decode())
    form = message_from_bytes(f"Content-Type: {media_type}\r\n\r\n".encode() + data)
    fields = {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
        for part in form.get_payload()
    }
    assert (fields["language"], fields["file"]) == (b"en", audio)
    with wave.open(io.BytesIO(audio)) as sound:
        assert sound.getnframes() == 2 * sound.getframerate()


@pytest.mark.parametrize(
    ("feature", "word"), [("takes_videos", "video"), ("drafts_tokens", "repeating")]
)
def test_videos_and_drafts_are_swept_only_where_the_server_has_them(feature, word):
    without = workload_of([COMPLETE])
    having = replace(without, features=Features(512, **{feature: True}))
    for choose in Workload.warm_up_batches, lambda workload: workload.proof_batches(1):
        assert not [batch for batch in choose(without) if word in batch.name]
        assert len([batch for batch in choose(having) if word in batch.name]) >= 5


@pytest.mark.parametrize("flag", ["--speculative-config", "--speculative-algorithm", "--seed"])
def test_speculative_decoding_is_read_from_the_command(flag):
    server = SimpleNamespace(models=[ServedModel("m")], find_routes=lambda paths: {COMPLETE})
    facts = dict.fromkeys(("takes_pictures", "takes_videos", "is_simulated", "is_on_cpu"), False)
    workload = Workload.of_server(server, {flag: ["x"]}, None, **facts)
    assert workload.features.drafts_tokens == (flag != "--seed")


@pytest.mark.parametrize(("limit", "most"), [((), 20), (("5",), 5), (("-1",), 1024)])
def test_every_class_of_the_number_of_logprobs_is_sent(limit, most):
    features = Features(512, most_logprobs=parse_most_logprobs(limit))
    sent = requests_in(replace(workload_of([COMPLETE]), features=features).warm_up_batches())
    for field in ("logprobs", "prompt_logprobs"):
        counts = {request.body[field] for request in sent if field in request.body}
        assert max(counts) == most and counts >= set(range(min(most, 128) + 1))
