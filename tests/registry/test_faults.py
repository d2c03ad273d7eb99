"""Faults that the real registry cannot be made to show."""

import socket
import time
from email.utils import formatdate

import pytest

from podfit.model.reference import parse_reference
from podfit.oci.content import MAX_DOCUMENT_BYTES, ImageError
from podfit.registry.client import Registries
from podfit.registry.faults import network_fault
from podfit.registry.transport import FAILURES_TO_GIVE_UP, RETRY, Access
from registry import servers

ATTEMPTS = RETRY.other + 1


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_a_passing_fault_is_retried(real, front, resolve, status):
    front.fault = lambda request: len(front.requests) < ATTEMPTS and (status, {}, b"")
    assert resolve(f"{front.host}/team/app:1").digest == real.digest


def test_a_dropped_connection_is_retried(real, serve, resolve):
    flaky = serve(lambda request: servers.relay(real.open, request) if len(flaky.requests) > 1 else None)
    assert resolve(f"{flaky.host}/team/app:1").digest == real.digest


def test_retry_after_is_waited_for(front, resolve):
    front.fault = lambda request: len(front.requests) == 1 and (429, {"Retry-After": "1"}, b"")
    resolve(f"{front.host}/team/app:1")
    assert front.requests[1].time - front.requests[0].time >= 1


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_is_reported_at_once(front, resolve, as_date):
    value = formatdate(time.time() + 3650, usegmt=True) if as_date else "3650"
    front.fault = lambda request: (429, {"Retry-After": value}, b"")
    with pytest.raises(ImageError, match=r"\(429\); try again in 36\d\d s, log in"):
        resolve(f"{front.host}/team/app:1")
    assert len(front.requests) == 1


@pytest.mark.parametrize("retry_after", ["", "-5", "soon", "9" * 400])
def test_retries_are_bounded(front, resolve, retry_after):
    front.fault = lambda request: (503, {"Retry-After": retry_after}, b"")
    with pytest.raises(ImageError, match=r"is failing \(503\); try again later"):
        resolve(f"{front.host}/team/app:1")
    assert len(front.requests) == ATTEMPTS


def test_a_bare_429_is_retried_longer_but_not_for_ever(front, resolve):
    front.fault = lambda request: (429, {}, b"")
    with pytest.raises(ImageError, match=r"\(429\); try again later"):
        resolve(f"{front.host}/team/app:1")
    assert len(front.requests) == RETRY.total + 1


def test_a_failing_registry_is_given_up_on(front):
    front.fault = lambda request: (429, {"Retry-After": "3600"}, b"")
    registries = Registries(Access(plain_http=(front.host,)))
    for number in range(3 * FAILURES_TO_GIVE_UP):
        with pytest.raises(ImageError, match="429"):
            registries.repository(parse_reference(f"{front.host}/app{number}")).resolve("1")
    assert len(front.requests) == FAILURES_TO_GIVE_UP


def test_a_proxy_with_a_broken_upstream_still_serves_its_own_images(real, front):
    front.fault = lambda request: (502, {}, b"") if request.path.startswith("/v2/hub/") else None
    registries = Registries(Access(plain_http=(front.host,)))
    for number in range(2 * FAILURES_TO_GIVE_UP):
        front.requests.clear()
        with pytest.raises(ImageError, match="502"):
            registries.repository(parse_reference(f"{front.host}/hub/app{number}")).resolve("1")
        assert len(front.requests) == (5 if number < FAILURES_TO_GIVE_UP else 1)
    assert registries.repository(parse_reference(f"{front.host}/team/app")).resolve("1").digest == real.digest


def test_a_registry_that_is_down(resolve):
    with pytest.raises(ImageError, match="refuses the connection; check that it is up"):
        resolve(f"{servers.free_host()}/team/app:1")


def test_a_name_that_does_not_resolve():
    assert "does not resolve" in str(network_fault(OSError(socket.gaierror()), "registry.example", 1))


@pytest.mark.parametrize(
    ("start", "drip"),
    [
        (b"", b""),
        (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", b""),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", b" "),
    ],
)
def test_silence_and_trickles_time_out(serve, resolve, start, drip):
    def stall(request):
        request.connection.sendall(start)
        for _ in range(100):
            request.connection.sendall(drip)
            time.sleep(0.05)

    with pytest.raises(ImageError, match=r"did not answer within 0.2 s; .* --timeout"):
        resolve(f"{serve(stall).host}/team/app:1", timeout=0.2)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((200, {}, b" " * (MAX_DOCUMENT_BYTES + 1)), "over its size limit"),
        ((200, {}, b"<html>Sign in</html>"), "not a JSON document"),
        ((200, {}, b"[" * 100_000), "not a JSON document"),
        ((200, {}, b'{"manifests": [{"digest": "../../x"}]}'), "is not a digest"),
        ((200, {}, b'{"manifests": []}'), "lists no image"),
        ((200, {}, b'{"fsLayers": []}'), "schema 1"),
        ((200, {}, b"{}"), "neither an index nor a manifest"),
        ((200, {"Content-Length": 99, "Connection": "close"}, b"{"), "hung up"),
        ((302, {"Location": "/again"}, b""), "redirects in a loop"),
        ((302, {"Location": "http://["}, b""), "not valid"),
        ((302, {"Location": "file:///x"}, b""), "not valid"),
        ((401, {}, b""), "offers no way to log in"),
        ((401, {"WWW-Authenticate": "Bearer"}, b""), "names no token service"),
        ((403, {}, b""), r"denies access \(403\)"),
        ((418, {}, b""), "answers 418"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_odd_replies(serve, resolve, reply, words):
    with pytest.raises(ImageError, match=words):
        resolve(f"{serve(lambda request: reply).host}/team/app:1")


@pytest.mark.parametrize("body", [b"", b"[]", b'{"token": 1}', b'{"token": "a\\r\\nb"}'])
def test_odd_tokens(serve, resolve, body):
    challenge = (401, {"WWW-Authenticate": 'Bearer realm="/token"'}, b"")
    server = serve(lambda request: (200, {}, body) if request.path.startswith("/token") else challenge)
    with pytest.raises(ImageError, match=r"gave no token|token for .* is not valid"):
        resolve(f"{server.host}/team/app:1")
