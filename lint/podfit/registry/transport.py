"""HTTP with time limits, bounded retries, and redirects that carry no credential to another host."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import urljoin, urlsplit

import requests
from urllib3.exceptions import InvalidHeader, MaxRetryError
from urllib3.util import Retry

from podfit._version import __version__
from podfit.model.record import Record
from podfit.oci.content import Chunks, ImageError, limited
from podfit.oci.once import Once
from podfit.registry.complaints import complaint_in, secrets_in
from podfit.registry.faults import NETWORK_ERRORS, HostError, network_fault, overloaded, too_slow
from podfit.registry.pacing import Pacer
from podfit.registry.tls import NO_TLS_FILES, TlsFiles, TrustingAdapter

# A Retry-After of a year or more is taken for a mistake.
_YEAR_SECONDS = 365 * 24 * 3600
# The waits are 0, 0.25, 0.5 and 1 s, and then 2 s each. `other` counts the faults, while a bare 429 counts
# only towards `total`: it takes a few seconds to find the rate that the host allows.
RETRY = Retry(total=8, other=4, backoff_factor=0.125, backoff_max=2, retry_after_max=_YEAR_SECONDS)
# This bounds the sum of one request's waits. A longer Retry-After is reported, not waited for.
MAX_WAIT_SECONDS = 10
# After this many requests in a row have failed on a host, none is retried, or even sent.
FAILURES_TO_GIVE_UP = 12
MAX_REDIRECTS = 8
_MIN_BYTES_PER_SECOND = 8 * 1024
_CHUNK_BYTES = 256 * 1024
_MAX_ERROR_BYTES = 64 * 1024
_RETRIED = (408, 429, 500, 502, 503, 504)
_REDIRECTS = (301, 302, 303, 307, 308)


class Access(Record):
    """The command line's options for reaching registries."""

    # Each is HOST:PORT, or a HOST that stands for all its ports.
    plain_http: tuple[str, ...] = ()
    ca_files: tuple[Path, ...] = ()
    timeout: float = 10
    jobs: int = 16

    def allows_plain(self, host: str) -> bool:
        allowed = {name.lower().removeprefix("http://").rstrip("/") for name in self.plain_http}
        name, _, port = host.lower().rpartition(":")
        return host.lower() in allowed or (port.isdigit() and name in allowed)


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def origin_of(url: str) -> tuple[str, str]:
    scheme = urlsplit(url).scheme
    return scheme, host_of(url).removesuffix(":443" if scheme == "https" else ":80")


