"""Logins, TLS and proxies, and where a credential may go."""

import base64
import json
import os
import select
import shutil
import socket
import sys

import pytest
import rich.pretty

from podfit.model.errors import InputError
from podfit.model.reference import parse_reference
from podfit.oci.content import ImageError
from podfit.registry import credentials
from podfit.registry.auth import parse_challenges
from podfit.registry.credentials import Login
from registry import servers
from registry.servers import BASIC, IDENTITY_TOKEN, PASSWORD, USER


def auth(password):
    return {"auth": base64.b64encode(f"{USER}:{password}".encode()).decode()}


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """Installs docker-credential-test with this Python body, and gives the file that logs its input."""

    def install(body):
        log, program = tmp_path / "asked", tmp_path / "docker-credential-test"
        program.write_text(f"#!{sys.executable} -S\nopen({str(log)!r}, 'a').write(input() + '\\n')\n{body}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        return log

    return install


def prints(username, secret):
    return f"print({json.dumps({'Username': username, 'Secret': secret})!r})"


def test_an_anonymous_token_opens_only_public_repositories(real, resolve):
    assert resolve(f"{real.token}/public/app:1").digest == real.digest
    with pytest.raises(ImageError, match=f"wants a login \\(401\\); run `docker login {real.token}`"):
        resolve(f"{real.token}/team/app:1")


def test_each_repository_gets_one_token(real, resolve, log_in):
    log_in({"auths": {real.token: auth(PASSWORD)}})
    real.issuer.requests.clear()
    resolve(*(f"{real.token}/{name}/app:1" for name in ("team", "public", "team", "public")))
    assert len(real.issuer.requests) == 2


def test_an_expired_token_is_renewed(real, front, serve, resolve):
    issuer = serve(lambda request: (200, {}, b'{"token": "t%d"}' % len(issuer.requests)))
    challenge = (401, {"WWW-Authenticate": f'Bearer realm="http://{issuer.host}/"'}, b"")

    def each_token_works_once(request):
        seen = [request.headers["Authorization"] for request in front.requests]
        return (not seen[-1] or seen.count(seen[-1]) > 1) and challenge

    front.fault = each_token_works_once
    assert resolve(*[f"{front.host}/team/app:1"] * 2).digest == real.digest
    assert [request.path for request in issuer.requests] == ["/?scope=repository%3Ateam%2Fapp%3Apull"] * 2


@pytest.mark.parametrize("kind", ["basic", "token"])
@pytest.mark.parametrize("key", ["{}", "https://{}", "http://{}/v2/", "{}/team"])
def test_a_stored_password(real, resolve, log_in, kind, key):
    host = getattr(real, kind)
    log_in({"auths": {key.format(host): auth(PASSWORD)}})
    assert resolve(f"{host}/team/app:1").digest == real.digest


@pytest.mark.parametrize("kind", ["basic", "token"])
def test_a_wrong_password_is_reported_and_not_shown(real, resolve, log_in, kind):
    host = getattr(real, kind)
    log_in({"auths": {host: auth("mistyped")}})
    with pytest.raises(ImageError, match=r"refuses the credentials from .*config.json \(401\)") as caught:
        resolve(f"{host}/team/app:1")
    assert "mistyped" not in str(caught.value)
    assert auth("mistyped")["auth"] not in str(caught.value)


@pytest.mark.parametrize(
    ("variable", "value", "file"),
    [
        ("DOCKER_CONFIG", "", "config.json"),
        ("REGISTRY_AUTH_FILE", "any.json", "any.json"),
        ("XDG_RUNTIME_DIR", "", "containers/auth.json"),
        ("XDG_CONFIG_HOME", "", "containers/auth.json"),
    ],
)
def test_other_auth_files(real, resolve, project, monkeypatch, variable, value, file):
    project.write(file, json.dumps({"auths": {real.basic: {"username": USER, "password": PASSWORD}}}))
    monkeypatch.setenv(variable, str(project.root / value))
    assert resolve(f"{real.basic}/team/app:1").digest == real.digest


def test_an_identity_token_is_exchanged(real, resolve, log_in):
    log_in({"auths": {real.token: {**auth(""), "identitytoken": IDENTITY_TOKEN}}})
    assert resolve(f"{real.token}/team/app:1").digest == real.digest
    assert b"grant_type=refresh_token" in real.issuer.requests[-1].body


def test_a_registry_token_is_sent_as_it_is(real, resolve, log_in):
    path = "/token?service=test&scope=repository:team/app:pull"
    reply = servers.call(real.issuer.host, "GET", path, headers={"Authorization": f"Basic {BASIC}"})[2]
    log_in({"auths": {real.token: {"registrytoken": json.loads(reply)["token"]}}})
    assert resolve(f"{real.token}/team/app:1").digest == real.digest


@pytest.mark.parametrize("answer", [(USER, PASSWORD), ("<token>", IDENTITY_TOKEN)])
@pytest.mark.parametrize("per_host", [False, True])
def test_a_helper_is_run_once_for_a_host(real, resolve, log_in, helper, answer, per_host):
    log = helper(prints(*answer))
    log_in(
        {"credsStore": "other", "credHelpers": {real.token: "test"}} if per_host else {"credsStore": "test"}
    )
    resolve(f"{real.open}/team/app:1", f"{real.token}/public/app:1", f"{real.token}/team/app:1")
    assert log.read_text() == f"{real.token}\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("print('hunter2'); raise SystemExit(1)", "docker-credential-test failed"),
        ("print('hunter2')", "docker-credential-test failed"),
        ("import time; time.sleep(60)", "did not answer within"),
    ],
)
def test_a_broken_helper_is_named_and_stops_no_public_image(
    real, resolve, log_in, helper, monkeypatch, body, words
):
    if "sleep" in body:
        monkeypatch.setattr(credentials, "HELPER_TIMEOUT_SECONDS", 0.2)
    helper(body)
    log_in({"credsStore": "test"})
    assert resolve(f"{real.token}/public/app:1").digest == real.digest
    with pytest.raises(ImageError, match=words) as caught:
        resolve(f"{real.token}/team/app:1")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("config", [[], {"auths": 1}, {"credsStore": "absent"}, {"credsStore": "../x"}])
