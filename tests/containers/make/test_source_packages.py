"""`source_packages`, and the toolchain that they share with components, on a small base."""

import json
import re
from pathlib import Path

import pytest

from builder.locations import IMAGE_RECEIPT
from tests.support.binaries import library
from tests.support.projects import output_of, python_base
from tests.support.source_packages import (
    ANSWER_DIFF,
    C_COMPILER,
    c_extension,
    plain_package,
    publish_commit,
    publish_sdist,
    serving,
)

WITH_INDEX = {"PIP_NO_INDEX": ""}  # for setuptools


def recipe(project, engine, *lines):
    project.recipe("\n".join(lines), base=f"image: {python_base(engine)}")


def made(project, **env):
    ran = project.make(**env)
    assert ran.status == 0, ran.stdout + ran.stderr
    return ran


def printed(engine, project, code):
    return output_of(engine, project.tag, "python3", "-c", code).strip()


def finding(ran, fault):
    assert ran.status and fault in ran.ids, ran.stdout + ran.stderr
    return next(each for each in ran.json["findings"] if each["id"] == fault)


def log_of(ran):
    return Path(re.search(r"the log is (\S+\.log)", ran.stderr)[1]).read_text()


@pytest.mark.heavy
def test_a_folder_is_built_and_installed_from_one_line(project, docker):
    plain_package(project, "ext", "ANSWER = 42")
    recipe(project, docker, "source_packages: [../ext]")
    made(project)
    code = "import ext, os; print(ext.ANSWER, os.path.exists('/opt/compilers'))"
    assert printed(docker, project, code) == "42 False"


@pytest.mark.heavy
def test_each_engine_replaces_a_release_with_its_fork_and_takes_local_build_requirements(
    project, engine
):
    project.wheel("ext", "1.0", source="ANSWER = 'the release'")
    project.wheel("helper", "1.0", requires=["deeper"])
    project.wheel("deeper", "1.0")
    project.wheel("numpy", "1.0")
    # The pin of numpy gives way to the image's own.
    folder = plain_package(
        project, "ext", "ANSWER = 'the fork'", requires=["other"], build_requires=["numpy==9"]
    )
    with (folder / "backend.py").open("a") as backend:
        backend.write("import helper, deeper, numpy\nassert numpy.VERSION == '1.0'\n")
    plain_package(project, "other")
    entries = "[{source: ../ext, build_requires: [helper], env: {TARGET_X: a $b}}, ../other]"
    recipe(project, engine, "packages: [ext, numpy]", f"source_packages: {entries}")
    made(project)
    code = "import ext, ext_built, importlib.util as u; "
    code += "print(ext.ANSWER, ext_built.ENV['TARGET_X'], u.find_spec('helper'))"
    assert printed(engine, project, code) == "the fork a $b None"


@pytest.mark.heavy
def test_all_three_origins_compile_and_an_edit_rebuilds_one_wheel(project, docker):
    own = c_extension(project, "own")
    publish_sdist(project, c_extension(project, "released"))
    commit = publish_commit(c_extension(project, "forked"))
    project.write("recipes/answer.diff", ANSWER_DIFF)
    show = "import own, released, forked, shutil; "
    show += "print(own.answer, released.answer, forked.answer, shutil.which('gcc'))"
    with serving(project.root) as address:
        recipe(
            project,
            docker,
            C_COMPILER,
            "source_packages:",
            "  - ../own",
            "  - {source: released==1.0, patches: [answer.diff]}",
            f"  - {{source: 'git+{address}/forked/.git@v1', env: {{CFLAGS: -DANSWER=3}}}}",
        )
        assert project.builder("lock", "--target", "app").status == 0
        project.write("forked/module.c", "The tag moves on, and the lock does not.")
        publish_commit(project.root / "forked")
        first = made(project, **WITH_INDEX)
    assert printed(docker, project, show) == "1 7 3 None"
    checks = {check["name"]: check for check in first.json["checks"]}
    assert "3 of 3 libraries load" in checks["libraries"]["reason"]
    built = json.loads(docker.read_file(project.tag, IMAGE_RECEIPT))["source_packages"]
    assert (built[2]["name"], built[2]["commit"]) == ("forked", commit)
    assert not made(project, **WITH_INDEX).json["built"]

    source = own / "module.c"
    source.write_text(source.read_text().replace("ANSWER 1", "ANSWER 2") + f"// {project.tag}\n")
    second = made(project, **WITH_INDEX)
    assert printed(docker, project, show) == "2 7 3 None"
    assert re.findall(r"building '(\w+)' extension", log_of(second)) == ["own"]


