"""Decides which certificate authorities to trust for a host."""

import os
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from podfit.model.errors import InputError
from podfit.model.record import Record
from podfit.oci.content import ImageError
from podfit.oci.once import Once

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CERTS_FOLDERS = (
    "~/.docker/certs.d",
    "~/.config/containers/certs.d",
    "/etc/docker/certs.d",
    "/etc/containers/certs.d",
)


class TlsFiles(Record):
    """One request's own authority and client certificate. Each path may be empty."""

    authority: str = ""
    certificate: str = ""
    key: str = ""


NO_TLS_FILES = TlsFiles()


class TrustingAdapter(HTTPAdapter):
    """Adds the user's authorities to the usual ones. requests alone would use one file in their place.

    The `cert` that `send` takes is a TlsFiles.
    """

    def __init__(self, ca_files: Sequence[Path], connections: int) -> None:
        super().__init__(pool_connections=64, pool_maxsize=connections)
        for file in ca_files:
            try:
                _trust(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), file)
            except ImageError as error:
                raise InputError(f"--ca-file: {error}") from None
        bundles = (Path(os.environ[name]) for name in _BUNDLE_VARIABLES if os.environ.get(name))
        self._ca_files = (*ca_files, *bundles)
        self._contexts: Once[ssl.SSLContext] = Once()
        self._by_host: Once[ssl.SSLContext] = Once()

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, None)
        url = urlsplit(request.url)
        if url.scheme != "https":
            return host, pool
        context = self._by_host.get((url.netloc, cert), lambda: self._context(url.netloc, cert))
        return host, {**pool, "ssl_context": context}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Do nothing, as the context verifies. requests would load its bundle again for each connection."""

    def _context(self, host: str, given: TlsFiles) -> ssl.SSLContext:
        folders = (Path(os.path.expanduser(name), host) for name in _CERTS_FOLDERS)  # noqa: PTH111
        own = [file for folder in filter(os.path.isdir, folders) for file in sorted(folder.glob("*.crt"))]
        files = (*self._ca_files, *own, *([Path(given.authority)] if given.authority else ()))
        return self._contexts.get((files, given), lambda: _new_context(files, given))


def _new_context(files: Sequence[Path], given: TlsFiles) -> ssl.SSLContext:
    # From Python 3.13, create_default_context refuses company CAs that Go, and so the nodes, accept.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    for file in (Path(requests.utils.DEFAULT_CA_BUNDLE_PATH), *files):
        _trust(context, file)
    if given.certificate:
        try:
            # With no password given, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(given.certificate, given.key or None, password="")
        except OSError:
            raise ImageError(
                f"the client certificate {given.certificate} or its key cannot be read; "
                "both must be in PEM form, with no password"
            ) from None
    return context


def _trust(context: ssl.SSLContext, file: Path) -> None:
    try:
        context.load_verify_locations(*((None, file) if file.is_dir() else (file,)))
    except ssl.SSLError:
        raise ImageError(f"{file} holds no certificate in PEM form") from None
    except OSError as error:
        raise ImageError(f"the CA file {file} cannot be read: {error.strerror}") from None
