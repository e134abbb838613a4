"""The one-file agent's command line. `builder patch` and `builder prebuild` run it too."""

from __future__ import annotations

import argparse
import io
import json
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn, TextIO

from builder.agent.in_place import actions, environment
from builder.agent.in_place.payload import Payload
from builder.agent.in_place.text import result_lines
from builder.agent.protocol import AgentError, Json

_CHECK_FAILED, _BAD_INPUT, _MISSING, _STEP_FAILED, _INTERRUPTED = 1, 2, 3, 4, 130
_FAULTS = {
    _CHECK_FAILED: "patch-drifted patch-probe-failed patched-file-changed patch-missing "
    "patch-interrupted seal-incomplete seal-mismatch seal-does-not-fit jit-hook-missing",
    _BAD_INPUT: "bad-input patch-state-damaged patch-state-too-new jit-unsupported-arch",
    _MISSING: "missing-on-host missing-python-package patch-not-writable cache-not-writable "
    "guard-not-installed jit-no-cc jit-no-nvcc jit-no-ninja jit-no-python-h",
    _INTERRUPTED: "interrupted",
}
_PATCH_ACTIONS = {
    "list": "show the patches in this file",
    "status": "show what each patch would do here, and change nothing",
    "apply": "apply patches; if one fails, nothing is changed",
    "revert": "restore the patched files; with no patch named, revert them all",
}
_EXAMPLES = """Run it with the Python that the server runs on.

examples:
  python3 %(prog)s patch status
  python3 %(prog)s patch apply --dry-run
  python3 %(prog)s patch apply
  python3 %(prog)s prebuild
  python3 %(prog)s patch revert
  python3 %(prog)s seal --model ./Qwen3-8B --out qwen3.seal -- --max-model-len 8192
  python3 %(prog)s seal --from qwen3.seal
"""


def main() -> None:
    payload = Payload.load()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = argparse.Namespace(json="--json" in sys.argv, report=None, command=None)
    try:
        options = _parser(payload).parse_args(namespace=options)
        target = payload.target(options.target)
        if target:
            environment.enter_sdk(target["sdk_script"], payload.sdk_wrapper)
    except AgentError as error:
        _finish(*_failure(error), options, sys.stdout)
    # Standard output is the result alone, whatever a compiler or an import prints.
    with os.fdopen(os.dup(1), "w", errors="backslashreplace") as output:
        os.dup2(2, 1)
        _finish(*_run(payload, target, options), options, output)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise AgentError("bad-input", message, f"See `{self.prog} --help`.")


