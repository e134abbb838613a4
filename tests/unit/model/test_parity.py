"""`model parity` against a toy model on loopback."""

import itertools
import json
import threading
from dataclasses import replace
from functools import cache

import pytest

from builder.errors import InputError, MissingError
from builder.model.parity import server as client
from builder.model.parity.compare import compare
from builder.model.parity.reference import write_reference
from builder.model.parity.server import ServerClient
from tests.support.cli import builder
from tests.support.toy_server import BOS, Toy, serving


@cache
def healthy():
    return Toy().reference()


def parity(reply, reference=None, extra_body=None, **options):
    with serving(reply) as url:
        server = ServerClient(url, None, extra_body or {}, 60)
        return compare(reference or healthy(), server, lambda step: None, **options)


def errors(report):
    return {each.id: each.message for each in report.findings if each.severity == "error"}


def check(report, name):
    return next(each for each in report.checks if each.name == name)


def test_a_healthy_server_passes_every_stage():
    report = parity(Toy().reply)
    assert not report.findings and {each.status for each in report.checks} == {"passed"}
    compared = [each["logprobs"]["tokens"] for each in report.fields["prompts"]]
    assert compared == [len(case.logprobs) - 1 for case in healthy().cases]


@pytest.mark.parametrize(
    ("fault", "stage", "found", "words"),
    [
        ({"system": "Be rude."}, "template", "parity-template", "the server has '\\x01system:Be r"),
        ({"end": "assistant:<think>"}, "template", "parity-template", "mixed scripts, tools, pic"),
        ({"before_picture": "Picture 1: "}, "template", "parity-template", "beside a picture"),
        ({"after_picture": "\n"}, "template", "parity-template", "beside a picture"),
        ({"start": ""}, "template", "parity-template", "the server has 'system:"),
        ({"start": chr(BOS) * 2}, "template", "parity-double-bos", "2 on the server, and 1 in"),
        ({"adds_bos": True}, "tokenizer", "parity-tokenizer-adds-bos", "starts with two"),
        ({"lowercase": True}, "tokenizer", "parity-tokenizer", "same text yields different tokens"),
        (
            {"rows": (4, 4)},
            "image size",
            "parity-image-size",
            "8 image tokens on the server, and 6",
        ),
        ({"rows": (2, 4)}, "image size", "parity-image-size", "cropped differently"),
        ({"sampling": {}}, "sampling defaults", "parity-sampling", "to temperature 0.7, top_k 5"),
        ({"sampling": {"temperature": 0.7}}, "sampling defaults", "parity-sampling", "to top_k 5"),
        ({"stops": ()}, "sampling defaults", "parity-stop-token", "token 2 ends"),
        ({"weights": 1}, "numerics", "parity-numerics", "float32 allows"),
        ({"noise": 0.03}, "numerics", "parity-numerics", "float32 allows"),
    ],
    ids=str,
)
def test_a_fault_is_named_in_its_own_stage_and_no_other(fault, stage, found, words):
    report = parity(Toy(**fault).reply)
    assert (report.fields["stage"], *errors(report)) == (stage, found)
    assert words in errors(report)[found]
    assert [each.name for each in report.checks if each.status == "failed"] == [stage]


def test_later_faults_are_found_behind_the_first():
    report = parity(Toy(system="", rows=(1,), stops=(), weights=1).reply)
    assert report.fields["stage"] == "template"
    later = ["parity-image-size", "parity-stop-token", "parity-numerics"]
    assert list(errors(report)) == ["parity-template", *later]


def test_a_template_that_writes_the_date_is_pointed_out():
    dated = healthy().model_copy(update={"template_uses_date": True})
    assert "writes the date" in errors(parity(Toy(system="1 May").reply, dated))["parity-template"]


def test_the_tolerance_follows_the_coarser_side_or_the_flags():
    rounded, fine = Toy(noise=0.03, half=True).reply, Toy(noise=0.03).reply
    report = parity(rounded)
    assert report.ok and report.fields["server_dtype"] == "bfloat16"
    assert not parity(rounded, dtype="float32").ok
    assert parity(fine, healthy().model_copy(update={"dtype": "bfloat16"})).ok
    assert parity(fine, tolerance=0.5).ok
    assert not parity(Toy(weights=1, half=True).reply).ok


def test_a_small_shift_of_every_token_fails_on_the_mean():
    report = parity(Toy(noise=0.03).reply, tolerance=0.1)
    assert max(each["logprobs"]["largest"] for each in report.fields["prompts"]) < 0.1
    assert list(errors(report)) == ["parity-numerics"]


def test_other_positions_are_caught_even_within_the_tolerance():
    mrope = Toy(position_shift=0.05)
    reference = Toy().reference(other_positions=mrope)
    found = errors(parity(replace(mrope, half=True).reply, reference))
    assert list(found) == ["parity-positions"] and "1-D positions" in found["parity-positions"]
    assert parity(Toy(half=True).reply, reference).ok


def test_a_fault_in_decoding_alone_is_caught():
    def reply(path, request):
        status, body = Toy().reply(path, request)
        if request.get("logprobs"):
            for each in body["choices"][0]["logprobs"]["content"][2:]:
                each["logprob"] = float("nan")
        return status, body

    assert "of the answer" in errors(parity(reply))["parity-numerics"]


