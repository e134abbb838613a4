"""Memory figures in a server's log, and the error for a server that ran out of memory."""

import random
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from builder.engine import service
from builder.locations import SearchPath
from builder.profiles.server import Server
from builder.profiles.server_memory import MemoryLog
from builder.seal.report import summarise_proofs
from builder.serve.failure import server_failed
from builder.serve.memory_log import read_memory
from tests.support.memory_logs import LOAD_FAILED, SGLANG, capacity, profile_run

VLLM = Server.named("vllm", SearchPath.default())


def test_the_fullest_card_of_a_pipeline_counts():
    last = profile_run(7.51, 1.89).rpartition("INFO Available")[0]
    figures = read_memory(profile_run(7.5, 1.1) + last + capacity(1075312, 8192), VLLM)
    assert (figures.weights, figures.activations, figures.tokens) == (7.51, 1.89, 1075312)
    assert figures.kv_cache == pytest.approx(75.22 - 9.65)


def test_the_size_after_the_warm_up_replaces_the_profiled_one():
    after = "Memory after warmup: 60.1 GiB free; 28000 KV cache blocks (54.69 GiB) fit within\n"
    assert read_memory(profile_run(15, 2) + after, VLLM).kv_cache == 54.69


def test_sglangs_figures():
    figures = read_memory(SGLANG, Server.named("sglang", SearchPath.default()))
    assert (figures.weights, figures.kv_cache, figures.graphs) == (15.08, 50, 0.7)
    assert (figures.tokens, figures.concurrency, figures.activations) == (409600, 50, None)


def test_lines_that_two_processes_wrote_at_once_raise_nothing():
    log, chance = profile_run(15, 2) + capacity(476000, 8192), random.Random(0)
    for _ in range(300):
        cut, start = chance.randrange(len(log)), chance.randrange(len(log))
        damaged = log[:cut] + log[start : start + 9] + log[cut:]
        assert read_memory(damaged, VLLM).shortage is None


def test_a_pattern_with_an_unknown_figure_is_refused():
    with pytest.raises(ValidationError, match="unknown figure `weight`"):
        MemoryLog.model_validate({**VLLM.memory.model_dump(), "figures": ["(?P<weight>.)"]})


@pytest.mark.parametrize(
    ("log", "sizes"),
    [
        (LOAD_FAILED, "924.00 MiB. GPU 0 has a total capacity of 79.18 GiB"),
        (
            profile_run(76, 2) + "ValueError: No available memory for the cache blocks. Try",
            "weights 76.00 GiB, activations 2.00 GiB",
        ),
    ],
)
def test_out_of_memory_is_reported_with_the_sizes(log, sizes, tmp_path, monkeypatch):
    monkeypatch.setattr("builder.serve.failure.cache_dir", lambda _: tmp_path)
    error = server_failed(SimpleNamespace(log=lambda: log), "exited", "cuda", VLLM)
    assert error.fault == "out-of-memory" and sizes in error.message
    assert "builder fit" in error.remedy


def test_memory_that_the_host_refused_is_not_blamed_on_the_card(tmp_path, monkeypatch):
    monkeypatch.setattr("builder.serve.failure.cache_dir", lambda _: tmp_path)
    log = "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 6 bytes."
    error = server_failed(SimpleNamespace(log=lambda: log), "exited", "cuda", VLLM)
    assert error.fault == "server-failed" and "This host has too little memory" in error.remedy


def test_out_of_memory_after_the_kv_cache_asks_for_a_smaller_one(tmp_path, monkeypatch):
    monkeypatch.setattr("builder.serve.failure.cache_dir", lambda _: tmp_path)
    log = "GPU KV cache size: 11,242,784 tokens\ntorch.OutOfMemoryError: CUDA out of memory."
    error = server_failed(SimpleNamespace(log=lambda: log), "exited", "cuda", VLLM)
    assert error.fault == "out-of-memory" and "lower `--gpu-memory-utilization`" in error.remedy


@pytest.mark.parametrize(
    ("running", "timeout", "expected"),
    [([True] * 3, 9, ["a", "end"]), ([False], 9, ["a"]), ([True], -1, ["a"])],
    ids=["found", "ended", "timed out"],
)
def test_a_log_is_read_until_a_line_or_the_end(running, timeout, expected, monkeypatch):
    logs, states = iter([["a"], ["a"], ["a", "end", "more"]]), iter(running)
    monkeypatch.setattr(service, "_POLL_SECONDS", 0)
    monkeypatch.setattr(service.Service, "_read_log", lambda _: next(logs))
    monkeypatch.setattr(service.Service, "is_running", lambda _: next(states))
    assert service.Service(None, "").read_log_until("end".__eq__, timeout) == expected


def test_a_seal_gives_the_kv_tokens_with_the_share_that_its_proof_used():
    command = VLLM.parse_command(["vllm", "serve", "/model"])
    command = command.with_simulation(["--gpu-memory-utilization", "0.8950"])
    servable = SimpleNamespace(server=VLLM, command=command)
    server = SimpleNamespace(
        servable=servable, kv_tokens=440000, compiled={}, answered=1, kernels=[]
    )
    check = summarise_proofs([SimpleNamespace(number=1, server=server)], "")
    assert check.reason.endswith("; 440,000 KV tokens at --gpu-memory-utilization 0.8950")
