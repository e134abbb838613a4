"""A stand-in for NVIDIA's driver, so that libraries which link to it can be loaded.

It is written straight out as a shared object, since the image may have no compiler. Every function
in it reports that there is no real driver.
"""

from __future__ import annotations

import os
import platform
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from builder.agent.checks.plan import CheckPlan
from builder.agent.facts import package_folder
from builder.binary import elf
from builder.binary.region import BinaryError

CUDA_ERROR_STUB_LIBRARY = 34
NVML_ERROR_DRIVER_NOT_LOADED = 9

_CUDA = "libcuda.so.1"
# cuFile's functions are named like the driver's, but have a library of their own.
_PARTS = {
    _CUDA: (re.compile(r"cu(?!File)[A-Z]\w+"), CUDA_ERROR_STUB_LIBRARY),
    "libnvidia-ml.so.1": (re.compile(r"nvml[A-Z]\w+"), NVML_ERROR_DRIVER_NOT_LOADED),
}

_PAGE = 0x10000  # The largest page size of either CPU type.
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_READ_RUN, _READ_WRITE = 5, 6
_DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT, _DT_SONAME = 4, 5, 6, 10, 11, 14
_GLOBAL_FUNCTION = 0x12


def install(folder: Path, plan: CheckPlan) -> None:
    """Writes the parts of the driver that the plan's libraries, and the ones they need, link to."""
    # The imports load their packages' other libraries too.
    packages = filter(None, (package_folder(m.partition(".")[0]) for m in plan.imports))
    homes = {*packages, plan.state, *([plan.torch.folder / "lib"] if plan.torch else [])}
    libraries = {*plan.libraries.values(), *(file for home in homes for file in _below(home))}
    wanted = {_CUDA: {"cuInit"}}
    for path, needed in _with_dependencies(libraries):
        for part in _PARTS.keys() & needed:
            with suppress(BinaryError):
                symbols = filter(_PARTS[part][0].fullmatch, elf.undefined_symbols(path))
                wanted.setdefault(part, set()).update(symbols)
    for part, names in wanted.items():
        stub = shared_object(part, sorted(names), _PARTS[part][1], platform.machine())
        (folder / part).write_bytes(stub)


def _below(home: Path) -> Iterator[Path]:
    for folder, _, files in os.walk(home):
        yield from (Path(folder, name) for name in files if name.endswith(".so"))


def _with_dependencies(libraries: Iterable[Path]) -> Iterator[tuple[Path, tuple[str, ...]]]:
    from_environment = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    waiting = list(libraries)
    seen = set(waiting)
    while waiting:
        path = waiting.pop()
        try:
            links = elf.links(path)
        except BinaryError:
            continue  # The check that loads the file reports this.
        yield path, links.needed
        for name in links.needed:
            places = (os.path.join(f, name) for f in (*links.search_path, *from_environment))
            found = next(filter(os.path.isfile, places), None)
            if found and (dependency := Path(found).resolve()) not in seen:
                seen.add(dependency)
                waiting.append(dependency)


def shared_object(soname: str, functions: list[str], result: int, machine: str) -> bytes:
    """A library whose functions all return `result`."""
    code = {
        "x86_64": struct.pack("<BIB2x", 0xB8, result, 0xC3),  # mov eax, result; ret
        "aarch64": struct.pack("<II", 0x52800000 | result << 5, 0xD65F03C0),  # mov w0, result; ret
    }[machine]
    code_at = _HEADER.size + 4 * _SEGMENT.size

    names, symbols = b"\0" + soname.encode() + b"\0", bytes(_SYMBOL.size)
    for function in functions:
        symbols += _SYMBOL.pack(len(names), _GLOBAL_FUNCTION, 0, 1, code_at, len(code))
        names += function.encode() + b"\0"
    # A hash table of one bucket, which chains from the last symbol down to the first.
    count = len(functions)
    table = struct.pack(f"<{count + 4}I", 1, count + 1, count, 0, *range(count))

    symbols_at = code_at + len(code)
    table_at = symbols_at + len(symbols)
    names_at = table_at + len(table)
    dynamic_at = (names_at + len(names) + 7) // 8 * 8
    tags = {
        _DT_SONAME: 1,
        _DT_HASH: table_at,
        _DT_SYMTAB: symbols_at,
        _DT_SYMENT: _SYMBOL.size,
        _DT_STRTAB: names_at,
        _DT_STRSZ: len(names),
        0: 0,
    }
    dynamic = b"".join(struct.pack("<QQ", *tag) for tag in tags.items())

    # The loader writes to the dynamic table, so that is mapped apart from the code.
    place = (dynamic_at, dynamic_at + _PAGE, dynamic_at + _PAGE, len(dynamic), len(dynamic))
    segments = (
        _SEGMENT.pack(_PT_LOAD, _READ_RUN, 0, 0, 0, dynamic_at, dynamic_at, _PAGE)
        + _SEGMENT.pack(_PT_LOAD, _READ_WRITE, *place, _PAGE)
        + _SEGMENT.pack(_PT_DYNAMIC, _READ_WRITE, *place, 8)
        + _SEGMENT.pack(_PT_GNU_STACK, _READ_WRITE, 0, 0, 0, 0, 0, 16)
    )
    kind = (elf.MAGIC + b"\2\1\1", 3, elf.MACHINE_NUMBERS[machine], 1)  # 64-bit shared object
    header = _HEADER.pack(*kind, 0, _HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, 4, 0, 0, 0)
    return (header + segments + code + symbols + table + names).ljust(dynamic_at, b"\0") + dynamic
