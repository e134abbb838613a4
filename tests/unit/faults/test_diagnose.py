"""What `diagnose` makes of a log's words."""

import io
from types import SimpleNamespace

import pytest

from builder.errors import InputError, StepFailedError
from builder.faults.bpu_sizes import explain_sizes
from builder.faults.cases import AdviceCase
from builder.faults.catalogue import catalogue
from builder.faults.diagnosis import diagnose, text_causes
from builder.faults.failed_step import findings_of
from builder.faults.root_error import RootError
from builder.serve import failure
from tests.support.cli import builder
from tests.support.logs import FAULTY, SOUND

NO_CUDART = "ImportError: libcudart.so.12: cannot open shared object file: No such file"
NO_NINJA = "RuntimeError: Ninja is required to load C++ extensions"
TOO_SMALL = "input index 0 's sys mem size is not enough, required: 5111808, given: 4816896"


def ids(text, accelerator=None):
    return [cause.id for cause in text_causes(text, accelerator)]


@pytest.mark.parametrize(("fault", "log"), [(f, log) for f in FAULTY for log in FAULTY[f]])
def test_a_known_wording_gives_its_fault_first(fault, log):
    assert ids(log)[:1] == [fault]


def test_each_fault_of_the_shipped_topics_has_a_sample():
    own_words = {"sdk-missing", "bpu-runtime-missing", "seal-mismatch", "not-simulated"}
    known = {entry.id for entry in catalogue().values() if entry.signs}
    assert known - own_words == FAULTY.keys()


@pytest.mark.parametrize("log", SOUND)
def test_nothing_is_claimed_of_a_sound_image(log):
    assert ids(log) == []


def test_it_looks_past_the_headline():
    log = (
        "ERROR Error in inspecting model architecture 'Qwen3ForCausalLM'\n"
        "ERROR ImportError: /v/flash_attn.so: undefined symbol: _ZN3c105ErrorC2ENS_14SourceLoc\n"
        "ERROR ModuleNotFoundError: No module named 'common_ops'\n"
        "ValueError: Model architectures ['Qwen3ForCausalLM'] failed to be inspected.\n"
    )
    first, second = text_causes(log)
    assert (first.id, first.line, first.likely) == ("torch-abi", 2, True)
    assert first.evidence.startswith("ImportError: /v/flash_attn.so: undefined symbol")
    assert (second.id, second.likely) == ("missing-python-package", False)


def test_an_error_outranks_an_earlier_warning():
    assert ids(f"UserWarning: _ARRAY_API not found\n{NO_NINJA}") == ["jit-no-ninja", "numpy-abi"]


def test_a_warning_counts_as_an_error_once_its_consequence_follows():
    warning = "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old"
    assert text_causes(warning)[0].only_warned
    first, second = text_causes(f"{warning}\nRuntimeError: No CUDA GPUs are available")
    assert (first.id, first.only_warned) == ("driver-too-old", False)
    assert second.id == "device-not-accessible"
    assert text_causes(f"{warning}\nWARNING No CUDA GPUs are available")[0].only_warned


@pytest.mark.parametrize(
    ("before", "found"),
    [("", True), ("内存 ", True), ("[31m", True), ("signal ", True), ("d", False)],
)
def test_a_phrase_does_not_start_inside_a_word(before, found):
    assert bool(ids(f"{before}bus error (core dumped)")) == found


def test_a_fatal_error_is_kept_though_a_later_start_worked():
    assert ids(f"{NO_NINJA}\nINFO:     Application startup complete.") == ["jit-no-ninja"]


def test_the_kind_of_card_narrows_an_ambiguous_error():
    assert ids(NO_CUDART)[:2] == ["cuda-major-mismatch", "cuda-wheel-on-hip"]
    assert ids(NO_CUDART, "hip") == ["cuda-wheel-on-hip"]
    assert "cuda-wheel-on-hip" not in ids(NO_CUDART, "cuda")


def test_flags_that_the_server_lacks_are_named_without_their_values():
    (cause,) = text_causes("vllm: error: unrecognized arguments: --swap-space 4 --token=secret")
    assert cause.explanation.startswith("The server was started with --swap-space, --token, which")
    assert cause.fix.startswith("Drop --swap-space, --token, or")


