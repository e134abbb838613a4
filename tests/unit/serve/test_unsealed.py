"""A server that always needs nvcc says so before it is started."""

from dataclasses import replace

from builder.engine.protocol import Image
from builder.image.receipt import Receipt
from builder.locations import SearchPath
from builder.profiles.server import Server
from builder.recipe.targets import load_target
from builder.serve.access import Access
from builder.serve.servable import Servable
from builder.serve.unsealed import find_seal_requirement


def servable(target, server, *, nvcc=False):
    search = SearchPath.default()
    recipe = load_target(target, search).recipe
    image = Image("sha256:0", "linux/amd64", 0, (), (), {}, {}, tuple(recipe.entrypoint), (), "")
    sites = [{"id": "flashinfer", "needs": {"nvcc": nvcc}}]
    receipt = Receipt(schema=1, target=target, recipe={}, jit_sites=sites)
    profile = Server.named(server, search)
    command = profile.parse_command(recipe.entrypoint, recipe.command)
    return Servable(image, target, recipe, receipt, search, Access(), command, (), profile)


def test_the_finding_gives_the_command():
    found = find_seal_requirement(servable("cuda-a800-sglang", "sglang")).as_finding(
        "serve:1", "./m"
    )
    assert "`builder seal serve:1 --model ./m --simulate a800-sxm4-80gb`" in found.fix


def test_what_can_start_is_let_through():
    assert find_seal_requirement(servable("cuda-a800", "vllm")) is None
    assert find_seal_requirement(servable("cuda-a800-sglang", "sglang", nvcc=True)) is None


def test_a_sealed_image_is_let_through():
    before = servable("cuda-a800-sglang", "sglang")
    sealed = replace(before.image, labels={"accel-builder.sealed": "0123"})
    assert find_seal_requirement(replace(before, image=sealed)) is None
