"""vLLM and xgrammar together can answer a JSON-schema request. No server has to start for this."""

from __future__ import annotations

from builder.agent.checks.imports import NO_TORCH, vllm_import
from builder.agent.checks.loading import failed_load
from builder.agent.checks.plan import CheckPlan, CheckResult, Fault
from builder.agent.checks.trial import Job, Trials, script_source

# All that the script's schema allows, with a vocabulary that has no white space.
_VALID_REPLIES = ('{"ok":false}', '{"ok":true}')
_MAX_ERROR_LENGTH = 300


def jobs(plan: CheckPlan) -> list[Job]:
    if not plan.packages.keys() >= {"vllm", "xgrammar"}:
        return []
    server = vllm_import(plan) or "vllm"
    return [Job("module", server), Job("script", script_source("guided_json"), after=server)]


def check(plan: CheckPlan, trials: Trials) -> CheckResult:
    planned = jobs(plan)
    if not planned:
        return CheckResult("the image does not have both vLLM and xgrammar", skipped=True)
    if trials.torch.errors:
        return NO_TORCH
    server, trial = (trials[job] for job in planned)
    pair = f"vLLM {plan.packages['vllm']} and xgrammar {plan.packages['xgrammar']}"
    if trial.compiles:
        return CheckResult("a compile would have to finish first", skipped=True)
    if trial.errors and trial.errors[:1] == server.errors[:1]:
        return CheckResult("vLLM does not import", skipped=True)
    if trial.errors:
        fault = failed_load(trial.errors, "xgrammar", plan)
        return CheckResult(f"requests are guided by {pair}", [fault], total=1)
    if "unknown" in trial.answer:
        reason = f"builder does not know this vLLM's interface: {trial.answer['unknown']}"
        return CheckResult(reason, skipped=True)
    if trial.answer.get("reply") in _VALID_REPLIES:
        return CheckResult(f"{pair} keep a reply to its schema, on the CPU")

    if "mismatch" in trial.answer:
        problem = " ".join(trial.answer["mismatch"].split())[:_MAX_ERROR_LENGTH]
    else:
        problem = f"the reply {trial.answer['reply']!r} does not fit the schema"
    # As with a server that fails a request, it is no excuse that the base fails too.
    fault = Fault("guided-json-broken", "xgrammar", f"with {pair}: {problem}", ours=True)
    return CheckResult("a JSON-schema request fails", [fault])
