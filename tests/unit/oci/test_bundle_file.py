"""The reader of bundles, on the frozen sample and on damaged copies of it."""

import gzip
import io
import json
import tarfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder.deliver.load import check
from builder.errors import CheckFailedError, InputError
from builder.oci import bundle_file
from builder.oci.bundle_file import Reader, Writer

SAMPLE = Path(__file__).parents[2] / "formats" / "delivery-1" / "bundle.tar"
WHOLE = SAMPLE.read_bytes()
LAYER = "0" * 64 + ".tar.gz"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    file = tmp_path_factory.mktemp("bundles") / "copy.tar"

    def checked(content):
        file.write_bytes(content)
        return check(file, lambda step: None).as_report().fields

    return checked


def files_of_sample():
    with tarfile.open(SAMPLE) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def rewritten(tmp_path, change):
    """The sample with other files, and checksums that are right for them."""
    files = files_of_sample()
    del files["SHA256SUMS"]
    change(files)
    with (path := tmp_path / "new.tar").open("wb") as file:
        writer = Writer(file)
        for name, content in files.items():
            writer.add(name, [content])
        writer.finish()
    return path.read_bytes()


def test_a_bundle_in_format_1_is_whole(checked, tmp_path):
    assert checked(WHOLE)["image"] == "localhost/bundle-sample:1"
    assert rewritten(tmp_path, lambda files: None) == WHOLE


@seeded
@given(st.integers(0, len(WHOLE) - 1))
def test_a_cut_anywhere_is_seen(checked, length):
    with pytest.raises(CheckFailedError, match=f"cut short after {length:,} bytes"):
        checked(WHOLE[:length])


@seeded
@given(st.integers(0, len(WHOLE) - 1), st.integers(1, 255))
def test_a_changed_byte_anywhere_is_seen(checked, place, bits):
    changed = bytearray(WHOLE)
    changed[place] ^= bits
    try:
        checked(changed)
    except (CheckFailedError, InputError):
        return
    # A header's own checksum can be spelt in several ways.
    assert 148 <= place % 512 < 156
    with tarfile.open(fileobj=io.BytesIO(changed)) as archive:
        assert {m.name: archive.extractfile(m).read() for m in archive} == files_of_sample()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../manifest.json", tarfile.REGTYPE),
        ("/etc/cron.d/job", tarfile.REGTYPE),
        ("a/../../" + LAYER, tarfile.REGTYPE),
        ("../" * 60 + LAYER, tarfile.REGTYPE),
        (LAYER, tarfile.SYMTYPE),
        (LAYER, tarfile.LNKTYPE),
        (LAYER, tarfile.CHRTYPE),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("dialect", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_paths_that_leave_the_archive_and_links_are_refused(name, kind, dialect, checked):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, "/etc/passwd"
    with pytest.raises(InputError) as refusal:
        checked(WHOLE[:-1024] + member.tobuf(dialect) + WHOLE[-1024:])
    assert refusal.value.fault == "bundle-unsafe"


def another_layer(files):
    name = next(name for name in files if ".tar" in name)
    files[name] = gzip.compress(bytes(1024)) if name.endswith(".gz") else bytes(1024)


def another_tag(files):
    (entry,) = json.loads(files["manifest.json"])
    files["manifest.json"] = json.dumps([entry | {"RepoTags": ["debian:latest"]}]).encode()


def two_images(files):
    files["manifest.json"] = json.dumps(json.loads(files["manifest.json"]) * 2).encode()


@pytest.mark.parametrize("change", [another_layer, another_tag, two_images])
def test_right_checksums_do_not_pass_another_image_off(change, checked, tmp_path):
    with pytest.raises(CheckFailedError, match="do not describe one image"):
        checked(rewritten(tmp_path, change))


def test_other_files_and_later_formats_are_named(checked, tmp_path):
    with pytest.raises(InputError, match="is not a regular file"):
        check(tmp_path, print)
    with pytest.raises(InputError, match="is not a bundle"):
        checked(gzip.compress(WHOLE))
    with pytest.raises(InputError, match="in format 2"):
        checked(rewritten(tmp_path, lambda files: files.update({"bundle.json": b'{"schema": 2}'})))
    with pytest.raises(CheckFailedError, match="stray bytes after its end"):
        checked(WHOLE + WHOLE)


@seeded
@given(st.lists(st.binary(max_size=300), min_size=1, max_size=8), st.integers(2, 50))
def test_compressed_chunks_join_again_however_they_are_split(chunks, step):
    packed = b"".join(bundle_file.compressed(chunks))
    pieces = (packed[start : start + step] for start in range(0, len(packed), step))
    assert b"".join(bundle_file.unpacked(pieces)) == gzip.decompress(packed) == b"".join(chunks)


def test_a_layer_that_inflates_a_thousandfold_takes_no_memory(tmp_path):
    with (path := tmp_path / "zeros.tar").open("w+b") as file:
        writer = Writer(file)
        writer.add(LAYER, [gzip.compress(bytes(64 << 20), 6)])
        writer.finish()
        reader = Reader(path, file)
        tracemalloc.start()
        try:
            reader.check()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert reader.members[LAYER].plain_size == 64 << 20
    assert peak < 8 << 20
