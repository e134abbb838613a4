"""The result of an in-place command, as a person reads it. Findings are printed elsewhere."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from builder.agent.patching import records
from builder.agent.protocol import Json


def result_lines(result: Json, *, explain: bool = False) -> Iterator[str]:
    if "diff" in result:
        yield from _patch_lines(result)
    elif "patches" in result:
        yield from catalogue_lines(result["patches"], explain=explain)
    elif "environment" in result:
        yield f"Installed the seal, which was proved with {result['proof']}. Start the server with:"
        yield f"  . {shlex.quote(result['environment'])} && {shlex.join(result['command'])}"
    elif "proof" in result:
        yield f"Kept {len(result['kernels'])} compiles, and proved them with {result['proof']}."
        yield f"Wrote the seal to {result['file']}"
    elif "removed" in result:
        verb = "Would remove" if result["dry_run"] else "Removed"
        yield from (f"{verb} {file}" for file in [*result["removed"], "the JIT guard"])
    elif "prebuilt" in result:
        rows = [(e["module"], ",".join(e["architectures"]), e["file"]) for e in result["prebuilt"]]
        yield from _table(("module", "architectures", "file"), rows) if rows else ()
        yield f"Restart what runs on {result['python']}." if rows else "Nothing was prebuilt."
    elif "modules" in result:
        architectures = ", ".join(result["architectures"]) or "the CPU"
        yield from (f"Would prebuild {name} for {architectures}" for name in result["modules"])


def catalogue_lines(patches: Sequence[Json], *, explain: bool) -> Iterator[str]:
    """The reasons are long, so they show only for patches that were asked for by id."""
    keys = ("id", "kind", "package", "versions", "cures")
    rows = [[*(p[key] or "" for key in keys), "optional" * p["optional"]] for p in patches]
    yield from _table(("patch", *keys[1:], ""), rows)
    for patch in patches if explain else ():
        yield f"\n{patch['id']}: {patch['why']}"


def _patch_lines(result: Json) -> Iterator[str]:
    if result["dry_run"] and result["diff"]:
        yield result["diff"]
    rows = [
        (
            p["id"],
            p["state"],
            " ".join(filter(None, (p["package"], p["version"]))),
            p["detail"].partition("\n")[0],  # The finding has the rest.
        )
        for p in result["patches"]
    ]
    if not rows:
        yield f"No patch concerns {result['python']}."
        return
    yield from _table(("patch", "state", "package", "detail"), rows)
    if any(patch["state"] in (records.APPLIED, records.REVERTED) for patch in result["patches"]):
        yield f"Restart what runs on {result['python']}."
    elif result["dry_run"]:
        yield "Nothing was changed."


def _table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [[str(cell) for cell in row] for row in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip()
