"""transformers against real vLLM on the CPU. Each class starts one server.

A fault reaches the server in `--extra-body`, or is a difference in how the reference was made.
"""

import base64
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from builder.agent.traffic.pictures import bar_chart
from builder.model.parity import server as client
from builder.model.parity.compare import compare
from builder.model.parity.reference import read_reference
from tests.support.cli import builder
from tests.support.cpu_servers import given_or_built_image, running
from tests.support.models import edit_json
from tests.support.real_models import SMOL_LM, SMOL_VLM, copy_of, real_model
from tests.support.training import training_python

QUICK = ("--enforce-eager", "--max-model-len", "4096", "--skip-mm-profiling")
CURRENT, OLDEST, NEWEST = "4.57.6", "4.46.1", "5.*"


@pytest.fixture(scope="module")
def image():
    with given_or_built_image("localhost/builder-e2e-parity:1") as tag:
        yield tag


@contextmanager
def serving(image, model, *arguments):
    # Eager mode still compiles the sampler, and two threads on busy cores are slower than one.
    flags = ["--env", "TORCHDYNAMO_DISABLE=1", "--env", "OMP_NUM_THREADS=1"]
    with running(image, model, *flags, "--", *QUICK, *arguments) as (url, _):
        yield url


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    def record(model, *flags, transformers=CURRENT):
        out = tmp_path_factory.mktemp("参考 ") / "reference.json"
        python = training_python(transformers)
        ran = builder("model", "record", model, "--out", out, "--python", python, *flags)
        assert ran.status == 0, ran.stderr
        return out

    return record


def parity(reference, url, **extra_body):
    flags = ["--url", url, "--extra-body", json.dumps(extra_body), "--json"]
    ran = builder("model", "parity", reference, *flags)
    print(json.dumps(ran.json))  # `pytest -rP` shows the figures.
    assert ran.status == (1 if errors(ran.json) else 0), ran.stderr
    return ran.json


def errors(report):
    return {
        each["id"]: each["message"] for each in report["findings"] if each["severity"] == "error"
    }


def results(report):
    return {check["name"]: check["status"] for check in report["checks"]}


def assert_healthy(report, *, pictures):
    assert not errors(report) and report["stage"] is None
    skipped = [name for name, status in results(report).items() if status != "passed"]
    assert skipped == ([] if pictures else ["image size"])
    assert report["server_dtype"] == "float32"
    assert all(
        each["same_tokens"] and each["logprobs"]["tokens"] > 10 for each in report["prompts"]
    )


class TestSmolLM2:
    @pytest.fixture(scope="class")
    @classmethod
    def url(cls, image):
        with serving(image, real_model(SMOL_LM), "--trust-request-chat-template") as url:
            yield url

    @pytest.fixture(scope="class")
    @classmethod
    def reference(cls, record):
        return record(real_model(SMOL_LM))

    @pytest.fixture
    def template(self):
        config = real_model(SMOL_LM) / "tokenizer_config.json"
        return json.loads(config.read_bytes())["chat_template"]

    def test_it_passes(self, reference, url):
        report = parity(reference, url)
        assert_healthy(report, pictures=False)
        assert [each["id"] for each in report["findings"]] == ["parity-greedy-reference"]

    def test_a_wrong_system_prompt_is_the_templates_fault_alone(self, reference, url, template):
        report = parity(reference, url, chat_template=template.replace("SmolLM", "Ada"))
        assert (report["stage"], *errors(report)) == ("template", "parity-template")
        assert "named SmolLM" in errors(report)["parity-template"]
        assert "named Ada" in errors(report)["parity-template"]
        assert all(each["logprobs"] for each in report["prompts"])

    def test_a_double_bos_is_named(self, reference, url, template):
        report = parity(reference, url, chat_template="{{ bos_token }}" + template)
        assert (report["stage"], *errors(report)) == ("template", "parity-double-bos")

    def test_another_default_temperature_is_named(self, reference, url):
        report = parity(reference, url, temperature=0.8)
        assert report["stage"] == "sampling defaults"
        assert errors(report) == {"parity-sampling": "the server does not default to temperature 1"}

    def test_another_tokenizer_and_stop_token_are_named(self, record, url, tmp_path):
        model = copy_of(SMOL_LM, tmp_path / "model")
        edit_json(model / "tokenizer.json", normalizer={"type": "Lowercase"})
        edit_json(model / "generation_config.json", eos_token_id=[2, 3])
        report = parity(record(model, "--prompt", "Where is Paris?"), url)
        assert report["stage"] == "tokenizer"
        assert list(errors(report)) == ["parity-tokenizer", "parity-stop-token"]

    @pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
    def test_rounding_stays_within_its_own_tolerance_only(self, record, url, dtype):
        reference = record(real_model(SMOL_LM), "--dtype", dtype)
        assert_healthy(parity(reference, url), pictures=False)
        edit_json(reference, dtype="float32")
        assert parity(reference, url)["stage"] == "numerics"

    def test_a_server_that_returns_no_token_ids_is_compared_too(self, reference, url, monkeypatch):
        monkeypatch.setattr(client, "_WITH_IDS", {})
        server = client.Server(url, None, {}, 600)
        assert_healthy(compare(read_reference(reference), server, print).as_json(), pictures=False)


