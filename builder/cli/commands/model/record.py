from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from builder.cli.commands.model._parity import Dtype, json_object
from builder.cli.options import JsonOption
from builder.cli.output import finish, progress, say
from builder.faults.report import Report
from builder.files import read_text


def command(
    path: Annotated[Path, typer.Argument(metavar="DIR", help="The model's folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The reference to write.")] = Path(
        "reference.json"
    ),
    python: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="The training environment or its Python, if it is not builder's."
        ),
    ] = None,
    prompt: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Record this instead of the built-in prompts."),
    ] = None,
    picture: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A picture to send with each --prompt."),
    ] = None,
    prompts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Conversations (.jsonl, .json), or one prompt per line."),
    ] = None,
    system: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The system prompt that the trainer added by itself."),
    ] = None,
    chat_template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The template used in training.")
    ] = None,
    template_kwargs: Annotated[
        str | None, typer.Option(metavar="JSON", help="The template's variables in training.")
    ] = None,
    processor_kwargs: Annotated[
        str | None, typer.Option(metavar="JSON", help="The image settings used in training.")
    ] = None,
    positions: Annotated[
        Literal["1d", "mrope"] | None,
        typer.Option(
            help="Training's positions, for M-RoPE models. The default is forward()'s own."
        ),
    ] = None,
    adapter: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="A PEFT adapter to apply to the model.",
        ),
    ] = None,
    dtype: Annotated[
        Dtype | None,
        typer.Option(help="The default is float32 on a CPU, and the weights' own on a card."),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="cpu|cuda:N|auto", help="The default is the first card, if any."),
    ] = None,
    answer_tokens: Annotated[
        int, typer.Option(metavar="N", min=1, max=1024, help="How much of each answer to record.")
    ] = 16,
    trust_remote_code: Annotated[
        bool,
        typer.Option("--trust-remote-code", help="Run the Python code in the model's directory."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Save a model's tokens and logprobs under transformers, for `builder model parity`.

    Run it in the environment that trained the model, or name that with --python.

    Examples:
      builder model record ./SmolLM2-135M-Instruct
      builder model record ./merged --python /opt/conda/envs/swift --out merged.json
      builder model record ./merged --picture invoice.jpg --prompt "What is the total?"
      builder model record ./merged --prompts val.jsonl --processor-kwargs '{"max_pixels": 602112}'
    """
    from builder.model.parity.prompts import own
    from builder.model.parity.recording import Training, record

    training = Training(
        dtype=dtype,
        device=device,
        adapter=str(adapter.absolute()) if adapter else None,
        system=system,
        chat_template=read_text(chat_template, limit=1 << 20) if chat_template else None,
        template_kwargs=json_object(template_kwargs, "--template-kwargs"),
        processor_kwargs=json_object(processor_kwargs, "--processor-kwargs"),
        positions=positions,
        trust_remote_code=trust_remote_code,
        answer_tokens=answer_tokens,
    )
    chosen = own(prompt or (), picture or (), prompts)
    with progress() as shown:
        report = record(path, out, chosen, training, python, shown.step)
    finish(report, as_json, lambda: _show(report))


def _show(report: Report) -> None:
    fields = report.fields
    how = f"transformers {fields['versions']['transformers']}, {fields['dtype']}"
    positions = f", {fields['positions']} positions" if fields["positions"] else ""
    say(f"\nWrote {fields['reference']} ({how} on {fields['device']}{positions})")
