"""xgrammar's CUDA kernel: torch's JIT beside our prebuild. Run `python -m benchmarks.prebuild`.

Both use the same torch and nvcc, for the architectures of `cuda-a800`. The JIT gets the one patch
without which it refuses to start with no device; the prebuild gets the recipe's patches.
"""

import argparse
import json
import resource
import statistics
import tempfile
import zipfile
from pathlib import Path

from builder.context.prebuild_request import prebuild_request
from builder.locations import SearchPath
from builder.recipe.lock import current_lock
from builder.recipe.targets import load_target
from tests.support.environments import conda_environment, wheel, wheel_python
from tests.support.extensions import Environment

LOADS = 5
PINNED = ("torch", "xgrammar", "transformers", "ninja", "setuptools")
# Prints the wall seconds of the kernel module's import, once torch and xgrammar are imported.
FIRST_USE = """
    import importlib, time, torch.utils.cpp_extension, xgrammar
    start = time.perf_counter()
    importlib.import_module({module!r})
    print(time.perf_counter() - start)
    torch.ops.xgrammar.apply_token_bitmask_inplace_cuda
"""
COMPILE_ENVIRONMENT = """
    import json, pathlib, sys
    sys.path.append("agent.pyz")
    from builder.agent.prebuild.environment import compile_environment
    toolchain = pathlib.Path({toolchain!r})
    print(json.dumps(compile_environment({compiler!r}, {architectures!r}, toolchain)))
"""


def cpu_seconds(work):
    """What `work` returns, and the CPU seconds of the processes that it ran."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def last_line(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def measure(target, environment, toolchain):
    """Theirs and ours, for the first use in wall seconds and for the compile in CPU seconds."""
    recipe = target.recipe
    (module,) = recipe.prebuild.modules
    first_use = FIRST_USE.format(module=module)

    def patch(patches):
        request = {"action": "apply", "patches": [each.as_json() for each in patches]}
        assert "error" not in environment.agent("patch", request), environment.log

    patch(each for each in target.patches if each.id == "xgrammar-prebuilt-loader")
    request = {**prebuild_request(target), "toolchain": str(toolchain)}
    variables = last_line(environment.run(COMPILE_ENVIRONMENT.format(**request)))
    last_line(environment.run("import xgrammar; print(0)"))  # Bytecode, for both sides.
    jit, jit_cpu = cpu_seconds(lambda: last_line(environment.run(first_use, **variables)))

    patch(each for each in target.patches if each.package == "xgrammar")
    answer, prebuild_cpu = cpu_seconds(lambda: environment.agent("prebuild", request))
    assert "error" not in answer, environment.log
    environment.finish()
    loads = [last_line(environment.run(first_use, BUILDER_JIT="deny")) for _ in range(LOADS)]
    return (jit, statistics.median(loads)), (jit_cpu, prebuild_cpu)


def compare(python=None, toolchain=None):
    """Print the time of the first use and of the compile, both ways."""
    target = load_target("cuda-a800", SearchPath.default())
    packages = current_lock(target).packages
    pins = {name: f"{name}=={packages[name].version}" for name in PINNED}
    python = python or wheel_python(*pins.values())
    toolchain = toolchain or conda_environment(*target.recipe.prebuild.toolchain)
    with tempfile.TemporaryDirectory() as folder:
        environment = Environment(Path(folder), python.absolute())
        with zipfile.ZipFile(wheel(pins["xgrammar"])) as archive:
            archive.extractall(environment.site_packages)
        first_use, compiling = measure(target, environment, toolchain)
    rows = {"first use, seconds": first_use, "compile, CPU seconds with imports": compiling}
    for name, (theirs, ours) in rows.items():
        print(f"{name}: torch's JIT {theirs:.3f}, ours {ours:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, help="of a venv with CUDA torch and xgrammar")
    parser.add_argument("--toolchain", type=Path, help="a conda prefix with nvcc")
    compare(**vars(parser.parse_args()))
