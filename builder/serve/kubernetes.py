"""Writes a launch as a Kubernetes Deployment and Service, with a ConfigMap for small host files."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from builder.context.model import MODEL_FOLDER
from builder.errors import InputError
from builder.faults.report import Finding
from builder.files import read_bytes
from builder.locations import SearchPath
from builder.profiles.vendor import Vendor
from builder.recipe.schema import Recipe
from builder.serve.formats import PROBE_SECONDS, Node, dump_yaml, escape_dollars, omit_empty
from builder.serve.launch import Launch

PULL_SECONDS = 1800
"""What the Deployment's progress deadline allows for a pull, on top of the start-up probe."""
# Kubernetes limits a ConfigMap to 1 MiB.
MAX_CONFIG_MAP_BYTES = 700_000
_CLAIM = re.compile(r"(?P<name>[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?)(:(?P<path>[^/\n].*))?")


@dataclass(frozen=True)
class Claim:
    """A PersistentVolumeClaim that holds the model."""

    name: str
    sub_path: str | None = None

    @classmethod
    def parse(cls, text: str) -> Claim:
        """Parse `CLAIM[:SUBPATH]`."""
        found = _CLAIM.fullmatch(text)
        if not found or ".." in (found["path"] or "").split("/"):
            remedy = "Write CLAIM or CLAIM:SUBPATH with a relative path, as in `models:Qwen3-8B`."
            raise InputError(f"{text!r} does not name a claim", remedy, where="--pvc")
        return cls(found["name"], found["path"])


@dataclass(frozen=True)
class Cluster:
    """How a pod gets its cards and its model."""

    resource: str | None = None
    """What the vendor's device plugin offers."""
    privileged: bool = False
    """The pod takes the node's device files, for a cluster with no device plugin."""
    claim: Claim | None = None


@dataclass
class _Storage:
    """The volumes of a pod, and where its container mounts them."""

    volumes: list[Node] = field(default_factory=list)
    mounts: list[Node] = field(default_factory=list)

    def add(self, name: str, source: Node, place: str, **settings: object) -> None:
        if all(volume["name"] != name for volume in self.volumes):
            self.volumes.append({"name": name, **source})
        self.mounts.append(omit_empty({"name": name, "mountPath": place, **settings}))

    def add_host_path(self, path: str, place: str, *, read_only: bool) -> None:
        source = {"hostPath": {"path": path}}
        self.add(f"host-{len(self.volumes)}", source, place, readOnly=read_only)


def find_resource(recipe: Recipe, search: SearchPath) -> str | None:
    """Return the device plugin's resource for a recipe's cards, if their vendor has a plugin."""
    run = recipe.run
    if not (run.gpus or run.devices):
        return None
    if recipe.accelerator.vendor:
        vendor = Vendor.find(recipe.accelerator.vendor, search)
        return vendor.resource if vendor else None
    # A recipe that names no vendor is recognised by its devices.
    for vendor in Vendor.every(search):
        if (vendor.run.gpus, set(vendor.run.devices)) == (run.gpus, set(run.devices)):
            return vendor.resource
    return "nvidia.com/gpu" if run.gpus else None


def as_kubernetes(launch: Launch, cluster: Cluster, start_seconds: int) -> str:
    """Return the manifests. The pod has an address of its own, so no port is mapped."""
    access = launch.access
    if access.devices and not (cluster.resource or cluster.privileged):
        raise InputError(
            "no device plugin is known for these cards, and only a privileged pod can do without",
            "Add `--privileged`, or name the plugin's `resource` in the vendor's profile.",
            where="--print",
        )
    labels = {"app.kubernetes.io/name": launch.name}
    files = _read_small_files(launch)
    storage = _plan_storage(launch, cluster, list(files))
    pod = {
        # A Service named `vllm` would otherwise set VLLM_PORT, which vLLM reads as its own.
        "enableServiceLinks": False,
        "hostNetwork": launch.host_network or None,
        "hostIPC": access.ipc == "host" or None,
        "securityContext": omit_empty({"supplementalGroups": list(access.groups)}),
        "containers": [_describe_container(launch, cluster, start_seconds, storage.mounts)],
        "volumes": storage.volumes,
    }
    deployment = {
        "replicas": 1,
        "progressDeadlineSeconds": start_seconds + PULL_SECONDS,
        "strategy": {"type": "Recreate"},  # The old pod holds the card that the new one needs.
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": omit_empty(pod)},
    }
    ports = [{"name": "http", "port": launch.port, "targetPort": "http"}]
    objects: list[tuple[str, str, Node]] = [
        ("apps/v1", "Deployment", {"spec": deployment}),
        ("v1", "Service", {"spec": {"selector": labels, "ports": ports}}),
    ]
    if files:
        objects.append(("v1", "ConfigMap", _describe_config_map(list(files.values()))))
    return "---\n".join(
        dump_yaml({"apiVersion": api, "kind": kind, "metadata": {"name": launch.name}, **content})
        for api, kind, content in objects
    )


