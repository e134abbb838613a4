"""`builder fit`, from a server's log to its answer. tests/e2e/test_fit.py has the real server."""

from types import SimpleNamespace

import pytest

from benchmarks.fit_models import CONFIGS
from builder.cli.commands.fit import show_cards
from builder.errors import InputError
from builder.fit import steps
from builder.fit.assessment import Assessor
from builder.fit.result import FitResult
from builder.fit.shapes import Shapes
from builder.locations import SearchPath
from builder.model.check import read_model
from builder.model.config import ModelConfig
from builder.profiles.card import load_card
from builder.profiles.server import Server
from builder.progress import Progress
from builder.serve.memory_log import read_memory
from tests.support.memory_logs import LOAD_FAILED, capacity, profile_run, too_long

SEARCH = SearchPath.default()
VLLM = Server.named("vllm", SEARCH)
LLAMA, QWEN_72B = "meta-llama/Llama-3.1-8B-Instruct", "Qwen/Qwen2.5-72B-Instruct"
FITS = profile_run(14.99, 1.89) + capacity(476000, 8192)
NEWER = FITS.replace("0.19.1", "0.36.0")


def shapes_of(model):
    return Shapes.of(ModelConfig(CONFIGS[model]))


def answer(*logs, model=LLAMA, arguments=(), card="h100-sxm5-80gb"):
    """Return the answer and the finding, for a server that writes one of `logs` at each start."""
    left = list(logs)
    probe = SimpleNamespace(measure=lambda _: read_memory(left.pop(0), VLLM), progress=Progress())
    command = VLLM.parse_command(["vllm", "serve", "/model", *arguments])
    assessor = Assessor(VLLM, VLLM.memory, command, shapes_of(model), compiles=False)
    result = steps.fit_on_card(load_card(card, SEARCH), probe, assessor)
    assert not left
    return result


def suggested(fit):
    return {each.flag: each.value for each in fit.suggestions}


def test_a_model_that_fits():
    fit, finding = answer(FITS)
    assert (fit.fits, fit.kv_cache_tokens, fit.concurrent_requests) == (True, 476000, 58.11)
    assert (fit.longest_context, fit.estimated, finding) == (131072, ("cuda_graphs",), None)
    sizes = fit.as_json()["memory_gib"]
    assert (sizes["other"], sizes["cuda_graphs"], sizes["free"]) == (0.76, 0.92, 2.53)


def test_the_kv_cache_limits_the_longest_context():
    fit, _ = answer(profile_run(67.8, 2.29) + capacity(19920, 8192), model=QWEN_72B)
    assert fit.longest_context == 19712


def test_a_release_that_counts_its_graphs_gets_a_smaller_estimated_cache():
    fit, _ = answer(NEWER)
    assert fit.kv_cache_tokens == pytest.approx(476000 - 0.92 * 8192, abs=50)
    assert "kv_cache_tokens" in fit.estimated


@pytest.mark.parametrize("flags", [["--enforce-eager"], ["--num-gpu-blocks-override", "29750"]])
def test_no_graphs_are_taken_from_a_fixed_cache_or_an_eager_server(flags):
    assert answer(NEWER, arguments=flags)[0].kv_cache_tokens == 476000


def test_captured_graphs_are_not_estimated():
    fit, _ = answer(NEWER + "Graph capturing finished in 9 secs, took 0.80 GiB")
    assert (fit.kv_cache_tokens, fit.memory.cuda_graphs, fit.estimated) == (476000, 0.8, ())


@pytest.mark.parametrize("tokens", [9000, 4000])
def test_graphs_can_take_the_room_for_the_one_request(tokens):
    room = tokens / 8192
    log = profile_run(round(73.08 - room, 2), 1.89, release="0.36.0") + capacity(tokens, 4000)
    fit, finding = answer(log)
    assert not fit.fits and finding.severity == "error"
    assert fit.memory.kv_cache == pytest.approx(4000 / 8192, abs=0.01)


def test_graphs_that_overflow_the_card_are_a_warning():
    fit, finding = answer(profile_run(14.99, 1.89, share=0.99) + capacity(500000, 8192))
    assert fit.fits and finding.severity == "warning" and "--gpu-memory-util" in finding.fix


def test_a_context_that_is_too_long_gets_a_shorter_one_or_more_cards():
    log = profile_run(67.8, 2.29, other=2.09) + too_long(32768, 5.0, 3.04, 19920)
    fit, finding = answer(log, model=QWEN_72B, arguments=["-tp", "2"])
    assert (fit.fits, fit.count, fit.kv_cache_tokens) == (False, 2, None)
    assert suggested(fit) == {"--max-model-len": 19712, "--tensor-parallel-size": 4}
    assert "estimate" in finding.fix and "5.0 GiB KV cache is needed" in finding.message