def test_a_broken_config_is_named(real, resolve, log_in, config):
    log_in(config)
    with pytest.raises(ImageError, match=r"config.json cannot be read|is not on PATH"):
        resolve(f"{real.basic}/team/app:1")


@pytest.mark.parametrize(
    ("name", "password"),
    [
        ("app", "hub"),
        ("registry.example/team/app", "team"),
        ("registry.example/teammate/app", "host"),
        ("registry.example:5000/team/app", ""),
        ("registry.example.org/team/app", ""),
    ],
)
def test_which_key_is_used(log_in, name, password):
    keys = {"https://index.docker.io/v1/": "hub", "registry.example": "host", "registry.example/team": "team"}
    log_in({"auths": {key: auth(value) for key, value in keys.items()}})
    assert credentials.Keychain().login_for(parse_reference(name)).password == password


def test_a_helper_is_asked_for_docker_hub_by_its_legacy_key(log_in, helper):
    log = helper(prints(USER, PASSWORD))
    log_in({"credsStore": "test"})
    assert credentials.Keychain().login_for(parse_reference("app")).password == PASSWORD
    assert log.read_text() == "https://index.docker.io/v1/\n"


def test_nothing_of_one_registry_goes_to_the_next(real, front, resolve, log_in, home):
    log_in({"auths": {real.token: auth(PASSWORD)}})
    (home / ".netrc").write_text("default login me password netrc-secret\n")
    front.fault = lambda request: (401, {"WWW-Authenticate": f'Bearer realm="http://{front.host}/t"'}, b"")
    with pytest.raises(ImageError, match="wants a login"):
        resolve(f"{real.token}/team/app:1", f"{front.host}/team/app:1")
    assert [request.headers["Authorization"] for request in front.requests] == [None, None]


def test_a_redirect_carries_no_credential_and_its_challenge_gets_none(front, serve, resolve, log_in):
    log_in({"auths": {front.host: auth(PASSWORD)}})
    store = serve(lambda request: (401, {"WWW-Authenticate": f'Bearer realm="http://{store.host}/t"'}, b""))
    redirect = (307, {"Location": f"http://{store.host}/x?signature=secret"}, b"")
    challenge = (401, {"WWW-Authenticate": 'Basic realm="x"'}, b"")
    front.fault = lambda request: redirect if request.headers["Authorization"] else challenge
    with pytest.raises(ImageError, match=f"redirects to {store.host}, which answers 401; no login follows"):
        resolve(f"{front.host}/team/app:1")
    front.fault = lambda request: redirect
    with pytest.raises(ImageError, match="which answers 401"):
        resolve(f"{front.host}/team/app:1")
    assert {request.headers["Authorization"] for request in store.requests} == {None}


@pytest.mark.parametrize("front_wants_a_login", [False, True])
def test_the_registry_behind_a_vanity_host_gets_an_anonymous_token(
    real, front, resolve, log_in, front_wants_a_login
):
    log_in({"auths": {front.host: auth(PASSWORD)}})

    def redirect(request):
        if front_wants_a_login and not request.headers["Authorization"]:
            return 401, {"WWW-Authenticate": 'Basic realm="x"'}, b""
        return 307, {"Location": f"http://{real.token}{request.path}"}, b""

    front.fault = redirect
    real.issuer.requests.clear()
    assert resolve(*[f"{front.host}/public/app:1"] * 2).digest == real.digest
    assert [request.headers["Authorization"] for request in real.issuer.requests] == [None]
    with pytest.raises(ImageError, match="no login follows a redirect"):
        resolve(f"{front.host}/team/app:1")
    assert not any("Bearer" in (request.headers["Authorization"] or "") for request in front.requests)