def report_limits(launch: Launch, cluster: Cluster) -> Iterator[Finding]:
    """Yield a finding for each thing that the manifests cannot express or carry."""
    access = launch.access
    if access.ulimits:
        message = f"a pod cannot set ulimits, and this target asks for {', '.join(access.ulimits)}"
        yield Finding("bad-input", "info", "--print", message, "Set them in the node's runtime.")
    if cluster.resource and not access.cards and launch.command.config_arguments is None:
        where = launch.server.config_flag or ""
        message = "this file was not found, so the number of cards comes from the arguments alone"
        yield Finding("bad-input", "warning", where, message, "List the cards with `--gpus`.")
    files = _read_small_files(launch)
    for source, place in access.argument_mounts:
        if place not in files:
            message = "it is mounted from the node, which must have it at this path"
            fix = (
                f"Copy it to each node, or put it beside the model and name it {MODEL_FOLDER}/NAME."
            )
            yield Finding("bad-input", "warning", source, message, fix)


def _read_small_files(launch: Launch) -> dict[str, bytes]:
    """Return the host files of the arguments that fit a ConfigMap, by their place in the pod."""
    command, files, room = launch.command, {}, MAX_CONFIG_MAP_BYTES
    for source, place in launch.access.argument_mounts:
        path = Path(source)
        if not path.is_file() or path.stat().st_size > room:
            continue
        content = read_bytes(path, limit=room)
        holds_secret = b"PRIVATE KEY-----" in content
        if place == command.value(launch.server.config_flag):
            flags = {argument.flag for argument in command.config_arguments or ()}
            holds_secret = not flags.isdisjoint(launch.server.secret_flags)
        if holds_secret:
            raise InputError(
                "it holds a secret, which the printed ConfigMap would show",
                "Pass a key with `--env NAME`, which reads a Secret. For a file, name a path in "
                "the pod, and add the Secret's volume to the manifest.",
                where=source,
            )
        files[place] = content
        room -= len(content)
    return files


def _describe_config_map(contents: list[bytes]) -> Node:
    """Keep each file as text where it is UTF-8, so that a team can read and edit it."""
    text, binary = {}, {}
    for index, content in enumerate(contents):
        try:
            text[f"file-{index}"] = content.decode()
        except UnicodeDecodeError:
            binary[f"file-{index}"] = base64.b64encode(content).decode()
    return omit_empty({"data": text, "binaryData": binary})


def _plan_storage(launch: Launch, cluster: Cluster, in_config_map: list[str]) -> _Storage:
    access, storage = launch.access, _Storage()
    if cluster.claim:
        claim = {"persistentVolumeClaim": {"claimName": cluster.claim.name, "readOnly": True}}
        storage.add("model", claim, MODEL_FOLDER, subPath=cluster.claim.sub_path, readOnly=True)
    for index, place in enumerate(in_config_map):
        config_map = {"configMap": {"name": launch.name}}
        storage.add("files", config_map, place, subPath=f"file-{index}", readOnly=True)
    for volume in access.all_mounts:
        if volume.target not in in_config_map:
            storage.add_host_path(volume.source, volume.target, read_only=volume.read_only)
    if cluster.privileged:
        for device in access.devices:
            storage.add_host_path(device, device, read_only=False)
    if access.shared_memory and access.ipc != "host":
        # Docker's `16g` is Kubernetes's `16Gi`.
        memory = {"medium": "Memory", "sizeLimit": f"{access.shared_memory.upper()}i"}
        storage.add("shm", {"emptyDir": memory}, "/dev/shm")
    return storage


def _describe_container(
    launch: Launch, cluster: Cluster, start_seconds: int, mounts: list[Node]
) -> Node:
    access, endpoint = launch.access, launch.inner_endpoint
    scheme = "HTTPS" if endpoint.uses_tls else None
    request = omit_empty({"path": launch.server.health_path, "port": "http", "scheme": scheme})
    probe = {"httpGet": request, "periodSeconds": PROBE_SECONDS, "timeoutSeconds": PROBE_SECONDS}
    takes_device_files = cluster.privileged and bool(access.devices)
    security: dict[str, object] = {
        "privileged": takes_device_files or None,
        "capabilities": omit_empty({"add": list(access.capabilities)}),
    }
    if "seccomp=unconfined" in access.security_options:
        security["seccompProfile"] = {"type": "Unconfined"}
    limits, env = {}, dict(launch.env)
    if takes_device_files:
        env = {**access.env, **env}
    elif cluster.resource:  # The plugin chooses the cards, so `--gpus` only says how many.
        limits[cluster.resource] = max(len(access.cards), launch.server.card_count(launch.command))

    # The node's probes and the Service come from outside loopback.
    arguments = replace(launch, address="0.0.0.0").arguments
    container = {
        "name": "server",
        "image": launch.image,
        "imagePullPolicy": "IfNotPresent",
        "args": escape_dollars(arguments),
        "env": [_describe_variable(launch.name, name, value) for name, value in env.items()],
        "ports": [{"name": "http", "containerPort": endpoint.port}],
        "resources": omit_empty({"limits": limits}),
        "securityContext": omit_empty(security),
        "volumeMounts": mounts,
        "startupProbe": {**probe, "failureThreshold": max(1, start_seconds // PROBE_SECONDS)},
        "readinessProbe": probe,
        "livenessProbe": {**probe, "failureThreshold": 6},
    }
    return omit_empty(container)


def _describe_variable(secret: str, name: str, value: str | None) -> Node:
    if value is None:
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": name}}}
    return {"name": name, "value": escape_dollars(value)}
