"""Writes a launch as a shell command or a Compose file, in YAML that Go's readers agree with."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence

import yaml

from builder.serve.access import Access
from builder.serve.launch import Launch

PROBE_SECONDS = 10

Node = Mapping[str, object]
"""A mapping in a YAML document."""


def as_command(launch: Launch, client: Sequence[str], flags: Sequence[str]) -> str:
    """Return the engine's `run` command, with one flag on each line."""
    lines = [[*client, "run", "--detach", f"--name={launch.name}"], *([flag] for flag in flags)]
    lines.append([launch.image, *launch.arguments])
    return " \\\n  ".join(map(shlex.join, lines)) + "\n"


def as_compose(launch: Launch, start_seconds: int) -> str:
    """Return a Compose file with one service."""
    access = launch.access
    service = {
        "image": launch.image,
        "command": launch.arguments,
        "environment": {**access.env, **launch.env},
        "network_mode": "host" if launch.host_network else None,
        "ports": [] if launch.host_network else [launch.published],
        "volumes": [{"type": "bind", **volume._asdict()} for volume in access.all_mounts],
        "devices": [f"{path}:{path}" for path in access.devices],
        "group_add": [str(number) for number in access.groups],
        "cap_add": list(access.capabilities),
        "security_opt": list(access.security_options),
        "ulimits": {name: _describe_limit(limit) for name, limit in access.ulimits.items()},
        "ipc": access.ipc,
        "shm_size": access.own_shared_memory,
        "deploy": _reserve_cards(access) if access.gpus else None,
        "healthcheck": {
            "test": ["CMD", *_health_command(launch)],
            "interval": f"{PROBE_SECONDS}s",
            "timeout": f"{PROBE_SECONDS}s",
            "start_period": f"{start_seconds}s",
        },
        "restart": "unless-stopped",
    }
    return dump_yaml(escape_dollars({"services": {launch.name: omit_empty(service)}}))


def _reserve_cards(access: Access) -> Node:
    which: Node = {"device_ids": list(access.cards)} if access.cards else {"count": "all"}
    cards = {"driver": "nvidia", **which, "capabilities": ["gpu"]}
    return {"resources": {"reservations": {"devices": [cards]}}}


def _describe_limit(limit: str) -> dict[str, int]:
    soft, _, hard = limit.partition(":")
    return {"soft": int(soft), "hard": int(hard or soft)}


def _health_command(launch: Launch) -> list[str]:
    """Return a health check that uses the image's Python or bash, since it need not have curl."""
    endpoint, path = launch.inner_endpoint, launch.server.health_path
    host, port = endpoint.host, endpoint.port
    if not launch.has_python:
        ask = f"exec 3<>/dev/tcp/{host}/{port} && printf 'GET {path} HTTP/1.0\\r\\n\\r\\n' >&3"
        return ["bash", "-c", f'{ask} && read -r _ status _ <&3 && [ "$status" = 200 ]']
    connect = f"c = h.HTTPConnection({host!r}, {port})"
    if endpoint.uses_tls:  # The certificate is for the server's public name.
        context = "context=ssl._create_unverified_context()"
        connect = f"import ssl; c = h.HTTPSConnection({host!r}, {port}, {context})"
    code = (
        f"import http.client as h; {connect}; "
        f"c.request('GET', {path!r}); raise SystemExit(c.getresponse().status != 200)"
    )
    return ["python3", "-S", "-c", code]


def escape_dollars(value: object) -> object:
    """Double each `$` in the strings of `value`, as Compose and Kubernetes expand variables."""
    if isinstance(value, dict):
        return {key: escape_dollars(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape_dollars(item) for item in value]
    return value.replace("$", "$$") if isinstance(value, str) else value


def omit_empty(mapping: Node) -> Node:
    """Return the mapping without the keys that have no value."""
    return {key: value for key, value in mapping.items() if value not in (None, [], {})}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Write text of several lines as a block, so that a file in a ConfigMap stays readable."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)
# Go's YAML readers take more words for numbers and booleans than PyYAML does: 1e-5, 0o7, y.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+.]*\d[\w.+-]*$|[yYnN]$"), list("-+.0123456789yYnN")
)


def dump_yaml(document: object) -> str:
    """Return one YAML document, with its keys in the order given."""
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
