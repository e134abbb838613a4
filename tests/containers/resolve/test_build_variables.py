"""Build-only values reach their builds, by a secret or a build argument, and are stored nowhere."""

import subprocess

import pytest

from builder.locations import IMAGE_RECEIPT
from tests.support.projects import output_of, python_base
from tests.support.source_packages import plain_package, serving

ASK = "import ext_built; print(open('/opt/text').read().strip(), ext_built.ENV['TARGET_X'])"


def write_recipe(project, engine, word, more=""):
    plain_package(project, "ext")
    project.write("images/tool/build.sh", 'echo "$WORD $PATH" | cut -d: -f1 >"$OUT/text"')
    text = f"""
        source_packages: [{{source: ../ext, env: {{TARGET_X: {word}}}}}]
        components:
          tool:
            script: tool/build.sh
            env: {{WORD: {word}, PATH: "/first:$PATH"}}
            outputs: {{text: /opt/text}}
        {more}
        """
    project.recipe(text, base=f"image: {python_base(engine)}")


@pytest.mark.heavy
def test_each_engine_passes_the_values_and_rebuilds_when_one_changes(project, engine):
    for word in ("sesame", "barley"):
        write_recipe(project, engine, word)
        ran = project.make()
        assert ran.status == 0, ran.stderr
        assert output_of(engine, project.tag, "python3", "-c", ASK) == f"{word} /first {word}\n"
    history = subprocess.check_output([*engine.command, "history", "--no-trunc", project.tag])
    assert b"barley" not in history + engine.read_file(project.tag, IMAGE_RECEIPT)


@pytest.mark.heavy
def test_a_rendered_build_takes_what_was_left_out_as_arguments(project, classic_docker):
    project.wheel("server", "1.0")
    write_recipe(project, classic_docker, "sesame", "packages: [server]")
    with serving(project.wheels) as address:
        ran = project.builder("render", "app", "--out", "out", "--json", PIP_FIND_LINKS=address)
        given = {
            "BUILDER_FIND_LINKS": address,
            "WHEEL_1_TARGET_X": "sesame",
            "COMPONENT_TOOL_WORD": "sesame",
            "COMPONENT_TOOL_PATH": "/first",
        }
        assert ran.json["build_args"] == list(given)

        def build(names):
            flags = [f"--build-arg={name}={given[name]}" for name in names]
            command = ["docker", "build", "--force-rm", "--network=host", "-t", project.tag]
            return subprocess.run([*command, *flags, "out"], cwd=project.root, capture_output=True)

        failed = build(set(given) - {"WHEEL_1_TARGET_X"})
        assert (
            failed.returncode and b"WHEEL_1_TARGET_X: is not set" in failed.stdout + failed.stderr
        )
        assert build(given).returncode == 0
    said = output_of(classic_docker, project.tag, "python3", "-c", f"import server; {ASK}")
    assert said == "sesame /first sesame\n"
    history = subprocess.check_output(["docker", "history", "--no-trunc", project.tag], text=True)
    assert "sesame" not in history and address not in history