@pytest.mark.heavy
def test_a_failed_compile_shows_the_first_error_even_after_a_flood_of_output(project, docker):
    source = c_extension(project, "ext", before="print('noise\\n' * 300_000)") / "module.c"
    source.write_text("int a = first_unknown;\nint b = second_unknown;\n")
    recipe(project, docker, C_COMPILER, "source_packages: [../ext]")
    found = finding(project.make(**WITH_INDEX), "source-build-failed")
    assert found["where"] == "../ext"
    assert re.search(r"module\.c:1:9: error: .first_unknown. undeclared", found["message"])
    assert "second_unknown" not in found["message"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("requirement", "fault", "said"),
    [
        ("torch==2.6.0", "vendor-torch-replaced", "torch 2.5.1+das: it requires torch==2.6.0"),
        ("einops>=0.8", "missing-python-package", 'Add `packages: ["einops>=0.8"]`'),
    ],
)
def test_an_unfit_requirement_is_refused_before_compiling(
    project, docker, requirement, fault, said
):
    project.wheel("torch", "2.5.1+das")
    c_extension(project, "ext", setup=f"install_requires=[{requirement!r}]")
    recipe(project, docker, C_COMPILER, "packages: [torch==2.5.1+das]", "source_packages: [../ext]")
    ran = project.make(**WITH_INDEX)
    found = finding(ran, fault)
    assert said in f"{found['message']} {found['fix']}"
    assert "building 'ext' extension" not in log_of(ran)


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "said"), [("torch", "it is torch 1.0"), ("ext", "has torch/")])
def test_a_wheel_may_not_take_the_place_of_torch_or_its_files(project, docker, name, said):
    project.wheel("torch", "2.5.1+das")
    plain_package(project, name)
    project.write(f"{name}/files/torch/__init__.py", "")
    recipe(project, docker, "packages: [torch]", f"source_packages: [../{name}]")
    assert said in finding(project.make(), "vendor-torch-replaced")["message"]


@pytest.mark.heavy
def test_the_gate_loads_what_was_built(project, docker):
    folder = plain_package(project, "ext")
    broken = library(folder / "files/native/_core.so")
    broken.write_bytes(broken.read_bytes()[:100])
    recipe(project, docker, "source_packages: [../ext]")
    ran = project.make()
    docker.remove(ran.json["image"])
    assert ran.status == 1 and "native/_core.so" in [f["where"] for f in ran.json["findings"]]
    recipe(project, docker, "source_packages: [../ext]", "checks: {libraries: ['!native/*']}")
    made(project)


@pytest.mark.heavy
def test_a_component_compiles_with_the_toolchain_and_its_own_variables_win(project, docker):
    script = """
        echo "int main() { return puts(\\"$WORD $SOURCE_DATE_EPOCH\\") < 0; }" >tool.c
        gcc -include stdio.h tool.c -o "$OUT/tool"
    """
    project.write("images/tool/build.sh", script)
    tool = "script: tool/build.sh, env: {WORD: a b, SOURCE_DATE_EPOCH: 5}"
    recipe(project, docker, C_COMPILER, f"components: {{tool: {{{tool}, outputs: {{tool: /t}}}}}}")
    made(project)
    assert output_of(docker, project.tag, "sh", "-c", "/t; ! command -v gcc") == "a b 5\n"
