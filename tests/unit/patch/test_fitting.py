"""Diffs that nearly fit, modules outside the package, and other tools' patch.yaml files."""

import random
from pathlib import Path

import pytest

from builder.agent.patching.changes import FileContent, changed_files
from builder.agent.patching.diff_text import file_diff
from builder.errors import InputError
from builder.locations import SHIPPED, SearchPath
from builder.model.chat.fix_schema import load_fixes
from builder.patch.fitting import fit_diff, repair_line_ends
from builder.patch.importing import commit_text
from builder.recipe.patch_diff import diff_edits
from builder.recipe.patch_parser import parse_commits
from builder.recipe.patches import known_patches, load_patch, patch_names
from tests.support.cli import builder
from tests.support.patching import DEMO, virtual_environment

CORE = "demo/core.py"
HEADER = f"--- a/{CORE}\n+++ b/{CORE}\n"
BLANK_LINE_SHORT = (
    HEADER + "@@ -1,4 +1,5 @@\n LIMIT = 1\n NAME = 'old'\n+X = 1\n \n def answer():\n"
)


def fit(diff, text):
    """The file after the stored form of the diff, and the near fits. None if it does not fit."""
    files = {CORE: FileContent(text.encode())}
    fitted = fit_diff(parse_commits(repair_line_ends(diff), Path("a.diff")), files)
    if fitted is None:
        return None
    edits = diff_edits(commit_text(fitted.commits[0]), Path("stored.diff"))
    return changed_files(edits, files.get)[CORE].content.decode(), fitted.near_fits


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_line_ends_gives_the_same_file(seed):
    chance = random.Random(seed)
    ending = chance.choice(["\n", "\r\n"])
    old = [f"line {number}" for number in range(30)]
    new = old[:]
    for number in range(4):
        start = chance.randrange(len(new))
        new[start : start + chance.randrange(3)] = [f"new {number}"] * chance.randrange(1, 3)
    diff = file_diff(
        CORE, *(FileContent("".join(f"{x}\n" for x in side).encode()) for side in (old, new))
    )
    lines = diff.splitlines()
    # Headers that were converted show it by themselves. With none, only the file can tell.
    ends = [chance.choice(["\n", "\r\n"]) for _ in lines]
    if seed % 2:
        ends = ["\r\n" if line[0] in " -" and line[:3] != "---" else "\n" for line in lines]
    saved = "".join(line + end for line, end in zip(lines, ends, strict=True))
    assert fit(saved, ending.join([*old, ""])) == (ending.join([*new, ""]), [])


def test_a_file_with_mixed_line_ends_keeps_them():
    diff = HEADER + "@@ -1,5 +1,5 @@\n a\n-b\n+B\n c\n-d\n+D\n e\n"
    assert fit(diff, "\ufeffa\r\nb\nc\r\nd\ne\r\n") == ("\ufeffa\r\nB\nc\r\nD\ne\r\n", [])


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("x\nb\nold\nc\nd\n", "x\nb\nnew\nc\nd\n"),
        ("a \nb\nold\t\nc\nd\n", "a \nb\nnew\nc\nd\n"),
        ("a\nb\nother\nc\nd\n", None),
        ("x\nx\nx\nb\nold\nc\nx\nb\nold\nc\n", None),
    ],
    ids=["context", "spaces", "removed line", "two places"],
)
def test_only_context_may_differ_and_only_in_one_place(text, result):
    fitted = fit(HEADER + "@@ -1,5 +1,5 @@\n a\n b\n-old\n+new\n c\n d\n", text)
    assert (fitted and fitted[0]) == result
    assert fitted is None or len(fitted[1]) == 1


@pytest.mark.slow
def test_a_near_fit_is_shown_and_accepted_once(tmp_path):
    site = virtual_environment(tmp_path).install()
    (tmp_path / "a.diff").write_text(BLANK_LINE_SHORT)

    def patch(*words):
        return builder("patch", *words, "--python", site.python, "--json", cwd=tmp_path)

    words = ["import", "a.diff", "--id", "mine", "--package", "demo"]
    (error,) = patch(*words).json["findings"]
    assert f"{CORE} at line 3:" in error["message"] and "    +X = 1\n" in error["message"]
    assert "--accept-near-fit" in error["fix"] and not (tmp_path / "patches").exists()
    assert [each["line"] for each in patch(*words, "--accept-near-fit").json["near_fits"]] == [3]
    assert patch("apply", "mine").status == 0
    assert (site / CORE).read_text() == DEMO[CORE].replace("'old'\n", "'old'\nX = 1\n")

    half = f"diff --git a/{CORE} b/{CORE}\n{HEADER}@@ -6,2 +6,2 @@\n".replace("\n", "\r\n")
    rest = " def answer():\n-    return 41\n+    return 42\n"
    (tmp_path / "b.diff").write_bytes((half + rest).encode())
    assert patch("import", "b.diff", "--id", "ends", "--package", "demo").json["files"] == [CORE]


@pytest.mark.slow
def test_capture_takes_a_new_top_level_module_and_names_a_new_package(tmp_path):
    site = virtual_environment(tmp_path).install().install({"owned.py": ""}, name="other")
    (site / "helper.py").write_text("VALUE = 42\n")
    (site / "_virtualenv.py").touch()
    (site / "extras").mkdir()
    (site / "extras/__init__.py").touch()

    def capture(name):
        words = ["--package", "demo", "--python", site.python, "--id", name, "--json"]
        return builder("patch", "capture", *words, cwd=tmp_path)

    made = capture("mine").json
    assert made["files"] == ["helper.py"]
    assert [entry["file"] for entry in made["left_out"]] == ["extras/"]
    fresh = virtual_environment(tmp_path / "fresh").install()
    assert builder("patch", "apply", "mine", "--python", fresh.python, cwd=tmp_path).status == 0
    assert (fresh / "helper.py").read_text() == "VALUE = 42\n"

    (site / "helper.py").write_text("import os, extras\n")
    refused = capture("other")
    assert refused.status == 2 and "imports extras" in refused.json["findings"][0]["message"]


def search_with(tmp_path, name, text):
    (tmp_path / name).mkdir()
    (tmp_path / name / "patch.yaml").write_text(text)
    return SearchPath((SHIPPED / "recipes",), (tmp_path, SHIPPED / "patches"), ())


@pytest.mark.parametrize(
    "text",
    [
        "apiVersion: apps/v1\nkind: Deployment\nspec: {replicas: 2}\n",
        "- op: replace\n  path: /spec/replicas\n  value: 2\n",
        "kind: Service\n---\nkind: Deployment\n",
        "{{- if .Values.on }}\nkind: Job\n",
        "",
    ],
)
def test_another_tools_patch_yaml_is_ignored(tmp_path, text):
    search = search_with(tmp_path, "kustomize", text)
    assert known_patches(search, "hip") and load_fixes(search)
    assert "kustomize" not in patch_names(search)


@pytest.mark.parametrize("text", ["why: A draft.\n", "why: A: draft\nedits: [\n"])
def test_a_broken_patch_of_ours_stops_only_what_names_it(tmp_path, text):
    search = search_with(tmp_path, "draft", text)
    assert known_patches(search, "hip")
    with pytest.raises(InputError, match=r"draft/patch\.yaml:"):
        load_patch("draft", search)
