"""`requirements` and `no_deps`, resolved by the real uv against local wheels."""

import codecs
import hashlib
import json

import pytest

from builder.context.sources import user_sources
from builder.errors import InputError
from builder.recipe.lock import current_lock
from tests.support.projects import write_wheel

FILE = """\
# 推理服务的依赖
-r common/base.txt
--extra-index-url https://me:${INDEX_PASSWORD}@index.example/simple --trusted-host index.example
Server[fast] >= 1 \\
    ; python_version >= "3.9"  # the server
"""


def write_files(project):
    project.write("recipes/common/base.txt", "-c pins.txt\n-f ../wheels\nhelper\n")
    project.write("recipes/common/pins.txt", "helper<2\n")
    project.recipe("requirements: [requirements.txt]")
    return project.write("recipes/requirements.txt", FILE)


def lock(project):
    ran = project.builder("lock", "--target", "app", "--json")
    return ran, ran.json.get("packages")


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("gbk"),
    ],
    ids=["plain", "windows", "powershell", "gbk"],
)
def test_a_file_is_read_as_pip_reads_it(project, monkeypatch, saved):
    monkeypatch.setenv("INDEX_PASSWORD", "s3cr3tX")
    write_files(project).write_bytes(saved(FILE))
    target = project.target()
    assert target.recipe.packages == ('Server[fast]>=1; python_version >= "3.9"', "helper")
    assert target.recipe.further_pins == ["constraint helper<2"]
    assert [path.name for path in target.local_inputs] == [
        "requirements.txt",
        "base.txt",
        "pins.txt",
    ]
    sources = user_sources(target.overridden("--base", {"base": {"image": "a"}}).recipe)
    assert sources.extra_indexes[-1] == "https://me:s3cr3tX@index.example/simple"
    assert sources.find_links[-1] == (project.root / "recipes/wheels").as_uri()
    assert sources.trusted_hosts[-1] == "index.example"
    assert "index.example" not in target.recipe.model_dump_json()


def test_the_nearest_recipe_decides_on_each_package(project):
    project.write("recipes/parent.txt", "a==1\nb==1\n")
    project.write("recipes/app.txt", "b==2\nc>=2\nd==2\n")
    project.recipe("requirements: [parent.txt]\npackages: [d==1]", name="parent")
    child = "extends: parent\nrequirements: [app.txt]\npackages: [A==2, c<3]"
    project.write("recipes/app.yaml", child)
    assert sorted(project.target().recipe.packages) == ["A==2", "b==2", "c<3", "c>=2", "d==2"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-r absent.txt", "no requirements file"),
        ("-r requirements.txt", "includes itself"),
        ("-e .", "source_packages"),
        ("a @ git+https://me:s3cr3tX@git.example/a.git", "source_packages"),
        ("./a-1.0-py3-none-any.whl", "`-f` directory"),
        ("--no-binary a", "only wheels"),
        ("pip install -i https://me:s3cr3tX@index.example a", "neither a requirement"),
        (f"a==1 --hash=sha512:{'0' * 128}", "no SHA-256"),
    ],
)
def test_a_line_that_cannot_be_locked_is_named(project, line, said):
    write_files(project).write_text(f"fine\n{line}\n")
    with pytest.raises(InputError) as refusal:
        project.target()
    text = f"{refusal.value.message} {refusal.value.remedy}"
    assert refusal.value.where.endswith("requirements.txt:2")
    assert said in text and "s3cr3tX" not in text


@pytest.mark.slow
def test_both_keys_are_locked_and_an_edit_makes_the_lock_stale(project):
    write_files(project).write_text("-r common/base.txt\nserver\n")
    project.wheel("server", "1.0", requires=["tool"])
    project.wheel("tool", "1.0")
    project.wheel("plugin", "1.0", requires=["absent"])
    (project.root / "recipes/wheels").mkdir()
    for version in ("1.0", "2.0"):
        write_wheel(project.root / "recipes/wheels", "helper", version)
    project.recipe("requirements: [requirements.txt]\nno_deps: [plugin]")
    ran = project.builder("render", "--target", "app", "--out", "out")
    assert ran.status == 2 and "need a lock" in ran.stderr

    assert lock(project)[1] == {"helper": "1.0", "plugin": "1.0", "server": "1.0", "tool": "1.0"}
    project.write("recipes/common/pins.txt", "# A comment changes nothing.\nhelper<2\n")
    assert all(pin.sha256 for pin in current_lock(project.target()).packages.values())
    project.write("recipes/common/pins.txt", "helper>1\n")
    with pytest.raises(InputError, match="stale"):
        current_lock(project.target())


@pytest.mark.slow
def test_the_files_hashes_are_enforced(project):
    checksum = hashlib.sha256(project.wheel("server", "1.0").read_bytes()).hexdigest()
    file = write_files(project)
    file.write_text(f"server==1.0 --hash=sha256:{'0' * 64}\n")
    assert lock(project)[0].ids == ["checksum-mismatch"]
    file.write_text(f"server==1.0 \\\n  --hash=sha256:{'0' * 64} \\\n  --hash=sha256:{checksum}\n")
    assert lock(project)[0].status == 0
    stored = json.loads((project.root / "recipes/app.lock").read_text())
    assert stored["packages"]["server"]["sha256"] == [checksum]
