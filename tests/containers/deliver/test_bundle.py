"""`bundle` and `load` between real engines."""

import hashlib
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from builder.deliver.load import load
from builder.engine.docker import Docker
from builder.engine.protocol import Container
from tests.support.cli import COMMAND, builder
from tests.support.daemons import SECOND_ENGINES, resize_disk, second_docker, small_disk, wait_until
from tests.support.deliverables import workshop
from tests.support.engines import engine_of

SAMPLE = Path(__file__).parents[2] / "formats" / "delivery-1" / "bundle.tar"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with workshop(engine_of("docker"), tmp_path_factory.mktemp("shop")) as shop:
        shop.base = shop.build(megabytes=4)
        shop.app = shop.build('CMD ["/bin/busybox", "echo", "served"]', on=shop.base)
        shop.id = shop.engine.inspect(shop.app).id
        shop.full = bundled(shop.app, shop.folder / "整个 image.tar")
        shop.base_file = bundled(shop.base, shop.folder / "base.tar", "--compress")
        shop.update = bundled(shop.app, shop.folder / "update.tar", "--without", shop.base)
        yield shop


def bundled(image, out, *arguments, env=None):
    env = env or {"BUILDER_ENGINE": "docker"}
    made = builder("bundle", image, "--out", out, *arguments, env=env)
    assert made.status == 0, made.stderr
    return out


@pytest.mark.parametrize("kind", SECOND_ENGINES)
@pytest.mark.buildkit_first
def test_an_update_needs_its_base_and_then_gives_the_same_image(kind, shop, monkeypatch, tmp_path):
    assert shop.update.stat().st_size < shop.full.stat().st_size / 100
    with SECOND_ENGINES[kind]() as site, monkeypatch.context() as patch:
        engine = site.choose(patch)
        refused = builder("load", shop.update, "--json")
        assert (refused.status, refused.ids) == (3, ["base-missing"])
        assert shop.base in refused.stdout and not engine.images()

        # The engine reads a whole bundle by itself, even a compressed one.
        site.call("load", "--input", shop.base_file)
        loaded = builder("load", shop.update, "--json").json
        assert (loaded["image"], loaded["id"]) == (shop.app, shop.id)
        image = engine.inspect(shop.app)
        assert engine.run(Container(image.id, image.command)).stdout == "served\n"
        # Its layers are whole: the site can pass it on.
        passed_on = bundled(shop.app, tmp_path / "on.tar", env=site.env)
        assert builder("load", passed_on, "--check", "--json").json["id"] == shop.id
        assert builder("load", SAMPLE).status == 0
        assert engine.read_file("localhost/bundle-sample:1", "/hello") == b"hello\n"


def test_a_base_is_found_under_any_image_and_spliced_in_where_need_be(shop, monkeypatch, tmp_path):
    sibling = bundled(shop.build(on=shop.base), tmp_path / "sibling.tar")
    from_file = bundled(shop.app, tmp_path / "update.tar", "--without", sibling)
    assert from_file.stat().st_size < 2 * shop.update.stat().st_size
    with second_docker() as site, monkeypatch.context() as patch:
        engine = site.choose(patch)
        assert builder("load", sibling).status == 0
        # As with containerd's image store, which tests/e2e tries for real.
        patch.setattr(Docker, "loads_onto_own_layers", lambda self: False)
        real_load = Docker.load

        def load_alone(self, archive):
            site.call("rmi", "--force", *{image.id for image in self.images()})
            real_load(self, archive)

        patch.setattr(Docker, "load", load_alone)
        assert load(shop.update, None, lambda step: None).id == shop.id
        assert engine.inspect(shop.app).id == shop.id


def test_damage_and_a_full_store_change_nothing_and_a_retry_works(shop, tmp_path):
    whole = shop.full.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    with second_docker(disk="8m") as site:
        for content, said in ((whole[:middle], "cut short"), (flipped, "checksum")):
            (tmp_path / "copy").write_bytes(content)
            refused = builder("load", tmp_path / "copy", "--json", env=site.env)
            assert (refused.status, refused.ids) == (1, ["bundle-damaged"])
            assert said in refused.stdout
        refused = builder("load", shop.full, "--json", env=site.env)
        assert (refused.status, refused.ids) == (3, ["disk-full"])
        assert site.call("images", "--all", "--quiet") == ""
        resize_disk(site.store, "200m")
        assert builder("load", shop.base_file, env=site.env).status == 0
        # A layer that the engine has is unpacked from the archive, and not stored again.
        resize_disk(site.store, shutil.disk_usage(site.store).used + len(whole) * 3 // 2)
        assert builder("load", shop.full, "--json", env=site.env).json["id"] == shop.id


def test_a_full_disk_keeps_the_earlier_bundle(shop, tmp_path, docker):
    with small_disk(tmp_path / "stick", "3m") as stick:
        (out := stick / "serve.tar").write_text("last week's")
        refused = builder("bundle", shop.app, "--out", out, "--json")
        assert (refused.status, refused.ids) == (3, ["disk-full"])
        assert list(stick.iterdir()) == [out] and out.read_text() == "last week's"
        resize_disk(stick, "20m")
        assert bundled(shop.app, out).read_bytes() == shop.full.read_bytes()


def test_a_kill_leaves_no_half_written_file(shop, tmp_path, docker):
    with subprocess.Popen([COMMAND, "bundle", shop.app, "--out", tmp_path / "out"]) as child:
        while not list(tmp_path.iterdir()):
            assert child.poll() is None
        child.send_signal(signal.SIGKILL)
    wait_until(lambda: not list(tmp_path.glob("*partial")), "the partial file to go", 10)


def test_the_checksums_can_be_checked_without_builder(shop):
    with tarfile.open(shop.base_file) as archive:
        sums = {m.name: hashlib.sha256(archive.extractfile(m).read()).hexdigest() for m in archive}
        listed = archive.extractfile("SHA256SUMS").read().decode()
    assert listed.splitlines() == [f"{sums[name]}  {name}" for name in sums if name != "SHA256SUMS"]


def test_an_unrelated_image_leaves_nothing_out_and_says_so(shop, tmp_path, docker):
    made = builder("bundle", shop.app, "--out", tmp_path / "x", "--without", SAMPLE, "--json")
    assert (made.status, made.ids, made.json["without"]) == (0, ["nothing-left-out"], None)


def test_an_update_needs_no_room_for_the_base_that_it_leaves_out(shop, tmp_path, docker):
    with small_disk(tmp_path / "stick", "1m") as stick:
        update = bundled(shop.app, stick / "update.tar", "--without", shop.base)
        assert update.read_bytes() == shop.update.read_bytes()


@pytest.mark.parametrize("spelling", ["base.tar", "link.tar"])
def test_an_update_never_replaces_the_bundle_that_it_builds_on(spelling, shop, docker, tmp_path):
    shutil.copy(shop.base_file, earlier := tmp_path / "base.tar")
    (tmp_path / "link.tar").symlink_to(earlier)
    refused = builder("bundle", shop.app, "--without", spelling, "--out", earlier, cwd=tmp_path)
    assert refused.status == 2 and "different files" in refused.stderr
    assert earlier.read_bytes() == shop.base_file.read_bytes()
