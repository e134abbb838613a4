"""A real Kubernetes API server on loopback, with no node, accepts each manifest."""

import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest
import requests
import trustme
import yaml

from builder.locations import SearchPath
from builder.recipe.targets import load_target, target_names
from builder.serve.access import Volume
from builder.serve.formats import dump_yaml
from builder.serve.kubernetes import Claim
from tests.support.environments import conda_environment
from tests.support.launches import launch_of, manifest_of

TARGETS = target_names(SearchPath.default())
PATHS = {
    "Deployment": "apis/apps/v1/namespaces/{}/deployments",
    "Service": "api/v1/namespaces/{}/services",
    "ConfigMap": "api/v1/namespaces/{}/configmaps",
    "Pod": "api/v1/namespaces/{}/pods",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def create(tmp_path_factory):
    """Posts one YAML document, with strict validation, and returns the server's answer."""
    folder, programs = (
        tmp_path_factory.mktemp("cluster"),
        conda_environment("kubernetes-server", "etcd"),
    )
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, authority = free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    (folder / "tokens.csv").write_text("token,admin,admin,system:masters\n")
    etcd = f"""etcd --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
        --initial-cluster=default={peer}"""
    api = f"""kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv
        --tls-cert-file=cert.pem --tls-private-key-file=key.pem --allow-privileged
        --service-account-issuer=test --service-account-key-file=key.pem
        --service-account-signing-key-file=key.pem --disable-admission-plugins=ServiceAccount"""
    client, url = requests.Session(), f"https://127.0.0.1:{port}"
    client.trust_env, client.verify = False, str(folder / "ca.pem")
    client.headers.update({"Authorization": "Bearer token", "Content-Type": "application/yaml"})

    def post(text, namespace="open"):
        path = PATHS[yaml.safe_load(text)["kind"]].format(namespace)
        return client.post(f"{url}/{path}?dryRun=All&fieldValidation=Strict", data=text.encode())

    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for name, *flags in (etcd.split(), api.split()):
            words = [programs / "bin" / name, *flags]
            server = stack.enter_context(subprocess.Popen(words, cwd=folder, stderr=log))
            stack.callback(server.kill)
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                if client.get(f"{url}/readyz").ok:
                    break
            time.sleep(0.5)
        assert server.poll() is None, (folder / "log").read_text()[-2000:]
        for name, level in ("open", "privileged"), ("baseline", "baseline"):
            metadata = {"name": name, "labels": {"pod-security.kubernetes.io/enforce": level}}
            namespace = yaml.dump({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
            client.post(f"{url}/api/v1/namespaces", data=namespace).raise_for_status()
        yield post


def pod_in(manifest):
    template = next(yaml.safe_load_all(manifest))["spec"]["template"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": template["spec"]}
    return dump_yaml(pod)


def with_a_template(launch, folder):
    (folder / "chat.jinja").write_text("{{ 你好 }} $HOME\n")
    mounts = ((str(folder / "chat.jinja"),) * 2,)
    return replace(launch, access=replace(launch.access, argument_mounts=mounts))


@pytest.mark.parametrize("target", TARGETS)
def test_kubernetes_accepts_every_manifest(create, target, tmp_path):
    launch = with_a_template(launch_of(target), tmp_path)
    extras = {"volumes": (Volume("/a", "/b", False),), "capabilities": ("IPC_LOCK",), "ipc": "host"}
    manifests = [
        manifest_of(
            target, replace(launch, access=replace(launch.access, **extras)), privileged=True
        )
    ]
    if not target.startswith("rdk"):
        manifests.append(manifest_of(target, launch))
    for manifest in manifests:
        for document in (*manifest.split("\n---\n"), pod_in(manifest)):
            answer = create(document)
            assert answer.status_code == 201, answer.text


@pytest.mark.parametrize("target", [name for name in TARGETS if not name.startswith("rdk")])
def test_kubernetes_admits_a_pod_with_a_claim_at_the_baseline_level(create, target, tmp_path):
    launch = with_a_template(launch_of(target), tmp_path)
    assert create(pod_in(manifest_of(target, launch)), "baseline").status_code == 403

    launch = replace(launch, access=replace(launch.access, mounts=launch.access.mounts[:-1]))
    answer = create(pod_in(manifest_of(target, launch, claim=Claim("models", "a"))), "baseline")
    run = load_target(target, SearchPath.default()).recipe.run
    for_the_driver = ["hostPath volumes"] * len(run.mounts)
    for_the_driver += ["seccompProfile"] * len(run.security_options)
    if not for_the_driver:
        assert answer.status_code == 201, answer.text
        return
    violations = answer.json()["message"].partition('baseline:latest": ')[2].split("), ")
    assert [violation.partition(" (")[0] for violation in violations] == for_the_driver
