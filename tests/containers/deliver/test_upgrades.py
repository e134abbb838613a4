"""`diff`, and `pull` by name with its rollback, on real engines. The hosts are stand-ins."""

import json

import pytest

from tests.support.cli import builder
from tests.support.deliverables import workshop
from tests.support.hosts import FakeHost, a800_host
from tests.support.projects import python_base
from tests.support.registries import registry

CUDA = "accelerator: {kind: cuda, architectures: [sm_80]}\nhost: {driver: 580.65.06}"


@pytest.mark.buildkit_first
@pytest.mark.heavy
def test_the_bytes_to_transfer_are_those_of_the_new_layers(engine, tmp_path):
    with workshop(engine, tmp_path) as shop:
        old = shop.build("ENV A=1 HF_TOKEN=first\nRUN true\nWORKDIR /w", megabytes=2)
        new = shop.build("ENV A=2 HF_TOKEN=second\nRUN true\nLABEL a=b", on=old, megabytes=1)
        ran = builder("diff", old, new, "--json")
        assert builder("diff", new, old, "--json").json["transfer"]["bytes"] == 0
    assert 1 << 20 < ran.json["transfer"]["bytes"] < 1.1 * (1 << 20)
    assert [tuple(change.values()) for change in ran.json["changes"]] == [
        ("variables", "A", "1", "2"),
        ("variables", "HF_TOKEN", "***", "***"),
        ("labels", "a", None, "b"),
    ]
    assert ran.json["not_compared"] == [
        *("base", "packages", "system-packages", "components", "recipe", "receipt", "files")
    ]


@pytest.mark.buildkit_first
def test_no_difference_is_said_only_of_the_same_files(engine, tmp_path):
    with workshop(engine, tmp_path) as shop:
        base = shop.build()
        old, touched, edited = (
            shop.build(f"RUN {command}", on=base, data=False)
            for command in (
                "echo a >/a && echo b >/b",
                "echo a >/a && echo b >/b && touch -d 2001-01-01 /a",
                "echo A >/a && echo b >/b && chmod 600 /b",
            )
        )
        assert engine.inspect(old).layers != engine.inspect(touched).layers
        assert "No difference." in builder("diff", old, touched).stdout
        assert [
            tuple(c.values()) for c in builder("diff", old, edited, "--json").json["changes"]
        ] == [
            ("files", "/a", "2 bytes, mode 0644", "2 bytes, mode 0644"),
            ("files", "/b", "2 bytes, mode 0644", "2 bytes, mode 0600"),
        ]


def test_each_part_of_an_image_is_compared_and_no_secret_is_shown(docker, tmp_path):
    def image(n):
        recipe = {"slim": n == 2, "components": {"runner": {"env": {"A": n}}}, "later": {"size": n}}
        receipt = {"schema": 1, "target": "t", "recipe": recipe, "components": {"runner": f"{n}"}}
        files = {
            "/opt/builder/receipt.json": json.dumps({**receipt, "added_later": n}),
            "/opt/builder/seal/seal.json": json.dumps({"arguments": [n], "kernels": ["k"] * n}),
            "/var/lib/dpkg/status": f"Package: ssl\\nStatus: install ok installed\\nVersion: {n}",
        }
        writes = " && ".join(f"printf '{text}' >{path}" for path, text in files.items())
        labels = f"""accel-builder.sdk={n} accel-builder.model='{{"template": "{n}"}}'"""
        return shop.build(
            f"RUN mkdir -p /opt/builder/seal /var/lib/dpkg && {writes}\nWORKDIR /{n}\nUSER {n}\n"
            f'ENTRYPOINT ["vllm", "serve"]\nCMD ["/model", "--api-k", "hunter{n}", "--seed={n}"]\n'
            f"LABEL accel-builder.sealed=s{n} {labels}"
        )

    with workshop(docker, tmp_path) as shop:
        ran = builder("diff", image(1), image(2), "--json")
    assert [tuple(change.values()) for change in ran.json["changes"]] == [
        ("system-packages", "ssl:all", "1", "2"),
        ("components", "runner.env.A", "1", "2"),
        ("components", "runner.files", "1", "2"),
        ("sdk", "files", "1", "2"),
        ("model", "template", "1", "2"),
        ("seal", "arguments", "[1]", "[2]"),
        ("seal", "id", "s1", "s2"),
        ("seal", "kernels", "1", "2"),
        ("settings", "command", "/model --api-k *** --seed=1", "/model --api-k *** --seed=2"),
        ("settings", "user", "1", "2"),
        ("settings", "workdir", "/1", "/2"),
        ("recipe", "later.size", "1", "2"),
        ("recipe", "slim", "false", "true"),
        ("receipt", "added_later", "1", "2"),
    ]
    assert (ran.json["same"], ran.json["not_compared"]) == (False, ["packages", "files"])


