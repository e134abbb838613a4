"""What each Python does first in a sealed image: fill the caches with what fits this start.

Kernels are keyed by their content, so every process gets them. Traced graphs are not: vLLM's key
omits the quantised layers and some arguments, and a graph is loaded with its guards off. Only a
server whose start matches the seal gets those.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from . import caches, compile_log, device, seal
from .comparison import Start, StartDifference, describe_start, find_differences
from .seeding import copy_once, list_files
from .server import StoredProfile


def begin(state: str) -> None:
    """Prepares the caches. Never raises: Python would print a traceback, and go on all the same."""
    try:
        words = os.fsdecode(Path("/proc/self/cmdline").read_bytes()).split("\0")[:-1]
        server = StoredProfile.stored(state)
        arguments = server.arguments_of(words)
        if arguments is not None:
            _log_server(server, arguments)
        if seal.is_sealed(state):
            _use_seal(Path(state), server, arguments)
        if arguments is not None:
            caches.create_directories()
    except (OSError, ValueError, LookupError, TypeError) as error:
        _say(f"the sealed kernels are not in use: {error}. They need `--tmpfs /tmp:exec`.")


def _log_server(server: StoredProfile, arguments: list[str]) -> None:
    command = server.parse(arguments)
    compile_log.record(
        "server",
        arguments=command.redacted_arguments(),
        options=server.config_file_settings(command),
        variables=server.variables(os.environ),
    )


def _use_seal(state: Path, server: StoredProfile, arguments: list[str] | None) -> None:
    record = json.loads((state / seal.RECORD).read_bytes())
    if record["schema"] > seal.SCHEMA:
        _say(f"the seal has format {record['schema']}, and this guard reads format {seal.SCHEMA}.")
        return
    sealed = _SealedFiles(state / seal.STORED_KERNELS, Path(os.environ[seal.VARIABLE]), record)
    if arguments is None:
        sealed.copy_kernels()
    elif seal.is_warm_up():  # For a further card, whose traces join those of the first.
        sealed.copy_kernels()
        sealed.copy_traces()
    else:
        _start_server(sealed, server, arguments)


def _start_server(sealed: _SealedFiles, server: StoredProfile, arguments: list[str]) -> None:
    """Reports how this start differs from the seal, and gives the server only what fits."""
    start = describe_start(server, sealed.record, arguments)
    differences = find_differences(server, sealed.record, start)
    differences += sealed.find_unused(server)
    for difference in differences:
        _say(f"this image was sealed for {difference}")
    is_match = not any(difference.shapes_graphs for difference in differences)
    os.environ[seal.START_VARIABLE] = seal.MATCHES if is_match else seal.DIFFERS
    if not is_match:
        _drop_pinned_arguments(sealed.record.get("pinned", ()))
    sealed.copy_kernels()
    if is_match:
        sealed.copy_traces()
    elif sealed.hide_traces(server, start):
        _say("the sealed graphs are left out, so the server traces the model again.")
        for difference in differences:
            compile_log.record("graphs-left-out", what=difference.subject)


def _drop_pinned_arguments(pinned: list[str]) -> None:
    """Removes the arguments that the seal added. They fit only the sealed model and card."""
    if not pinned:
        return
    for index in range(len(sys.argv)):
        if sys.argv[index : index + len(pinned)] == pinned:
            del sys.argv[index : index + len(pinned)]
            _say(f"the seal's own `{' '.join(pinned)}` is left out of this start.")
            return


class _SealedFiles:
    """The files of a seal, and the writable directory that they are copied to."""

    def __init__(self, stored: Path, kernels: Path, record: dict[str, Any]) -> None:
        self.stored, self.kernels, self.record = stored, kernels, record
        sealed_on, features = record["device"], {*device.cpu_features()}
        self._runs_on_this_cpu = {*sealed_on["cpu_features"]} <= features
        self._lacking_features = sorted({*sealed_on.get("host_cpu_features", ())} - features)

    def copy_kernels(self) -> None:
        if self._runs_on_this_cpu:
            copy_once(self.stored, self.kernels, self.record["id"], self._is_usable_kernel)

    def copy_traces(self) -> None:
        copy_once(self.stored, self.kernels, f"{self.record['id']}-traces", caches.is_trace)

    def hide_traces(self, server: StoredProfile, start: Start) -> bool:
        """Moves the server's caches that hold traces to a directory of this start's own.

        Not copying them would not do: a matching start may have used the same volume. Returns
        whether the seal has any traces.
        """
        tops = {name.split("/")[0] for name in list_files(self.stored) if caches.is_trace(name)}
        identity = json.dumps(start._replace(model={**start.model, "weights": ""}), sort_keys=True)
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        own = self.kernels / caches.OTHER_STARTS / digest
        for variable, directory in server.profile["caches"].items():
            if directory in tops and self._is_in_use(variable):
                os.environ[variable] = str(own / directory)
        if tops and self._runs_on_this_cpu:

            def is_wanted(name: str) -> bool:
                return name.split("/")[0] in tops and self._is_usable_kernel(name)

            copy_once(self.stored, own, self.record["id"], is_wanted)
        return bool(tops)

    def find_unused(self, server: StoredProfile) -> list[StartDifference]:
        """Lists the reasons why sealed files go unused in a start that may otherwise match."""
        found = []
        directories = {**caches.directories(), **server.profile["caches"]}
        for variable, directory in directories.items():
            if (self.stored / directory).is_dir() and not self._is_in_use(variable):
                subject = f"other variables: {variable} points away from the sealed kernels"
                found.append(StartDifference(subject, "Leave it as it is.", shapes_graphs=False))
        if self._lacking_features and self._runs_on_this_cpu:
            count = sum(map(caches.is_host_code, list_files(self.stored)))
            if count:
                subject = (
                    f"another device: {self.record['device']['cpu']}, and this CPU lacks "
                    f"{' '.join(self._lacking_features)}, so {count} of its files are left out"
                )
                advice = "To serve with no compiles, seal on a host with this CPU or an older one."
                found.append(StartDifference(subject, advice, shapes_graphs=False))
        return found

    def _is_usable_kernel(self, name: str) -> bool:
        is_for_another_cpu = bool(self._lacking_features) and caches.is_host_code(name)
        return not (caches.is_trace(name) or is_for_another_cpu)

    def _is_in_use(self, variable: str) -> bool:
        """Tells whether a cache variable still points into the kernels directory."""
        return Path(os.environ.get(variable, "")).is_relative_to(self.kernels)


def _say(text: str) -> None:
    print(f"builder: {text}", file=sys.stderr, flush=True)