@pytest.mark.parametrize(
    ("log", "accelerator", "certain"),
    [
        (NO_NINJA, None, True),
        (f"WARNING {NO_NINJA}", None, False),
        ("ModuleNotFoundError: No module named 'timm'", None, True),
        ("ModuleNotFoundError: No module named 'vllm._C'", None, False),
        ("RuntimeError: No CUDA GPUs are available", None, False),
        ("Illegal instruction (core dumped)", None, False),
        ("SafetensorError: Error while deserializing header: HeaderTooLarge", None, False),
        (NO_CUDART, None, False),
        (NO_CUDART, "hip", True),
    ],
)
def test_a_cause_is_certain_and_a_symptom_is_not(log, accelerator, certain):
    first, *others = text_causes(log, accelerator)
    assert first.certain == certain and not any(other.certain for other in others)
    assert ("to tell: " in first.finding("log").message) != certain


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("ModuleNotFoundError: No module named 'timm'", "provides timm"),
        ("ModuleNotFoundError: No module named 'vllm._C'", "holds no vllm folder"),
        ("exec /start.sh: no such file or directory", "If /start.sh is a script"),
        ("ImportError: Please install vllm[audio] for audio support", "Add `vllm[audio]`"),
        ("a: libgomp.so.1: cannot open shared object file", "Add libgomp1 to"),
        ("a.cu:1: fatal error: cublasLt.h: No such file or directory", "Add libcublas-dev"),
        ("/lib/libc.so.6: version `GLIBC_2.38' not found", "glibc 2.38 or later"),
        ("unsatisfied condition: cuda>=12.8, please update", "shows CUDA 12.8"),
        ("flashinfer-cubin version (0.6.8) does not match flashinfer version (0.6.10)", "==0.6.10"),
        ("OSError: /m/sft does not appear to have a file named config.json.", "into /m/sft;"),
        ("E: Failed to fetch https://me:secret@mirror.example/a.deb", "of mirror.example, or"),
    ],
)
def test_the_fix_has_the_logs_names(log, words):
    assert words in text_causes(log)[0].fix


@pytest.mark.parametrize(
    "command",
    ["/bin/bash -c cd / && serve", "/usr/bin/python3.12 -m a", "./start.sh", "env A=1 vllm serve"],
)
def test_a_command_behind_the_entry_point_is_not_blamed_on_its_flags(command):
    (cause,) = text_causes(f"api_server.py: error: unrecognized arguments: {command} --port 80")
    assert "--entrypoint" in cause.fix and "--port" not in cause.fix and not cause.certain


def test_a_name_that_a_shell_would_act_on_is_not_filled_in():
    case = AdviceCase(r"named (?P<module>.*)", fix="import $module")
    assert case.names_in("named timm") == {"module": "timm"}
    assert case.names_in("named a'; reboot") is None


ENGINE_DIED = """\
WARNING 03-09 10:12:40 [a.py:1] ValueError: only a warning
INFO 03-09 10:12:40 [a.py:1] Received request 7: prompt: 'KeyError: quoted'
(EngineCore pid=9) ERROR 03-09 10:12:41 [core.py:8] EngineCore failed to start.
(EngineCore pid=9) ERROR 03-09 10:12:41 [core.py:8] Traceback (most recent call last):
(EngineCore pid=9) ERROR 03-09 10:12:41 [core.py:8]   File "/v/core.py", line 5, in run
(EngineCore pid=9) ERROR 03-09 10:12:41 [core.py:8]   File "/v/rope.py", line 71, in scale
(EngineCore pid=9) ERROR 03-09 10:12:41 [core.py:8]     raise OddError("failed")
(EngineCore pid=9) ERROR 03-09 10:12:41 [core.py:8] OddError: 3 sections for 4 axes
RuntimeError: Engine core initialization failed. See root cause above.
"""


def root_of(log):
    return diagnose(io.BytesIO(log.encode()), "log").root_error


def test_the_root_error_is_not_its_wrapper():
    expected = RootError(8, "OddError: 3 sections for 4 axes", "/v/rope.py:71, in scale")
    assert root_of(ENGINE_DIED) == expected
    assert root_of(ENGINE_DIED.splitlines()[-1]).line == 1
    assert root_of("INFO all is well") is None


def test_an_error_that_the_server_outlived_yields_to_a_later_one():
    log = "OSError: early\nINFO: Application startup complete.\nSegmentation fault"
    assert root_of(log) == RootError(3, "Segmentation fault", "")


def test_a_bpu_size_error_gets_its_arithmetic():
    (cause,) = text_causes(f"Model input shape: [1, 3, 1024, 392]\n{TOO_SMALL}")
    assert "Row padding explains it" in cause.explanation
    assert "3072 dense rows of 1568 bytes" in cause.explanation
    assert "padded to 1664 bytes" in cause.explanation
    assert "Row padding can explain it" in text_causes(TOO_SMALL)[0].explanation


