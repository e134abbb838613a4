"""Patch folders as people write them, and what each kind of edit does to a file."""

import difflib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder.agent.patching.changes import FileContent
from builder.agent.patching.diff_text import file_diff
from builder.agent.patching.drift import DriftError
from builder.agent.patching.edits import edited
from builder.errors import InputError
from builder.locations import SearchPath
from builder.recipe.patch_diff import diff_edits
from builder.recipe.patches import describe_patch, known_patches, load_patch, patch_folders
from tests.support.patching import SHIPPED_ONLY, probe_that

HEAD = "why: A test.\npackage: demo\nversions: '>=1'\n"
EDITS = "edits:\n  - {file: demo/core.py, append: X = 1}\n"
DIFF = "--- a/f.txt\n+++ b/f.txt\n@@ -2,3 +2,3 @@\n b\n-c\n+C\n d\n"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
texts = st.lists(st.sampled_from(["a", "b", "", "-- x", "+ y", "@@", "\x0c", "注"])).map("\n".join)


def load(tmp_path, text, encoding="utf-8", probe="pass"):
    folder = tmp_path / "fix"
    folder.mkdir(exist_ok=True)
    (folder / "patch.yaml").write_bytes(text.encode(encoding))
    if probe:
        (folder / "probe.py").write_bytes(probe.encode(encoding))
    return load_patch("fix", SearchPath((), (tmp_path,), ()))


def edit(form, **fields):
    return {"form": form, "file": "f.txt", "count": 1, **fields}


def diff_edit(text=DIFF):
    (only,) = diff_edits(text, Path("a.diff"))
    return only


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (b"a.b a.b", edit("replace", anchor="a.b", text=r"\1", count=2), rb"\1 \1"),
        (b"x = 1\nyx = 2\n", edit("regex", anchor=r"^x = (\d)$", text=r"z\1"), b"z1\nyx = 2\n"),
        (b"x", edit("append", text="y"), b"x\n\n\ny\n"),
        (b"", edit("append", text="y\n"), b"y\n"),
        (None, edit("create", text="y\n"), b"y\n"),
        (b"a\nb\nc\nd\n", diff_edit(), b"a\nb\nC\nd\n"),
        (b"new\na\nb\nc\nd\n", diff_edit(), b"new\na\nb\nC\nd\n"),
        (b"a\r\nb\r\nc\r\nd\r\n", diff_edit(), b"a\r\nb\r\nC\r\nd\r\n"),
        (
            b"\xef\xbb\xbfx\xd7\xa2\xff",
            edit("regex", anchor="^x", text="y"),
            b"\xef\xbb\xbfy\xd7\xa2\xff",
        ),
    ],
)
def test_each_kind_of_edit(before, change, after):
    assert edited(before, change) == after


@pytest.mark.parametrize(
    ("before", "change", "reason"),
    [
        (b"a a", edit("replace", anchor="a", text="b"), "has 2 of the anchor 'a', not 1"),
        (b"a", edit("regex", anchor="a", text="b", count=2), "has 1 of the anchor 'a', not 2"),
        (None, edit("append", text="y"), "does not exist"),
        (b"", edit("create", text="y"), "exists already"),
        (b"a\nb\nc\nfuzz\n", diff_edit(), "has 0 places"),
        (b"a\nb \nc\nd\n", diff_edit(), "has 0 places"),
        (b"b\nc\nd\nb\nc\nd\n", diff_edit(), "has 2 places"),
    ],
)
def test_an_edit_fits_exactly_or_not_at_all(before, change, reason):
    with pytest.raises(DriftError, match=reason):
        edited(before, change)


@seeded
@given(texts, texts)
def test_the_diff_that_a_dry_run_shows_is_a_patch_that_gives_the_same_file(before, after):
    shown = file_diff("f.txt", FileContent(before.encode()), FileContent(after.encode()))
    assert bool(shown) == (before != after)
    if shown:
        assert edited(before.encode(), diff_edit(shown)) == after.encode()


@seeded
@given(st.data())
def test_a_mangled_diff_is_read_or_refused_but_never_crashes(data):
    lines = list(difflib.unified_diff(list("abcdefghijk"), list("aBcdefghijK"), "a/f", "b/f"))
    kept = data.draw(st.lists(st.sampled_from([*lines, "\\ No newline", "", "@@ -0,0 +0,0 @@"])))
    try:
        edits = diff_edits("\n".join(line.rstrip("\n") for line in lines[:2] + kept), Path("a"))
    except InputError as error:
        assert error.where.startswith("a:")
    else:
        assert all(hunk["old"] or not hunk["line"] for e in edits for hunk in e["hunks"])


