"""`push` and `pull` between real engines and a real registry. The hosts are stand-ins."""

import json
import os
import subprocess

import pytest

from builder.engine.protocol import Container
from builder.image.identity import immutable_tag
from builder.locations import cache_dir
from tests.support.cli import builder
from tests.support.daemons import second_docker, second_podman
from tests.support.deliverables import sbom_errors, workshop
from tests.support.engines import engine_of
from tests.support.environments import conda_environment
from tests.support.hosts import FakeHost, a800_host
from tests.support.registries import PASSWORD, USER, Relay, registry
from tests.support.tokens import token_registry

CUDA = "accelerator: {{kind: cuda, architectures: [sm_80]}}\nhost: {{driver: {}}}"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with workshop(engine_of("docker"), tmp_path_factory.mktemp("shop")) as shop:
        shop.base = shop.build()
        shop.app = shop.made("app", shop.base)
        yield shop


@pytest.fixture(scope="module")
def podman_app(shop):
    """A Podman that has the same image, and no memory of its check."""
    with second_podman() as own:
        subprocess.run(["docker", "save", "-o", shop.folder / "app.tar", shop.app], check=True)
        own.call("load", "-i", shop.folder / "app.tar")
        yield own


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setenv("BUILDER_RETRIES", "0")
    monkeypatch.setenv("BUILDER_ENGINE", "docker")
    monkeypatch.delenv("BUILDER_REGISTRY", raising=False)


@pytest.fixture
def plain(tmp_path):
    with registry(tmp_path / "registry") as running:
        yield running


@pytest.fixture
def secure(tmp_path):
    with registry(tmp_path / "registry", secure=True) as running:
        yield running


@pytest.fixture
def cpu_host(tmp_path):
    return described(FakeHost(tmp_path / "cpu"))


def described(host):
    file = host.root / "host.json"
    file.write_text(builder("detect", "--root", host.root, "--json").stdout)
    return file


def push(image, place, *arguments, env=None):
    return builder("push", image, "--registry", place, "--json", *arguments, env=env)


def pull(place, host, *arguments, env=None):
    return builder("pull", "--registry", place, "--host", host, "--json", *arguments, env=env)


def why(pulled):
    return {
        each["target"]: [r["kind"] for r in each["reasons"]] for each in pulled.json["passed_over"]
    }


@pytest.mark.heavy
def test_each_driver_gets_its_image_on_another_engine(shop, plain, tmp_path, monkeypatch):
    place = f"{plain.host}/team"
    # The CUDA 12 image is the later build, and must still lose where both run.
    for name, driver in (("cuda13", "580.65.06"), ("cuda12", "525.60.13")):
        assert push(shop.made(name, shop.base, CUDA.format(driver)), place).status == 0
    assert push(shop.app, place).status == 0
    hosts = {n: described(a800_host(tmp_path / str(n), f"{n}.161.08")) for n in (470, 535, 580)}

    blobs_read = plain.log.count('"GET /v2/team/cuda12/blobs')
    refused = pull(place, hosts[470])
    assert (refused.status, refused.ids) == (1, ["driver-too-old"])
    assert "needs driver 525.60.13 or later, and the host has 470.161.08" in refused.stdout
    assert why(refused) == {"cuda13": ["driver"], "cuda12": ["driver"], "app": ["accelerator"]}
    assert plain.log.count('"GET /v2/team/cuda12/blobs') == blobs_read

    with second_docker() as other, monkeypatch.context() as patch:
        engine = other.choose(patch)
        assert not engine.images()
        for driver, target, rival in (
            (535, "cuda12", {"cuda13": ["driver"]}),
            (580, "cuda13", {"cuda12": ["older"]}),
        ):
            pulled = pull(place, hosts[driver])
            assert why(pulled) == {**rival, "app": ["accelerator"]}
            image = engine.inspect(pulled.json["image"])
            assert image.repo_digests == (f"{place}/{target}@{pulled.json['chosen']['digest']}",)
            assert engine.run(Container(image.id, image.entrypoint)).stdout == f"{target}\n"
    assert (
        pull(plain.host, hosts[580], "--target", "app", "--dry-run").json["chosen"]["target"]
        == "app"
    )


