"""Every hook reports whether it attached, and the table fits the real packages."""

import ast
import json
import sys
from importlib import import_module
from pathlib import Path

import pytest

from builder.agent.guard import hooking
from builder.agent.guard.device import SIMULATED_CARD
from builder.agent.guard.sites import SITES
from builder.agent.sealing.events import Event, find_missing_hooks
from builder.locations import SHIPPED
from tests.support.sealing import Sealable
from tests.support.wheel_members import module_files

PAD_MM = "torch._inductor.fx_passes.pad_mm"
HOOKS = [(site, hook) for site in SITES for hook in site.hooks]
# What vendors' images and older recipes hold, and the sites that no lock has.
UNLOCKED = {
    ("torch", "2.4.1"),
    ("torch", "2.5.1"),
    ("triton", "3.0.0"),
    ("vllm", "0.17.0"),
    ("amd-aiter", "0.1.7.post2.dev18"),
}
# Later releases of the CuTe DSL keep their code in one of these.
CUTE_DSL_PARTS = ("nvidia-cutlass-dsl-libs-base", "nvidia-cutlass-dsl-libs-core")


def locked_releases():
    hooked = {package for site, hook in HOOKS for package in hooking.packages_of(site, hook)}
    for lock in (SHIPPED / "recipes").glob("*.lock"):
        for package, pin in json.loads(lock.read_text()).get("packages", {}).items():
            if package in hooked:
                yield package, pin["version"]


def defines(file, attribute):
    if file.suffix == ".so":
        return attribute.encode() in file.read_bytes()
    scope = ast.parse(file.read_bytes())
    for name in attribute.split("."):
        scope = next((node for node in scope.body if name in names_bound_by(node)), None)
        if scope is None:
            return False
    return True


def names_bound_by(node):
    targets = [*getattr(node, "targets", ()), getattr(node, "target", None)]
    return [getattr(node, "name", None), *(getattr(target, "id", None) for target in targets)]


@pytest.mark.slow
@pytest.mark.parametrize(("package", "version"), sorted({*locked_releases(), *UNLOCKED}))
def test_a_release_has_every_hook_that_is_declared_for_it(package, version):
    hooks = [hook for site, hook in HOOKS if package in hooking.packages_of(site, hook)]
    modules = {hook.module for hook in hooks}
    files = module_files(package, version, modules)
    if package == "nvidia-cutlass-dsl":
        for part in CUTE_DSL_PARTS:
            files = files or module_files(part, version, modules)
    fitting = [hook for hook in hooks if hooking.fits(hook, version)]
    assert fitting
    missing = [
        hook.name
        for hook in fitting
        if hook.module not in files or not defines(files[hook.module], hook.attribute)
    ]
    assert missing == []


def test_every_hook_has_its_handler():
    for _, hook in HOOKS:
        module, _, function = hook.handler.partition(".")
        assert callable(getattr(import_module(f"builder.agent.guard.{module}"), function))


@pytest.fixture
def python(tmp_path):
    return Sealable(tmp_path, Path(sys.executable))


def pad_on_simulated_card(python, release, function):
    """Returns what a stand-in for Inductor's padding decides, and the seal's findings."""
    python.declare("torch", release)
    python.write(PAD_MM.replace(".", "/") + ".py", f"def {function}(): return True")
    code = f"import {PAD_MM} as pad_mm; print(pad_mm.{function}())"
    ran = python.run(code, **{SIMULATED_CARD: "A800"})
    findings = find_missing_hooks(map(Event.from_json, python.logged()))
    return ran, [finding for finding in findings if finding.where.startswith(PAD_MM)]


@pytest.mark.parametrize(
    ("release", "function"),
    [
        ("2.4.1+das.opt1", "should_pad_bench"),
        ("2.14.0", "_should_pad"),
        ("9.0.0a0", "_should_pad"),
    ],
)
def test_each_release_gets_its_own_hook_and_so_does_an_unknown_one(python, release, function):
    ran, findings = pad_on_simulated_card(python, release, function)
    assert (ran.stdout, findings) == ("False\n", [])


def test_a_missing_function_fails_the_seal_by_name_and_not_the_server(python):
    ran, (finding,) = pad_on_simulated_card(python, "9.0.0", "renamed")
    assert ran.stdout == "True\n"
    assert f"cannot hook {PAD_MM}:_should_pad, which torch 9.0.0" in ran.stderr
    assert finding.fault == "jit-hook-missing"
    assert finding.where == f"{PAD_MM}:_should_pad" and "torch 9.0.0" in finding.message


def test_a_module_that_was_moved_is_missing_too(python):
    python.write("tilelang/__init__.py", "")
    assert python.run("import tilelang").stderr == "", "another project of that name"
    python.declare("tilelang", "9.0")
    python.run("import tilelang")
    (finding,) = find_missing_hooks(map(Event.from_json, python.logged()))
    assert finding.where.startswith("tilelang.jit.kernel:")


def test_a_hook_that_only_saves_time_is_logged_and_fails_nothing(python):
    python.write("torch/_inductor/cpu_vec_isa.py", "")
    assert python.run("import torch._inductor.cpu_vec_isa").stderr == ""
    assert [event["attached"] for event in python.logged()] == [False]
    assert find_missing_hooks(map(Event.from_json, python.logged())) == []
