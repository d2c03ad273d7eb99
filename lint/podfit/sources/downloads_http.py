"""Downloads one URL within the limits of a source, with the login that belongs to its host."""

import base64
import gzip
import hashlib
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import partial
from typing import IO
from urllib.parse import unquote, urlsplit

from podfit.model.record import Record, replace
from podfit.model.source import without_secrets
from podfit.registry.credentials import Login
from podfit.registry.tls import TlsFiles
from podfit.registry.transport import host_of, origin_of
from podfit.sources.archives_bounds import Budget, spool, spool_fault
from podfit.sources.fetcher import Network, SourceError
from podfit.sources.helm_logins import HelmLogins, SavedRepository
from podfit.sources.mirrors import mirrored

_CHUNK_BYTES = 256 * 1024
# Some servers describe an archive in JSON unless they are asked as helm asks.
_FOR_AN_ARCHIVE = {"Accept": "application/gzip,application/octet-stream"}
_FOR_TEXT = {"Accept-Encoding": "gzip"}


class Download(Record, eq=False, order=False):
    """Whoever takes one closes its content."""

    content: IO[bytes]
    digest: str
    size: int


class Downloader:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._transport = network.registries.transport
        self._logins = HelmLogins()
        self._kept: dict[str, Download] = {}

    def address(self, url: str) -> str:
        """Return the URL in its mirror, or else with the login or token that the project writes."""
        mirror = mirrored(url, self._network)
        address = self._network.as_written(url) if mirror == url else mirror
        self._check(url if mirror == url else mirror)
        # A bare # or ? in a password would make a part of the login the host.
        if mirror == url and _origin(address) != _origin(url):
            raise SourceError("the login in its URL is not valid; write a character such as # as %23")
        return address

    def get(self, address: str, *, is_archive: bool, repository: str = "") -> Download:
        """Download from an address. `repository` is the address of the Helm repository that names it."""
        self._check(address)
        saved = self._access(address, repository)
        headers = dict(_FOR_AN_ARCHIVE if is_archive else _FOR_TEXT)
        if saved.login.username or saved.login.password:
            pair = f"{saved.login.username}:{saved.login.password}".encode(errors="replace")
            headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        bare = urlsplit(address)._replace(netloc=host_of(address)).geturl()
        response = self._transport.request("GET", bare, headers, tls=saved.tls)
        if response.status_code != 200:
            self._transport.discard(response)
            raise _refusal(response.status_code, response.url, bare, saved.login)
        with closing(self._transport.stream(response)) as chunks:
            download = _spooled(chunks)
        # Servers also label a .tgz file as encoded, and its digest is that of the packed bytes.
        if is_archive or response.headers.get("Content-Encoding", "").lower() != "gzip":
            return download
        with download.content, gzip.GzipFile(fileobj=download.content, mode="rb") as unpacked:
            return _spooled(iter(partial(unpacked.read, _CHUNK_BYTES), b""))

    def keep(self, download: Download) -> str:
        """Return a download's digest, and hold its content for `take`."""
        if self._kept.setdefault(download.digest, download) is not download:
            download.content.close()
        return download.digest

    def take(self, digest: str) -> Download | None:
        return self._kept.pop(digest, None)

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].content.close()

    def _check(self, address: str) -> None:
        scheme, host = _origin(address)
        if not (scheme and host):
            raise SourceError("its address is not a valid URL; check its spelling")
        if scheme not in ("http", "https"):
            raise SourceError(
                f"podfit does not download from {scheme}:// addresses; "
                "map it to a local copy under `sources` in the config"
            )
        if scheme == "http" and not self._transport.access.allows_plain(host):
            raise SourceError(
                f"http://{host} has no TLS; use https://, or if that is intended, pass --plain-http {host}"
            )

    def _access(self, address: str, repository: str) -> SavedRepository:
        """Return the login and the certificates that may be shown to this address."""
        own = self._saved_or_written(address)
        if not repository or not own.login.anonymous:
            return own
        named_by = self._saved_or_written(repository)
        if origin_of(address) == origin_of(repository):
            return named_by
        return own if own.url else SavedRepository(tls=TlsFiles(named_by.tls.authority))

    def _saved_or_written(self, address: str) -> SavedRepository:
        saved, parts = self._logins.for_url(address), urlsplit(address)
        if not (parts.username or parts.password):
            return saved
        login = Login("the URL", unquote(parts.username or ""), unquote(parts.password or ""))
        return replace(saved, login=login)


def _origin(address: str) -> tuple[str, str]:
    """Return the scheme and the host with its port. Both are empty if the address is not valid."""
    try:
        parts = urlsplit(address)
        return (parts.scheme, host_of(address)) if parts.port != 0 else ("", "")
    except ValueError:
        return "", ""


def _spooled(chunks: Iterable[bytes]) -> Download:
    budget, hasher = Budget(), hashlib.sha256()
    with ExitStack() as on_failure:
        content = on_failure.enter_context(spool())
        try:
            for chunk in chunks:
                budget.add_bytes(len(chunk))
                hasher.update(chunk)
                content.write(chunk)
            size = content.tell()
            content.seek(0)
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise SourceError(
                "the reply cannot be unpacked; try again, then check any proxy on the way"
            ) from None
        except OSError as error:
            raise spool_fault(error) from None
        on_failure.pop_all()
    return Download(content, f"sha256:{hasher.hexdigest()}", size)


def _refusal(status: int, answered_at: str, address: str, login: Login) -> SourceError:
    host = host_of(address)
    if origin_of(answered_at) != origin_of(address):
        step = (
            "no login follows a redirect, so name that host in the URL or under `mirrors`"
            if status in (401, 403)
            else "check the URL, then tell its operator"
        )
        return SourceError(f"{host} redirects to {host_of(answered_at)}, which answers {status}; {step}")
    if status in (401, 403) and (login.username or login.password):
        return SourceError(
            f"{host} refuses the login from {login.origin} ({status}); renew it, and check its rights"
        )
    if status in (401, 403):
        trouble = f", and {login.origin}" if login.origin else ""
        return SourceError(
            f"{host} wants a login ({status}){trouble}; "
            "save one with `helm repo add NAME URL --username USER`, "
            "or map it to a local copy under `sources` in the config"
        )
    if status == 407:
        return SourceError("the proxy wants a login (407); put it into HTTP_PROXY")
    shown = without_secrets(address).partition("?")[0]
    problem = f"is not found ({status})" if status in (404, 410) else f"answers {status}"
    return SourceError(f"{shown} {problem}; check the URL")
