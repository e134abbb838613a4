"""The library, driven from C that is compiled with NVIDIA's headers of CUDA 12 and 13."""

import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from builder.locations import SearchPath
from builder.profiles.card import load_card
from builder.profiles.card_attributes import ATTRIBUTES
from builder.serve.simulation_library import DRIVER, SOURCES
from tests.support.simulated_card import card_environment, include_flags, library_folder, toolkit

pytestmark = pytest.mark.slow

CLIENT = Path(__file__).parents[2] / "cpp/card_client.c"
H100 = "h100-sxm5-80gb"
INVALID_VALUE, INVALID_IMAGE, NO_CODE, NOT_FOUND, NO_RESOURCES = 1, 200, 209, 500, 701
PTX = """
.version 8.0
.target sm_80
.address_size 64
.visible .entry other() { ret; }
.visible .entry bounded(.param .u64 out) .maxntid 128, 1, 1 {
    .shared .align 4 .b8 tile[4096];
    .reg .u64 address;
    .reg .u32 value;
    ld.param.u64 address, [out];
    ld.volatile.shared.u32 value, [tile];
    st.global.u32 [address], value;
    ret;
}
"""


def output(*command, **settings):
    return subprocess.run(command, check=True, capture_output=True, text=True, **settings)


@pytest.fixture(scope="module", params=[12, 13], ids=["cuda12", "cuda13"])
def client(request, tmp_path_factory):
    """It is linked to NVIDIA's real runtime, over which the card is preloaded, as in an image."""
    folder = tmp_path_factory.mktemp("client")
    (runtime,) = toolkit(request.param).glob("nvidia/*/lib/libcudart.so.*")
    driver = library_folder() / DRIVER
    flags = [*include_flags(request.param), f"-Wl,-rpath,{runtime.parent}", "-w"]
    output("gcc", *flags, CLIENT, runtime, driver, "-o", folder / "client")

    def run(*arguments, card="a800-sxm4-80gb", count=1, **variables):
        log = folder / "events.jsonl"
        log.write_text("")
        variables |= {"LD_PRELOAD": str(driver), "BUILDER_JIT_LOG": str(log)}
        done = output(folder / "client", *arguments, env=card_environment(card, count) | variables)
        lines = (line.split(" ", 1) for line in done.stdout.splitlines())
        said = {name: int(value) if value.isdecimal() else value for name, value in lines}
        events = [json.loads(line) for line in log.read_text().splitlines()]
        return said | {"stderr": done.stderr, "events": [(e["event"], e["what"]) for e in events]}

    return run


def cubin(folder, architecture):
    """The file, and the registers of `bounded` by ptxas's own account."""
    (ptxas,) = toolkit(12).glob("nvidia/*/bin/ptxas")
    (folder / "k.ptx").write_text(PTX)
    file = folder / f"{architecture}.cubin"
    said = output(ptxas, "-v", f"-arch={architecture}", folder / "k.ptx", "-o", file).stderr
    return file, int(re.search(r"for bounded.*?Used (\d+) registers", said, re.DOTALL)[1])


def fatbin(folder, *entries):
    """Each entry is a kind, an SM number and flags. The library reads only their headers."""
    body = b"".join(struct.pack("<H2xIQ12xI8xQ16x8x", k, 64, 8, sm, f) for k, sm, f in entries)
    (folder / "k.fatbin").write_bytes(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body)
    return folder / "k.fatbin"


@pytest.mark.parametrize("name", ["a800-pcie-80gb", H100])
def test_the_properties_are_the_cards_in_either_layout(client, name):
    card, said = load_card(name, SearchPath.default()), client("properties", card=name, count=4)
    assert (said["name"], said["memory_mib"], said["count"]) == (card.title, card.memory_mib, 4)
    assert (said["after"], said["beyond"]) == (7, 101)
    shown = {name: value for name, value in said.items() if name in ATTRIBUTES}
    assert len(shown) >= 30 and shown.items() <= card.attributes.items()


@pytest.mark.parametrize(("visible", "count"), [("2,3", 2), ("0,1,2,3,4", 4)])
def test_cuda_visible_devices_hides_cards(client, visible, count):
    assert client("properties", count=4, CUDA_VISIBLE_DEVICES=visible)["count"] == count


def test_card_memory_runs_out_like_the_cards_and_costs_the_host_nothing(client):
    said = client("memory")
    assert (said["allocated"], said["taken_gib"], said["allocated_after_free"]) == (0, 70, 0)
    assert said["is_full"] and said["is_on_card"] and said["is_unregistered"]
    assert said["read"] == 0 and said["resident_mib"] < 50


@pytest.mark.parametrize(
    ("card", "sm", "big"), [("a800-sxm4-80gb", "sm_80", 1), (H100, "sm_90", 0)]
)
def test_a_launch_is_held_to_the_limits_of_the_card_and_the_cubin(client, tmp_path, card, sm, big):
    file, registers = cubin(tmp_path, sm)
    said = client("module", file, card=card)
    assert (said["registers"], said["shared"], said["absent"]) == (registers, 4096, NOT_FOUND)
    assert [said[name] for name in ("load", "fits", "opt_in", "opted_in")] == [0] * 4
    past = ("past_grid", "past_card", "past_shared", "past_opt_in")
    assert [said[name] for name in past] == [INVALID_VALUE] * 4
    assert (said["past_bound"], said["opt_in_200k"]) == (NO_RESOURCES, big)
    assert "256 threads are more than the 128 that fit, in bounded" in said["stderr"]


