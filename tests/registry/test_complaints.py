"""A registry's own words in a message."""

import json
from urllib.parse import quote_plus

import pytest

from podfit.oci.content import ImageError
from podfit.registry.complaints import complaint_in
from registry import servers


def errors(message, code="DENIED"):
    return json.dumps({"errors": [{"code": code, "message": message, "detail": "not shown"}]}).encode()


def failure(resolve, name):
    with pytest.raises(ImageError) as caught:
        resolve(name)
    return str(caught.value)


def test_the_real_registrys_code_and_reason(real, resolve):
    assert failure(resolve, f"{real.open}/team/app:2").endswith('"MANIFEST_UNKNOWN: manifest unknown"')
    assert failure(resolve, f"{real.basic}/team/app:1").endswith('"UNAUTHORIZED: authentication required"')


@pytest.mark.parametrize("status", [400, 403, 412, 429, 503])
def test_a_refusal_is_quoted(front, resolve, status):
    front.fault = lambda request: (status, {}, errors("the image is not signed", "POLICY"))
    message = failure(resolve, f"{front.host}/team/app:1")
    assert message.endswith('. It says: "POLICY: the image is not signed"')
    assert "check that it is a registry" not in message


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (404, errors("no such repository", "NAME_UNKNOWN"), "NAME_UNKNOWN: no such repository"),
        (400, b'{"error": "invalid_grant", "error_description": "expired"}', "invalid_grant: expired"),
        (401, b'{"details": "incorrect username or password"}', "incorrect username or password"),
    ],
)
def test_a_token_service_is_quoted(serve, resolve, status, body, words):
    issuer = serve(lambda request: (status, {}, body))
    registry = serve(lambda request: (401, {"WWW-Authenticate": f'Bearer realm="http://{issuer.host}"'}, b""))
    message = failure(resolve, f"{registry.host}/team/app:1")
    assert message.endswith(f'It says: "{words}"')
    assert "try again" not in message


@pytest.mark.parametrize("echo", [servers.PASSWORD, quote_plus(servers.PASSWORD), servers.BASIC])
def test_a_repeated_login_is_left_out(serve, resolve, log_in, echo):
    registry = serve(lambda request: (401, {"WWW-Authenticate": "Basic"}, errors(f"{echo} is wrong")))
    log_in({"auths": {registry.host: {"auth": servers.BASIC}}})
    assert failure(resolve, f"{registry.host}/team/app:1").endswith('It says: "DENIED: [hidden]"')


@pytest.mark.parametrize(
    ("reason", "shown"),
    [
        ("see https://me:pw@a.example/b?sig=c now", "see https://[hidden]@a.example/b?[hidden] now"),
        ("Bearer abc.def is stale", "Bearer [hidden] is stale"),
        ("bad access_token=abc here", "bad [hidden] here"),
        (f"{'madeup1' * 4} expired", "[hidden] expired"),
        ("one\r\ntwo\x1b[2J\u202e\ud800", "one two[2J"),
        ("word " * 100, ("word " * 100)[:292] + "..."),
        (f"sha256:{'0a' * 32} of team/a-very-long-name-of-an-app2 is blocked", None),
        ("no basic auth credentials; invalid token: expired", None),
    ],
)
def test_a_reason_is_bounded_and_harmless(reason, shown):
    assert complaint_in(errors(reason), ()) == f'. It says: "DENIED: {shown or reason}"'


@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"\xff", b"[1]", b'{"errors": [1, {"code": 2}]}', b'{"token": "a"}', b"[" * 9999]
)
def test_other_bodies_are_not_quoted(body):
    assert complaint_in(body, ()) == ""
