"""A server's command line is read as the server reads it."""

import random
import shlex
import subprocess

import pytest

from builder.agent.guard.command import MODEL, read_local_config
from builder.agent.guard.shell import split_commands
from builder.locations import SearchPath
from builder.profiles.server import Server

VLLM = Server.named("vllm", SearchPath.default())
SGLANG = Server.named("sglang", SearchPath.default())


def parse(line, server=VLLM, read_config=None):
    return server.parse_command((), shlex.split(line), read_config)


@pytest.mark.parametrize(
    "line",
    [
        "vllm serve /model --api-key SECRET",
        "vllm serve /model --api-k SECRET",
        "vllm serve /model --api_ke=SECRET",
        "vllm serve /model --api-key first SECRET --dtype half",
        "vllm serve /model --hf-tok SECRET",
        "vllm serve /model --api-key SECRET --api-key other",
        "sh -c 'cd /srv && exec vllm serve /model --api-k \"SECRET\" >log'",
        "bash -lc 'exec \"$@\"' sh vllm serve /model --api-k SECRET",
        "/start.sh --api-key SECRET",
    ],
)
def test_a_secret_is_found_and_hidden_in_every_spelling(line):
    command = parse(line)
    assert command.written_flags(VLLM.secret_flags)
    assert "SECRET" not in " ".join(command.redacted_arguments())


@pytest.mark.parametrize(
    ("server", "line", "cards"),
    [
        (VLLM, "vllm serve /model -tp 2 --pipe 2", 4),
        (VLLM, "vllm serve /model --tensor_parallel_size=8 -tp 2", 2),
        (VLLM, "vllm serve /model --data-parallel-size 8 -dpl 2", 2),
        (VLLM, "sh -c 'vllm serve /model -tp 4'", 4),
        (SGLANG, "python3 -m sglang.launch_server --model /model --tp-s 4 --dp 2", 8),
    ],
)
def test_cards_are_counted(server, line, cards):
    assert server.card_count(parse(line, server)) == cards


def test_a_config_file_counts_and_the_command_line_overrides_it(tmp_path):
    file = tmp_path / "server.yaml"
    file.write_text(
        "pipeline_parallel_size: 2\ntensor-parallel-size: 8\nreasoning-parser: qwen3\n"
        "enforce-eager: true\ncompilation-config: {mode: 3}\nserved-model-name: [a, b]\n"
    )
    command = parse(f"vllm serve /model -tp 2 --config {file}", read_config=read_local_config)
    assert VLLM.card_count(command) == 4
    assert command.value("--reasoning-parser") == "qwen3"
    assert command.settings["--enforce-eager"] == ()
    assert command.settings["--served-model-name"] == ("a", "b")
    assert command.json_value("--compilation-config") == {"mode": 3}
    assert command.written_flags(["--reasoning-*"]) == []
    assert (
        parse("vllm serve --config absent.yaml", VLLM, read_local_config).config_arguments is None
    )


def test_dotted_keys_equal_their_json():
    dotted = parse("vllm serve /model -cc.mode=3 -cc.pass.fuse true -cc.ops+ a,b -cc.ops+ c")
    whole = """--compilation-config '{"pass":{"fuse":true},"ops":["a","b","c"],"mode":3}'"""
    assert dotted.settings == parse(f"vllm serve /model {whole}").settings


def test_values_are_not_taken_for_flags():
    command = parse("vllm serve /model --max-model-len -1 --response-role '-a b'")
    assert command.value("--max-model-len") == "-1"
    assert command.value("--response-role") == "-a b"
    assert parse("/start.sh --port 9000").value(MODEL) is None


def test_the_simulations_arguments_stay_apart():
    command = parse("vllm serve /model").with_simulation(["--load-format", "dummy"])
    command = command.with_arguments(["--dtype", "half"])
    assert command.command == ("vllm", "serve", "/model", "--dtype", "half")
    assert command.words[-2:] == ("--load-format", "dummy")
    assert command.without(["--dtype"]).command == ("vllm", "serve", "/model")


def test_a_script_that_drops_arguments_is_known():
    assert not parse("sh -c 'vllm serve /model'").takes_arguments
    assert parse("sh -c 'vllm serve /model \"$@\"' sh -tp 2").value("--tensor-parallel-size") == "2"


def test_scripts_are_split_as_a_real_shell_splits_them():
    chance = random.Random(0)
    pieces = ["a", "b c", "'", '"', ";", "&&", "#", "\n", "\\", "$x", "(", ">", "é", "="]
    commands = [
        ["".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(3)]
        for _ in range(200)
    ]
    script = "".join(
        "printf '%s\\0' \\\n "
        + shlex.join(words)
        + chance.choice([";", " && ", " # x;\n", " 2>&1\n"])
        for words in commands
    )
    script += ":"
    by_shell = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
    found = [word for command in split_commands(script) for word in command.words[2:]]
    assert found == by_shell.stdout.split("\0")[:-1]
