"""Starts an image on a simulated card as a cluster would, apart from the seal's own proof."""

import re
from contextlib import contextmanager
from dataclasses import replace

from builder.engine.protocol import Container
from builder.image.agent import ARBITRARY_USER
from builder.progress import Progress
from builder.seal import sweep, traffic
from builder.seal.model_facts import model_facts
from builder.serve.servable import prepare
from builder.serve.simulation import simulated
from builder.serve.simulation_mount import TIMING_SEED
from builder.serve.trial import trial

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
def confined_start(engine, image, model, card, arguments=(), mounts=()):
    """As an unknown user on a read-only root, with timings that the seal never saw."""
    servable = prepare(engine, image, model, arguments, loads_weights=False)
    servable = simulated(engine, servable, card, Progress())
    env = {**servable.access.env, TIMING_SEED: "99"}
    access = replace(servable.access, mounts=(*servable.access.mounts, *mounts), env=env)
    with trial(engine, servable, access, 3600, image, confined_as=ARBITRARY_USER) as server:
        yield server


def unseen_traffic(engine, server, model, seed):
    """No round of a seal has a number as high as these."""
    vision = model_facts(engine, server.servable.image, model).has_vision
    limit = server.models[0]["max_model_len"]
    kinds = traffic.built_in(7 + seed, limit, vision=vision, calls=False, simulated=True)
    kinds += sweep.pictures(f"unseen {seed}") if vision else []
    return [*kinds, *sweep.random_traffic(f"unseen {seed}", limit, sweep.step_tokens(()))]
