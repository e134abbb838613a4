"""How the check `guided-json` judges what vLLM does. tests/e2e runs it on real releases."""

import pytest

pytestmark = pytest.mark.slow

# Only what the check's script calls.
LIBRARIES = {
    "torch": """
        class Scores(list):
            tolist = list.copy
        def zeros(size): return Scores([0] * size)
    """,
    "tokenizers": """
        from types import SimpleNamespace as Names
        models = Names(BPE=lambda vocabulary, merges: list(vocabulary))
        pre_tokenizers = decoders = Names(ByteLevel=dict)
        def Tokenizer(model): return Names(tokens=model)
    """,
    "transformers": """
        class PreTrainedTokenizerFast(list):
            eos_token_id = 0
            def __init__(self, tokenizer_object, eos_token): self += tokenizer_object.tokens
            def convert_ids_to_tokens(self, numbers): return [self[n] for n in numbers]
    """,
    "xgrammar": "def allowed(reply): return [*'{\"ok\":true}', '<|end|>'][len(reply)]",
}
BACK_END = """
    import xgrammar
    def get_local_guided_decoding_logits_processor(request, tokenizer, model):
        def process(reply, scores):
            allowed = xgrammar.allowed(reply)
            scores[:] = [0 if token == allowed else float("-inf") for token in tokenizer]
            return scores
        return process
"""
BACK_END_FILE = "vllm/model_executor/guided_decoding.py"


@pytest.fixture
def image(env):
    for name, source in LIBRARIES.items():
        env.install(name, source=source)
    env.install("vllm", "0.7.2", source=f"open({str(env.root / 'imports')!r}, 'a').write('vllm ')")
    env.write("vllm/server.py", "")
    env.write("vllm/sampling_params.py", "GuidedDecodingParams = dict")
    env.write(BACK_END_FILE, BACK_END)
    return env


def ask(image, **request):
    answer = image.check("imports", "guided-json", imports=["vllm.server"], **request)
    return answer["guided-json"]


def test_a_sound_pair_passes_and_vllm_is_imported_once(image):
    check = ask(image)
    assert (check["faults"], check["skipped"]) == ([], False)
    assert (image.root / "imports").read_text() == "vllm "


@pytest.mark.parametrize(
    ("xgrammar", "message"),
    [
        ("", "AttributeError: module 'xgrammar' has no attribute 'allowed'"),
        ("def allowed(): ...", "TypeError: allowed() takes 0 positional"),
        ("def allowed(reply): return 'a'", "does not fit the schema"),
    ],
)
def test_a_failed_request_is_an_error_that_no_base_excuses(image, xgrammar, message):
    image.write("xgrammar/__init__.py", xgrammar)
    # The server's own import needs the card, and the request is tried all the same.
    image.write("vllm/server.py", "raise RuntimeError('No HIP GPUs are available')")
    (fault,) = ask(image, accelerator="hip")["faults"]
    assert (fault["id"], fault["ours"]) == ("guided-json-broken", True)
    assert message in fault["message"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("get_local_guided", "get_other", "has no attribute"),
        ("tokenizer, model)", "tokenizer, model, more)", "missing 1 required"),
        ("return process", "model.new_setting", "unknown setting `new_setting`"),
        ("return scores", "raise RuntimeError('No HIP GPUs are available')", "a device is needed"),
    ],
)
def test_an_unknown_interface_is_skipped_with_its_reason(image, old, new, reason):
    image.write(BACK_END_FILE, BACK_END.replace(old, new))
    check = ask(image, accelerator="hip")
    assert (check["faults"], check["skipped"]) == ([], True)
    assert reason in check["reason"]


def test_a_request_that_crashes_does_not_fail_the_import_that_it_started_from(image):
    image.write("xgrammar/__init__.py", "import os; os.abort()")
    answer = image.check("imports", "guided-json", imports=["vllm.server"])
    assert [where for _, where in answer.found()] == ["xgrammar"]
