"""Makes the Typer application from the modules under `commands/`, each named as its command."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Annotated

import typer

from builder import __version__
from builder.cli import commands


def application(words: Sequence[str] = ()) -> typer.Typer:
    """If `words` name a command, only that one is imported."""
    app = _group(commands, words)
    app.callback()(_options)
    return app


def _group(package: ModuleType, words: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        help=_help(package),
        add_completion=package is commands,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    names = [found.name for found in pkgutil.iter_modules(package.__path__) if found.name[0] != "_"]
    for name in [words[0]] if words and words[0] in names else names:
        module = import_module(f"{package.__name__}.{name}")
        if hasattr(module, "__path__"):
            app.add_typer(_group(module, words[1:]), name=name, short_help=_summary(module))
        else:
            command = module.command
            parser = getattr(module, "Parser", None)  # for a syntax that Typer lacks
            texts = _help(command), _summary(command)
            app.command(name, cls=parser, help=texts[0], short_help=texts[1])(command)
    return app


def _help(documented: object) -> str:
    # \b keeps a paragraph's line breaks.
    return (inspect.getdoc(documented) or "").replace("\n\nExamples:", "\n\n\b\nExamples:")


def _summary(documented: object) -> str:
    return _help(documented).partition("\n")[0]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"builder {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
    debug: Annotated[
        bool,
        typer.Option(
            "--debug", help="With any command, show the programs that it runs and any traceback."
        ),
    ] = False,
) -> None:
    pass
