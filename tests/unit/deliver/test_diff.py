"""`builder diff` on locks, which needs no engine."""

import json

from builder.locations import SHIPPED
from tests.support.cli import builder

OLD, NEW = (SHIPPED / f"recipes/{name}.lock" for name in ("cuda-a800", "cuda-a800-cu13"))


def diff(*arguments):
    return builder("diff", *arguments, env={"PATH": "/nonexistent"})


def vllm_in(lock):
    return json.loads(lock.read_text())["packages"]["vllm"]["version"]


def test_two_locks():
    found = diff(OLD, NEW, "--json").json
    vllm = {"section": "packages", "name": "vllm", "old": vllm_in(OLD), "new": vllm_in(NEW)}
    assert vllm in found["changes"]
    assert {"patches", "kernels", "variables", "seal", "files"} <= set(found["not_compared"])
    assert (found["same"], found["transfer"]) == (False, None)
    assert diff(OLD, OLD).stdout.startswith("No difference.")


def test_another_file_of_the_same_version_shows(tmp_path):
    lock = json.loads(OLD.read_text())
    lock["packages"]["vllm"]["sha256"] = ["0" * 64]
    (tmp_path / "new.lock").write_text(json.dumps(lock))
    row = diff(OLD, tmp_path / "new.lock").stdout.splitlines()[1]
    assert row.split(maxsplit=3) == [
        "packages",
        "vllm",
        vllm_in(OLD),
        f"{vllm_in(OLD)} (other content)",
    ]


def test_every_other_key_of_a_lock_is_compared(tmp_path):
    (tmp_path / "new.lock").write_text(
        json.dumps(json.loads(OLD.read_text()) | {"recipe": "0" * 64})
    )
    (change,) = diff(OLD, tmp_path / "new.lock", "--json").json["changes"]
    assert (change["section"], change["name"], change["new"]) == ("lock", "recipe", "0" * 12)


def test_a_missing_lock_is_bad_input(tmp_path):
    ran = diff(OLD, tmp_path / "absent.lock")
    assert ran.status == 2 and "absent.lock" in ran.stderr