class Transport:
    """Sends the requests of all threads.

    It uses no requests.Session, which would add cookies and the passwords of ~/.netrc.
    """

    def __init__(self, access: Access) -> None:
        self.access = access
        self._adapter = TrustingAdapter(access.ca_files, access.jobs)
        self._proxies: Once[dict[str, str]] = Once()
        self._pacers: Once[Pacer] = Once()
        # Failures count by host and method, since Docker Hub still answers HEAD when it refuses GET.
        self._failures: Counter[tuple[str, str]] = Counter()
        self._given_up: dict[tuple[str, str], str] = {}
        self._secrets: set[str] = set()

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        form: Mapping[str, str] | None = None,
        tls: TlsFiles = NO_TLS_FILES,
    ) -> requests.Response:
        """Return the reply with its body unread. Pass it on to `read`, `stream` or `discard`."""
        first = origin_of(url)
        self._secrets.update(list(secrets_in(headers, form)))
        for _ in range(MAX_REDIRECTS + 1):
            response = self._with_retries(method, url, headers, form, tls)
            if response.status_code not in _REDIRECTS or "Location" not in response.headers:
                return response
            self.discard(response)
            url = self.next_url(url, response.headers["Location"])
            if origin_of(url) != first:
                if form:
                    raise ImageError(f"{first[1]} redirects a login to {host_of(url)}, which is not followed")
                headers = {name: value for name, value in headers.items() if name != "Authorization"}
                tls = TlsFiles(tls.authority)
        raise ImageError(f"{first[1]} redirects in a loop; check the proxy or load balancer before it")

    def next_url(self, url: str, target: str) -> str:
        """Return the absolute form of an address that a server named. Raise if it would give up TLS."""
        try:
            target = urljoin(url, target)
            scheme, host = origin_of(target)
        except ValueError:
            scheme = host = ""
        if scheme not in ("http", "https") or not host:
            raise ImageError(f"{host_of(url)} points to an address that is not valid; tell its operator")
        if scheme == "http" and url.startswith("https:") and not self.access.allows_plain(host_of(target)):
            raise ImageError(
                f"{host_of(url)} points to {host} without TLS; if that is intended, pass --plain-http {host}"
            )
        return target

    def stream(self, response: requests.Response) -> Chunks:
        """Yield the body. The time limit grows with what has arrived, so that only a trickle runs into it."""
        host, allowance = host_of(response.url), self.access.timeout
        with closing(response):
            while True:
                started = time.monotonic()
                try:
                    chunk = response.raw.read1(_CHUNK_BYTES, decode_content=False)
                except NETWORK_ERRORS as error:
                    raise network_fault(error, host, self.access.timeout) from None
                if not chunk:
                    response.raw.release_conn()
                    return
                allowance += len(chunk) / _MIN_BYTES_PER_SECOND - (time.monotonic() - started)
                if allowance < 0:
                    raise too_slow(host, self.access.timeout)
                yield chunk

    def read(self, response: requests.Response, limit: int) -> bytes:
        with closing(self.stream(response)) as chunks:
            return b"".join(limited(chunks, limit))

    def discard(self, response: requests.Response) -> None:
        """Read a short body to its end, so that the connection can be used again."""
        with suppress(ImageError):
            self.read(response, _MAX_ERROR_BYTES)

    def complaint(self, response: requests.Response) -> str:
        """Read a reply that is an error. Return its own words as a sentence to add to a message, or ""."""
        try:
            return complaint_in(self.read(response, _MAX_ERROR_BYTES), self._secrets.copy())
        except ImageError:
            return ""

    def _with_retries(
        self, method: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None, tls: TlsFiles
    ) -> requests.Response:
        host = host_of(url)
        key = (host, method)
        pacer = self._pacers.get(host, Pacer)
        retry, waited = RETRY, 0.0
        while key not in self._given_up:
            pacer.wait_for_turn()
            try:
                response = self._send(method, url, headers, form, tls)
            except HostError as fault:
                is_bare_429 = fault.status == 429 and not fault.retry_after
                # Only first tries count, or one image that is always refused would hold up all the others.
                if is_bare_429 and not retry.history:
                    pacer.slow_down()
                next_retry = _next_retry(retry, None if is_bare_429 else fault)
                delay = max(fault.retry_after or 0, next_retry.get_backoff_time() if next_retry else 0)
                waited += delay
                spent = waited > MAX_WAIT_SECONDS or self._failures[key] >= FAILURES_TO_GIVE_UP
                if not fault.transient or next_retry is None or spent:
                    self._count_failure(key, fault)
                    raise
                if fault.retry_after:
                    pacer.pause(delay)
                time.sleep(delay)
                retry = next_retry
            else:
                pacer.speed_up()
                # A gateway may send the challenge, which then says nothing of the registry behind it.
                if response.status_code != 401:
                    self._failures[key] = 0
                return response
        raise HostError(self._given_up[key])

    def _count_failure(self, key: tuple[str, str], fault: HostError) -> None:
        self._failures[key] += 1
        # A proxy whose upstream is down answers 502 for some repositories, and still serves the others.
        if self._failures[key] >= FAILURES_TO_GIVE_UP and fault.status < 500:
            self._given_up[key] = str(fault)

    def _send(
        self, method: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None, tls: TlsFiles
    ) -> requests.Response:
        host, timeout = host_of(url), self.access.timeout
        headers = {"User-Agent": f"podfit/{__version__}", "Accept-Encoding": "identity", **headers}

        def send() -> requests.Response:
            proxies = self._proxies.get(origin_of(url), lambda: requests.utils.get_environ_proxies(url))
            prepared = requests.Request(method, url, headers, data=form).prepare()
            return self._adapter.send(
                prepared, stream=True, timeout=timeout, proxies=proxies, cert=cast(Any, tls)
            )

        try:
            # A socket's time-out covers neither the name look-up nor headers that arrive byte by byte.
            response = _send_within(timeout, send)
        except NETWORK_ERRORS as error:
            raise network_fault(error, host, timeout, self.access.allows_plain(host)) from None
        if response.status_code in _RETRIED:
            raise overloaded(host, response.status_code, _retry_after(response), self.complaint(response))
        return response


def _next_retry(retry: Retry, fault: HostError | None) -> Retry | None:
    """Count one more try, and return None if none is left."""
    try:
        return retry.increment(error=fault)
    except MaxRetryError:
        return None


def _retry_after(response: requests.Response) -> float | None:
    """Return the seconds that the reply asks us to wait, or None if it gives no usable time."""
    try:
        seconds = RETRY.parse_retry_after(response.headers.get("Retry-After", ""))
    except (InvalidHeader, ValueError, OverflowError):
        return None
    return seconds if seconds < _YEAR_SECONDS else None


def _send_within(seconds: float, send: Callable[[], requests.Response]) -> requests.Response:
    """Raise TimeoutError if sending takes longer.

    A blocked call cannot be stopped, so it is left behind. Its thread is a daemon, unlike those of a pool,
    so that it does not keep the process alive.
    """
    future: Future[requests.Response] = Future()

    def run() -> None:
        try:
            future.set_result(send())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future.result(seconds)
