import re
import shutil

import pytest

from builder.engine import bootstrap
from builder.files import files_below
from builder.locations import SHIPPED

MIRROR = {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": "https://me:hunter2@mirror.example.com/simple"}


def render(project, *flags, target="app", out="out", **env):
    ran = project.builder("render", "--target", target, "--out", out, *flags, **env)
    assert ran.status == 0, ran.stderr
    return {name: file.read_bytes() for name, file in files_below(project.root / out).items()}


def test_a_render_is_the_same_each_time_and_needs_no_engine(project):
    first = render(project, target="cuda-a800-official", DOCKER_HOST="unix:///nothing")
    assert first == render(project, target="cuda-a800-official", out="other", PYTHONHASHSEED="1")


def test_the_official_image_gets_nothing_installed_twice(project):
    dockerfile = render(project, target="cuda-a800-official")["Dockerfile"].decode()
    assert "FROM vllm/vllm-openai:v0.19.1" in dockerfile
    assert "install" not in dockerfile
    assert "ENTRYPOINT" not in dockerfile


def test_the_portable_dialect_has_only_what_every_builder_takes(project):
    dockerfile = render(project, "--base", "some/base:1", target="cuda-a800")["Dockerfile"].decode()
    assert not re.search(r"<<|--mount|--network|# *syntax", dockerfile)
    runs = re.findall(r"^RUN (.)", dockerfile, re.MULTILINE)
    assert set(runs) == {"["}
    assert dockerfile.index("install_packages.py") < dockerfile.index("patches.json")


def test_an_index_and_its_credentials_are_written_only_when_asked(project):
    project.recipe("packages: [server]", base="image: some/base")
    files = render(project, **MIRROR)
    assert not any(re.search(b"hunter2|mirror.example", content) for content in files.values())
    assert b"hunter2" in render(project, "--with-credentials", **MIRROR)["sources/env"]
    assert (project.root / "out/sources/env").stat().st_mode & 0o077 == 0


def test_a_second_render_drops_its_own_old_files_and_keeps_the_users(project):
    project.recipe(base="image: some/base")
    assert "agent.pyz" in render(project)
    for name in ("notes.txt", "steps/mine.sh", "requests/finish.json"):
        project.write(f"out/{name}", "mine")
    project.recipe("python: none", base="image: some/base")
    files = render(project)
    assert not {"agent.pyz", "requests/patches.json"} & set(files)
    assert files["notes.txt"] == files["steps/mine.sh"] == files["requests/finish.json"] == b"mine"


@pytest.mark.parametrize("name", ["Dockerfile", "sources/env", "agent.pyz"])
def test_a_second_render_changes_nothing_if_it_would_overwrite_an_edit(project, name):
    project.recipe("python: none", base="image: some/base")
    before = render(project)
    before[name] = before.get(name, b"") + b"# mine\n"
    (project.root / "out" / name).write_bytes(before[name])
    project.recipe(base="image: some/base")
    ran = project.builder("render", "app", "--out", "out")
    assert ran.status == 2 and f"your changes to {name}" in ran.stderr
    assert {n: file.read_bytes() for n, file in files_below(project.root / "out").items()} == before
    (project.root / "out" / name).unlink()
    assert b"# mine" not in render(project)[name]


def test_a_render_of_version_0_1_0_opens_and_loses_nothing(project):
    project.recipe(base="image: some/base")
    shutil.copytree(SHIPPED / "tests/formats/rendered-0", project.root / "out")
    for name in ("Dockerfile", "steps/mine.sh", "wheels/wheel-1/build/source/.env"):
        project.write(f"out/{name}", "mine")
    files = render(project)
    assert sorted(name for name in files if files[name] == b"mine") == [
        "set-aside-1/Dockerfile",
        "set-aside-1/wheels/wheel-1/build/source/.env",
        "steps/mine.sh",
    ]
    assert render(project) == files


def test_a_stored_record_still_tells_our_files_from_the_users(project):
    project.recipe("python: none", base="image: some/base")
    shutil.copytree(SHIPPED / "tests/formats/rendered-1", project.root / "out")
    files = render(project)
    assert "steps/old.sh" not in files and files["steps/edited.sh"] == b"edited\n"


def test_a_folder_with_the_users_own_dockerfile_is_refused(project):
    project.recipe(base="image: some/base")
    own = project.write("out/Dockerfile", "FROM mine\n")
    ran = project.builder("render", "--target", "app", "--out", "out")
    assert (ran.status, own.read_text()) == (2, "FROM mine\n")


def test_the_printed_command_gives_an_image_for_another_cpu_its_platform(project):
    project.recipe("platform: linux/arm64\npython: none", base="image: example.com/base:1")
    ran = project.builder("render", "app", "--out", "out")
    assert "`DOCKER_BUILDKIT=1 docker build --platform linux/arm64 " in ran.stdout


def test_an_emoji_may_be_escaped_as_json_writes_it(project):
    project.recipe('env: {MOOD: "\\ud83d\\ude80"}', base="image: some/base")
    assert "🚀".encode() in render(project)["Dockerfile"]
    for broken in ("\\ud83d", "\\U00110000", "\\UFFFFFFFF"):
        project.recipe(f'env: {{MOOD: "{broken}"}}', base="image: some/base")
        ran = project.builder("render", "--target", "app", "--out", "out")
        assert ran.status == 2 and "half of a character" in ran.stderr


def inputs(project, **env):
    ran = project.builder("render", "--target", "app", "--out", "out", "--json", **env)
    return ran.json["inputs"]


def test_a_run_bit_or_a_link_changes_the_inputs_and_line_ends_do_not(project):
    project.recipe("components: {tool: {script: tool/build}}", base="image: some/base")
    script = project.write("images/tool/build", "true\n")
    seen = [inputs(project)]
    script.write_bytes(b"\xef\xbb\xbftrue\r\n")
    assert inputs(project) == seen[0]
    script.chmod(0o755)
    seen.append(inputs(project))
    script.with_name("link").symlink_to("absent")
    assert len({*seen, inputs(project)}) == 3


def test_a_debian_made_anew_changes_the_inputs_only_if_it_differs(project, monkeypatch):
    project.recipe("python: none")
    monkeypatch.setenv("BUILDER_CACHE", str(project.root / "cache"))
    monkeypatch.setattr(bootstrap, "_bootstrap", lambda rootfs, *rest: rootfs.touch())
    rootfs = bootstrap.debian_rootfs("bookworm", "linux/amd64")
    seen = []
    for content in ("old", "old", "updated"):
        rootfs.unlink()
        rootfs.write_text(content)
        seen.append(inputs(project))
    assert seen[0] == seen[1] != seen[2]
