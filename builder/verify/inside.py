"""Has the agent run its checks in a container of the image."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from builder import __version__, memo
from builder.agent.checks import CHECKS
from builder.context.zipapp import agent_zipapp
from builder.engine.protocol import Engine, Image
from builder.errors import BuilderError, StepFailedError
from builder.faults.catalogue import catalogue
from builder.faults.report import Check, Finding
from builder.image.agent import NoPythonError, call_agent
from builder.verify.answers import CheckAnswer, ChecksAnswer, ReportedFault
from builder.verify.load_errors import name_faults

# An unknown user can see neither into /root nor beneath the tmpfs on /tmp.
_AS_OWNER = ("jit-locks",)
_USER_VARIABLES = ("LOGNAME", "USER", "LNAME", "USERNAME")

CheckRequest = Mapping[str, object]
"""The JSON that the agent's `check` command is sent."""


@dataclass(frozen=True)
class Checker:
    """Runs the agent's checks in one image."""

    engine: Engine
    image: Image
    pythons: Sequence[str] = ("python3",)
    """The first of these that the image has runs the agent."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Set over the image's own."""

    def run(self, request: CheckRequest, only: Sequence[str] = CHECKS) -> ChecksAnswer:
        """Run each check as the user that it needs. Raises StepFailedError if the agent cannot."""
        request = {**request, "command": [*self.image.entrypoint, *self.image.command]}
        for_owner = [name for name in only if name in _AS_OWNER]
        for_anyone = [name for name in only if name not in _AS_OWNER]
        answer = self._run_as_unknown_user({**request, "only": for_anyone})
        if for_owner:
            answer = answer.with_checks(*self.call({**request, "only": for_owner}).checks)
        ordered = sorted(answer.checks, key=lambda check: CHECKS.index(check.name))
        return answer.model_copy(update={"checks": tuple(ordered)})

    def run_cached(self, request: CheckRequest, only: Sequence[str]) -> ChecksAnswer:
        """Run the checks unless their answer is known, as that of a base is from build to build."""
        asked = json.dumps([request, only, dict(self.env)], sort_keys=True)
        key = (self.image.id, asked, __version__, sha256(agent_zipapp()).hexdigest())
        stored = memo.cached(
            "base-checks", *key, learn=lambda: self.run(request, only).model_dump()
        )
        return ChecksAnswer.model_validate(stored)

    def call(
        self,
        request: CheckRequest,
        *,
        as_arbitrary_user: bool = False,
        extra_env: Mapping[str, str] | None = None,
        flags: Sequence[str] = (),
    ) -> ChecksAnswer:
        """Send one request to the agent, on the first of the Pythons that the image has."""
        for python in self.pythons:
            try:
                answer = call_agent(
                    self.engine,
                    self.image.id,
                    "check",
                    dict(request),
                    as_arbitrary_user=as_arbitrary_user,
                    env={**self.env, **(extra_env or {})},
                    python=python,
                    flags=flags,
                )
                return name_faults(ChecksAnswer.model_validate(answer))
            except NoPythonError:
                if python == self.pythons[-1]:
                    raise
        raise AssertionError("the checks need a Python to try")

    def _run_as_unknown_user(self, request: CheckRequest) -> ChecksAnswer:
        """Run the checks as an unknown user, or as the image's own if the server is hidden."""
        own = {"HOME": "/", **self.image.env, **self.env}
        # With these, a fault that `any-user` reports does not fail every other check too.
        extra_env = {}
        # An image with BUILDER_HOME gives each Python process a writable HOME by itself.
        if "BUILDER_HOME" not in own and not f"{own['HOME']}/".startswith("/tmp/"):
            extra_env["HOME"] = "/tmp"
        if not any(map(own.get, _USER_VARIABLES)):
            extra_env["USER"] = "stranger"
        with_own_env = {**request, "own_env": {name: own.get(name) for name in extra_env}}
        try:
            answer = self.call(with_own_env, as_arbitrary_user=True, extra_env=extra_env)
        except StepFailedError as error:
            return _add_unreadable_fault(self.call(request), describe_error(error))
        missing = _list_missing_imports(answer)
        if missing:
            as_owner = self.call(request)
            hidden = [each for each in missing if each not in _list_missing_imports(as_owner)]
            if hidden:
                return _add_unreadable_fault(as_owner, hidden[0])
        return answer


def as_check(answer: CheckAnswer, inherited: Sequence[ReportedFault] = ()) -> Check:
    """Return an answer as a check, in which the faults `inherited` from the base are warnings."""
    findings = tuple(
        Finding(
            fault.id,
            "warning" if fault in inherited else fault.severity,
            fault.where,
            fault.message,
            fault.fix,
            inherited=fault in inherited,
        )
        for fault in answer.faults
    )
    reason = answer.reason
    count = sum(finding.inherited for finding in findings)
    if count:
        reason += f"; {count} inherited from the base"
    return Check(answer.name, reason, findings, answer.skipped)


def report_broken_python(error: StepFailedError) -> Check:
    """Return the check for an image whose Python could not run the agent."""
    finding = Finding(error.fault, "error", "python3", describe_error(error), error.remedy)
    return Check("python", "the image's Python does not run the checks", (finding,))


def describe_error(error: BuilderError) -> str:
    """Return an error's message, followed by the last line of its log."""
    tail = error.log_tail if isinstance(error, StepFailedError) else ""
    return ": ".join([error.message, *tail.splitlines()[-1:]])


def _list_missing_imports(answer: ChecksAnswer) -> list[str]:
    """Return the failed imports that may come from a directory which only its owner can read."""
    return [
        fault.message
        for check in answer.checks
        for fault in check.faults
        if check.name == "imports" and fault.id in ("missing-python-package", "file-not-readable")
    ]


def _add_unreadable_fault(answer: ChecksAnswer, symptom: str) -> ChecksAnswer:
    """Return the owner's answer, with `any-user` failed since no other user can run the server."""
    fault = ReportedFault(
        id="file-not-readable",
        where="python3",
        message=f"only the image's own user can read the server: {symptom}",
        fix=catalogue()["file-not-readable"].fix,
    )
    reason = "the other checks had to run as the image's own user"
    return answer.with_checks(CheckAnswer(name="any-user", reason=reason, faults=(fault,)))
