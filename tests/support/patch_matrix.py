"""Runs every shipped patch against upstream's releases, and writes docs/patch-releases.md.

python -m tests.support.patch_matrix                 every release; rewrites the table
python -m tests.support.patch_matrix vllm==0.36.0    these releases; prints their cells
"""

import hashlib
import itertools
import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from packaging.version import Version

from builder.engine.protocol import Container
from builder.recipe.patches import load_patch, patch_folders
from tests.standins.dtk.build import standin
from tests.support.cli import builder
from tests.support.engines import engine_of
from tests.support.patching import (
    A800_PATCHES,
    HIP_PATCHES,
    KERNEL,
    REPOSITORY,
    SHIPPED_ONLY,
    Site,
    failed_cases,
    is_plain_case,
    patched_release,
    run_kernels_on_cpu,
    shipped_specs,
)
from tests.support.platforms import check_exclusivity
from tests.support.releases import install_release, published_versions, release_sources

DOCS = REPOSITORY / "docs" / "patch-releases.md"
TABLE = re.compile(r"(?s)(?<=<!-- matrix -->\n).*?(?=<!-- end of matrix -->)")
# The releases in the vendors' and our images. The newest is added to them.
VLLM = ("0.7.2", "0.8.5", "0.9.2", "0.11.0", "0.17.0", "0.18.1", "0.19.1")
GOOD = ("applied", "not-needed", "out-of-range")


def all_releases():
    vllm = dict.fromkeys([*VLLM, published_versions("vllm")[-1]])
    xgrammar = published_versions("xgrammar")
    return [("xgrammar", version) for version in xgrammar] + [("vllm", version) for version in vllm]


def patches_of(package):
    names = patch_folders(SHIPPED_ONLY, "source")
    return [name for name in names if load_patch(name, SHIPPED_ONLY).package == package]


def cells_of(release):
    """Applies all of the package's patches together, audits them, and reverts them."""
    package, version = release
    specs = shipped_specs(*patches_of(package), accelerator="hip")
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch)).install_release(package, version)
        stock = site.snapshot()
        results = site.call("apply", *({**spec, "optional": True} for spec in specs))["patches"]
        passed = {found["id"]: found["probe_passed"] for found in site.audit()}
        site.states("revert")
        assert site.snapshot() == stock, f"revert left {package} {version} changed"
        if package == "vllm" and passed["vllm-platform-exclusive"]:
            check_exclusivity(site, *shipped_specs("vllm-platform-exclusive", accelerator="hip"))
    return {result["id"]: _cell(result, passed[result["id"]]) for result in results}


def _cell(result, probe_passed):
    if probe_passed or result["state"] == "out-of-range":
        return result["state"]
    return f"FAILED ({result['state']}): {result['detail'] or 'its probe fails after the others'}"


def run_matrix(releases):
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(releases, pool.map(cells_of, releases), strict=True))


def bad_cells(matrix):
    return [
        f"{name} on {package} {version}: {cell}"
        for (package, version), cells in matrix.items()
        for name, cell in cells.items()
        if cell not in GOOD
    ]


def distinct_kernels(releases):
    """One xgrammar release for each distinct .cu file: the last, whose dispatch is the newest."""
    versions = {}
    for package, version in releases:
        kernel = release_sources(package, version) / KERNEL
        if kernel.exists() and Version(version) >= Version("0.1.12"):
            versions[hashlib.sha256(kernel.read_bytes()).digest()] = version
    return list(versions.values())


