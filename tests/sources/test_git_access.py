"""How git reaches a repository, and what the user reads when it cannot."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from podfit.model.source import source_at
from podfit.sources import git_process
from podfit.sources.fetcher import SourceError
from podfit.sources.git import GitFetcher
from registry import servers
from registry.servers import PASSWORD, USER
from sources.git_server import git_server
from sources.isolation import empty_home, loopback_network
from support import require

FILES = {"a": b"text"}
LOGIN = f"{USER}:{quote(PASSWORD)}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    require("git")
    return empty_home(tmp_path / "home", monkeypatch)


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    require("openssl")
    return servers.make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def serve(tmp_path):
    """Starts one more server of the repository team/app.git."""
    with ExitStack() as stack:

        def serve(**options):
            server = stack.enter_context(git_server(tmp_path / "served", **options))
            if not (tmp_path / "served").exists():
                server.repository("team/app.git").commit({"a": "text"})
            server.app = f"{server.url}/team/app.git"
            return server

        yield serve


def fetch(url, **options):
    source = source_at("git", url, "branch", "main")
    with closing(GitFetcher(loopback_network(as_written=lambda _: url, **options))) as fetcher:
        return dict(fetcher.files(source, fetcher.resolve(source)))


def refusal(url, **options):
    with pytest.raises(SourceError) as caught:
        fetch(url, **options)
    assert "made-up" not in str(caught.value)
    return str(caught.value)


def with_login(url, login=LOGIN):
    return url.replace("://", f"://{login}@")


def script(file, text):
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return str(file)


def redirect_to(server):
    return lambda request: (302, {"Location": server.url + request.path}, b"")


@pytest.mark.parametrize("written", ["", f"{USER}@"])
def test_a_credential_helper(serve, home, written):
    server = serve(login=(USER, PASSWORD))
    (home / ".gitconfig").write_text("[credential]\nhelper = store\n")
    (home / ".git-credentials").write_text(with_login(server.url) + "\n")
    assert fetch(f"http://{written}{server.host}/team/app.git") == FILES


def test_a_written_login_is_on_no_command_line_and_is_not_stored(serve, home, monkeypatch):
    server, trace = serve(login=(USER, PASSWORD)), home / "trace"
    (home / ".gitconfig").write_text("[credential]\nhelper = store\n")
    monkeypatch.setitem(git_process._VARIABLES, "GIT_TRACE", str(trace))
    assert fetch(with_login(server.app)) == FILES
    assert "remote-http" in trace.read_text()
    assert "made-up" not in trace.read_text()
    assert USER not in trace.read_text()
    assert not (home / ".git-credentials").exists()


def test_a_token_in_the_place_of_the_user(serve):
    assert fetch(with_login(serve(login=("made-up-token", "")).app, "made-up-token")) == FILES


def test_a_missing_or_wrong_login_brings_no_prompt(serve, home, monkeypatch):
    server, prompt = serve(login=(USER, PASSWORD)), script(home / "ask", f"touch {home}/asked")
    (home / ".gitconfig").write_text(f"[core]\naskPass = {prompt}\n")
    monkeypatch.setenv("GIT_ASKPASS", prompt)
    monkeypatch.setenv("SSH_ASKPASS", prompt)
    assert "wants a login" in refusal(server.app)
    assert "refuses the login" in refusal(with_login(server.app, "made-up:made-up"))
    assert not (home / "asked").exists()


def test_a_wrong_login_is_tried_once(serve):
    server = serve(login=(USER, PASSWORD))
    with closing(GitFetcher(loopback_network(as_written=lambda url: with_login(url, "a:b")))) as fetcher:
        for tag in ("v1", "v2"):
            with pytest.raises(SourceError, match="refuses the login"):
                fetcher.resolve(source_at("git", server.app, "tag", tag))
    assert sum("Authorization" in request.headers for request in server.requests) == 1


def test_a_header_of_the_user_does_not_follow_a_redirect(serve, tls, home):
    first, second = serve(tls=tls), serve(tls=tls)
    first.fault = redirect_to(second)
    (home / ".gitconfig").write_text(f'[http "{first.url}"]\nextraHeader = Private-Token: made-up\n')
    assert "redirects" in refusal(first.app, ca_files=tls[:1])
    assert first.requests[0].headers["Private-Token"] == "made-up"
    assert not second.requests


def test_a_login_does_not_follow_a_redirect(serve, tls):
    first, second = serve(tls=tls, login=(USER, PASSWORD)), serve(tls=tls, login=(USER, PASSWORD))
    first.fault = redirect_to(second)
    refusal(with_login(first.app), ca_files=tls[:1])
    assert second.requests
    assert not any(request.headers.get("Authorization") for request in second.requests)


def test_a_login_does_not_go_to_a_mirror(serve):
    upstream, mirror = serve(), serve(login=(USER, PASSWORD))
    assert "wants a login" in refusal(with_login(upstream.app), mirrors={mirror.host: upstream.host})
    assert not any(request.headers.get("Authorization") for request in mirror.requests)


def test_a_mirror(serve):
    upstream, mirror = serve(), serve()
    assert (
        fetch(f"{upstream.url}/org/app.git", mirrors={f"{mirror.host}/team": f"{upstream.host}/org"}) == FILES
    )
    assert not upstream.requests


def test_a_proxy(serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("http_proxy", proxy.url)
    assert fetch(f"http://{servers.free_host()}/team/app.git") == FILES


def test_a_redirect_with_tls_is_followed(serve, tls):
    first = serve(tls=tls)
    first.fault = redirect_to(serve(tls=tls))
    assert fetch(first.app, ca_files=tls[:1]) == FILES


@pytest.mark.parametrize("has_tls", [True, False])
def test_no_redirect_leads_to_plain_http(serve, tls, home, has_tls):
    first, second = serve(tls=tls if has_tls else None), serve()
    first.fault = redirect_to(second)
    (home / ".gitconfig").write_text(f'[http "{first.app}"]\nfollowRedirects = true\n')
    assert "redirects" in refusal(first.app, ca_files=tls[:1], plain_http=(first.host,))
    assert not second.requests


def test_instead_of_is_followed_and_checked(serve, monkeypatch):
    server, written = serve(login=(USER, PASSWORD)), f"https://{servers.free_host()}"
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{with_login(server.url)}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", written)
    assert f"pass --plain-http {server.host}" in refusal(f"{written}/team/app.git", plain_http=())
    assert not server.requests
    assert fetch(f"{written}/team/app.git") == FILES


@pytest.mark.parametrize(
    "url",
    [
        "file://{served}",
        "{served}",
        "ext::touch {home}/ran",
        "git://{host}/team/app.git",
        "--upload-pack=touch {home}/ran",
        "ssh://-oProxyCommand=touch${{IFS}}ran/app",
        "git@-oProxyCommand=touch ran:app",
        "http://{host}/team/app.git\nx",
        "https://{host}/rewritten",
        "",
    ],
)
def test_other_urls_are_refused(serve, tmp_path, home, monkeypatch, url):
    server, served = serve(), tmp_path / "served/team/app.git"
    rule = f'[url "{served}"]\ninsteadOf = https://{server.host}/rewritten\n'
    (home / ".gitconfig").write_text(f"[protocol]\nallow = always\n{rule}")
    monkeypatch.chdir(home)
    assert "neither https:// nor ssh" in refusal(url.format(served=served, home=home, host=server.host))
    assert not (home / "ran").exists()
    assert not server.requests


def test_a_ca_file_adds_to_the_usual_authorities(serve, tls, home):
    server, other = serve(tls=tls), servers.make_certificate(home)
    assert "is not trusted; name its authority with --ca-file" in refusal(server.app)
    assert fetch(server.app, ca_files=tls[:1]) == FILES
    (home / ".gitconfig").write_text(f"[http]\nsslCAInfo = {tls[0]}\n")
    assert fetch(server.app, ca_files=other[:1]) == FILES


@pytest.mark.parametrize("form", ["git@127.0.0.1:{}", "ssh://git@127.0.0.1:2222{}"])
def test_ssh(serve, tmp_path, home, monkeypatch, form):
    serve()
    # This stands in for ssh and its server, and runs the command that git sends.
    monkeypatch.setenv("GIT_SSH_COMMAND", script(home / "ssh", 'for last; do :; done; exec sh -c "$last"'))
    assert fetch(form.format(tmp_path / "served/team/app.git")) == FILES
    assert "has no such repository" in refusal(form.format(tmp_path / "absent"))


@pytest.mark.parametrize(
    ("complaint", "message"),
    [
        ("git@127.0.0.1: Permission denied (publickey).", "refuses the SSH login"),
        ("Host key verification failed.", "known_hosts"),
        ("made-up words", "clone it by hand"),
    ],
)
def test_ssh_faults(home, monkeypatch, complaint, message):
    monkeypatch.setenv("GIT_SSH_COMMAND", script(home / "ssh", f"echo '{complaint}' >&2; exit 255"))
    assert message in refusal("git@127.0.0.1:team/app.git")


def test_faults_of_the_server(serve):
    server = serve()
    assert "has no such repository" in refusal(f"{server.url}/certificate/absent.git")
    assert "does not speak TLS" in refusal(server.app.replace("http", "https"))
    assert "cannot be reached" in refusal(f"http://{servers.free_host()}/app")
    server.fault = lambda request: (503, {"Content-Type": "text/plain"}, b"made-up words")
    assert "is failing" in refusal(server.app)


def test_git_is_missing(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert "git is not on PATH; install it" in refusal(f"https://{servers.free_host()}/app")


@pytest.mark.parametrize("is_interrupted", [True, False])
def test_a_silent_server_leaves_no_process(serve, is_interrupted):
    server, asked, hung_up = serve(), threading.Event(), threading.Event()

    def stay_silent(request):
        asked.set()
        # The connection belongs to a child of git, and ends only when that child does.
        request.connection.recv(1)
        hung_up.set()

    server.fault = stay_silent
    fetcher = GitFetcher(loopback_network(timeout=60 if is_interrupted else 0.5))
    with ThreadPoolExecutor() as pool, closing(fetcher):
        answer = pool.submit(fetcher.resolve, source_at("git", server.app, "revision"))
        assert asked.wait(30)
        if is_interrupted:
            fetcher.close()
        with pytest.raises(SourceError, match=None if is_interrupted else "raise --timeout"):
            answer.result()
        assert hung_up.wait(30)