@pytest.mark.parametrize(
    ("required", "given", "shapes", "words"),
    [
        (
            157696,
            150528,
            [(1, 224, 224, 3)],
            "672 bytes, and 157696 is the same rows padded to 704",
        ),
        (602112, 150528, [], "exactly 4 times"),
        (5111809, 4816896, [], "does not explain"),
        (4915200, 4816896, [(1, 3, 1024, 392)], "1568 bytes, and 4915200"),
        (7225344, 4816896, [(1, 3, 1024, 392)], "does not explain"),
        (100, 0, [], "does not explain"),
    ],
)
def test_padding_is_blamed_only_where_the_numbers_agree(required, given, shapes, words):
    assert words in explain_sizes(required, given, shapes)


def test_the_command_gives_cause_line_and_cure(tmp_path):
    log = tmp_path / "服务 日志.log"
    log.write_text(f"starting\n{NO_CUDART} [bold]\x07\n")
    ran = builder("diagnose", log, "--target", "cuda-a800", env={"LC_ALL": "C"})
    assert ran.status == 1
    assert "error [cuda-major-mismatch]" in ran.stdout
    assert ".log:2: Possible cause: A package was built for CUDA 12," in ran.stdout
    assert "to tell: `python3 -c 'import torch;" in ran.stdout
    assert f"log: {NO_CUDART} [bold]\\x07" in ran.stdout
    assert "fix: " in ran.stdout and "cuda-wheel-on-hip" not in ran.stdout


def test_the_command_reads_a_pipe_and_gives_json():
    ran = builder("diagnose", "-", "--json", stdin=NO_NINJA)
    assert (ran.status, ran.json["ok"], ran.ids) == (1, False, ["jit-no-ninja"])
    assert ran.json["findings"][0]["where"] == "stdin:1"
    assert (ran.json["findings"][0]["certain"], ran.json["findings"][0]["check"]) == (True, "")
    assert ran.json["evidence"] == [{"id": "jit-no-ninja", "line": 1, "text": NO_NINJA}]


def test_the_command_says_when_nothing_fits():
    ran = builder("diagnose", "-", stdin="torch.OutOfMemoryError: CUDA out of memory.")
    assert (ran.status, ran.stdout.startswith("This log shows no known")) == (0, True)
    assert "not known, is at stdin:1:\n  torch.OutOfMemoryError: CUDA out" in ran.stdout


@pytest.mark.parametrize("arguments", [[], ["-", "--image", "a", "--container", "b"]])
def test_the_command_needs_a_log_and_at_most_one_place(arguments):
    ran = builder("diagnose", *arguments, "--json")
    assert (ran.status, ran.ids) == (2, ["bad-input"])


def test_the_command_refuses_what_it_cannot_read(tmp_path):
    ran = builder("diagnose", tmp_path, "--json")
    assert (ran.status, ran.ids) == (2, ["bad-input"])


def test_a_failed_step_lists_the_cause_in_its_whole_log_first(tmp_path):
    error = StepFailedError("a step failed", "Read it.", log_tail="ninja: build stopped")
    error.log, error.accelerator = tmp_path / "build.log", "hip"
    error.log.write_text(f"WARNING No platform detected, vLLM is running on\n{NO_CUDART}\n")
    assert [found.id for found in findings_of(error)] == ["cuda-wheel-on-hip", "build-step-failed"]
    error.log.unlink()
    assert [found.id for found in findings_of(error)] == ["build-step-failed"]


def test_a_failed_step_is_not_blamed_on_a_warning_or_against_its_own_word():
    warned = StepFailedError("failed", "Read it.", log_tail="UserWarning: _ARRAY_API not found")
    guessed = StepFailedError(
        "failed", "Read it.", fault="patch-drifted", log_tail="ImportError: No module named 'a'"
    )
    for error in (warned, guessed, InputError(NO_NINJA, "Correct it.")):
        assert [found.id for found in findings_of(error)] == [error.fault]


def test_a_server_that_failed_for_no_known_cause_shows_its_root_error(monkeypatch, tmp_path):
    monkeypatch.setattr(failure, "cache_dir", lambda name: tmp_path)
    error = failure.server_failed(SimpleNamespace(log=lambda: ENGINE_DIED), "exited", "cuda")
    assert error.fault == "server-failed"
    assert "line 8: OddError: 3 sections for 4 axes\n  raised at /v/rope.py:71" in error.message
