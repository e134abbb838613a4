"""Addresses: whether one is this machine's, and how to show one without its secrets."""

from __future__ import annotations

import ipaddress
import re
from itertools import pairwise
from urllib.parse import quote, unquote

MASK = "***"

# People leave any character unencoded in a password, and a path may hold an `@` of its own.
LOGIN = (
    r"(?:[^/\s]*(?=@[\w-]+[.:])"  # before what is plainly a host
    r"|[^/:\s\[]*:(?!\d+[/\s\"])(?:(?!://).)*(?=@)"  # any password, but not a port
    r"|[^/\s]*(?=@))"
)
_LOGIN = re.compile(rf"(?<=://)({LOGIN})@")
_PATH_AND_QUERY = re.compile(r"https?://[^/?\s\"]+([^?\s\",]*)(?:\?([^\s\"]*))?")
_WORDS = re.compile(r"(?:(?:[a-z]{0,15}|[A-Z][a-z]{0,14})\d{0,4}[-_.+@])*")
_CONVENTIONAL = frozenset(
    {
        "",
        "simple",
        "pypi",
        "whl",
        "wheels",
        "apt",
        "debian",
        "debian-security",
        "ubuntu",
        "conda-forge",
    }
)
_SNAPSHOT = re.compile(r"\d{8}(T\d{6}Z)?")


def with_encoded_logins(text: str) -> str:
    """Percent-encode the credentials in addresses, so that every program reads them alike."""
    return _LOGIN.sub(lambda found: quote(unquote(found[1]), safe=":") + "@", text)


def without_secrets(text: str) -> str:
    """Remove credentials from addresses, and mask their queries and what looks like a token.

    This guesses by shape, and stored locks depend on its result. For an address that is only
    needed by a build, use `without_paths`.
    """

    def masked(address: re.Match[str]) -> str:
        start = address.string[address.start() : address.start(1)]
        path = "/".join(MASK if is_token else part for part, is_token in _parts(address[1]))
        return start + path + (f"?{MASK}" if address[2] else "")

    return _PATH_AND_QUERY.sub(masked, _LOGIN.sub("", text))


def secrets_in(text: str) -> list[str]:
    """List what `without_secrets` takes out, except user names, as written and decoded."""
    found = {login.partition(":")[2] or login.rstrip(":") for login in _LOGIN.findall(text)}
    for path, query in _PATH_AND_QUERY.findall(_LOGIN.sub("", text)):
        found |= {query, *(part for part, is_token in _parts(path) if is_token)}
    return sorted(filter(None, found | set(map(unquote, found))))


def without_paths(text: str) -> str:
    """Reduce each address to its host and the conventional parts of its path.

    Any other part may be a token, whatever it looks like, and is masked.
    """

    def mask(address: re.Match[str]) -> str:
        start = address.string[address.start() : address.start(1)]
        parts = (part if part in _CONVENTIONAL else MASK for part in address[1].split("/"))
        return start + "/".join(parts) + (f"?{MASK}" if address[2] else "")

    return _PATH_AND_QUERY.sub(mask, _LOGIN.sub("", text))


def archive_address(address: str) -> str:
    """Reduce an archive's address as `without_paths` does, but keep the archive's file name."""
    public = without_paths(address)
    name = re.search(r"/([\w.+-]+\.(tar(\.\w+)?|tgz|deb))$", address.partition("?")[0])
    if name is None or not public.partition("?")[0].endswith(f"/{MASK}"):
        return public
    return f"{public.partition('?')[0].removesuffix(MASK)}{name[1]}"


def private_parts(text: str) -> list[str]:
    """List what to hide in output, so that it shows no more of these addresses than their hosts."""
    found = set(secrets_in(text))
    for address in _PATH_AND_QUERY.finditer(_LOGIN.sub("", text)):
        path = address[1].rstrip("/")
        if not set(path.split("/")) <= _CONVENTIONAL:
            # With a slash or the host beside it, a path such as /python hides no other word.
            host = address.string[address.start() : address.start(1)].partition("://")[2]
            found |= {f"{path}/", host + path}
    return sorted(found)


def _parts(path: str) -> list[tuple[str, bool]]:
    """Each part of a path, and whether it is a token: after conda's `/t/`, or long and no words."""

    def is_token(part: str, before: str) -> bool:
        is_plain = _WORDS.fullmatch(f"{part}.") or _SNAPSHOT.fullmatch(part)
        is_archive = re.search(r"\.(tar(\.\w+)?|tgz|whl|deb)$", part)
        return before == "t" or (len(part) >= 8 and not is_plain and not is_archive)

    return [(part, is_token(part, before)) for before, part in pairwise(["", *path.split("/")])]


def is_loopback(host: str) -> bool:
    """`host` is a name or an IP address, with no port."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
