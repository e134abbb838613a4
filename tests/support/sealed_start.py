"""Starts an image on a simulated card as a cluster would, apart from the seal's own proof."""

import re
from contextlib import contextmanager
from dataclasses import replace

from builder.engine.protocol import Container
from builder.image.agent import ARBITRARY_USER
from builder.progress import Progress
from builder.seal.model_facts import read_model_facts
from builder.seal.workload import read_workload
from builder.serve.device import Conditions, SimulatedDevice
from builder.serve.servable import prepare
from builder.serve.trial import start_trial

_FIND_COMPILERS = """
for name in gcc g++ as ld nvcc ninja; do command -v $name; done | xargs readlink -f
find /opt /usr -type f -name 'ptxas*' -perm -u+x
"""
# Triton's key holds what `ptxas --version` prints, so that answer stays.
_BROKEN = "#!/bin/sh\n[ \"$1\" = --version ] || exit 99\ncat <<'END'\n{}END\n"


def broken_compilers(engine, image, folder):
    """Mounts that put a failing script in each compiler's place."""
    mounts = []
    for path in set(engine.run(Container(image, ["sh", "-c", _FIND_COMPILERS])).stdout.split()):
        script = folder / re.sub(r"\W", "-", path)
        script.write_text(_BROKEN.format(engine.run(Container(image, [path, "--version"])).stdout))
        script.chmod(0o755)
        mounts.append((str(script), path))
    assert any("ptxas" in path for _, path in mounts)
    return mounts


@contextmanager
def confined_start(engine, image, model, card, arguments=(), mounts=(), env=(), model_path=None):
    """As an unknown user on a read-only root, with timings that the seal never saw."""
    servable = prepare(engine, image, model, arguments, loads_weights=False)
    if model_path:  # `prepare` always names /model.
        words = [model_path if word == "/model" else word for word in servable.command.command]
        command = servable.server.parse_command(servable.command.entrypoint, words)
        servable, mounts = replace(servable, command=command), (*mounts, (str(model), model_path))
    conditions = Conditions(timing_seed=99)
    servable = SimulatedDevice(card).attach(engine, servable, conditions, Progress())
    access = servable.access
    access = replace(access, mounts=(*access.mounts, *mounts), env={**access.env, **dict(env)})
    servable = replace(servable, access=access)
    with start_trial(engine, servable, image, 3600, user=ARBITRARY_USER) as server:
        yield server


def unseen_traffic(engine, server, model, seed):
    """No proof of a seal has a number as high as these."""
    facts = read_model_facts(engine, server.servable.image, model)
    return read_workload(server, facts, is_simulated=True).proof_batches(7 + seed)