def kernel_faults(versions):
    """Compiles each patched kernel for the CPU, as CUDA and as HIP code, and runs it."""
    with tempfile.TemporaryDirectory() as scratch:
        subjects = {}
        for version in versions:
            stacks = {"hip": HIP_PATCHES, "cuda": (*HIP_PATCHES, A800_PATCHES[2])}
            for kind, names in stacks.items():
                folder = patched_release(Path(scratch, version, kind), version, names, kind)
                subjects[version, kind] = (folder, kind)
        results = run_kernels_on_cpu(subjects) if subjects else {}
    faults = []
    for (version, kind), result in results.items():
        has_dispatch = Version(version) >= Version("0.1.18")
        wrong = [case for case in failed_cases(result) if has_dispatch or is_plain_case(case)]
        ran = sum(map(is_plain_case, result["cases"]))
        if wrong or ran != 120 or (has_dispatch and result["status"]):
            faults.append(f"the kernel of {version} as {kind}: status {result['status']}, {wrong}")
    return faults


def hipcc_faults(versions):
    """Patches and prebuilds each kernel with the real hipify and hipcc of the DTK stand-in."""
    if not versions:
        return []
    docker = engine_of("docker")
    with standin(docker) as base, ThreadPoolExecutor(2) as pool:
        return list(filter(None, pool.map(partial(_hipcc_fault, docker, base), versions)))


def _hipcc_fault(docker, base, version):
    with tempfile.TemporaryDirectory() as scratch:
        site = install_release("xgrammar", version, Path(scratch, "site"))
        for package in ("xgrammar", "xgrammar/kernels"):
            (site / package / "__init__.py").write_text("")  # They import the compiled binding.
        assert builder("agent", "--target", "dcu", "--out", f"{scratch}/dcu.pyz").status == 0
        agent = "python3 /mnt/dcu.pyz"
        script = f"{agent} patch apply && {agent} prebuild --arch gfx906 --json > /mnt/built.json"
        flags, variables = [f"--volume={scratch}:/mnt"], {"PYTHONPATH": "/mnt/site"}
        outcome = docker.run(Container(base, ["sh", "-c", script], env=variables, flags=flags))
        if outcome.status == 0:
            (built,) = json.loads(Path(scratch, "built.json").read_text())["prebuilt"]
            if built["architectures"] == ["gfx906"]:
                return None
    return f"hipcc on the kernel of {version}: {outcome.stderr[-2000:]}"


def markdown(matrix):
    """A table for each package, with runs of releases whose cells are the same as one row."""
    lines = []
    for package, group in itertools.groupby(matrix.items(), key=lambda item: item[0][0]):
        names = patches_of(package)
        columns = [f"`{name.removeprefix(package + '-')}`" for name in names]
        lines += ["", _row([package, *columns]), _row(["---"] * (len(names) + 1))]
        for cells, run in itertools.groupby(group, key=lambda item: item[1]):
            versions = ", ".join(version for (_, version), _ in run)
            lines.append(_row([versions, *(cells[name].replace("-", " ") for name in names)]))
    return "\n".join(lines) + "\n\n"


def documented():
    """The matrix that the docs' table shows."""
    matrix = {}
    for table in TABLE.search(DOCS.read_text())[0].strip().split("\n\n"):
        (package, *columns), _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
        names = [f"{package}-{column.strip('`')}" for column in columns]
        for versions, *cells in rows:
            row = {name: cell.replace(" ", "-") for name, cell in zip(names, cells, strict=True)}
            matrix |= {(package, version): row for version in versions.split(", ")}
    return matrix


def _row(cells):
    return f"| {' | '.join(cells)} |"


def main(arguments):
    releases = [tuple(argument.split("==")) for argument in arguments] or all_releases()
    if not all(len(release) == 2 and patches_of(release[0]) for release in releases):
        sys.exit(__doc__)
    matrix = run_matrix(releases)
    print(markdown(matrix))
    kernels = distinct_kernels(releases)
    print(f"Compiling the kernels of: {', '.join(kernels) or 'none'}", flush=True)
    if faults := bad_cells(matrix) or kernel_faults(kernels) or hipcc_faults(kernels):
        sys.exit("\n".join(faults))
    if not arguments:
        DOCS.write_text(TABLE.sub(lambda _: markdown(matrix), DOCS.read_text()))
        print(f"Wrote the table in {DOCS.relative_to(REPOSITORY)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
