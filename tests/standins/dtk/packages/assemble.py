"""Installs vLLM 0.7.2, and puts xgrammar 0.1.15 together from the releases on either side of it.

Any arguments are requirements to install first.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from installer import install

SITE = Path(sysconfig.get_path("purelib"))
KERNEL = "apply_token_bitmask_inplace_cuda"
# As in the field: the C++ kernel compiles on import if a device answers, and nothing catches it.
KERNELS_INIT = f"""import torch

from .apply_token_bitmask_inplace_cpu import apply_token_bitmask_inplace_cpu

{KERNEL} = apply_token_bitmask_inplace_triton = None
if torch.cuda.is_available():
    from .{KERNEL} import {KERNEL}
"""


def relabel(name, version):
    """Gives a package a local version, as the vendor does."""
    (old,) = SITE.glob(f"{name}-*.dist-info")
    new = old.rename(SITE / f"{name}-{version}.dist-info")
    metadata, record = new / "METADATA", new / "RECORD"
    metadata.write_text(re.sub(r"(?m)^Version: .*", f"Version: {version}", metadata.read_text()))
    lines = record.read_text().replace(old.name, new.name).splitlines(keepends=True)
    record.write_text("".join(line for line in lines if (SITE / line.split(",")[0]).exists()))


def assemble_xgrammar():
    later = Path(tempfile.mkdtemp())
    install("--no-deps", "xgrammar==0.1.13")
    install("--no-deps", "--target", str(later), "xgrammar==0.1.17")
    source, kernels = later / "xgrammar/kernels", SITE / "xgrammar/kernels"
    shutil.copy(source / f"{KERNEL}.cu", kernels)
    check = r"(?ms)^def _check_cuda_toolchain.*?(?=^def )|^_check_cuda_toolchain\(\)\n"
    loader, removed = re.subn(check, "", (source / f"{KERNEL}.py").read_text())
    assert removed == 2
    (kernels / f"{KERNEL}.py").write_text(loader)
    (kernels / "__init__.py").write_text(KERNELS_INIT)
    relabel("xgrammar", "0.1.15+standin")


def install_vllm():
    install("--no-deps", "-r", str(Path(__file__).with_name("requirements.txt")))
    # These are built for CUDA, and the vendor's HIP builds cannot be had.
    for library in (SITE / "vllm").rglob("*.so"):
        library.unlink()
    relabel("vllm", "0.7.2+das.standin")


if sys.argv[1:]:
    install(*sys.argv[1:])
install_vllm()
assemble_xgrammar()
# Writes the bytecode that the vendor's pip would have, for the modules in use.
subprocess.run([sys.executable, "-E", "-c", "import vllm.entrypoints.openai.api_server"])