def test_an_edit_can_be_for_some_releases_and_must_leave_valid_python(site):
    edits = [{"append": "OLD = 1", "versions": "<1"}, {"append_file": "block.py"}]
    probe = probe_that("hasattr(core, 'NEW') and not hasattr(core, 'OLD')")
    assert site.states("status", site.patch("a", edits, probe, {"block.py": "NEW = 1"})) == [
        "applies"
    ]
    for spec, reason in [
        (site.patch("a", edits, probe, {"block.py": "NEW = ("}), "would not be valid Python"),
        (site.patch("a", edits[:1], probe), "none of its edits is for this version"),
    ]:
        assert reason in site.refusal("apply", spec)["message"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + EDITS + "optinal: true\n", 6, "Perhaps you meant `optional`"),
        (HEAD + EDITS + "kind: sorce\n", 6, "Perhaps you meant `source`"),
        (HEAD + EDITS + "schema: 3\nnovel: 1\n", 6, "Upgrade builder"),
        (HEAD + EDITS + "parameters: [accelerater]\n", 6, "`accelerator`"),
        (HEAD.replace(">=1", "1.0") + EDITS, 3, "not a version range"),
        (HEAD.replace(">=1", "==1+das") + EDITS, 3, "holds a suffix"),
        (HEAD + EDITS.replace("demo/", "demo/../../"), 5, "leaves its directory"),
        (HEAD + EDITS.replace("append", "replace"), 5, "`with` is missing"),
        (HEAD + EDITS.replace("append", "diff: a.diff, append"), 5, "makes one change"),
        (HEAD + EDITS.replace("append: X = 1", "regex: '(', with: x"), 5, "bad pattern"),
        (HEAD + EDITS.replace("append: X = 1", r"regex: a, with: '\2'"), 5, "bad pattern"),
    ],
)
def test_a_mistake_gives_file_line_and_remedy(tmp_path, text, line, words):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert caught.value.where == f"{tmp_path}/fix/patch.yaml:{line}"
    assert words in f"{caught.value.message} {caught.value.remedy}"


@pytest.mark.parametrize(("probe", "words"), [(None, "has no probe"), ("(", "not valid Python")])
def test_a_probe_that_is_named_must_be_there_and_compile(tmp_path, probe, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, HEAD + EDITS + "probe: probe.py\n", probe=probe)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("just words", "holds no unified diff"),
        (DIFF.replace("b/f.txt", "b/../f.txt"), "not a plain path"),
        (DIFF + "Only in b: g.txt\n", "content is missing"),
        (DIFF.replace(" d\n", ""), "ends in the middle"),
        (DIFF + "+more\n", "outside its hunk"),
        ("--- a/f\n+++ b/f\n@@ -1,0 +2 @@\n+x\n", "no context"),
    ],
)
def test_a_bad_diff_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        diff_edit(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_how_a_patch_is_saved_does_not_change_it(tmp_path, encoding):
    text, probe = HEAD.replace("A test.", "修补") + EDITS, "# 探针\npass\n"
    plain = load(tmp_path, text, probe=probe)
    saved = load(tmp_path, text.replace("\n", "\r\n"), encoding, probe.replace("\n", "\r\n"))
    assert saved.as_json() == plain.as_json()
    assert load(tmp_path, text, probe="pass").sha256 != plain.sha256


def test_the_accelerator_reaches_only_a_patch_that_asks_for_it(tmp_path):
    text = HEAD + EDITS.replace("1}", '"@accelerator@"}')
    assert load(tmp_path, text).bound("hip").as_json() == load(tmp_path, text).as_json()

    patch = load(tmp_path, text + "parameters: [accelerator]\n", probe="'@accelerator@'")
    spec = patch.bound("hip").as_json()
    assert (spec["edits"][0]["text"], spec["probe"]) == ('X = "hip"', "'hip'")
    assert patch.bound("hip").sha256 != patch.bound("cuda").sha256


def test_a_template_patch_is_listed_but_not_applied_to_a_package(tmp_path):
    with pytest.raises(InputError, match="chat template"):
        load(tmp_path, "kind: template\nwhy: It loops.\nkeys: [of, its, own]\n", probe=None)
    search = SearchPath((), (tmp_path,), ())
    assert describe_patch("fix", search)["kind"] == "template"
    assert (list(patch_folders(search, "template")), known_patches(search, "hip")) == (["fix"], [])


def test_known_patches_are_narrowed_to_the_releases_that_fail_without_them():
    known = {patch.id: patch.as_json() for patch in known_patches(SHIPPED_ONLY, "hip")}
    assert known["xgrammar-hip-flags"]["versions"] == ">=0.1.12,<0.1.18"
    assert known["vllm-platform-exclusive"]["parameters"] == []
    assert known_patches(SHIPPED_ONLY, "cuda") == []


def test_a_stored_patch_of_format_1_still_applies(site):
    search = SearchPath(SHIPPED_ONLY.recipes, (Path(__file__).parents[2] / "formats",), ())
    assert site.states("apply", load_patch("patch-1", search).bound("hip").as_json()) == ["applied"]
    values = "(core.answer(), core.LIMIT, core.NAME, core.KIND, core.BLOCK)"
    assert site.value(values) == "(42, 10, 'new', 'hip', True)"
