"""Where the user gets packages from: mirrors, wheel folders, proxies and the CA bundle."""

from __future__ import annotations

import configparser
import netrc
import os
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from builder.addresses import LOGIN, private_parts, with_encoded_logins, without_paths
from builder.engine.apt import apt_settings
from builder.errors import InputError
from builder.files import read_text
from builder.formats.document import read_document
from builder.recipe.requirement_files import RequirementFiles
from builder.recipe.schema import Recipe

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_CA_VARIABLES = ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_APT_OPTIONS = ("Check-Valid-Until", "Check-Date", "http::Proxy", "https::Proxy")
_DEBIAN_MIRRORS = ("BUILDER_DEBIAN_MIRROR", "BUILDER_DEBIAN_SECURITY_MIRROR")
SDK_MIRROR = "BUILDER_SDK_MIRROR"
INDEX_ARGUMENTS = ("BUILDER_INDEX_URL", "BUILDER_EXTRA_INDEX_URL", "BUILDER_FIND_LINKS")
# The build argument that stands for each address. A base's own PIP_INDEX_URL would hide an
# argument of that name.
_ARGUMENTS = {
    **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), "BUILDER_INDEX_URL"),
    **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_INDEX"), "BUILDER_EXTRA_INDEX_URL"),
    **dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), "BUILDER_FIND_LINKS"),
    **dict.fromkeys(("PIP_TRUSTED_HOST", "UV_INSECURE_HOST"), "BUILDER_TRUSTED_HOST"),
    **{name: name for name in (*_DEBIAN_MIRRORS, "BUILDER_CONDA_CHANNEL", SDK_MIRROR)},
}
_ENTRY = re.compile(rf"[\w=-]+://{LOGIN}@[^\s,]*|[^\s,]+")


@dataclass(frozen=True)
class Sources:
    index: str | None = None
    """None is the installer's own default."""
    extra_indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    trusted_hosts: tuple[str, ...] = ()
    ca_bundle: Path | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    """Proxies, and the mirrors for apt and conda, as the build steps read them."""
    offline: bool = False
    """The build gets no network."""
    public: tuple[str, ...] = ()
    """The `variables` whose address is known to be public."""

    def remote(self) -> Sources:
        """What a build can reach: local folders arrive through its context instead."""
        is_local_index = self.index is not None and local_path(self.index) is not None
        extra = tuple(url for url in self.extra_indexes if not local_path(url))
        index = self.index
        if is_local_index:
            index, extra = (extra[0], extra[1:]) if extra else (None, ())
        return replace(
            self,
            index=index,
            extra_indexes=extra,
            find_links=tuple(url for url in self.find_links if not local_path(url)),
            no_index=self.no_index or (is_local_index and index is None),
        )

    def environment(self) -> dict[str, str]:
        """These settings in the variables of both uv and pip."""
        extra, hosts = " ".join(self.extra_indexes), " ".join(self.trusted_hosts)
        settings = {
            "UV_DEFAULT_INDEX": self.index,
            "UV_INDEX": extra,
            "UV_FIND_LINKS": ",".join(self.find_links),
            "UV_INSECURE_HOST": hosts,
            "UV_INDEX_STRATEGY": "unsafe-best-match",  # what pip does, whose settings these are
            "PIP_INDEX_URL": self.index,
            "PIP_EXTRA_INDEX_URL": extra,
            "PIP_FIND_LINKS": " ".join(self.find_links),
            "PIP_TRUSTED_HOST": hosts,
            "PIP_NO_INDEX": "1" if self.no_index else None,
            **self.variables,
        }
        return {name: with_encoded_logins(value) for name, value in settings.items() if value}

    def host_environment(self) -> dict[str, str]:
        """For uv on this host, where the CA bundle's path holds."""
        bundle = {"SSL_CERT_FILE": str(self.ca_bundle)} if self.ca_bundle else {}
        return self.environment() | bundle

    def shell_script(self, *, with_credentials: bool, required: Collection[str] = ()) -> str:
        """Return the script that gives a build step these settings.

        Without credentials it holds no address of an index or mirror, and takes those from the
        `build_arguments`. A step fails if one of the `required` arguments was not passed.
        """
        arguments = [] if with_credentials else self.build_arguments()
        lines = []
        for name, value in self.remote().environment().items():
            argument = _ARGUMENTS.get(name, name)
            if argument not in arguments:
                lines.append(f"export {name}={shlex.quote(value)}")
                continue
            if argument in required:
                lines.append(f': "${{{argument}?is not set. Pass it with --build-arg.}}"')
            given = f'"${argument}"'
            if name == "UV_FIND_LINKS":
                given = f'''"$(printf %s {given} | tr ' ' ,)"'''
            lines.append(f'if [ -n "${{{argument}:-}}" ]; then export {name}={given}; fi')
        return "".join(f"{line}\n" for line in lines)

    def build_arguments(self) -> list[str]:
        """Name the settings that are never stored: addresses, and proxies with credentials."""
        private = (
            _ARGUMENTS.get(name, name)
            for name, value in self.remote().environment().items()
            if name not in self.public and (name in _ARGUMENTS or without_paths(value) != value)
        )
        return list(dict.fromkeys(private))

    def credentials(self) -> list[str]:
        """List what these settings may hold of passwords and tokens, for masking."""
        return private_parts("\n".join(self.environment().values()))


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return None if "://" in location else Path(location).expanduser().resolve()


def offline_sources(wheels: Path) -> Sources:
    return Sources(find_links=(wheels.as_uri(),), no_index=True, offline=True)


