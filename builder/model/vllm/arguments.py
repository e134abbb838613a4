"""vLLM's flags for thinking and reasoning parsers, and which of them go together."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from builder.agent.guard.command import ServerCommand
from builder.faults.report import Finding, Severity
from builder.model.chat.thinking import Switch
from builder.model.stack import Stack
from builder.profiles.server import UNKNOWN_SERVER

NATIVE_FLAG = "--default-chat-template-kwargs"
NATIVE_SINCE = "0.14.0"
PARSER_FLAG = "--reasoning-parser"
# The parsers that learn from the native flag that thinking is off, and the variables they read.
# Any other may wait for a `</think>` that never comes, and file the answer under `reasoning`.
PARSERS = {
    "qwen3": ("enable_thinking",),
    "deepseek_v3": ("thinking", "enable_thinking"),
    "deepseek_v4": ("thinking", "enable_thinking"),
    "gemma4": ("enable_thinking",),
    "glm45": ("thinking", "enable_thinking"),
    "glm47": ("thinking", "enable_thinking"),
    "holo2": ("thinking", "enable_thinking"),
    "kimi_k2": ("thinking",),
    "nemotron_v3": ("enable_thinking",),
}
# These take thinking to be off until they are told otherwise, so they need no flag.
_OFF_UNTOLD = ("deepseek_v3", "gemma4")
_ALWAYS_WAITING = ("deepseek_r1",)


def _has_native_flag(stack: Stack | None) -> bool:
    """With no stack given, a current vLLM is meant."""
    if stack is None:
        return True
    if stack.vllm is None:
        return False
    known = stack.vllm.has("flags", NATIVE_FLAG.lstrip("-"))
    return stack.vllm.is_since(NATIVE_SINCE) if known is None else known


def parse_arguments(arguments: Sequence[str]) -> ServerCommand:
    """Parse bare arguments, for which no server's profile is at hand."""
    return UNKNOWN_SERVER.parse_command((), arguments)


def thinking_arguments(
    stack: Stack | None,
    switch: Switch | None,
    thinking: bool | None,
    command: ServerCommand,
) -> list[str]:
    """Return the arguments to append to `command`, so that vLLM knows whether the model thinks."""
    if switch is None or not _has_native_flag(stack):
        return []
    # A template that is off by itself needs the flag too: a reasoning parser does not read it.
    if thinking is None and switch.thinks_by_default:
        return []
    setting = switch.setting(bool(thinking))
    if any(each.flag == NATIVE_FLAG and each.key for each in command.arguments):
        # vLLM drops the flag's plain value if it has dotted keys too.
        return [f"{NATIVE_FLAG}.{switch.variable}", json.dumps(setting[switch.variable])]
    return [NATIVE_FLAG, json.dumps(command.json_value(NATIVE_FLAG) | setting)]


def hints(stack: Stack | None, arguments: Sequence[str], *, is_off: bool) -> Iterator[str]:
    """Give hints to someone who will start vLLM with `arguments`."""
    if stack and stack.server and stack.server.package != "vllm":
        return
    if NATIVE_FLAG in arguments and stack is None:
        yield f"vLLM before {NATIVE_SINCE} lacks that flag. For one of those, add `--vllm VERSION`."
    if is_off and PARSER_FLAG not in arguments:
        yield f"A reasoning parser may take the answer. To check one, add `{PARSER_FLAG} NAME`."


def parser_findings(switch: Switch | None, command: ServerCommand) -> list[Finding]:
    """Check the command's reasoning parser, if the command leaves thinking off."""
    parser = command.value(PARSER_FLAG)
    if not (parser and switch):
        return []
    default = switch.on if switch.thinks_by_default else switch.off
    if command.json_value(NATIVE_FLAG).get(switch.variable, default) != switch.off:
        return []
    finding = parser_finding(parser, command, switch)
    return [finding] if finding else []


def parser_finding(
    parser: str, command: ServerCommand, switch: Switch, severity: Severity = "error"
) -> Finding | None:
    """Report a parser that would not know that the server's thinking is off."""
    if parser in _OFF_UNTOLD:
        return None
    if switch.variable not in PARSERS.get(parser, ()):
        # A parser that we have not read, such as a plugin's, must not stop a server.
        if parser not in (*PARSERS, *_ALWAYS_WAITING):
            severity = "warning"
        cause = f"the parser is not known to read `{switch.variable}`"
        fix = f"Leave {PARSER_FLAG} out; with thinking off there is nothing to parse."
    elif command.json_value(NATIVE_FLAG).get(switch.variable) is not False:
        cause = f"only {NATIVE_FLAG}, from vLLM {NATIVE_SINCE}, tells the parser so"
        setting = json.dumps(switch.setting(False))
        fix = f"Leave {PARSER_FLAG} out, or add `{NATIVE_FLAG} '{setting}'` where vLLM has it."
    else:
        return None
    message = (
        f"thinking is off, and {cause}. It may return the answer as `reasoning`, with no `content`"
    )
    return Finding(
        "reasoning-parser-takes-answer", severity, f"{PARSER_FLAG} {parser}", message, fix
    )