def test_the_evidence_travels_and_a_second_push_changes_nothing(shop, plain, cpu_host, tmp_path):
    first = builder("push", shop.app, "--tag", f"{plain.host}/serve:v1", "--json").json["pushed"]
    inputs = shop.engine.inspect(shop.app).labels["accel-builder.inputs"]
    assert first["immutable_tag"] == f"{plain.host}/serve:inputs-{inputs[:16]}"
    assert (
        plain.digest("serve", "v1")
        == plain.digest("serve", f"inputs-{inputs[:16]}")
        == first["digest"]
    )

    writes = plain.log.count('"PUT ')
    second = builder("push", f"{plain.host}/serve:v1", "--json").json["pushed"]
    assert (first["uploaded"], second["uploaded"]) == (True, False)
    assert plain.log.count('"PUT ') == writes

    saved = tmp_path / "证据 files"
    with second_podman() as other:
        pulled = pull(
            f"{plain.host}/serve", cpu_host, "--evidence", saved, "--tag", "mine:1", env=other.env
        )
        assert f"sha256:{other.call('inspect', '--format={{.Id}}', 'mine:1')}" == pulled.json["id"]
    assert pulled.json["id"] == shop.engine.inspect(shop.app).id
    receipt = json.loads(shop.engine.read_file(shop.app, "/opt/builder/receipt.json"))
    assert json.loads((saved / "receipt.json").read_text()) == receipt
    assert json.loads((saved / "verify.json").read_text())["ok"] is True
    assert sbom_errors(json.loads((saved / "sbom.cdx.json").read_text())) is None


def test_an_immutable_tag_is_never_moved(shop, plain):
    pushed = push(shop.app, plain.host).json["pushed"]
    tags = plain.tags("app")
    rebuilt = shop.make(shop.folder / "app.yaml", "--no-cache").json["image"]
    refused = push(rebuilt, plain.host)
    assert (refused.status, refused.ids) == (1, ["immutable-tag-taken"])
    assert push(shop.app, plain.host, "--tag", "inputs-0123456789abcdef").status == 2
    assert plain.tags("app") == tags and plain.digest("app", "1") == pushed["digest"]


def test_a_child_gets_a_tag_of_its_own_and_is_pulled_only_by_name(shop, plain, cpu_host):
    child = push(shop.build(on=shop.app), plain.host).json
    assert child["pushed"]["immutable_tag"] == f"{plain.host}/app:derived-{child['id'][7:23]}"
    parent = push(shop.app, plain.host).json["pushed"]
    pulled = pull(plain.host, cpu_host, "--dry-run")
    assert (pulled.json["image"], why(pulled)) == (parent["immutable_tag"], {"app": ["derived"]})


def test_a_job_that_takes_the_same_tag_meanwhile_changes_nothing(shop, plain, tmp_path):
    name, client = f"{plain.host}/app:1", shop.engine.command[0]
    rival = f'[ "$1" = push ] && {client} tag {shop.base} {name}; exec {client} "$@"'
    FakeHost(tmp_path).program("docker", rival)
    env = {"PATH": f"{tmp_path}/usr/bin:{os.environ['PATH']}"}
    pushed = push(shop.app, plain.host, env=env).json
    for tag in ("1", pushed["pushed"]["immutable_tag"].rpartition(":")[2]):
        assert plain.get(f"app/manifests/{tag}").json()["config"]["digest"] == pushed["id"]
    assert not [tag for tag in shop.engine.inspect(shop.app).tags if ":id-" in tag]


def test_the_evidence_has_the_kind_of_config_that_alibaba_cloud_takes(shop, plain):
    digest = push(shop.app, plain.host).json["pushed"]["digest"]
    (entry,) = plain.get(f"app/manifests/{digest.replace(':', '-')}").json()["manifests"]
    config = plain.get(f"app/manifests/{entry['digest']}").json()["config"]
    assert config["mediaType"] == "application/vnd.oci.image.config.v1+json"
    assert plain.get(f"app/blobs/{config['digest']}").json()["rootfs"]["type"] == "layers"