@pytest.mark.parametrize(("length", "cards"), [(8192, 2), (32768, 4)])
def test_a_model_that_does_not_load_is_measured_on_a_larger_card(length, cards):
    large = profile_run(135.43, 2.29, total=4096) + capacity(12_298_000, length)
    fit, finding = answer(LOAD_FAILED, large, model=QWEN_72B)
    assert (fit.fits, finding.id, fit.memory.weights) == (False, "out-of-memory", 135.43)
    assert fit.memory.other == pytest.approx(0.76, abs=0.01) and fit.memory.free < -60
    assert suggested(fit) == {"--tensor-parallel-size": cards}


def test_a_share_that_the_card_cannot_give_is_not_answered_with_more_cards():
    refusal = (
        "ValueError: Free memory on device cuda:0 (78.67/79.18 GiB) on startup is less than "
        "desired GPU memory utilization (0.999, 79.1 GiB). Decrease"
    )
    large = profile_run(14.99, 1.89, total=4096, share=0.999) + capacity(33_000_000, 8192)
    fit, _ = answer(refusal, large)
    assert not fit.fits and suggested(fit) == {"--gpu-memory-utilization": 0.99}


@pytest.mark.parametrize(
    ("model", "counts", "shards"),
    [
        ("Qwen/Qwen2.5-7B-Instruct", [1, 2, 4], 4),
        (QWEN_72B, [1, 2, 4, 8, 16], 8),
        ("deepseek-ai/DeepSeek-V2-Lite-Chat", [1, 2, 4, 8, 16], 1),
    ],
)
def test_the_shapes_allow_only_some_numbers_of_cards(model, counts, shards):
    shapes = shapes_of(model)
    assert [*filter(shapes.splits_among, range(1, 17))] == counts
    assert shapes.kv_shards(16) == shards


def test_cards_are_compared_and_one_that_is_too_small_fails_the_command(capsys):
    fits, _ = answer(FITS)
    log = profile_run(70, 2) + too_long(131072, 16.0, 2.97, 24320)
    short, finding = answer(log, card="a800-sxm4-80gb")
    show_cards([fits, short])
    shown = capsys.readouterr().out
    assert "Fits: 476,000 KV tokens, a context of up to 131,072, 58.11 requests of 8,192" in shown
    assert shown.count("borrowed from measurements on the NVIDIA H100") == 1
    assert shown.splitlines()[-1].split() == ["a800-sxm4-80gb", "no", "-", "24,064", "-"]

    report = FitResult(other_findings=(finding,), image="a", cards=(fits, short)).as_report()
    assert (report.ok, report.fields["fits"]) == (False, False)
    assert FitResult(image="a", cards=(fits,)).as_report().fields["kv_cache_tokens"] == 476000


def test_a_config_alone_is_given_a_tokenizer_and_is_not_changed(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen2"}')
    with steps._add_tokenizer(tmp_path) as copy:
        model = read_model(copy, loads_weights=False)
        assert model.folder.config.model_type == "qwen2" and not model.folder.weights
        assert all(check.status == "passed" for check in model.checks)
    assert [file.name for file in tmp_path.iterdir()] == ["config.json"]


def test_a_kind_of_card_with_no_simulation_is_named(tmp_path):
    with pytest.raises(InputError, match="dcu is for hip, and only CUDA cards are simulated"):
        steps._require_measurable(SimpleNamespace(target="dcu", accelerator="hip"), tmp_path)


@pytest.mark.parametrize(
    ("asked", "tokens", "longest"),
    [("None", 409600, 131072), ("8192", 409600, 131072), ("None", 50000, 49920)],
)
def test_sglang_is_answered_before_it_needs_a_compiler(asked, tokens, longest):
    sglang = Server.named("sglang", SEARCH)
    log = f"server_args=ServerArgs(context_length={asked})\n"
    log += f"KV Cache is allocated. #tokens: {tokens}, K size: 25.00 GB, V size: 25.00 GB\n"
    assessor = Assessor(sglang, sglang.memory, sglang.parse_command([]), shapes_of(LLAMA), False)
    fit = assessor.assess(load_card("h100-sxm5-80gb", SEARCH), read_memory(log, sglang))
    assert (fit.fits, fit.kv_cache_tokens, fit.longest_context) == (True, tokens, longest)
    assert fit.max_model_len == (131072 if asked == "None" else 8192)
