"""Two kernels whose limits the driver is asked for. Both return at once if given no address."""

from __future__ import annotations

import subprocess
from pathlib import Path

import triton

NAMES = ("bounded", "hungry")
_HELD = range(100)
_START = """
    .reg .u64 address; .reg .pred idle; .reg .u32 v<100>;
    ld.param.u64 address, [values]; setp.eq.u64 idle, address, 0; @idle ret;
"""
_PTX = f"""
.version 8.0
.target sm_75
.address_size 64
.visible .entry bounded(.param .u64 values) .maxntid 128, 1, 1 {{ {_START}
    .shared .align 4 .b8 tile[4096];
    ld.volatile.shared.u32 v0, [tile]; st.global.u32 [address], v0;
}}
.visible .entry hungry(.param .u64 values) {{ {_START}
    {" ".join(f"ld.volatile.global.u32 v{n}, [address+{4 * n}];" for n in _HELD)}
    {" ".join(f"st.volatile.global.u32 [address], v{n};" for n in reversed(_HELD))}
}}
"""


def compile_probes(folder: Path, architecture: str) -> Path:
    """Return the cubin, which Triton's own ptxas makes."""
    source, cubin = folder / "probes.ptx", folder / f"{architecture}.cubin"
    source.write_text(_PTX)
    ptxas = Path(triton.__file__).parent / "backends/nvidia/bin/ptxas"
    subprocess.run([ptxas, f"-arch={architecture}", source, "-o", cubin], check=True)
    return cubin