def user_sources(recipe: Recipe | None = None) -> Sources:
    """Read the user's settings, and add the indexes that a `recipe` names."""
    pip = _pip_settings()

    def setting(pip_name: str, *uv_names: str) -> str:
        return next(filter(None, map(os.environ.get, uv_names)), pip.get(pip_name, ""))

    def addresses(text: str) -> tuple[str, ...]:
        # A folder's name may hold spaces, which otherwise separate the entries.
        entries = [text] if text and os.path.isdir(text) else _ENTRY.findall(text)
        return tuple(_as_url(re.sub(r"^[\w-]+=", "", entry)) for entry in entries)

    index = addresses(setting("index-url", "UV_DEFAULT_INDEX", "UV_INDEX_URL"))
    extra = addresses(setting("extra-index-url", "UV_INDEX", "UV_EXTRA_INDEX_URL"))
    files = recipe.requirement_files if recipe else RequirementFiles()
    if recipe:
        known = (*index, *extra)
        own_index, own_extra = (
            recipe.index or files.index,
            (*recipe.extra_indexes, *files.extra_indexes),
        )
        index = (_as_url(with_login_of(known, own_index)),) if own_index else index
        extra += tuple(_as_url(with_login_of(known, each)) for each in own_extra)
    return Sources(
        index=index[0] if index else None,
        extra_indexes=tuple(dict.fromkeys(extra)),
        find_links=(
            *addresses(setting("find-links", "UV_FIND_LINKS")),
            *map(_as_url, files.find_links),
        ),
        no_index=files.no_index or setting("no-index").lower() in ("1", "true", "yes", "on"),
        trusted_hosts=(*setting("trusted-host", "UV_INSECURE_HOST").split(), *files.trusted_hosts),
        ca_bundle=_ca_bundle(pip),
        variables={
            **_proxies(pip),
            "UV_HTTP_TIMEOUT": setting("timeout", "UV_HTTP_TIMEOUT").partition(".")[0],
            "BUILDER_APT_OPTIONS": apt_settings(_APT_OPTIONS).strip(),
            **{name: os.environ.get(name, "") for name in _DEBIAN_MIRRORS},
            "BUILDER_CONDA_CHANNEL": _conda_channel(),
        },
    )


def _pip_settings() -> dict[str, str]:
    """pip's own order: the system's files, the user's, PIP_CONFIG_FILE, then the environment."""
    system = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")
    user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    files = [Path(folder, "pip/pip.conf") for folder in system]
    files += [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", user / "pip/pip.conf"]
    if chosen := os.environ.get("PIP_CONFIG_FILE"):
        files = [] if chosen == os.devnull else [*files, Path(chosen)]

    found: list[tuple[str, str]] = []
    for file in filter(os.path.isfile, files):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(file, limit=1 << 20))
        except configparser.Error:
            # The parser's message quotes the line, which may hold a password.
            raise InputError(
                "is not a pip configuration", "Check it with `pip config list`.", where=str(file)
            ) from None
        for section in filter(parser.has_section, ("global", "install")):
            found += parser.items(section)
    found += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-").removeprefix("default-"): value for name, value in found}


def with_login_of(others: Iterable[str], address: str) -> str:
    """Give `address` the credentials of another that has the same scheme, host and port."""
    parts = urlsplit(address)
    for other in map(urlsplit, others):
        if (other.scheme, other.netloc.rpartition("@")[2]) == parts[:2] and other.username:
            return parts._replace(netloc=other.netloc).geturl()
    return address


def _as_url(location: str) -> str:
    """Turn a folder into a file: address, and give a mirror its credentials from ~/.netrc."""
    if path := local_path(location):
        return path.as_uri()
    location = with_encoded_logins(location)
    try:
        logins = netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return location
    parts = urlsplit(location)
    if parts.username or parts.hostname not in logins:
        return location
    user, _, password = logins[parts.hostname]
    login = f"{quote(user, safe='')}:{quote(password or '', safe='')}"
    return parts._replace(netloc=f"{login}@{parts.netloc}").geturl()


def _ca_bundle(pip: Mapping[str, str]) -> Path | None:
    name = next(filter(None, [pip.get("cert"), *map(os.environ.get, _CA_VARIABLES)]), None)
    if name and not os.path.isfile(name):
        remedy = f"Correct pip's `cert` setting, or {', '.join(_CA_VARIABLES)}."
        raise InputError(f"the CA bundle {name} does not exist", remedy)
    # A company's CA is often installed system-wide, with no variable that names it.
    system = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
    name = name or next(filter(os.path.isfile, system), None)
    return Path(name) if name else None


def _proxies(pip: Mapping[str, str]) -> dict[str, str]:
    proxies: dict[str, str] = {}
    for name in _PROXIES:
        value = os.environ.get(name) or os.environ.get(name.upper(), "")
        if name.startswith("http"):
            value = value or pip.get("proxy", "")
        if value and name != "no_proxy" and "://" not in value:
            value = f"http://{value}"
        proxies |= dict.fromkeys((name, name.upper()), with_encoded_logins(value))
    return proxies


def _conda_channel() -> str:
    if channel := os.environ.get("BUILDER_CONDA_CHANNEL"):
        return channel
    condarc = Path(os.environ.get("CONDARC") or Path.home() / ".condarc")
    try:
        settings = read_document(condarc).data
    except InputError:
        settings = {}
    custom = settings.get("custom_channels")
    mirror = custom.get("conda-forge") if isinstance(custom, dict) else None
    mirror = mirror or os.environ.get("CONDA_CHANNEL_ALIAS") or settings.get("channel_alias")
    return f"{str(mirror).rstrip('/')}/conda-forge" if mirror else ""