class TestSmolVLM:
    @pytest.fixture(scope="class")
    @classmethod
    def url(cls, image):
        with serving(image, real_model(SMOL_VLM)) as url:
            yield url

    @pytest.fixture(scope="class")
    @classmethod
    def samples(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("samples")
        # A wide picture is cut into 5 tiles, and a square one into 17.
        (folder / "图 1.png").write_bytes(base64.b64decode(bar_chart(800, 200).partition(",")[2]))
        question = [{"role": "user", "content": "<image>Which colours do the bars have?"}]
        samples = [{"messages": question, "images": ["图 1.png"]}, "Why is the sky so blue today?"]
        (folder / "samples.jsonl").write_text("\n".join(map(json.dumps, samples)))
        return folder / "samples.jsonl"

    @pytest.fixture(scope="class")
    @classmethod
    def reference(cls, record, samples):
        return record(real_model(SMOL_VLM), "--prompts", samples, transformers=NEWEST)

    def test_it_passes(self, reference, url):
        assert_healthy(parity(reference, url), pictures=True)

    def test_the_shifted_patches_of_transformers_4_57_are_caught(self, record, samples, url):
        """Its vision tower numbers the patches of a row 0, 0, 1, 2 and so on."""
        report = parity(record(real_model(SMOL_VLM), "--prompts", samples), url)
        assert (report["stage"], *errors(report)) == ("numerics", "parity-numerics")
        picture, text = (each["logprobs"]["largest"] for each in report["prompts"])
        assert picture > 1 and text < 0.001

    def test_changed_image_settings_are_named(self, reference, url):
        report = parity(reference, url, mm_processor_kwargs={"size": {"longest_edge": 1024}})
        assert report["stage"] == "image size"
        message = "192 image tokens on the server, and 320 in the reference"
        assert errors(report) == {"parity-image-size": message}


class TestTinyQwen2VL:
    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("tiny")
        script = Path(__file__).parents[1] / "support/tiny_qwen2_vl.py"
        python, places = training_python(OLDEST), (folder / "model", folder / "lora")
        subprocess.run([python, "-I", script, real_model(SMOL_LM), *places], check=True)
        return folder / "model"

    @pytest.fixture(scope="class")
    @classmethod
    def url(cls, image, model):
        with serving(image, model) as url:
            yield url

    @pytest.mark.parametrize("transformers", [CURRENT, NEWEST])
    def test_it_passes_with_mrope(self, record, model, url, transformers):
        reference = record(model, transformers=transformers)
        assert read_reference(reference).positions == "mrope"
        assert_healthy(parity(reference, url), pictures=True)

    def test_the_1d_positions_of_transformers_4_46_are_caught(self, record, model, url):
        report = parity(record(model, transformers=OLDEST), url)
        assert (report["stage"], *errors(report)) == ("numerics", "parity-positions")
        assert "1-D positions, and the server gives it M-RoPE" in errors(report)["parity-positions"]

    def test_the_settings_of_training_count_for_the_reference_alone(self, record, model, url):
        flags = ["--system", "Be brief.", "--processor-kwargs", '{"max_pixels": 200704}']
        report = parity(record(model, *flags, "--positions", "1d"), url)
        assert list(errors(report)) == ["parity-template", "parity-image-size"]

    def test_an_adapter_that_is_not_served_is_caught(self, record, model, url):
        flags = ["--adapter", model.with_name("lora"), "--prompt", "Who are you?"]
        report = parity(record(model, *flags, transformers=OLDEST), url)
        assert (report["stage"], *errors(report)) == ("numerics", "parity-numerics")

    def test_a_template_that_never_ends_is_stopped(self, model, tmp_path):
        loop = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
        (tmp_path / "loop.jinja").write_text(loop)
        flags = [
            "--chat-template",
            "loop.jinja",
            "--prompt=Hi",
            "--python",
            training_python(CURRENT),
        ]
        ran = builder("model", "record", model, *flags, cwd=tmp_path)
        assert ran.status == 2 and "runs for more than 10 s" in ran.stderr
        assert not (tmp_path / "reference.json").exists()