@pytest.mark.heavy
def test_a_source_package_that_changed_within_its_version_shows(docker, tmp_path):
    def image(commit, patches):
        built = {"name": "demo", "version": "1.0", "commit": commit, "patches": patches}
        receipt = {"schema": 1, "target": "t", "recipe": {}, "packages": {"demo": "1.0"}}
        text = json.dumps({**receipt, "source_packages": [built]})
        write = f"RUN mkdir -p /opt/builder && echo '{text}' >/opt/builder/receipt.json"
        return shop.build(f"{write}\nLABEL accel-builder.inputs=1")

    def changes(new):
        return [tuple(c.values()) for c in builder("diff", old, new, "--json").json["changes"]]

    with workshop(docker, tmp_path) as shop:
        old, other_content = image("a", {}), [("packages", "demo", "1.0", "1.0")]
        assert changes(old) == []
        assert changes(image("b", {})) == other_content
        assert changes(image("a", {"fix.diff": "0"})) == other_content


@pytest.mark.heavy
def test_images_differ_by_package_and_patch_and_compare_with_a_lock(docker, project):
    base, ids = python_base(docker), []
    project.write(
        "patches/mend/probe.py",
        "import demo, probe_kit\nif demo.BROKEN:\n    probe_kit.fault('broken')\n",
    )
    edit = "{file: demo/__init__.py, replace: 'True', with: 'False'}"
    project.write(
        "patches/mend/patch.yaml", f"why: w\npackage: demo\nversions: '>=1'\nedits: [{edit}]"
    )
    for version, patches in (("1.0", ""), ("2.0", "mend")):
        project.wheel("demo", version, source="BROKEN = True\n")
        project.recipe(f"packages: [demo=={version}]\npatches: [{patches}]", base=f"image: {base}")
        made = project.make()
        assert made.status == 0, made.stderr
        ids.append(made.json["id"])

    def changes(*sides):
        found = project.builder("diff", *sides, "--json").json["changes"]
        return [tuple(change.values()) for change in found]

    upgrade = ("packages", "demo", "1.0", "2.0")
    assert changes(*ids) == [upgrade, ("patches", "mend", None, "applied")]
    assert ("packages", "demo", None, "1.0") in changes(base, ids[0])
    assert project.builder("lock", "app").status == 0
    first, second = changes(ids[0], "recipes/app.lock")
    assert (first, second[:2]) == (upgrade, ("lock", "recipe"))
    docker.remove(ids[0])


@pytest.fixture
def hosts(tmp_path):
    files = {}
    for name, host in (
        ("cpu", FakeHost(tmp_path / "cpu")),
        ("old", a800_host(tmp_path / "a", "535.1")),
    ):
        files[name] = tmp_path / f"{name}.json"
        files[name].write_text(builder("detect", "--root", host.root, "--json").stdout)
    return files


@pytest.mark.heavy
def test_a_followed_tag_must_fit_and_can_be_rolled_back(docker, hosts, tmp_path):
    with workshop(docker, tmp_path) as shop, registry(tmp_path / "registry") as running:
        base, stable = shop.build(), f"{running.host}/serve:stable"
        current = base.replace(":1", ":current")

        def publish(name, *recipe):
            made = shop.made(name, base, *recipe)
            pushed = builder("push", made, "--tag", stable, "--json").json["pushed"]
            return docker.inspect(made).id, f"{running.host}/serve@{pushed['digest']}"

        def pull(name, host="cpu"):
            return builder("pull", name, "--tag", current, "--host", hosts[host], "--json")

        def tags():
            return docker.inspect(current).id, docker.inspect(f"{current}-previous").id

        first, by_digest = publish("first")
        assert pull(stable).json["previous"] is None
        assert builder("pull", "--rollback", current).status == 3
        second, _ = publish("second")
        assert pull(stable).json["previous"] == f"{current}-previous"
        assert pull(stable).status == 0 and tags() == (second, first)

        publish("third", CUDA)
        assert pull(stable, "old").ids == ["driver-too-old"] and tags() == (second, first)
        assert builder("pull", "--rollback", current).status == 0 and tags() == (first, second)
        assert builder("pull", "--rollback", current).status == 0 and tags() == (second, first)
        assert pull(by_digest).status == 0 and tags() == (first, second)
