"""Words the faults that occur on the way to a registry.

No message repeats an exception or a whole reply, since those may hold a password, a token or a signed URL.
"""

import socket
import ssl
from collections.abc import Iterator

import requests
import urllib3

from podfit.oci.content import ImageError

NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, OSError, ValueError)
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG", "UNKNOWN_PROTOCOL")


class HostError(ImageError):
    """The server or the network has a fault, which the host's other images are likely to meet too."""

    def __init__(
        self, message: str, *, transient: bool = False, retry_after: float | None = None, status: int = 0
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = retry_after
        # The status is 0 if there was no reply.
        self.status = status


def too_slow(host: str, timeout: float) -> HostError:
    return HostError(f"{host} did not answer within {timeout:g} s; check the network, or raise --timeout")


def overloaded(host: str, status: int, retry_after: float | None, complaint: str) -> HostError:
    when = f"in {retry_after:.0f} s" if retry_after else "later"
    message = (
        f"{host} limits the rate of requests (429); try again {when}, log in for a higher limit, "
        "or list a mirror under `mirrors`"
        if status == 429
        else f"{host} is failing ({status}); try again {when}"
    )
    return HostError(message + complaint, transient=True, retry_after=retry_after, status=status)


def network_fault(error: BaseException, host: str, timeout: float, allows_plain: bool = False) -> HostError:
    causes = list(_causes(error))

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if caused_by(requests.exceptions.ProxyError, requests.exceptions.InvalidSchema):
        return HostError(f"the proxy did not connect to {host}; check HTTPS_PROXY, HTTP_PROXY and NO_PROXY")
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return HostError(
                f"the certificate of {host} is not trusted ({cause.verify_message.rstrip('.')}); "
                "name its authority with --ca-file"
            )
        if isinstance(cause, ssl.SSLError) and getattr(cause, "reason", "") in _NOT_TLS:
            step = "write its URL with http://" if allows_plain else f"pass --plain-http {host}"
            return HostError(f"{host} does not speak TLS; if that is intended, {step}")
    if caused_by(socket.gaierror):
        return HostError(
            f"the name of {host} does not resolve; check its spelling, the VPN, HTTPS_PROXY and `mirrors`"
        )
    if caused_by(TimeoutError):
        return too_slow(host, timeout)
    if caused_by(requests.exceptions.InvalidURL, urllib3.exceptions.LocationValueError):
        return HostError(f"{host}, or the proxy for it, is not a valid address; check its spelling")
    what = "refuses the connection" if caused_by(ConnectionRefusedError) else "cannot be reached, or hung up"
    return HostError(f"{host} {what}; check that it is up, then try again", transient=True)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and its causes. urllib3 keeps a cause as `reason`, as an argument or in the chain."""
    pending, seen = [error], set()
    while pending:
        error = pending.pop()
        if isinstance(error, BaseException) and id(error) not in seen:
            seen.add(id(error))
            yield error
            pending += [error.__cause__, error.__context__, getattr(error, "reason", None), *error.args]
