"""Only the error that ended the process can be certain."""

import io
from types import SimpleNamespace

import pytest

from builder.faults.diagnosis import diagnose, text_causes
from builder.serve import failure

NO_TIMM = "ModuleNotFoundError: No module named 'timm'"
NO_NINJA = "RuntimeError: Ninja is required to load C++ extensions"
UNKNOWN = "OddError: 3 sections for 4 axes"
NO_VOCABULARY = "openai_harmony.HarmonyError: error downloading or loading vocab file"
BAD_PATH = "Repo id must use alphanumeric chars, '-', '_' or '.': '/model'."
CHAIN = "During handling of the above exception, another exception occurred:"
ERROR = "ERROR 03-09 10:12:40 [a.py:47]"
PROGRESS = "INFO 03-09 10:12:41 [b.py:9] Loading the model took 2 s"
WRAPPER = "RuntimeError: Engine core initialization failed. See root cause above."

SURVIVED = {
    "logged": [f"{ERROR} Could not read the metadata: {BAD_PATH}"],
    "caught": [f"{ERROR} Traceback (most recent call last):", f"{ERROR} {NO_TIMM}", PROGRESS],
    "warned": [f"WARNING 03-09 10:12:40 [a.py:47] {NO_NINJA}"],
    "served": [NO_TIMM, NO_NINJA, "INFO:     Application startup complete."],
}


def server_error(lines, monkeypatch, tmp_path):
    monkeypatch.setattr(failure, "cache_dir", lambda name: tmp_path)
    return failure.server_failed(SimpleNamespace(log=lambda: "\n".join(lines)), "exited", "cuda")


@pytest.mark.parametrize("fatal", [UNKNOWN, "Segmentation fault (core dumped)"])
@pytest.mark.parametrize("earlier", SURVIVED)
def test_a_survived_line_does_not_hide_the_fatal_error(earlier, fatal, monkeypatch, tmp_path):
    lines = [*SURVIVED[earlier], fatal, WRAPPER]
    found = diagnose(io.BytesIO("\n".join(lines).encode()), "log")
    assert found.causes and not any(cause.certain for cause in found.causes)
    assert found.root_error.text == fatal
    error = server_error(lines, monkeypatch, tmp_path)
    assert error.fault == "server-failed" and fatal in error.message


def test_vllms_failed_search_for_safetensors_is_no_cause(monkeypatch, tmp_path):
    lines = [f"{ERROR} Error retrieving safetensors: {BAD_PATH}, retrying 1 of 2", NO_VOCABULARY]
    error = server_error(lines, monkeypatch, tmp_path)
    assert error.fault == "offline-download" and "Repo id" not in error.message


@pytest.mark.parametrize("earlier", ["logged", "caught"])
def test_a_known_fatal_error_outranks_a_survived_one(earlier):
    first, *others = text_causes("\n".join([*SURVIVED[earlier], NO_NINJA]))
    assert (first.id, first.certain) == ("jit-no-ninja", True)
    assert all(other.only_warned and not other.likely for other in others)


@pytest.mark.parametrize(
    ("lines", "certain"),
    [
        ([NO_NINJA, WRAPPER], True),
        ([NO_NINJA, CHAIN, UNKNOWN], True),
        ([NO_NINJA, "Aborted (core dumped)"], True),
        ([NO_NINJA, "INFO:     Waiting for application shutdown."], True),
        ([f"(Worker pid=7) {NO_NINJA}", f"(Worker pid=8) {PROGRESS}", WRAPPER], True),
        ([NO_NINJA, PROGRESS, UNKNOWN, PROGRESS, NO_NINJA], True),
        ([f"{ERROR} RuntimeError: it failed:", f"{ERROR} {NO_NINJA[14:]}", CHAIN, UNKNOWN], True),
        ([NO_NINJA, UNKNOWN], False),
        ([NO_NINJA, PROGRESS], False),
        ([NO_NINJA, "Uvicorn running on http://0.0.0.0:8000"], False),
    ],
)
def test_what_follows_an_error_decides_whether_it_is_certain(lines, certain):
    (cause,) = text_causes("\n".join(lines))
    assert (cause.id, cause.certain) == ("jit-no-ninja", certain)


def test_a_possible_cause_is_shown_with_the_root_error(monkeypatch, tmp_path):
    error = server_error(
        [UNKNOWN, "RuntimeError: No CUDA GPUs are available"], monkeypatch, tmp_path
    )
    assert error.fault == "device-not-accessible" and UNKNOWN in error.message
