"""HTTP with time limits, bounded retries, and redirects that carry no credential to another host."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import requests

from podfit._version import __version__
from podfit.model.record import Record
from podfit.oci.content import Chunks, ImageError, limited
from podfit.oci.once import Once
from podfit.registry.faults import NETWORK_ERRORS, HostError, network_fault, overloaded, too_slow
from podfit.registry.threads import within
from podfit.registry.tls import TrustingAdapter

BACK_OFF_SECONDS = (0.125, 0.25, 0.5, 1.0)
# For all the retries of one request. A longer Retry-After is reported, not waited for.
MAX_WAIT_SECONDS = 10
# After this many requests in a row have failed on a host, none is retried, or even sent.
FAILURES_TO_GIVE_UP = 12
MAX_REDIRECTS = 8
_MIN_BYTES_PER_SECOND = 8 * 1024
_CHUNK_BYTES = 256 * 1024
_RETRIED = (408, 429, 500, 502, 503, 504)
_REDIRECTS = (301, 302, 303, 307, 308)


class Access(Record):
    """How to reach registries, as the command line says."""

    # HOST:PORT, or HOST for all its ports.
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
    """Shared by all threads. It has no requests.Session, which would add cookies and ~/.netrc passwords."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._adapter = TrustingAdapter(access.ca_files, access.jobs)
        self._proxies: Once[dict[str, str]] = Once()
        self._paused_until: dict[str, float] = {}
        # By host and method: Docker Hub still answers HEAD when it refuses GET.
        self._failures: Counter[tuple[str, str]] = Counter()
        self._given_up: dict[tuple[str, str], str] = {}

    def request(
        self, method: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None = None
    ) -> requests.Response:
        """The reply with its body unread: pass it to `read`, `stream` or `discard`."""
        first = origin_of(url)
        for _ in range(MAX_REDIRECTS + 1):
            response = self._with_retries(method, url, headers, form)
            if response.status_code not in _REDIRECTS or "Location" not in response.headers:
                return response
            self.discard(response)
            url = self.next_url(url, response.headers["Location"])
            if origin_of(url) != first:
                if form:
                    raise ImageError(f"{first[1]} redirects a login to {host_of(url)}, which is not followed")
                headers = {name: value for name, value in headers.items() if name != "Authorization"}
        raise ImageError(f"{first[1]} redirects in a loop; check the proxy or load balancer before it")

    def next_url(self, url: str, target: str) -> str:
        """Where a server sends us on to, unless that gives up TLS."""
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
        """The body. The time limit grows with what has arrived, so that only a trickle runs into it."""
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
        """Reading a short body to its end lets the connection be used again."""
        with suppress(ImageError):
            self.read(response, 64 * 1024)

    def _with_retries(
        self, method: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None
    ) -> requests.Response:
        host = host_of(url)
        key = (host, method)
        delays, waited = iter(BACK_OFF_SECONDS), 0.0
        while key not in self._given_up:
            time.sleep(max(self._paused_until.get(host, 0) - time.monotonic(), 0))
            try:
                response = self._send(method, url, headers, form)
            except HostError as fault:
                back_off = next(delays, None)
                delay = max(fault.retry_after or 0, back_off or 0)
                waited += delay
                spent = waited > MAX_WAIT_SECONDS or self._failures[key] >= FAILURES_TO_GIVE_UP
                if not fault.transient or back_off is None or spent:
                    self._count_failure(key, fault)
                    raise
                if fault.retry_after:
                    self._paused_until[host] = time.monotonic() + delay
                time.sleep(delay)
            else:
                # A challenge comes from the front door, and says nothing of the service behind it.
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
        self, method: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None
    ) -> requests.Response:
        host, timeout = host_of(url), self.access.timeout
        headers = {"User-Agent": f"podfit/{__version__}", "Accept-Encoding": "identity", **headers}

        def send() -> requests.Response:
            proxies = self._proxies.get(origin_of(url), lambda: requests.utils.get_environ_proxies(url))
            prepared = requests.Request(method, url, headers, data=form).prepare()
            return self._adapter.send(prepared, stream=True, timeout=timeout, proxies=proxies)

        try:
            # A socket's time-out covers neither the name look-up nor headers that arrive byte by byte.
            response = within(timeout, send)
        except NETWORK_ERRORS as error:
            raise network_fault(error, host, timeout) from None
        if response.status_code in _RETRIED:
            self.discard(response)
            raise overloaded(host, response.status_code, _seconds(response.headers.get("Retry-After", "")))
        return response


def _seconds(retry_after: str) -> float | None:
    """The header holds a number of seconds or a date."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        return max(mktime_tz(date) - time.time() if date else float(int(retry_after)), 0)
    return None