def test_an_identity_token_does_not_follow_a_redirect(real, front, serve, resolve, log_in):
    log_in({"auths": {front.host: {"identitytoken": IDENTITY_TOKEN}}})
    elsewhere = serve(lambda request: (200, {}, b"{}"))
    issuer = serve(lambda request: (307, {"Location": f"http://{elsewhere.host}/"}, b""))
    front.fault = lambda request: (401, {"WWW-Authenticate": f'Bearer realm="http://{issuer.host}/"'}, b"")
    with pytest.raises(ImageError, match="not followed"):
        resolve(f"{front.host}/team/app:1")
    assert not elsewhere.requests


def test_a_tls_registry_cannot_send_a_password_to_plain_http(real, serve, resolve, log_in):
    issuer = serve(lambda request: (200, {}, b"{}"))
    challenge = (401, {"WWW-Authenticate": f'Bearer realm="http://{issuer.host}/"'}, b"")
    secure = serve(lambda request: challenge, (real.certificate, real.key))
    log_in({"auths": {secure.host: auth(PASSWORD)}})
    with pytest.raises(ImageError, match=f"without TLS; .* --plain-http {issuer.host}"):
        resolve(f"{secure.host}/team/app:1", plain_http=(), ca_files=(real.certificate,))
    assert not issuer.requests


@pytest.mark.parametrize("way", ["--ca-file", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "certs.d"])
def test_a_custom_authority(real, resolve, home, monkeypatch, way):
    if way == "certs.d":
        (home / ".docker/certs.d" / real.tls).mkdir(parents=True)
        shutil.copy(real.certificate, home / ".docker/certs.d" / real.tls / "ca.crt")
    elif way != "--ca-file":
        monkeypatch.setenv(way, str(real.certificate))
    files = (real.certificate,) if way == "--ca-file" else ()
    assert resolve(f"{real.tls}/team/app:1", plain_http=(), ca_files=files).digest == real.digest


def test_mistakes_about_tls_name_the_option(real, resolve, tmp_path):
    with pytest.raises(ImageError, match=r"is not trusted \(self.signed certificate\); .* --ca-file"):
        resolve(f"{real.tls}/team/app:1", plain_http=())
    with pytest.raises(ImageError, match=f"does not speak TLS; .* --plain-http {real.open}"):
        resolve(f"{real.open}/team/app:1", plain_http=(real.basic,))
    with pytest.raises(ImageError, match="drop --plain-http"):
        resolve(f"{real.tls}/team/app:1")
    for file, words in ((real.key, "holds no certificate"), (tmp_path / "absent", "cannot be read")):
        with pytest.raises(InputError, match=f"--ca-file: .*{words}"):
            resolve(f"{real.tls}/team/app:1", ca_files=(file,))


def test_an_http_proxy_and_no_proxy(real, front, resolve, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://{front.host}")
    resolve(f"{real.open}/team/app:1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    resolve(f"{real.open}/team/app:1")
    assert [request.path for request in front.requests] == [f"http://{real.open}/v2/team/app/manifests/1"]


def test_an_https_proxy_with_a_login(real, serve, resolve, monkeypatch):
    def tunnel(request):
        if request.headers["Proxy-Authorization"] != "Basic " + base64.b64encode(b"me:right").decode():
            return 407, {}, b""
        with socket.create_connection(real.tls.split(":")) as far:
            request.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: request.connection, request.connection: far}
            while (ready := select.select(other, [], [], 5)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)
        return None

    proxy, options = serve(tunnel), {"plain_http": (), "ca_files": (real.certificate,)}
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:right@{proxy.host}")
    assert resolve(f"{real.tls}/team/app:1", **options).digest == real.digest
    assert [request.path for request in proxy.requests] == [real.tls]
    with pytest.raises(ImageError, match="is not trusted"):
        resolve(f"{real.tls}/team/app:1", plain_http=())
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:mistyped@{proxy.host}")
    with pytest.raises(ImageError, match="check HTTPS_PROXY") as caught:
        resolve(f"{real.tls}/team/app:1", **options)
    assert "mistyped" not in str(caught.value)


def test_challenges():
    header = r'Negotiate, BASIC realm="a, \"b\"", Bearer realm=https://t.example/x,scope="r:a:pull,push"'
    assert parse_challenges(header) == {
        "negotiate": {},
        "basic": {"realm": 'a, "b"'},
        "bearer": {"realm": "https://t.example/x", "scope": "r:a:pull,push"},
    }


def test_a_login_shows_no_secret():
    login = Login(
        "config.json", "builder", password="s3cret", identity_token="s3cret", registry_token="s3cret"
    )
    for text in (repr(login), str(login), repr([login]), rich.pretty.pretty_repr(login)):
        assert "config.json" in text
        assert "s3cret" not in text