def test_a_greedy_reference_warns_of_a_server_that_samples():
    reference = Toy(sampling={}).reference()
    report = parity(Toy(sampling={}).reply, reference)
    assert report.ok and [each.id for each in report.findings] == ["parity-greedy-reference"]
    assert not parity(Toy(sampling={"temperature": 0}).reply, reference).findings
    assert not parity(Toy(sampling={}).reply, reference, {"temperature": 0}).findings
    assert not parity(Toy().reply, reference).ok


@pytest.mark.parametrize(("unsteady", "status"), [(1, "passed"), (1000, "skipped")])
def test_draws_that_vary_by_themselves_are_no_fault(unsteady, status):
    count = itertools.count(100)

    def reply(path, request):
        if "seed" in request and (number := next(count)) < 100 + unsteady:
            request["seed"] = number
        return Toy().reply(path, request)

    assert check(parity(reply), "sampling defaults").status == status


@pytest.mark.parametrize(
    ("toy", "stage"), [(Toy(), None), (Toy(rows=(1,)), "image size"), (Toy(weights=1), "numerics")]
)
def test_a_server_without_return_token_ids_is_compared_too(toy, stage):
    report = parity(lambda path, request: toy.reply(path, {**request, "return_token_ids": None}))
    assert (report.fields["stage"], report.fields["server_dtype"]) == (stage, "float32")


def test_a_gateway_that_drops_logprobs_does_not_pass():
    report = parity(lambda path, request: Toy().reply(path, {**request, "logprobs": None}))
    assert list(errors(report)) == ["parity-no-logprobs"]


def test_a_gateway_without_tokenize_still_shows_a_difference():
    def behind_gateway(toy):
        return lambda path, request: toy.reply(path if "/v1/" in path else "/", request)

    assert parity(behind_gateway(Toy())).ok
    found = errors(parity(behind_gateway(Toy(system=""))))
    assert "tokenizer may be the cause too" in found["parity-template"]


def test_a_refused_prompt_fails_with_the_servers_words():
    def reply(path, request):
        if "image_url" in json.dumps(request):
            return 400, {"error": {"message": "At most 0 image(s) may be provided"}}
        return Toy().reply(path, request)

    report = parity(reply)
    assert "At most 0 image(s)" in errors(report)["parity-request-refused"]
    assert check(report, "image size").status == "skipped"


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_addresses_work_as_people_paste_them_and_skip_the_proxy(ending, monkeypatch):
    with serving(Toy().reply) as url, serving(lambda *_: (502, b"a proxy")) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy)
        assert ServerClient(url + ending, None, {}, 9).name == "toy"
        assert ServerClient(url.removeprefix("http://") + ending, None, {}, 9).url == url


@pytest.mark.parametrize("url", ["", "ftp://127.0.0.1", "http://127.0.0.1:port", "http://[::1"])
def test_what_is_no_address_is_refused(url):
    with pytest.raises(InputError, match="not a server's address"):
        ServerClient(url, None, {}, 9)


def test_one_of_several_models_must_be_named():
    listed = {"data": [{"id": "base", "root": "/model"}, {"id": "tuned", "root": "/lora"}]}
    with serving(lambda *_: (200, listed)) as url:
        assert ServerClient(url, "tuned", {}, 9).name == "tuned"
        for name in (None, "other"):
            with pytest.raises(InputError) as raised:
                ServerClient(url, name, {}, 9)
            assert "base, tuned" in raised.value.remedy


def test_the_key_comes_from_the_environment(monkeypatch):
    monkeypatch.delenv("VLLM_API_KEY", raising=False)
    with serving(Toy().reply, key="sesame") as url:
        with pytest.raises(MissingError, match="asks for a key"):
            ServerClient(url, None, {}, 9)
        monkeypatch.setenv("VLLM_API_KEY", "sesame\n")
        assert ServerClient(url, None, {}, 9).name == "toy"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, b"<html>"), "not in vLLM's format"),
        ((200, {"data": []}), "not in vLLM's format"),
        ((200, b"[" * 100_000), "not in vLLM's format"),
        ((200, b" " * 200_001), "over the limit"),
        ((302, b"Moved"), "answers 302: Moved"),
    ],
    ids=["page", "no models", "deep", "large", "redirect"],
)
def test_a_server_that_is_not_vllm_is_named(answer, words, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 200_000)
    with serving(lambda *_: answer) as url, pytest.raises(MissingError, match=words):
        ServerClient(url, None, {}, 9)


def test_a_silent_server_runs_out_of_time():
    released = threading.Event()
    with serving(lambda *_: (released.wait() and 200, b"")) as url:
        with pytest.raises(MissingError) as raised:
            ServerClient(url, None, {}, 0.1)
        released.set()
    assert "--timeout" in raised.value.remedy


def test_the_command_prints_the_stage_and_sets_its_status(tmp_path):
    path = tmp_path / "参考 1.json"
    write_reference(path, healthy())
    with serving(Toy().reply) as url:
        good = builder("model", "parity", path, "--url", url, "--json")
    with serving(Toy(rows=(9,)).reply) as url:
        bad = builder("model", "parity", path, "--url", url, env={"LC_ALL": "C"})
    gone = builder("model", "parity", path, "--url", url.replace("//", "//me:sesame@"))
    assert (good.status, good.json["ok"], good.json["stage"]) == (0, True, None)
    assert bad.status == 1 and bad.stdout.endswith("The first stage that differs: image size.\n")
    assert gone.status == 3 and "Connection refused" in gone.stderr and "sesame" not in gone.stderr
