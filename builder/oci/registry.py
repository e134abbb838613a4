"""The calls of the OCI distribution protocol that we make. Layers go through the engine."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from builder.agent.protocol import Json
from builder.engine.protocol import Engine
from builder.errors import MissingError
from builder.formats.stored import json_object
from builder.oci.connection import Connection, Response
from builder.oci.references import Repository, is_repository_path

OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
OCI_INDEX = "application/vnd.oci.image.index.v1+json"
MAX_NAMES = 100_000
_ACCEPTED = (
    OCI_MANIFEST,
    OCI_INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_MAX_PAGES = 1000


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass(frozen=True)
class Manifest:
    media_type: str
    content: bytes

    @classmethod
    def of(cls, media_type: str, **fields: Any) -> Manifest:
        document = {"schemaVersion": 2, "mediaType": media_type, **fields}
        return cls(media_type, json.dumps(document).encode())

    @property
    def digest(self) -> str:
        return digest_of(self.content)

    @property
    def descriptor(self) -> Json:
        return {"mediaType": self.media_type, "digest": self.digest, "size": len(self.content)}

    @property
    def document(self) -> Json:
        return json_object(self.content)


class Registry:
    def __init__(
        self, place: Repository, engine: Engine | None, *, insecure: bool, writes: bool = False
    ) -> None:
        insecure = insecure or bool(engine and engine.is_insecure(place.host))
        self.connection = Connection(place, engine.name if engine else None, insecure=insecure)
        # Some registries admit that a repository is new only to a token that may write to it.
        self._actions = "pull,push" if writes else "pull"

    def repositories(self) -> list[str]:
        """List the repositories. Most hosted registries show none."""
        try:
            names = self._listed("/v2/_catalog", "registry:catalog:*", "repositories")
        except MissingError as refusal:
            if refusal.fault in ("registry-login", "registry-refused"):
                return []
            raise
        return list(filter(is_repository_path, names))

    def tags(self, repository: Repository) -> list[str]:
        path = f"/v2/{repository.path}/tags/list"
        return self._listed(path, self._scope(repository), "tags")

    def manifest(self, repository: Repository, name: str) -> Manifest | None:
        accept = {"Accept": ", ".join(_ACCEPTED)}
        answer = self._call("GET", repository, f"manifests/{name}", (200, 404), headers=accept)
        if answer.status == 404:
            return None
        media_type = answer.headers.get("Content-Type", "").partition(";")[0]
        return Manifest(media_type, self._intact(answer.content, name))

    def put_manifest(self, repository: Repository, name: str, manifest: Manifest) -> Response:
        options = {"data": manifest.content, "headers": {"Content-Type": manifest.media_type}}
        return self._call("PUT", repository, f"manifests/{name}", (200, 201), **options)

    def blob(self, repository: Repository, digest: str) -> bytes:
        return self._intact(
            self._call("GET", repository, f"blobs/{digest}", (200,)).content, digest
        )

    def put_blob(self, repository: Repository, media_type: str, content: bytes) -> Json:
        digest = digest_of(content)
        started = self._call("POST", repository, "blobs/uploads/", (202,))
        answer = self.connection.request(
            "PUT",
            started.headers.get("Location", ""),
            self._scope(repository),
            params={"digest": digest},
            data=content,
            headers={"Content-Type": "application/octet-stream"},
        )
        if answer.status != 201:
            raise self.connection.refusal(answer, f"uploading to {repository.path}")
        return {"mediaType": media_type, "digest": digest, "size": len(content)}

    def referrers(self, repository: Repository, digest: str) -> list[Json]:
        """Return the descriptors of what is attached to a manifest."""
        fine = (200, 400, 401, 404, 405)  # Harbor 2.7 answers 401 on a route that it lacks.
        listing = self._call("GET", repository, f"referrers/{digest}", fine)
        if listing.status == 200:
            return descriptors(listing.json(), "manifests")
        if "insufficient_scope" in listing.headers.get("WWW-Authenticate", ""):
            raise self.connection.refusal(listing, f"listing referrers in {repository.path}")
        return self._referrers_by_tag(repository, digest)

    def attach(self, repository: Repository, attachment: Manifest) -> None:
        if "OCI-Subject" in self.put_manifest(repository, attachment.digest, attachment).headers:
            return
        # With no referrers API, OCI 1.1 has clients keep the list under a tag.
        document = attachment.document
        subject = document["subject"]["digest"]
        entry = attachment.descriptor | {k: document[k] for k in ("artifactType", "annotations")}
        listed = [*self._referrers_by_tag(repository, subject), entry]
        index = Manifest.of(OCI_INDEX, manifests=listed)
        self.put_manifest(repository, subject.replace(":", "-"), index)

    def _referrers_by_tag(self, repository: Repository, digest: str) -> list[Json]:
        index = self.manifest(repository, digest.replace(":", "-"))
        return descriptors(index.document, "manifests") if index else []

    def _scope(self, repository: Repository) -> str:
        return f"repository:{repository.path}:{self._actions}"

    def _call(
        self, method: str, repository: Repository, path: str, fine: tuple[int, ...], **options: Any
    ) -> Response:
        address = f"/v2/{repository.path}/{path}"
        answer = self.connection.request(method, address, self._scope(repository), **options)
        if answer.status not in fine:
            doing = "reading" if method == "GET" else "writing to"
            raise self.connection.refusal(answer, f"{doing} {repository.path}")
        return answer

    def _listed(self, path: str, scope: str, key: str) -> list[str]:
        names: list[str] = []
        page = path
        for _ in range(_MAX_PAGES):
            answer = self.connection.request("GET", page, scope)
            if answer.status == 404:
                return []
            listed = answer.json().get(key) or []
            if answer.status != 200 or key not in answer.json() or not isinstance(listed, list):
                raise self.connection.refusal(answer, f"reading {path}")
            names += map(str, listed)
            following = re.search(r'<([^>]+)>;\s*rel="?next', answer.headers.get("Link", ""))
            if not following:
                return names
            if len(names) > MAX_NAMES:
                break
            page = following[1]
        raise MissingError(
            f"{path} has more than {MAX_NAMES:,} names or {_MAX_PAGES:,} pages",
            "Name one repository with `--registry HOST/PATH`, and delete its old tags.",
            fault="registry-refused",
        )

    def _intact(self, content: bytes, name: str) -> bytes:
        if _DIGEST.fullmatch(name) and digest_of(content) != name:
            raise MissingError(
                f"{self.connection.host} sent content that does not match the digest {name}",
                "Check the registry's storage, and any proxy in front of it.",
                fault="registry-refused",
            )
        return content


def descriptors(document: Json, key: str) -> list[Json]:
    """Return the well-formed entries of a manifest's list."""
    listed = document.get(key)
    entries = [e for e in listed if isinstance(e, dict)] if isinstance(listed, list) else []
    return [entry for entry in entries if _DIGEST.fullmatch(str(entry.get("digest")))]


def annotation(descriptor: Json, name: str) -> str:
    annotations = descriptor.get("annotations")
    return str(annotations.get(name, "")) if isinstance(annotations, dict) else ""
