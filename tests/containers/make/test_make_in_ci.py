"""Several targets, `--push`, and the scripts of the shipped CI examples."""

import json
import uuid
from dataclasses import asdict, replace

import pytest
import yaml

from builder import process
from builder.deliver.push import PushOptions
from builder.locations import SHIPPED
from builder.make.options import MakeOptions
from builder.make.steps import make
from builder.progress import Progress
from tests.support.ci_files import gitlab_pipeline, run_script
from tests.support.repositories import commit_all
from tests.support.stamped import edit, served_base, write_stamped

PLAIN = 'python: none\nentrypoint: [/bin/busybox, "true"]\n'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with served_base(tmp_path_factory.mktemp("served")) as found:
        yield found


@pytest.fixture
def name(docker):
    """A word for a test's own names. Images that are named with it are removed."""
    yield (word := f"t{uuid.uuid4().hex[:12]}")
    listed = process.run([*docker.command, "images", "--format", "{{.Repository}}:{{.Tag}}"])
    for tag in listed.stdout.split():
        if word in tag and "<none>" not in tag:
            docker.remove(tag)


@pytest.mark.heavy
def test_one_failure_stops_no_other_target_and_sets_the_status(served, project, docker, name):
    base = f'image: "{served[1]}"'
    write_stamped(project, served[1], name="broken")
    edit(project, "first", "exit 1\n")
    project.recipe(f"{PLAIN}export: {{files: {{sh: /bin/bash}}}}", name="good", base=base)
    project.recipe("python: none\nentrypoint: [/absent]", name="unfit", base=base)
    flags = ["--tag", f"{name}-{{target}}:1"]

    ran = project.builder("make", "--all", "--json", "--export", "out", *flags)
    assert (ran.status, ran.json["ok"]) == (4, False)
    broken, good, unfit = ran.json["targets"]
    assert [(each["result"], each["exit_status"]) for each in (broken, good, unfit)] == [
        ("failed", 4),
        ("built", 0),
        ("refused", 1),
    ]
    assert {f["where"].partition(":")[0] for f in ran.json["findings"]} == {"broken", "unfit"}
    assert docker.inspect(f"{name}-good:1").id == good["id"]
    assert docker.inspect(f"{name}-unfit:1") is None
    assert (project.root / "out/good/sh").is_file()

    text = project.builder("make", "-t", "unfit", "-t", "good", *flags)
    rows = [line.split() for line in text.stdout.splitlines()[-2:]]
    assert text.status == 1
    assert [(row[0], row[1], row[3]) for row in rows] == [
        ("unfit", "refused", "entry-point-missing"),
        ("good", "unchanged", f"{name}-good:1"),
    ]
    docker.remove(unfit["id"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "no target is named"),
        (["--all", "-t", "a"], "cannot be used together"),
        (["-t", "a", "-t", "typo"], "unknown target"),
        (["--all", "--tag", "one:1"], "cannot share one name"),
        (["--all", "--export", "out"], "no target has programs"),
        (["-t", "a", "--registry", "127.0.0.1:9"], "without --push"),
        (["-t", "a", "--push"], "names no registry"),
        (["-t", "a", "--cache-to", "type=gha"], "--cache-to"),
        (["-t", "a", "--builder", "b", "--engine", "podman"], "works with Docker"),
    ],
)
def test_bad_flags_are_refused_before_any_build(project, docker, flags, cause):
    for target in "ab":
        project.recipe(PLAIN, name=target, base='image: "127.0.0.1:9/base:1"')
    ran = project.builder("make", *flags, BUILDER_REGISTRY="")
    assert (ran.status, cause in ran.stderr, "Pulling" in ran.stderr) == (2, True, False)


