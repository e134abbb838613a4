"""Starts an image as a cluster would, apart from the seal's own proof."""

import re
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

from builder.agent.guard.device import SIMULATED_CARD
from builder.engine.protocol import Container
from builder.image.agent import ARBITRARY_USER
from builder.progress import Progress
from builder.seal.model_facts import read_model_facts
from builder.seal.workload import read_workload
from builder.serve.device import Conditions, HostDevice, SimulatedDevice
from builder.serve.servable import prepare
from builder.serve.trial import start_trial

_FIND_COMPILERS = """
{
    for name in gcc g++ as ld nvcc ninja hipcc ld.lld; do command -v $name; done
    find /opt /usr -type f \\( -name 'ptxas*' -o -name nvcc \\) -perm -u+x
} | while read -r program; do echo "$(readlink -f "$program") $program"; done
"""
# Triton's key holds what `ptxas --version` or `ld.lld --version` prints, so that answer stays.
_BROKEN = "#!/bin/sh\n[ \"$1\" = --version ] || exit 99\ncat <<'END'\n{}END\n"


def broken_compilers(engine, image, folder):
    """Mounts that put a failing script in each compiler's place."""
    mounts = []
    found = engine.run(Container(image, ["sh", "-c", _FIND_COMPILERS])).stdout
    for path, program in dict(map(str.split, found.splitlines())).items():
        script = folder / re.sub(r"\W", "-", path)
        version = engine.run(Container(image, [program, "--version"])).stdout
        script.write_text(_BROKEN.format(version))
        script.chmod(0o755)
        mounts.append((str(script), path))
    assert any("gcc" in path for _, path in mounts)
    return mounts


@contextmanager
def confined_start(engine, image, model, card, arguments=(), mounts=(), env=(), model_path=None):
    """As an unknown user on a read-only root, with other timings and libcuda elsewhere.

    With no `card` to simulate, it starts on this host's device.
    """
    device = SimulatedDevice(card) if card else HostDevice()
    servable = prepare(engine, image, model, arguments, loads_weights=not card)
    if model_path:  # `prepare` always names /model.
        words = [model_path if word == "/model" else word for word in servable.command.command]
        command = servable.server.parse_command(servable.command.entrypoint, words)
        servable, mounts = replace(servable, command=command), (*mounts, (str(model), model_path))
    conditions = Conditions(timing_seed=99, driver_directory="/usr/local/another-driver")
    servable = device.require(engine, servable, Progress())
    servable = device.attach(engine, servable, conditions, Progress())
    access = servable.access
    access = replace(access, mounts=(*access.mounts, *mounts), env={**access.env, **dict(env)})
    servable = replace(servable, access=access)
    with start_trial(engine, servable, image, 3600, user=ARBITRARY_USER) as server:
        yield server


def unseen_traffic(engine, server, model, seed):
    """No proof of a seal has a number as high as these."""
    facts = read_model_facts(engine, server.servable.image, model)
    is_simulated = SIMULATED_CARD in server.servable.access.env
    return read_workload(server, facts, is_simulated=is_simulated).proof_batches(7 + seed)


def find_wrong_token_counts(server, batches):
    """Return the batches that got another number of tokens than their requests must generate."""
    wanted, open_ended = Counter(), set()
    for batch in batches:
        for _, body, _ in batch.requests:
            if not body.get("ignore_eos"):
                open_ended.add(batch.name)
                continue
            prompts = len(body["prompt"]) if isinstance(body["prompt"][0], list) else 1
            wanted[batch.name] += prompts * body.get("n", 1) * body["max_tokens"]
    return {
        name: f"{server.generated[name]} tokens for {count}"
        for name, count in wanted.items()
        if name not in {*open_ended, *server.refused} and server.generated[name] != count
    }
