"""Recipes as users write them, through `builder show`'s own loader."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder.errors import InputError
from builder.formats.document import Document
from builder.locations import SHIPPED, SearchPath
from builder.recipe.inheritance import inherit
from builder.recipe.lock import current_lock
from builder.recipe.targets import load_target, target_names

SHIPPED_ONLY = SearchPath(*((SHIPPED / name,) for name in ("recipes", "patches", "images")))


def load(project, text):
    project.write("recipes/app.yaml", text)
    return project.target().recipe


def test_five_lines_change_vllm_and_add_a_package(project):
    recipe = load(project, "extends: cuda-a800\npackages:\n  - vLLM==0.16.0\n  - librosa\n")
    assert recipe.packages == ("vLLM==0.16.0", "librosa")
    assert recipe.patches == project.target("cuda-a800").recipe.patches
    assert recipe.tried == "no"


def test_lists_are_edited_explicitly_and_null_removes_a_key(project):
    recipe = load(
        project,
        """
        extends: cuda-a800
        system_packages: {remove: [gcc], append: [clang]}
        prune: {replace: []}
        accelerator: {architectures: [sm_90]}
        env: {LD_LIBRARY_PATH: null, append: "yes"}
        """,
    )
    assert recipe.system_packages == ("libc6-dev", "python3-dev", "clang")
    assert (recipe.prune, recipe.accelerator.architectures) == ((), ("sm_90",))
    assert "LD_LIBRARY_PATH" not in recipe.env
    assert recipe.env["append"] == "yes"


def test_a_recipe_may_extend_the_shipped_target_of_its_own_name(project):
    project.write("recipes/cuda-a800.yaml", "extends: cuda-a800\njit: deny\n")
    target = project.target("cuda-a800")
    assert (target.recipe.jit, len(target.files)) == ("deny", 2)


def test_the_sdks_files_are_a_list_although_other_files_keys_are_mappings(project):
    recipe = load(project, "extends: rdk-s100\nbuild_sdk: {files: {replace: [usr/a]}}\n")
    assert recipe.build_sdk.files == ("usr/a",)


def test_values_stay_as_typed(project):
    recipe = load(project, "extends: cuda-a800\npython: 3.10\nenv: {A: no, B: 010, C: 1e3}\n")
    assert recipe.python == "3.10"
    assert [recipe.env[name] for name in "ABC"] == ["no", "010", "1e3"]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("extends: cuda-a800\npakages: [a]\n", 2, "`packages`"),
        ("extends: cuda-a800\nprebuild:\n  module: [a]\n", 3, "`modules`"),
        ("extends: cuda-a800\n\npackages: librosa\n", 3, "a list"),
        ("extends: cuda-a800\nrun:\n  gpus: many\n", 3, "true or false"),
        ("extends: cuda-a80\n", 1, "`cuda-a800`"),
        ("extends: cuda-a800\njit: denny\n", 2, "`deny`"),
        ("extends: cuda-a800\npatches:\n  - xgrammar-cuda-defualt\n", 3, "`xgrammar-cuda-default`"),
        ("extends: cuda-a800\npackages: {remove: [vlm]}\n", 2, "`vllm`"),
        ("extends: cuda-a800\naccelerator: {architectures: [gfx906]}\n", 2, "sm_80"),
        ("extends: cuda-a800\njit: deny\njit: warn\n", 3, "twice"),
        ("extends: cuda-a800\nenv:\n\tA: b\n", 3, "spaces"),
        ("```yaml\nextends: cuda-a800\n```\n", 1, "Markdown"),
        ("extends: cuda-a800\njit:\xa0deny\n", 2, "non-breaking"),
        ("extends：cuda-a800\n", 1, "full-width colon"),
        ("extends: cuda-a800\ndescription:\n", 2, "has no value"),
        ("schema: 2\nextends: cuda-a800\nnew_key: 1\n", 1, "Upgrade"),
        ('extends: cuda-a800\nenv:\n  A: "b\\nRUN id"\n', 3, "one line"),
        ("extends: cuda-a800\nsystem_packages: ['gcc; id']\n", 2, "not a package"),
        ("extends: cuda-a800\nsystem_packages: [--reinstall]\n", 2, "not a package"),
        ("extends: cuda-a800\npackages: ['--index-url x']\n", 2, "not a Python requirement"),
        ("extends: cuda-a800\nbase: {image: 'a AS b'}\n", 2, "not an image reference"),
        ("extends: cuda-a800\nprune: ['a/../../b']\n", 2, "leaves its directory"),
    ],
)
def test_a_mistake_gets_its_line_and_a_suggestion(project, text, line, said):
    with pytest.raises(InputError) as refusal:
        load(project, text)
    assert refusal.value.where.endswith(f"app.yaml:{line}")
    assert said in f"{refusal.value.message} {refusal.value.remedy}"


def test_a_cycle_names_its_chain(project):
    project.write("recipes/a.yaml", "extends: b\n")
    project.write("recipes/b.yaml", "# the other\nextends: a\n")
    ran = project.builder("show", "--target", "a")
    assert ran.status == 2
    assert "b.yaml:2: `extends` goes in a cycle: a -> b -> a" in ran.stderr


@pytest.mark.slow
def test_aliases_that_expand_without_end_are_refused(project):
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12))
    for text in (f"k0: &k0 [a]\n{levels}", "a: &a [*a]\n", "a: " + "[" * 5000 + "]" * 5000):
        with pytest.raises(InputError, match=r"too|more than"):
            load(project, text)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("gbk"),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-no-mark", "gbk"],
)
def test_a_recipe_reads_the_same_however_it_was_saved(project, saved):
    text = "extends: cuda-a800  # 基础镜像\nenv:\n  GREETING: 你好\n"
    clean = load(project, text)
    (project.root / "recipes/app.yaml").write_bytes(saved(text))
    assert project.target().recipe == clean


def test_show_prints_a_recipe_that_loads_to_the_same_target_in_a_c_locale(project):
    expected = load(project, "extends: cuda-a800\npython: 3.10\nenv: {A: 'null', B: 你好}\n")
    shown = project.builder("show", "--target", "app", LC_ALL="C")
    assert load(project, shown.stdout) == expected.model_copy(update={"extends": None})


@pytest.mark.parametrize("name", target_names(SHIPPED_ONLY))
def test_a_shipped_target_loads_and_pins_its_packages(name):
    target = load_target(name, SHIPPED_ONLY)
    assert len(target.patches) == len(target.recipe.patches)
    if target.recipe.base.debian and target.recipe.packages:
        lock = current_lock(target)
        assert "://" not in lock.text()
        assert all(pin.sha256 for pin in lock.packages.values())


names = st.sampled_from(["a", "b", "c", "d"])
layers = st.fixed_dictionaries(
    {"packages": st.dictionaries(names, st.integers(0, 9)), "env": st.dictionaries(names, names)}
)


@settings(derandomize=True, deadline=None)
@given(st.lists(layers, min_size=1, max_size=5))
def test_the_nearest_recipe_wins_and_keeps_its_line(chain):
    merged, versions, env = Document({}, {}), {}, {}
    for depth, layer in enumerate(chain):
        packages = [f"{name}=={version}" for name, version in layer["packages"].items()]
        own = Document({"packages": packages, "env": layer["env"]}, {(): f"file{depth}"})
        merged = inherit(merged, own)
        versions |= {name: (pin, depth) for name, pin in layer["packages"].items()}
        env |= layer["env"]
    assert merged.data["env"] == env
    assert merged.data["packages"] == [f"{name}=={pin}" for name, (pin, _) in versions.items()]
    places = [merged.where(("packages", index)) for index in range(len(versions))]
    assert places == [f"file{depth}" for _, depth in versions.values()]