def _parser(payload: Payload) -> argparse.ArgumentParser:
    shared = _Parser(add_help=False)
    default = f" (default: {payload.default_target})" if payload.default_target else ""
    targets = f"one of: {', '.join(payload.targets)}{default}".replace("%", "%%")
    shared.add_argument("-t", "--target", help=targets)
    shared.add_argument("--state", metavar="DIR", type=Path, help="keeps backups and kernels")
    shared.add_argument("--dry-run", action="store_true", help="show what would change")
    shared.add_argument("--json", action="store_true", help="print one JSON document")
    shared.add_argument("--report", type=Path, help=argparse.SUPPRESS)

    parser = _Parser(
        description="Patches, prebuilds and seals in this Python environment, with no network.",
        epilog=_EXAMPLES if payload.default_target else _with_target(_EXAMPLES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"builder {payload.builder}")
    commands = parser.add_subparsers(dest="command", required=True)
    patch = commands.add_parser("patch", help=", ".join(_PATCH_ACTIONS))
    choices = patch.add_subparsers(dest="action", required=True)
    for name, summary in _PATCH_ACTIONS.items():
        action = choices.add_parser(name, parents=[shared], help=summary, description=summary)
        action.add_argument("ids", metavar="ID", nargs="*", help="default: the target's patches")
    prebuild = commands.add_parser("prebuild", parents=[shared], help="compile the kernels now")
    prebuild.add_argument("--arch", action="append", default=[], help="such as gfx928 or sm_80")
    prebuild.add_argument(
        "--toolchain", metavar="DIR", help="a directory with compilers in its bin"
    )
    prebuild.add_argument("--remove", action="store_true", help="remove the kernels and the guard")
    seal = commands.add_parser("seal", parents=[shared], help="compile every kernel of a model")
    seal.add_argument("--model", metavar="DIR", type=Path, help="the model to serve on the card")
    seal.add_argument("--out", metavar="FILE", type=Path, help="where to write the seal")
    seal.add_argument("--from", dest="file", metavar="FILE", type=Path, help="install this seal")
    seal.add_argument("--timeout", metavar="SECONDS", type=int, default=3600, help="for each start")
    seal.add_argument("arguments", metavar="ARG", nargs="*", help="for the server, after `--`")
    return parser


def _with_target(examples: str) -> str:
    for word in ("apply", "prebuild"):
        examples = examples.replace(word, f"{word} --target TARGET")
    return examples


def _run(payload: Payload, target: Json | None, options: argparse.Namespace) -> tuple[Json, int]:
    state = (options.state or environment.default_state()).absolute()
    try:
        result = _dispatch(payload, target, state, options)
    except AgentError as error:
        return _failure(error)
    except OSError as error:
        remedy = "Check the path and its permissions."
        where = str(error.filename or "")
        return _failure(AgentError("missing-on-host", str(error.strerror), remedy, where))
    except KeyboardInterrupt:
        return _failure(AgentError("interrupted", "interrupted", "Run the command again."))
    context = {"python": sys.executable, "state": str(state), "dry_run": options.dry_run}
    result = {"findings": [], **context, **result}
    has_error = any(finding["severity"] == "error" for finding in result["findings"])
    return result, _CHECK_FAILED if has_error else 0


def _dispatch(
    payload: Payload, target: Json | None, state: Path, options: argparse.Namespace
) -> Json:
    if options.command == "seal":
        return _seal(payload, target, state, options)
    if options.command == "prebuild" and options.remove:
        return actions.remove_prebuilt(state, dry_run=options.dry_run)
    if options.command == "prebuild":
        choices = {"architectures": options.arch, "toolchain": options.toolchain}
        return actions.prebuild(payload, target, state, dry_run=options.dry_run, **choices)
    if options.action == "list":
        return actions.list_patches(payload, target, options.ids)
    if options.action == "status":
        return actions.status(payload, target, options.ids, state)
    change = actions.apply if options.action == "apply" else actions.revert
    return change(payload, target, options.ids, state, dry_run=options.dry_run)


def _seal(payload: Payload, target: Json | None, state: Path, options: argparse.Namespace) -> Json:
    # Imported late, since patching has no use for it.
    from builder.agent.in_place import sealing

    makes_one = options.model or options.out or options.arguments
    if options.file and not (makes_one or options.dry_run):
        return sealing.install_seal(payload, target, state, options.file)
    if options.file or options.dry_run or not (options.model and options.out):
        remedy = "Give `--model DIR --out FILE` to make a seal, or `--from FILE` to install one."
        raise AgentError("bad-input", "these options do not go together", remedy)
    choices = {name: vars(options)[name] for name in ("model", "out", "arguments", "timeout")}
    return sealing.make_seal(payload, target, state, **choices)


def _failure(error: AgentError) -> tuple[Json, int]:
    statuses = (status for status, faults in _FAULTS.items() if error.fault in faults.split())
    return {"findings": [{**error.as_json(), "severity": "error"}]}, next(statuses, _STEP_FAILED)


def _finish(result: Json, status: int, options: argparse.Namespace, output: TextIO) -> NoReturn:
    document = json.dumps({"schema": 1, "ok": status == 0, **result}, indent=2)
    if options.report:
        options.report.write_text(document)
    elif options.json:
        print(document, file=output)
    else:
        for line in result_lines(result, explain=bool(getattr(options, "ids", None))):
            print(line, file=output, flush=True)
        for found in result["findings"]:
            where = f"{found['where']}: " if found["where"] else ""
            fix = f"\n  fix: {found['fix']}" if found["fix"] else ""
            print(
                f"{found['severity']} [{found['id']}] {where}{found['message']}{fix}",
                file=sys.stderr,
            )
    sys.exit(status)
