"""`make --seal` on a simulated A800, and then traffic that the seal never saw."""

import json
import subprocess

import jsonschema

from builder.agent.sealing.events import subjects
from builder.errors import BuilderError
from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.serve.simulation_library import calls_listed_in
from tests.support.cli import COMMAND
from tests.support.sealed_start import (
    broken_compilers,
    confined_start,
    find_wrong_token_counts,
    unseen_traffic,
)
from tests.support.simulated_card import JSON_PROMPT, SCHEMA, greedy_json

CARD = "a800-sxm4-80gb"


class SealFailedError(AssertionError):
    def __init__(self, reason, details=""):
        super().__init__(reason)
        self.details = details


def make_and_seal(target, model, tag, arguments=()):
    """Return the JSON of a `make` that passed. Its progress goes to stderr."""
    command = [COMMAND, "make", "--target", target, "--engine", "docker", "--tag", tag, "--json"]
    command += ["--model", model, "--seal", "--simulate", CARD, "--", *arguments]
    ran = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    report = json.loads(ran.stdout)
    if ran.returncode:
        error = next(each for each in report["findings"] if each["severity"] == "error")
        raise SealFailedError(f"`{error['id']}`: {error['message']}", ran.stdout)
    for check in report["checks"][-2:]:
        print(f"{check['name']}: {check['reason']}", flush=True)
    for finding in report["findings"]:
        print(f"{finding['id']}: {finding['where']}: {finding['message']}", flush=True)
    return report


def require_unseen_traffic(engine, image, model, scratch, json_prompt=JSON_PROMPT):
    """Serve under `deny` with broken compilers and libcuda elsewhere, and check the answers."""
    card, mounts = load_card(CARD, SearchPath.default()), broken_compilers(engine, image, scratch)
    start = confined_start(engine, image, model, card, mounts=mounts, env={"BUILDER_JIT": "deny"})
    try:
        with start as server:
            batches = unseen_traffic(engine, server, model, seed=1)
            server.send(batches)
            if "JSON schema" in (batch.name for batch in batches):
                for among in (0, 64):
                    jsonschema.validate(greedy_json(server, among, json_prompt), SCHEMA)
    except BuilderError as error:
        reason = f"unseen traffic failed with `{error.fault}`: {error.message}"
        raise SealFailedError(reason, error.remedy) from error
    print(f"unseen: {server.answered} requests, refused: {server.refused}", flush=True)
    unmodelled = set(subjects(server.events, "unmodelled")) - calls_listed_in("harmless.txt")
    problems = {
        "compiled": server.kernels,
        "got wrong token counts": find_wrong_token_counts(server, batches),
        "made calls that are not modelled": unmodelled,
    }
    for problem, instances in problems.items():
        if instances:
            raise SealFailedError(f"unseen traffic {problem}: {instances}")
