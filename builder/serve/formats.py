"""Writes a launch as a shell command, a Compose file or a Kubernetes manifest."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import yaml

from builder.serve.access import Access
from builder.serve.launch import Launch

_PROBE_SECONDS = 10


def as_command(launch: Launch, client: Sequence[str], flags: Sequence[str]) -> str:
    lines = [[*client, "run", "--detach", f"--name={launch.name}"], *([flag] for flag in flags)]
    lines.append([launch.image, *launch.arguments])
    return " \\\n  ".join(map(shlex.join, lines)) + "\n"


def as_compose(launch: Launch, start_seconds: int) -> str:
    access = launch.access
    service = {
        "image": launch.image,
        "command": launch.arguments,
        "environment": {**access.env, **launch.env},
        "network_mode": "host" if launch.host_network else None,
        "ports": [] if launch.host_network else [launch.published],
        "volumes": [
            {"type": "bind", "source": source, "target": target, "read_only": True}
            for source, target in access.mounts
        ],
        "devices": [f"{path}:{path}" for path in access.devices],
        "group_add": [str(number) for number in access.groups],
        "security_opt": list(access.security_options),
        "ulimits": {name: _limits(limit) for name, limit in access.ulimits.items()},
        "shm_size": access.shared_memory,
        "deploy": access.gpus and {"resources": {"reservations": {"devices": [_cards(access)]}}},
        "healthcheck": {
            "test": ["CMD", *_health_command(launch)],
            "interval": f"{_PROBE_SECONDS}s",
            "timeout": f"{_PROBE_SECONDS}s",
            "start_period": f"{start_seconds}s",
        },
        "restart": "unless-stopped",
    }
    return _dump(_with_plain_dollars({"services": {launch.name: _filled(service)}}))


def as_kubernetes(launch: Launch, start_seconds: int) -> str:
    """A Deployment and its Service. The pod has an address of its own, so no port is mapped."""
    access, labels = launch.access, {"app.kubernetes.io/name": launch.name}
    paths = [*access.mounts, *((device, device) for device in access.devices)]
    volumes: list[Any] = [
        {"name": f"host-{index}", "hostPath": {"path": source}}
        for index, (source, _) in enumerate(paths)
    ]
    mounts: list[Any] = [
        {"name": f"host-{index}", "mountPath": target, "readOnly": index < len(access.mounts)}
        for index, (_, target) in enumerate(paths)
    ]
    if access.shared_memory:
        memory = {"medium": "Memory", "sizeLimit": _quantity(access.shared_memory)}
        volumes.append({"name": "shm", "emptyDir": memory})
        mounts.append({"name": "shm", "mountPath": "/dev/shm"})

    pod = {
        # A Service named `vllm` would otherwise set VLLM_PORT, which vLLM reads as its own.
        "enableServiceLinks": False,
        "hostNetwork": launch.host_network or None,
        "securityContext": _filled({"supplementalGroups": list(access.groups)}),
        "containers": [_container(launch, start_seconds, mounts)],
        "volumes": volumes,
    }
    deployment = {
        "replicas": 1,
        "strategy": {"type": "Recreate"},  # The old pod holds the card that the new one needs.
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": _filled(pod)},
    }
    ports = [{"name": "http", "port": launch.port, "targetPort": "http"}]
    objects = (
        ("apps/v1", "Deployment", deployment),
        ("v1", "Service", {"selector": labels, "ports": ports}),
    )
    return "---\n".join(
        _dump({"apiVersion": api, "kind": kind, "metadata": {"name": launch.name}, "spec": spec})
        for api, kind, spec in objects
    )


def _container(launch: Launch, start_seconds: int, mounts: list[Any]) -> dict[str, Any]:
    access = launch.access
    probe: dict[str, Any] = {"httpGet": {"path": launch.server.health_path, "port": "http"}}
    probe |= {"periodSeconds": _PROBE_SECONDS, "timeoutSeconds": _PROBE_SECONDS}
    count = max(
        len((access.gpus or "").split(",")),
        launch.server.card_count(launch.command),
    )
    env = {**access.env, **launch.env}
    security = {
        # Without a device plugin, only a privileged container may open a device file.
        "privileged": bool(access.devices) or None,
        "seccompProfile": "seccomp=unconfined" in access.security_options
        and {"type": "Unconfined"},
    }
    # The node's probes and the Service come from outside loopback.
    arguments = replace(launch, address="0.0.0.0").arguments
    container = {
        "name": "server",
        "image": launch.image,
        "imagePullPolicy": "IfNotPresent",
        "args": _with_plain_dollars(arguments),
        "env": [_variable(launch.name, name, value) for name, value in env.items()],
        "ports": [{"name": "http", "containerPort": launch.inner_endpoint.port}],
        "resources": {"limits": {"nvidia.com/gpu": count}} if access.gpus else None,
        "securityContext": {name: value for name, value in security.items() if value},
        "volumeMounts": mounts,
        "startupProbe": {**probe, "failureThreshold": max(1, start_seconds // _PROBE_SECONDS)},
        "readinessProbe": probe,
        "livenessProbe": {**probe, "failureThreshold": 6},
    }
    return _filled(container)


def _variable(secret: str, name: str, value: str | None) -> dict[str, Any]:
    if value is None:
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": name}}}
    return {"name": name, "value": _with_plain_dollars(value)}


def _cards(access: Access) -> dict[str, Any]:
    gpus = access.gpus or "all"
    which = {"count": "all"} if gpus == "all" else {"device_ids": gpus.split(",")}
    return {"driver": "nvidia", **which, "capabilities": ["gpu"]}


def _limits(limit: str) -> dict[str, int]:
    soft, _, hard = limit.partition(":")
    return {"soft": int(soft), "hard": int(hard or soft)}


def _health_command(launch: Launch) -> list[str]:
    """An image need not have curl."""
    host, port = launch.inner_endpoint.host, launch.inner_endpoint.port
    path = launch.server.health_path
    if launch.has_python:
        code = (
            f"import http.client as h; c = h.HTTPConnection({host!r}, {port}); "
            f"c.request('GET', {path!r}); raise SystemExit(c.getresponse().status != 200)"
        )
        return ["python3", "-S", "-c", code]
    ask = f"exec 3<>/dev/tcp/{host}/{port} && printf 'GET {path} HTTP/1.0\\r\\n\\r\\n' >&3"
    return ["bash", "-c", f'{ask} && read -r _ status _ <&3 && [ "$status" = 200 ]']


def _quantity(size: str) -> str:
    """Docker's `16g` is Kubernetes's `16Gi`."""
    return f"{size.upper()}i"


def _with_plain_dollars(value: Any) -> Any:
    """Both formats expand variables in strings, and read `$$` as one `$`."""
    if isinstance(value, dict):
        return {key: _with_plain_dollars(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_plain_dollars(item) for item in value]
    return value.replace("$", "$$") if isinstance(value, str) else value


def _filled(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value not in (None, [], {})}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# Go's YAML readers take more words for numbers and booleans than PyYAML does: 1e-5, 0o7, y.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+.]*\d[\w.+-]*$|[yYnN]$"), list("-+.0123456789yYnN")
)


def _dump(document: Any) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
