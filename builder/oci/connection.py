"""HTTP to one registry: TLS, basic and bearer authentication, and errors with remedies.

The `oras` package would do some of this, but it waits for two minutes on a registry that is down.
"""

from __future__ import annotations

import base64
import os
import re
import ssl
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InsecureRequestWarning, InvalidHeader
from urllib3.util import Retry

from builder.addresses import is_loopback
from builder.errors import MissingError, root_cause
from builder.formats.stored import json_object
from builder.oci.logins import (
    DOCKER_HUB,
    IDENTITY_TOKEN,
    Credentials,
    find_certificates,
    find_login,
)
from builder.oci.references import Repository
from builder.oci.retries import UnreachableError

MAX_BYTES = 32 << 20
_TIMEOUTS = (10, 60)
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    content: bytes

    def json(self) -> dict[str, Any]:
        return json_object(self.content)


class _TlsAdapter(HTTPAdapter):
    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        super().__init__()

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._context}


class Connection:
    """An authenticated HTTP session with one registry."""

    def __init__(self, place: Repository, engine: str | None, *, insecure: bool) -> None:
        self.host = place.host
        self.certificates = find_certificates(place.host)
        self.login: Credentials | None = find_login(place, engine)
        self._insecure = insecure
        self._engine = engine or "docker"
        self._authorizations: dict[str, str] = {}
        self._is_local = is_loopback(place.host.partition(":")[0])
        self._session = requests.Session()
        self._session.trust_env = not self._is_local  # No proxy, as in the engines.
        self._session.mount("https://", _TlsAdapter(self._tls_context()))
        if insecure:
            warnings.simplefilter("ignore", InsecureRequestWarning)

    @property
    def is_insecure(self) -> bool:
        return self._insecure or self.address.startswith("http:")

    @cached_property
    def address(self) -> str:
        """The registry's base URL. Plain HTTP is tried only on loopback, or if it is allowed."""
        host = DOCKER_HUB[-1] if self.host in DOCKER_HUB else self.host
        try:
            self._send("GET", f"https://{host}/v2/")
        except MissingError as refusal:
            is_distrusted = "CERTIFICATE_VERIFY_FAILED" in refusal.message
            if is_distrusted or not (self._insecure or self._is_local):
                raise
            self._send("GET", f"http://{host}/v2/")
            return f"http://{host}"
        return f"https://{host}"

    def request(self, method: str, path: str, scope: str, **options: Any) -> Response:
        """Send a request, and authenticate if the registry asks for it.

        `path` may be an address that the registry gave. `scope` is what a token must allow.
        """
        url = urljoin(self.address, path)
        if not url.startswith(f"{self.address}/"):
            return self._send(method, url, **options)
        answer = self._send(method, url, self._authorizations.get(scope), **options)
        if answer.status == 401:
            challenge = answer.headers.get("WWW-Authenticate", "")
            is_bearer = challenge.lower().startswith("bearer")
            authorization = self._bearer(challenge, scope) if is_bearer else self._basic()
            if authorization:
                answer = self._send(method, url, authorization, **options)
                if answer.status != 401:
                    self._authorizations[scope] = authorization
        return answer

    def refusal(self, answer: Response, doing: str) -> MissingError:
        """Turn a failed response into an error with a remedy."""
        errors = answer.json().get("errors")
        reason = f"HTTP {answer.status}"
        if errors and isinstance(errors, list) and isinstance(errors[0], dict):
            reason += f", {str(errors[0].get('message'))[:300]}"
        if answer.status in (401, 403):
            who = "anonymous access"
            if self.login:
                who = f"the credentials of {self.login.user} from {self.login.source}"
            return MissingError(
                f"{self.host} refused {who} while {doing} ({reason})",
                f"Run `{self._engine} login {self.host}`, and check the account's permissions.",
                fault="registry-login",
            )
        if answer.status in (408, 429) or answer.status >= 500:
            busy = self._unreachable(f"{reason} while {doing}")
            with suppress(InvalidHeader, ValueError, OverflowError):
                busy.retry_after = Retry().parse_retry_after(answer.headers.get("Retry-After", ""))
            return busy
        return MissingError(
            f"{self.host} failed while {doing} ({reason})",
            "Check that this is an OCI registry, and that the project exists and is writable.",
            fault="registry-refused",
        )

    def _basic(self) -> str | None:
        if self.login is None:
            return None
        return (
            "Basic " + base64.b64encode(f"{self.login.user}:{self.login.secret}".encode()).decode()
        )

    def _bearer(self, challenge: str, scope: str) -> str:
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm = fields.get("realm", "")
        if not realm.startswith(("https://", "http://") if self.is_insecure else "https://"):
            raise MissingError(
                f"{self.host} asks for credentials at {realm!r}, which does not use TLS",
                "Correct the registry's external address, or pass `--insecure`.",
                fault="registry-tls",
            )
        service = fields.get("service", "")
        # Azure's challenge names rights that `pull` does not include, such as `metadata_read`.
        scopes = list(dict.fromkeys([scope, *fields.get("scope", "").split()]))
        if self.login and self.login.user == IDENTITY_TOKEN:
            grant = {"grant_type": "refresh_token", "refresh_token": self.login.secret}
            form = {"service": service, "scope": " ".join(scopes), "client_id": "builder"}
            answer = self._send("POST", realm, data=form | grant)
        else:
            query = {"service": service, "scope": scopes}
            answer = self._send("GET", realm, self._basic(), params=query)
        token = answer.json().get("token") or answer.json().get("access_token")
        if not token:
            raise self.refusal(answer, "logging in")
        return f"Bearer {token}"

    def _send(
        self, method: str, url: str, authorization: str | None = None, **options: Any
    ) -> Response:
        # Given as `auth`, it keeps ~/.netrc out, and is dropped on a redirect to another host.
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers.update({"Authorization": authorization} if authorization else {})
            return request

        options |= {"auth": authorize, "timeout": _TIMEOUTS, "verify": not self._insecure}
        try:
            with self._session.request(method, url, stream=True, **options) as response:
                content = bytearray()
                for block in response.iter_content(1 << 16):
                    content += block
                    if len(content) > MAX_BYTES:
                        raise MissingError(
                            f"{self.host} sent more than the limit of {MAX_BYTES:,} bytes",
                            "Check that this is an OCI registry.",
                            fault="registry-refused",
                        )
                return Response(response.status_code, response.headers, bytes(content))
        except requests.RequestException as error:
            reason = root_cause(error)
            if isinstance(error, requests.exceptions.SSLError) and "EOF" not in reason:
                raise MissingError(
                    f"cannot make a trusted TLS connection to {urlsplit(url).netloc}: {reason}",
                    f"Put its CA in /etc/docker/certs.d/{self.host}/ca.crt (for Podman, below "
                    "/etc/containers). For a registry on plain HTTP, pass `--insecure`.",
                    fault="registry-tls",
                ) from error
            raise self._unreachable(reason) from error

    def _unreachable(self, reason: str) -> UnreachableError:
        return UnreachableError(
            f"the registry {self.host} does not answer: {reason}",
            "Check its address and your proxy, and repeat the command; finished work is kept.",
        )

    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        # Python 3.13 would refuse many company CAs that the engines accept.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if self._insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        named = [Path(os.environ.get(name, "")) for name in _CA_VARIABLES]
        try:
            for file in filter(Path.is_file, named + self.certificates.authorities):
                context.load_verify_locations(file)
            if self.certificates.client:
                context.load_cert_chain(*self.certificates.client)
        except ssl.SSLError as error:
            raise MissingError(
                f"a certificate for {self.host} cannot be read: {error.reason}",
                f"Check that the files in certs.d/{self.host} and SSL_CERT_FILE are PEM.",
                fault="registry-tls",
            ) from error
        return context
