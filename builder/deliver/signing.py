"""Signs and checks images with cosign and a key. No public Sigstore service is involved."""

from __future__ import annotations

import json
import os
import re
import shutil

from builder import process
from builder.engine.failures import last_line
from builder.errors import InputError, MissingError
from builder.oci.connection import Connection

# Without a trusted root, cosign fetches Sigstore's even to check a key's signature.
_NO_ROOTS = {"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}
_UNSIGNED = re.compile(
    r"(?i)no (matching |valid )?(signatures|attestations|bundles)|invalid signature"
)


class Cosign:
    def __init__(self, key: str) -> None:
        """`key` is a file, or an address that cosign knows, such as env://NAME or a KMS's."""
        if not shutil.which("cosign"):
            raise MissingError("cosign is not installed", "Install cosign 3, or drop `--key`.")
        if "://" not in key and not os.path.isfile(key):
            remedy = "Make a pair of keys with `cosign generate-key-pair`."
            raise InputError("there is no such key", remedy, where=key)
        self._key = key
        self._public: str | None = None

    def unlock(self) -> None:
        """Check that the key can sign, before any work that would depend on it."""
        result = process.run(["cosign", "public-key", f"--key={self._key}"])
        if result.status:
            raise InputError(
                f"cosign cannot sign with this key: {last_line(result.stderr)}",
                "Give the private key, and its password in COSIGN_PASSWORD.",
                where=self._key,
            )
        self._public = result.stdout

    def sign(self, reference: str, connection: Connection) -> None:
        flags = [f"--key={self._key}", "--yes", "--use-signing-config=false", "--tlog-upload=false"]
        result = _run(["sign", *flags], reference, connection)
        if result.status:
            raise _failed(f"sign {reference}", result)

    def has_signed(self, reference: str, connection: Connection) -> bool:
        with process.scratch_folder() as scratch:
            roots, public = scratch / "roots.json", scratch / "key.pub"
            roots.write_text(json.dumps(_NO_ROOTS))
            public.write_text(self._public or "")
            flags = [f"--key={public if self._public else self._key}", f"--trusted-root={roots}"]
            result = _run(["verify", *flags, "--insecure-ignore-tlog"], reference, connection)
        if result.status and not _UNSIGNED.search(result.stderr):
            raise _failed(f"check {reference}", result)
        return result.status == 0


def _run(arguments: list[str], reference: str, connection: Connection) -> process.Result:
    command = ["cosign", *arguments, *_reaching(connection), reference]
    source = connection.login.source if connection.login else ""
    if not os.path.isfile(source):
        return process.run(command)
    # cosign misses Podman's credentials when Docker has a file too, and always misses root's.
    with process.scratch_folder() as scratch:
        (scratch / "config.json").symlink_to(os.path.abspath(source))
        return process.run(command, env={"DOCKER_CONFIG": str(scratch)})


def _reaching(connection: Connection) -> list[str]:
    if connection.is_insecure:
        return ["--allow-insecure-registry", "--allow-http-registry"]
    certificates = connection.certificates
    flags = [f"--registry-cacert={file}" for file in certificates.authorities[:1]]
    if certificates.client:
        certificate, key = certificates.client
        flags += [f"--registry-client-cert={certificate}", f"--registry-client-key={key}"]
    return flags


def _failed(doing: str, result: process.Result) -> MissingError:
    return MissingError(
        f"cosign could not {doing}: {last_line(result.stderr)}",
        "Check the key (private to sign, public to check), and that cosign is version 3.",
        fault="signing-failed",
    )
