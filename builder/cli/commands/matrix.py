from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from builder.cli.commands._targets import TargetsOption
from builder.cli.options import JsonOption, PatchesOption, RecipesOption, SdkOption
from builder.cli.output import finish, progress
from builder.errors import InputError
from builder.faults.report import Report
from builder.locations import SearchPath

if TYPE_CHECKING:
    from builder.progress import Progress
    from builder.recipe.targets import Target

_CONTEXTS = Path("contexts")


def command(
    form: Annotated[
        Literal["github", "gitlab", "bake"],
        typer.Option(
            "--format", help="A job matrix for GitHub, a child pipeline for GitLab, or a bake file."
        ),
    ] = "github",
    target: TargetsOption = None,
    changed_since: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Keep the targets whose inputs differ from this commit."),
    ] = None,
    watch: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="Keep every target if this path changed. May be repeated."
        ),
    ] = None,
    template: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="The file of your repository that defines GitLab's job `.make`."
        ),
    ] = None,
    render: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write the bake file's contexts, to DIR/TARGET."),
    ] = None,
    sdk: SdkOption = None,
    recipes: RecipesOption = None,
    patches: PatchesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the targets for GitHub Actions, GitLab CI or `docker buildx bake`.

    With no --target, these are the targets of `builder make --all`.

    Examples:
      builder matrix --changed-since origin/main
      builder matrix --format gitlab --template ci/make.yml > targets.yml
      builder matrix --format bake --target cuda-a800 --render contexts > docker-bake.json
    """
    from builder.deliver import matrix
    from builder.make.selection import all_targets, load_targets

    for flag, is_idle, needs in (
        ("--template", template and form != "gitlab", "--format gitlab"),
        ("--render", render and form != "bake", "--format bake"),
        ("--sdk", sdk and not render, "--render"),
        ("--watch", watch and changed_since is None, "--changed-since"),
    ):
        if is_idle:
            raise InputError(
                f"has no effect without {needs}", "Add that option, or remove this one.", where=flag
            )
    search = SearchPath.default(recipes, patches)
    targets = load_targets(target or all_targets(search), search)
    with progress() as shown:
        reasons = _reasons(targets, changed_since, watch or [], shown)
        jobs = [matrix.MatrixJob.of(name, targets[name]) for name in reasons]
        if render:
            _render([targets[name] for name in reasons], render, sdk, shown)
        elif form == "bake":
            shown.note(f"The contexts are expected in {_CONTEXTS}/. `--render DIR` writes them.")

    if form == "bake":
        text = matrix.bake(jobs, render or _CONTEXTS)
    elif form == "gitlab":
        folders = {"--recipes": recipes, "--patches": patches}
        flags = [f"{flag}={path}" for flag, path in folders.items() if path]
        text = matrix.gitlab(jobs, template, flags)
    else:
        text = matrix.github(jobs)
    fields = {
        "targets": [{**asdict(job), "reason": reasons[job.target]} for job in jobs],
        "unchanged": [name for name in targets if name not in reasons],
        "text": text,
    }
    finish(Report(fields=fields), as_json, lambda: print(text))


def _reasons(
    targets: dict[str, Target], revision: str | None, watched: list[Path], shown: Progress
) -> dict[str, str | None]:
    """The targets to build, each with what changed."""
    from builder.deliver.matrix_changes import changes_since, names_no_commit

    if revision is None:
        return dict.fromkeys(targets)
    if names_no_commit(revision):
        shown.note("There is no earlier commit to compare with, so every target is kept.")
        return dict.fromkeys(targets)
    changes = changes_since(revision)
    reasons = {name: changes.reason_for(target, watched) for name, target in targets.items()}
    for name, reason in reasons.items():
        shown.note(f"{name}: {reason or 'unchanged'}")
    return {name: reason for name, reason in reasons.items() if reason}


def _render(targets: list[Target], folder: Path, sdk: Path | None, shown: Progress) -> None:
    from builder.make.render import render

    for target in targets:
        shown.step(f"Rendering {target.name}")
        render(target, folder / target.slug, shown, sdk=sdk if target.recipe.build_sdk else None)