@pytest.mark.parametrize(
    ("card", "sm"), [("a800-sxm4-80gb", "sm_86"), ("a800-sxm4-80gb", "sm_90"), (H100, "sm_80")]
)
def test_a_cubin_for_another_card_is_refused(client, tmp_path, card, sm):
    said = client("module", cubin(tmp_path, sm)[0], card=card)
    assert said["load"] == NO_CODE and "no kernel image is available" in said["stderr"]


def test_ptx_loads_and_is_logged_and_other_text_is_refused(client, tmp_path):
    (tmp_path / "k.ptx").write_text(PTX)
    said = client("module", tmp_path / "k.ptx", card=H100)
    assert (said["load"], said["events"]) == (0, [("ptx", "a module")])
    assert client("module", CLIENT)["load"] == INVALID_IMAGE


@pytest.mark.parametrize(
    ("entries", "status", "events"),
    [
        ([(2, 90, 0), (2, 80, 0)], 0, []),
        ([(2, 75, 0), (1, 75, 0)], 0, [("ptx", "client")]),
        ([(2, 75, 0), (2, 86, 0), (1, 90, 0)], NO_CODE, []),
        ([(1, 75, 1 << 20)], NO_CODE, []),
    ],
)
def test_a_librarys_kernel_needs_code_for_the_card(client, tmp_path, entries, status, events):
    said = client("linked", fatbin(tmp_path, *entries))
    assert (said["launch"], said["last_error"], said["cleared"]) == (status, status, 0)
    assert (said["events"], said["past_shared"]) == (events, status or INVALID_VALUE)


def test_a_forked_stream_is_in_the_capture_until_it_ends(client):
    said = client("capture")
    names = ("before_fork", "after_fork", "after_end", "dependencies")
    assert [said[name] for name in names] == [0, 1, 0, 0]


def test_memory_is_shared_through_a_file_descriptor(client):
    said = client("shared")
    names = ("exported", "imported", "taken", "closed", "events")
    assert [said[name] for name in names] == [0, 0, 0, INVALID_VALUE, []]


def test_a_child_cannot_use_the_card_once_its_parent_has(client):
    said = client("forks")
    assert (said["before_use"], said["after_use"]) == (0, 3)


def test_what_is_not_modelled_fails_by_name(client):
    said = client("unmodelled")
    assert said["runtime"] == "simulated card: cudaMallocManaged is not modelled"
    assert said["attribute"] == said["by_name"] == 801
    names = ["cudaMallocManaged", "device attribute 21", "cuGreenCtxCreate"]
    assert said["events"] == [("unmodelled", name) for name in names]


@pytest.mark.parametrize("statement", ["import torch", "importlib.import_module('torch')"])
def test_python_gets_the_bookkeeping_and_keeps_its_own_sitecustomize(tmp_path, statement):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").write_text("import torch.cuda")
    (tmp_path / "torch/cuda.py").write_text("def _lazy_call(start): print(start.__module__)")
    (tmp_path / "sitecustomize.py").write_text("print('own')")
    env = {"LD_PRELOAD": str(library_folder() / DRIVER), "PYTHONPATH": str(tmp_path)}
    code = f"import importlib, sys; print('_builder_card' in sys.modules); {statement}"
    said = output(sys.executable, "-B", "-c", code, env=env).stdout
    assert said.split() == ["own", "False", "_builder_card.start"]


def symbols(library, kind):
    return {line.split()[-1] for line in output("nm", "-D", kind, library).stdout.splitlines()}


@pytest.mark.parametrize("major", [12, 13])
def test_no_call_of_the_driver_or_the_runtime_is_left_to_fail_without_its_name(major):
    header = output("gcc", "-E", *include_flags(major), "-", input="#include <cuda.h>").stdout
    (runtime,) = toolkit(major).glob("nvidia/*/lib/libcudart.so.*")
    names = {name.partition("@")[0] for name in symbols(runtime, "--defined-only")}
    names = {name for name in names if re.match("_*cuda(?!.*(GL|VDPAU))", name)}
    names |= set(re.findall(r"CUresult\s+(cu[A-Z]\w+)\s*\(", header))
    left = names - symbols(library_folder() / DRIVER, "--defined-only")
    assert len(names) > 800 and left == {"cudaRuntimeGetVersion", "cudaCreateChannelDesc"}


def test_the_attributes_have_nvidias_numbers():
    (header,) = toolkit(13).glob("nvidia/*/include/cuda.h")
    theirs = dict(re.findall(r"CU_DEVICE_ATTRIBUTE_(\w+) *= *(\d+)", header.read_text()))
    block = re.search(
        r"enum attribute {(.*?)ATTRIBUTE_LIMIT", (SOURCES / "abi.h").read_text(), re.S
    )
    ours = dict(re.findall(r"(\w+) = (\d+)", block[1]))
    ours |= {name.upper(): str(number) for name, number in ATTRIBUTES.items()}
    assert ours.items() <= theirs.items()


def test_it_loads_on_ubuntu_22_04():
    needed = " ".join(symbols(library_folder() / DRIVER, "--undefined-only"))
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needed))) <= 35


def test_nvidia_smi_lists_the_cards_and_names_what_it_lacks():
    def ask(*words):
        env = {**card_environment("h100-sxm5-80gb", count=2), "PATH": os.environ["PATH"]}
        command = [library_folder() / "nvidia-smi", *words, "--format=csv,noheader,nounits"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    card = load_card("h100-sxm5-80gb", SearchPath.default())
    rows = ask("--query-gpu=index,name,memory.total,compute_cap").stdout.splitlines()
    assert rows == [f"{index}, {card.title}, {card.memory_mib}, 9.0" for index in (0, 1)]
    refused = ask("--query-gpu=clocks.max.sm")
    assert refused.returncode and "--query-gpu=clocks.max.sm is not modelled" in refused.stderr
