"""The thinking guard reads a command as vLLM does."""

import pytest

from builder.errors import CheckFailedError
from builder.locations import SearchPath
from builder.model.chat.thinking import find_switches
from builder.model.serving import require_servable
from builder.model.vllm.arguments import NATIVE_FLAG, thinking_arguments
from builder.profiles.server import server_of
from tests.support.models import THINKER, small_model


def vllm_command(*arguments, config=None):
    server = server_of(SearchPath.default(), "vllm", ())
    return server.parse_command(["vllm", "serve"], arguments, lambda path: config)


def test_a_reasoning_parser_in_a_config_file_is_checked(tmp_path):
    model = small_model(tmp_path / "model", THINKER)
    config = {"reasoning-parser": "deepseek_r1"}
    arguments = ["--config", "server.yaml", NATIVE_FLAG, '{"enable_thinking": false}']
    with pytest.raises(CheckFailedError, match="no `content`"):
        require_servable(model, {}, vllm_command(*arguments, config=config))


@pytest.mark.parametrize("own", [[NATIVE_FLAG, '{"mine": 1}'], [f"{NATIVE_FLAG}.mine", "1"]])
def test_thinking_is_set_beside_the_users_own_variables(own):
    (switch,) = find_switches(THINKER, {})
    command = vllm_command(*own)
    command = command.with_arguments(thinking_arguments(None, switch, False, command))
    assert command.json_value(NATIVE_FLAG) == {"mine": 1, "enable_thinking": False}