@pytest.mark.heavy
def test_push_skips_what_the_registry_has_and_never_sends_a_refused_image(
    served, project, docker, name
):
    server, base = served
    flags = ["--push", "--registry", f"{server.host}/{name}"]
    project.recipe("python: none\nentrypoint: [/absent]", base=f'image: "{base}"')
    refused = project.make(*flags)
    assert (refused.status, refused.json["pushed"], server.tags(f"{name}/app")) == (1, None, [])
    docker.remove(refused.json["id"])

    project.recipe(f"{PLAIN}export: {{files: {{sh: /bin/bash}}}}", base=f'image: "{base}"')
    first = project.make(*flags)
    assert (first.status, first.json["image"]) == (0, project.tag), first.stderr
    assert first.json["pushed"]["digest"] == server.digest(f"{name}/app", "1")
    process.run([*docker.command, "rmi", "--force", first.json["id"]])

    again = project.make(*flags, "--tag", "any:2", "--export", "out")
    assert (again.status, again.json["built"], "Building" in again.stderr) == (0, False, False)
    assert again.json["image"] == f"{server.host}/{name}/app:2"
    assert server.digest(f"{name}/app", "2") == first.json["pushed"]["digest"]
    assert (project.root / "out/sh").read_text().startswith("#!/bin/sh")
    docker.remove(first.json["id"])


@pytest.mark.heavy
def test_a_job_that_loses_the_race_to_push_keeps_the_winners_image(
    served, project, docker, name, monkeypatch
):
    server, base = served
    write_stamped(project, base)
    registry, rivals = f"{server.host}/{name}", []

    class Overtaken(Progress):
        def step(self, text):
            if text.startswith("Building with"):
                rivals.append(project.make("--push", "--registry", registry).json)

    # As on another machine, the build shares no step with its rival.
    build = type(docker).build
    monkeypatch.setattr(
        type(docker), "build", lambda e, b, on_step: build(e, replace(b, no_cache=True), on_step)
    )
    options = MakeOptions(tag=f"{name}:1", push=PushOptions(registry))
    ours = make(project.target(), options, Overtaken())
    assert ours.ok and ours.id != rivals[0]["id"]
    assert asdict(ours.pushed) == {**rivals[0]["pushed"], "uploaded": False}


@pytest.fixture
def changed(served, project, name):
    """A repository with two locked targets. Returns the commit before the one `name` changed."""
    project.recipe(PLAIN, name="other", base=f'image: "{served[1]}"')
    assert project.builder("lock", "--target", "other").status == 0
    before = commit_all(project.root)
    project.write(f"recipes/{name}.yaml", "extends: other")
    commit_all(project.root)
    return before


def report_of(project):
    return json.loads((project.root / "report.json").read_text())


def test_the_scripts_of_the_github_example(served, project, name, changed, tmp_path):
    workflow = yaml.safe_load(
        (SHIPPED / "examples/github/.github/workflows/images.yml").read_text()
    )
    steps = {s.get("id"): s.get("run") for job in workflow["jobs"].values() for s in job["steps"]}
    run_script(project, steps["matrix"], SINCE=changed, GITHUB_OUTPUT=str(tmp_path / "output"))
    (job,) = json.loads((tmp_path / "output").read_text().removeprefix("matrix="))["include"]
    env = {"TARGET": job["target"], "REGISTRY": f"{served[0].host}/team", "MODEL": "models/none"}
    run_script(project, steps["make"], **env, GITHUB_REF="refs/pull/1/merge")
    assert report_of(project)["built"] and not served[0].tags(f"team/{name}")
    run_script(project, steps["make"], **env, GITHUB_REF="refs/heads/main")
    assert report_of(project)["pushed"]["digest"] == served[0].digest(f"team/{name}", "latest")
    assert served[0].tags(f"team/cache/{name}")


@pytest.mark.heavy
def test_the_scripts_of_the_gitlab_example(served, project, name, changed):
    example = SHIPPED / "examples/gitlab"
    (script,) = yaml.safe_load((example / ".gitlab-ci.yml").read_text())["targets"]["script"]
    run_script(project, script, CI_MERGE_REQUEST_DIFF_BASE_SHA=changed)
    child = gitlab_pipeline((project.root / "targets.yml").read_text())
    assert [job for job in child if job.startswith("make ")] == [f"make {name}"]
    template = yaml.safe_load((example / child["include"][0]["local"]).read_text())
    job = child[f"make {name}"]
    (script,) = template[job["extends"]]["script"]
    env = {"CI_REGISTRY_IMAGE": f"{served[0].host}/team", "CI_DEFAULT_BRANCH": "main"}
    run_script(project, script, **env, **job["variables"])
    assert report_of(project)["built"] and not served[0].tags(f"team/{name}")
    run_script(project, script, **env, **job["variables"], CI_COMMIT_BRANCH="main")
    assert report_of(project)["pushed"]["digest"] == served[0].digest(f"team/{name}", "latest")
