"""Has the agent run its checks in a container of the image."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from hashlib import sha256

from builder import __version__, memo
from builder.agent.checks import CHECKS
from builder.agent.checks.plan import Fault, Result
from builder.agent.protocol import Json
from builder.context.zipapp import agent_zipapp
from builder.engine.protocol import Engine, Image
from builder.errors import BuilderError, StepFailedError
from builder.faults.catalogue import catalogue
from builder.faults.report import Check, Finding
from builder.image.agent import NoPythonError, call_agent
from builder.verify.load_errors import judged

# An unknown user can see neither into /root nor beneath the tmpfs on /tmp.
_AS_OWNER = ("jit-locks",)
_USER_VARIABLES = ("LOGNAME", "USER", "LNAME", "USERNAME")


@dataclass(frozen=True)
class Checker:
    """Runs the agent's checks in one image."""

    engine: Engine
    image: Image
    pythons: Sequence[str] = ("python3",)
    """The first of these that the image has runs the agent."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Set over the image's own."""

    def run(self, request: Json, only: Sequence[str] = CHECKS) -> Json:
        """The agent's `accelerator` and `checks`. Raises StepFailedError if it cannot run."""
        request = {**request, "command": [*self.image.entrypoint, *self.image.command]}
        answer = self._as_anyone({**request, "only": [n for n in only if n not in _AS_OWNER]})
        if as_owner := [name for name in only if name in _AS_OWNER]:
            answer["checks"] += self.call({**request, "only": as_owner})["checks"]
        answer["checks"].sort(key=lambda result: CHECKS.index(result["name"]))
        return answer

    def remembered(self, request: Json, only: Sequence[str]) -> Json:
        """For a base, which stays the same from build to build."""
        asked = json.dumps([request, only, dict(self.env)], sort_keys=True)
        key = (self.image.id, asked, __version__, sha256(agent_zipapp()).hexdigest())
        return memo.cached("base-checks", *key, learn=lambda: self.run(request, only))

    def call(
        self,
        request: Json,
        *,
        as_arbitrary_user: bool = False,
        lent: Mapping[str, str] | None = None,
        flags: Sequence[str] = (),
    ) -> Json:
        for python in self.pythons:
            try:
                answer = call_agent(
                    self.engine,
                    self.image.id,
                    "check",
                    request,
                    as_arbitrary_user=as_arbitrary_user,
                    env={**self.env, **(lent or {})},
                    python=python,
                    flags=flags,
                )
                return judged(answer)
            except NoPythonError:
                if python == self.pythons[-1]:
                    raise
        raise AssertionError("the checks need a Python to try")

    def _as_anyone(self, request: Json) -> Json:
        """As an unknown user; or, if the server is hidden from one, as the image's own."""
        own = {"HOME": "/", **self.image.env, **self.env}
        # An image with BUILDER_HOME gives each Python process a writable HOME by itself.
        has_home = "BUILDER_HOME" in own or f"{own['HOME']}/".startswith("/tmp/")
        lent = {} if has_home else {"HOME": "/tmp"}
        lent |= {} if any(map(own.get, _USER_VARIABLES)) else {"USER": "stranger"}
        aided = {**request, "own_env": {name: own.get(name) for name in lent}}
        try:
            answer = self.call(aided, as_arbitrary_user=True, lent=lent)
        except StepFailedError as error:
            return _with_barrier(self.call(request), explained(error))
        if unseen := _absences(answer):
            as_owner = self.call(request)
            if hidden := [message for message in unseen if message not in _absences(as_owner)]:
                return _with_barrier(as_owner, hidden[0])
        return answer


def as_check(result: Json, inherited: Sequence[Json] = ()) -> Check:
    """`inherited` holds those of its faults that the base has too."""
    findings = tuple(
        Finding(
            fault["id"],
            "warning" if fault in inherited else fault["severity"],
            fault["where"],
            fault["message"],
            fault["fix"],
            inherited=fault in inherited,
        )
        for fault in result["faults"]
    )
    reason = result["reason"]
    if count := sum(finding.inherited for finding in findings):
        reason += f"; {count} inherited from the base"
    return Check(result["name"], reason, findings, result["skipped"])


def could_not_run(error: StepFailedError) -> Check:
    finding = Finding(error.fault, "error", "python3", explained(error), error.remedy)
    return Check("python", "the image's Python does not run the checks", (finding,))


def explained(error: BuilderError) -> str:
    tail = error.log_tail if isinstance(error, StepFailedError) else ""
    return ": ".join([error.message, *tail.splitlines()[-1:]])


def _absences(answer: Json) -> list[str]:
    """Failed imports that may come from a folder which only its owner can read."""
    return [
        fault["message"]
        for result in answer["checks"]
        for fault in result["faults"]
        if result["name"] == "imports"
        and fault["id"] in ("missing-python-package", "file-not-readable")
    ]


def _with_barrier(answer: Json, symptom: str) -> Json:
    message = f"the server is within reach of the image's own user alone: {symptom}"
    fault = Fault("file-not-readable", "python3", message, catalogue()["file-not-readable"].fix)
    result = Result("the other checks had to run as the image's own user", [fault])
    others = [check for check in answer["checks"] if check["name"] != "any-user"]
    return {**answer, "checks": [*others, {"name": "any-user", **asdict(result)}]}
