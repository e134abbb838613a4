"""Any series of updates, stopped anywhere, ends with the new files and all of the user's."""

import random
import shutil
from contextlib import suppress

from builder.progress import Progress
from builder.resolve.output_folder import (
    OutputFolder,
    fingerprint,
    names_below,
    read_record,
    write_record,
)


def write_random_tree(folder, chance):
    """The same name is a file, a link or a folder from one tree to the next."""
    folder.mkdir()
    for name in "ab":
        kind = chance.choice(["absent", "file", "link", "folder"])
        if kind == "file":
            (folder / name).write_text(chance.choice("xy"))
        elif kind == "link":
            (folder / name).symlink_to("b" if name == "a" else "nowhere")
        elif kind == "folder":
            write_random_tree(folder / name, chance)


def content_of(folder):
    return {name: fingerprint(folder / name) for name in names_below(folder)}


def test_an_update_that_is_stopped_can_be_repeated(tmp_path, monkeypatch):
    chance, move = random.Random(1), shutil.move
    out, record = tmp_path / "out", tmp_path / "record"
    out.mkdir()
    write_record(record, {})
    (out / "mine").write_text("x")
    mine = content_of(out)

    def move_or_stop(source, destination):
        if chance.random() < 0.3:
            raise KeyboardInterrupt
        move(source, destination)

    monkeypatch.setattr(shutil, "move", move_or_stop)
    for number in range(300):
        staged = tmp_path / str(number)
        write_random_tree(staged, chance)
        wanted = content_of(staged)
        folder = OutputFolder(out, "render", record, read_record(record), lambda name: False)
        with suppress(KeyboardInterrupt):
            assert folder.update(staged, Progress()) == wanted
            write_record(record, {name: [value] for name, value in wanted.items()})
            assert content_of(out) == wanted | mine