def test_make_push_skips_the_build_of_what_the_registry_has(shop, plain):
    recipe = shop.recipe("again", shop.base)
    first = shop.make(recipe, "--push", "--registry", plain.host).json
    assert (first["built"], first["pushed"]["uploaded"]) == (True, True)
    original = recipe.read_text()
    recipe.write_text(original + "env: {A: b}\n")
    changed = shop.make(recipe, "--push", "--registry", plain.host).json["pushed"]
    assert plain.digest("again", "1") == changed["digest"] != first["pushed"]["digest"]

    recipe.write_text(original)
    reverted = shop.make(recipe, "--push", "--registry", plain.host)
    assert reverted.json["built"] is False and "Building" not in reverted.stderr
    assert plain.digest("again", "1") == first["pushed"]["digest"]
    nowhere = shop.make(recipe, "--push")
    assert nowhere.status == 2 and "Building" not in nowhere.stderr


@pytest.mark.heavy
def test_no_cache_ships_a_fresh_build_and_later_jobs_keep_it(shop, plain, cpu_host):
    recipe, flags = shop.recipe("fresh", shop.base), ("--push", "--registry", plain.host)
    first = shop.make(recipe, *flags).json
    rebuilt = shop.make(recipe, *flags, "--no-cache").json
    assert rebuilt["built"] and rebuilt["pushed"]["uploaded"]
    assert plain.get("fresh/manifests/1").json()["config"]["digest"] == rebuilt["id"] != first["id"]
    first_tag = first["pushed"]["immutable_tag"].rpartition(":")[2]
    assert plain.digest("fresh", first_tag) == first["pushed"]["digest"]

    kept = rebuilt["pushed"] | {"uploaded": False}
    assert shop.make(recipe, *flags).json["pushed"] == kept
    assert push(rebuilt["image"], plain.host).json["pushed"] == kept
    assert pull(plain.host, cpu_host, "--dry-run").json["image"] == kept["immutable_tag"]


@pytest.mark.heavy
def test_a_local_rebuild_with_newer_packages_is_pushed_and_not_passed_over(shop, plain):
    status = "printf 'Package: a\\nStatus: install ok installed\\nVersion: '"
    step = f"mkdir -p /var/lib/dpkg && ({status}; cat /proc/uptime) >/var/lib/dpkg/status"
    recipe = shop.recipe(
        "updated", shop.base, f"accelerator: {{kind: cpu}}\nsteps: {json.dumps([step])}"
    )
    flags = ("--push", "--registry", plain.host)
    first = shop.make(recipe, *flags).json
    rebuilt = shop.make(recipe, "--no-cache").json
    pushed = shop.make(recipe, "--tag", rebuilt["image"], *flags).json["pushed"]
    assert pushed["uploaded"] and pushed["immutable_tag"] != first["pushed"]["immutable_tag"]
    assert plain.get("updated/manifests/1").json()["config"]["digest"] == rebuilt["id"]


def test_an_immutable_tag_names_one_set_of_debian_packages(shop):
    def tag_with(version):
        status = f"Package: libssl3\\nStatus: install ok installed\\nVersion: {version}"
        write = f"RUN mkdir -p /var/lib/dpkg && printf '{status}' >/var/lib/dpkg/status"
        image = shop.build(f"{write}\nLABEL accel-builder.inputs={'ab' * 32}")
        return immutable_tag(shop.engine, shop.engine.inspect(image))

    assert tag_with("3.0.15-1") == tag_with("3.0.15-1") != tag_with("3.0.16-1")


def test_only_verified_images_are_pushed(shop, plain):
    assert push(shop.base, plain.host).ids == ["not-verified"]
    broken = push(shop.build('ENTRYPOINT ["/absent"]', on=shop.app), plain.host)
    assert broken.status == 1 and "entry-point-missing" in broken.ids
    assert plain.get("_catalog").json() == {"repositories": []}


@pytest.mark.heavy
def test_a_stand_in_is_pushed_and_pulled_only_when_asked(shop, plain, cpu_host):
    image = shop.made("faked", shop.build("LABEL accel-builder.stand-in=test"))
    assert push(image, plain.host).ids == ["stand-in-image"]
    assert push(image, plain.host, "--allow-stand-in").status == 0
    assert why(pull(plain.host, cpu_host)) == {"faked": ["stand-in"]}
    assert pull(plain.host, cpu_host, "--allow-stand-in", "--dry-run").status == 0


