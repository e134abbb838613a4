"""The `builder` command: runs one subcommand, and turns its error into an exit status."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import signal
import sys
from contextlib import nullcontext, redirect_stdout

import typer

from builder.cli import output
from builder.cli.application import application
from builder.errors import BuilderError, InputError, InternalError, InterruptError, from_os_error


def main() -> None:
    # Imports make many objects and no garbage, so collecting at the usual rate only slows a start.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    arguments = sys.argv[1:]
    end = arguments.index("--") if "--" in arguments else len(arguments)
    debug, as_json = "--debug" in arguments[:end], "--json" in arguments[:end]
    arguments = [word for word in arguments[:end] if word != "--debug"] + arguments[end:]
    if debug:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("builder").setLevel(logging.DEBUG)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    for number in (signal.SIGTERM, signal.SIGHUP):
        # Children would inherit SIG_IGN from nohup, and could then not be stopped.
        is_ignored = signal.getsignal(number) == signal.SIG_IGN
        signal.signal(number, (lambda *_: None) if is_ignored else signal.default_int_handler)

    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        try:
            status = _run(arguments)
        except Exception as cause:
            if debug:
                logging.exception("")
            error = _as_builder_error(cause)
            output.fail(error, as_json)
            status = error.exit_status
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    app = application(arguments)
    status = app(arguments or ["--help"], prog_name="builder", standalone_mode=False)
    if status == InterruptError.exit_status:
        raise InterruptError("interrupted", "Run the command again; finished work is kept.")
    return status if isinstance(status, int) else 0


def _as_builder_error(error: Exception) -> BuilderError:
    if isinstance(error, BuilderError):
        return error
    if isinstance(error, typer.TyperException) and hasattr(error, "format_message"):
        command = getattr(getattr(error, "ctx", None), "command_path", "builder")
        return InputError(error.format_message(), f"See `{command} --help`.")
    if isinstance(error, OSError) and error.strerror:
        return from_os_error(error)
    return InternalError(
        f"{type(error).__name__}: {error}",
        "This is a bug in builder. Run it again with `--debug`, and report what that prints.",
    )
