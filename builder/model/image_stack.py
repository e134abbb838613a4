"""Finds out what an image, or the image that a plan will make, can serve."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import replace

from builder import memo
from builder.agent.protocol import Json
from builder.context.plan import Plan
from builder.context.zipapp import agent_zipapp
from builder.engine.detect import find_engine
from builder.engine.protocol import Engine, Image
from builder.errors import InputError
from builder.image.agent import call_agent
from builder.image.labels import label
from builder.image.receipt import Receipt, read_receipt
from builder.locations import SearchPath
from builder.model.stack import Stack, added_version, target_stack
from builder.model.vllm.releases import PACKAGES, installed, published
from builder.profiles.server import server_of
from builder.recipe.lock import current_lock
from builder.recipe.schema import Accelerator
from builder.recipe.targets import load_target


def chosen_stack(
    search: SearchPath, *, target: str | None, image: str | None, engine_name: str | None
) -> Stack | None:
    """With both, the image tells the versions and the target the card."""
    loaded = load_target(target, search) if target else None
    if image is None:
        return target_stack(loaded, current_lock(loaded)) if loaded else None
    engine = find_engine(engine_name)
    stack = replace(image_stack(engine, engine.existing(image), search), name=image)
    return replace(stack, accelerator=loaded.recipe.accelerator) if loaded else stack


def image_stack(engine: Engine, image: Image, search: SearchPath) -> Stack:
    name = label(image, "target") or "the image"
    stack = Stack(name, server=server_of(search, None, (*image.entrypoint, *image.command)))
    if not stack.has_python:
        return stack
    answer = _answer(engine, image)
    vllm, transformers = (installed(answer, package) for package in PACKAGES)
    accelerator = _accelerator(answer["receipt"])
    return Stack(name, vllm, transformers, stack.server, accelerator, tuple(answer["plugins"]))


def planned_stack(engine: Engine, plan: Plan, base: Image | None) -> Stack:
    """What the build installs is known by its version; the rest is read from the base."""
    stack = target_stack(plan.target, plan.lock)
    if base is None or plan.installs_python or not (plan.recipe.has_python and stack.has_python):
        return stack
    answer = _answer(engine, base)
    vllm, transformers = (
        published(package, version)
        if (version := added_version(plan.target, plan.lock, package))
        else installed(answer, package)
        for package in PACKAGES
    )
    return replace(stack, vllm=vllm, transformers=transformers, plugins=tuple(answer["plugins"]))


def _answer(engine: Engine, image: Image) -> Json:
    def ask() -> Json:
        receipt = read_receipt(engine, image, lenient=True) if label(image, "target") else None
        stored = receipt.as_json() if receipt else {}
        return {**call_agent(engine, image.id, "stack", {}), "receipt": stored}

    agent = hashlib.sha256(agent_zipapp()).hexdigest()
    return memo.cached("image-stacks", image.id, agent, learn=ask)


def _accelerator(receipt: Json) -> Accelerator | None:
    with suppress(InputError):
        return Receipt.model_validate(receipt).read_recipe().accelerator if receipt else None
    return None