@pytest.mark.parametrize("kind", ["docker", "podman"])
@pytest.mark.buildkit_first
def test_tls_and_a_wrong_password(kind, shop, secure, request, cpu_host, tmp_path):
    engine = request.getfixturevalue("podman_app").env if kind == "podman" else {}
    right = engine | secure.login(tmp_path / "right")
    wrong = push(shop.app, secure.host, env=engine | secure.login(tmp_path / "wrong", "guess"))
    assert (wrong.status, wrong.ids) == (3, ["registry-login"])
    assert f"{kind} login {secure.host}" in wrong.stdout and "guess" not in wrong.stdout
    distrusted = push(shop.app, secure.host, env=right | {"SSL_CERT_FILE": ""})
    assert (distrusted.status, distrusted.ids) == (3, ["registry-tls"])
    assert secure.tags("app") == []
    assert push(shop.app, secure.host, env=right).status == 0
    assert pull(secure.host, cpu_host, env=right).json["id"] == shop.engine.inspect(shop.app).id
    unchecked = right | {"SSL_CERT_FILE": ""}
    assert pull(secure.host, cpu_host, "--insecure", "--dry-run", env=unchecked).status == 0
    FakeHost(tmp_path / "right").write(f"certs.d/{secure.host}/ca.crt", secure.ca.read_text())
    assert pull(secure.host, cpu_host, "--dry-run", env=unchecked).status == 0


def test_tokens_a_credential_helper_and_no_catalogue(shop, cpu_host, tmp_path):
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    FakeHost(tmp_path).program("docker-credential-test", f"cat >/dev/null; printf %s '{answer}'")
    with token_registry(tmp_path / "registry") as hosted:
        place = f"{hosted.host}/team"
        (tmp_path / "config.json").write_text(json.dumps({"credHelpers": {hosted.host: "test"}}))
        env = {"DOCKER_CONFIG": tmp_path, "PATH": f"{tmp_path}/usr/bin:{os.environ['PATH']}"}
        assert push(shop.app, place, env=env).status == 0
        assert pull(place, cpu_host, "--target", "app", env=env).status == 0
        wrong = pull(place, cpu_host, "--target", "app", env=hosted.login(tmp_path / "wrong", "x"))
        assert (wrong.status, wrong.ids) == (3, ["registry-login"])


@pytest.mark.heavy
def test_a_registry_that_dies_mid_push_loses_nothing(shop, podman_app, plain):
    with Relay(plain, budget=300_000) as relay:
        failed = push(shop.app, relay.host, env=podman_app.env)
        assert (failed.status, failed.ids) == (3, ["push-failed"])
        assert plain.tags("app") == []
        relay.outage = relay.dropped + 2
        again = push(shop.app, relay.host, env=podman_app.env | {"BUILDER_RETRIES": "2"})
        assert again.status == 0 and "Trying again" in again.stderr
    assert plain.digest("app", "1") == again.json["pushed"]["digest"]


@pytest.mark.heavy
def test_signing_and_checking_with_a_key(shop, secure, cpu_host, tmp_path):
    cosign = conda_environment("cosign 3.*") / "bin"
    env = {"PATH": f"{cosign}:{os.environ['PATH']}", "COSIGN_PASSWORD": "pw", "HOME": str(tmp_path)}
    for name in ("ours", "theirs"):
        command = ["cosign", "generate-key-pair", "--output-key-prefix", tmp_path / name]
        subprocess.run(command, env=env, check=True, capture_output=True)
    env |= {"BUILDER_CACHE": cache_dir(), **secure.login(tmp_path / "login")}
    # The machine that pulls has logged in with Podman alone, and has a file of Docker's too.
    (tmp_path / "config.json").write_text("{}")
    podman = env | {"BUILDER_ENGINE": "podman", "DOCKER_CONFIG": tmp_path}

    def checked(key):
        return pull(secure.host, cpu_host, "--dry-run", "--key", tmp_path / key, env=podman)

    key = ("--key", tmp_path / "ours.key")
    assert push(shop.app, secure.host, *key, env=env | {"COSIGN_PASSWORD": "no"}).status == 2
    assert secure.tags("app") == []
    assert push(shop.app, secure.host, env=env).status == 0
    assert checked("ours.pub").ids == ["not-signed"]
    assert push(shop.app, secure.host, *key, env=env).json["pushed"]["signed"]
    assert checked("ours.pub").status == 0
    assert checked("theirs.pub").ids == ["not-signed"]
    assert not (tmp_path / ".sigstore").exists(), "cosign looked for Sigstore's public services"
