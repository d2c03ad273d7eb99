"""Charts and files over HTTP, from repositories that the real helm has packed and indexed."""

import gzip
import json
import re
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from ruamel.yaml import YAML

from podfit.model.source import Pin, chart_at, source_at
from podfit.oci.content import ImageError, digest_of
from podfit.registry.client import Registries
from podfit.registry.transport import Access
from podfit.sources import archives_bounds, helm_repository_index
from podfit.sources.downloads import DownloadFetcher
from podfit.sources.fetcher import Network, SourceError
from podfit.sources.helm_repository import HelmRepositoryFetcher
from registry import servers
from sources.helm_server import HelmRepository, basic, helm, helm_repository
from support import require

LOGIN = ("reader", "made-up:pass wörd")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    require("helm")
    repository = HelmRepository(tmp_path_factory.mktemp("published"), None, 0)
    for version in ("1.0.0", "1.1.0+b1", "2.0.0-rc.1"):
        repository.add("web", version, {"values.yaml": f"of: {version}\n"}, index=False)
    repository.index()
    return repository.folder


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    require("openssl")
    return servers.make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.delenv("HELM_REPOSITORY_CONFIG", raising=False)
    for name in ("HELM_CONFIG_HOME", "HELM_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "helm"))
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(published, stack, tmp_path_factory):
    def start(**options):
        folder = shutil.copytree(published, tmp_path_factory.mktemp("repository") / "files")
        return stack.enter_context(helm_repository(folder, **options))

    return start


@pytest.fixture
def repo(start):
    return start()


def fetcher_for(source, mirrors=None, written=None, plain=("127.0.0.1",)):
    network = Network(Registries(Access(plain)), mirrors or {}, lambda url: (written or {}).get(url, url))
    is_chart = source.kind == "helm"
    return closing(HelmRepositoryFetcher(network) if is_chart else DownloadFetcher(network))


def fetch(source, pin=None, **settings):
    with fetcher_for(source, **settings) as fetcher:
        pin = pin or fetcher.resolve(source)
        return pin, dict(fetcher.files(source, pin))


def values(url, version="1.0.0", **settings):
    return fetch(chart_at(url, "web", version), **settings)[1]["values.yaml"].decode().strip()


def refusal(source, pin=None, **settings):
    with pytest.raises((SourceError, ImageError)) as caught:
        fetch(source, pin, **settings)
    assert "made-up" not in str(caught.value)
    return str(caught.value)


def edit_entries(repo, **fields):
    """Write the index again, as JSON, with these fields changed in version 1.0.0."""
    index = YAML(typ="base").load(repo.folder / "index.yaml")
    index["entries"]["web"][-1].update(fields)
    (repo.folder / "index.yaml").write_text(json.dumps(index))


def logins_seen(server):
    return {request.headers.get("Authorization") for request in server.requests}


def test_a_chart_is_resolved_and_fetched(repo):
    pin, files = fetch(chart_at(repo.url, "web", "^1"))
    assert pin == Pin("1.1.0+b1", digest_of((repo.folder / "web-1.1.0+b1.tgz").read_bytes()))
    assert sorted(files) == ["Chart.yaml", "values.yaml"]
    assert fetch(chart_at(repo.url, "web", "^1"), Pin("1.1.0+b1", pin.digest))[1] == files


@pytest.mark.parametrize("path", ["", "/wrong"])
def test_the_index_is_asked_for_once_by_all_threads(repo, path):
    source = chart_at(repo.url + path, "web", "")
    with fetcher_for(source) as fetcher, ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(fetcher.resolve, source) for _ in range(8)]
    assert {future.exception() is None for future in futures} == {not path}
    assert [request.path for request in repo.requests] == [f"{path}/index.yaml"]


def test_urls_may_be_absolute_or_lead_out_of_the_index_folder(repo, start):
    other = start()
    repo.index(other.url)
    assert values(repo.url) == "of: 1.0.0"
    assert [request.path for request in other.requests] == ["/web-1.0.0.tgz"]
    for url in ("../web-1.0.0.tgz", "/web-1.0.0.tgz"):
        edit_entries(repo, urls=[url])
        (repo.folder / "sub").mkdir(exist_ok=True)
        shutil.copy(repo.folder / "index.yaml", repo.folder / "sub")
        assert values(f"{repo.url}/sub/") == "of: 1.0.0"


def test_with_no_digest_in_the_index_the_chart_is_downloaded_once(repo):
    edit_entries(repo, digest="")
    pin, _ = fetch(chart_at(repo.url, "web", "1.0.0"))
    assert pin.digest == digest_of((repo.folder / "web-1.0.0.tgz").read_bytes())
    assert len(repo.requests) == 2


def test_content_that_differs_from_its_digest_is_refused(repo):
    source = chart_at(repo.url, "web", "1.0.0")
    pin, _ = fetch(source)
    repo.add("web", "1.0.0", {"values.yaml": "other: 1"}, index=False)
    assert "in the repository's index" in refusal(source)
    repo.index()
    assert "does not match its locked digest" in refusal(source, pin)
    assert "no longer has the locked version 0.9.0" in refusal(source, Pin("0.9.0", pin.digest))


def test_what_is_missing_is_named_with_what_is_near(repo):
    assert refusal(chart_at(repo.url, "webb", "")) == 'the repository has no chart "webb"; did you mean web?'
    assert refusal(chart_at(repo.url, "web", "1.0.1")).endswith("such as 2.0.0-rc.1, 1.1.0+b1 or 1.0.0")
    assert "/none/index.yaml is not found (404)" in refusal(chart_at(f"{repo.url}/none", "web", ""))
    assert "is not a version or a range" in refusal(chart_at(repo.url, "web", "latest"))


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"removed": True}, True),
        ({"deprecated": True}, True),
        ({"type": "plugin"}, False),
        ({"name": ""}, False),
        ({"dependencies": [{"name": "db", "alias": "a.b"}]}, False),
        ({"dependencies": [None]}, False),
    ],
)
def test_an_entry_counts_if_it_does_for_helm(repo, fields, counts, tmp_path):
    edit_entries(repo, **fields)
    pull = ("pull", "web", "--repo", repo.url, "--version", "1.0.0", "--destination", tmp_path)
    if counts:
        helm(*pull)
        assert values(repo.url) == "of: 1.0.0"
    else:
        with pytest.raises(AssertionError, match="not found"):
            helm(*pull)
        assert "no version matches" in refusal(chart_at(repo.url, "web", "1.0.0"))


@pytest.mark.parametrize("has_c_parser", [True, False])
@pytest.mark.parametrize(
    "entries",
    [
        "  web:\n  - {name: web, version: 1.0.0, urls: [URL/web-1.0.0.tgz]}\n  - null\n  none:\n",
        "  web:\n  - sources: &u [web-1.0.0.tgz]\n    appVersion: &v 1.0.0\n"
        "    name: web\n    version: *v\n    urls: *u\n",
        "  old:\n  - &a {name: web, version: 0.1.0, urls: [web-1.0.0.tgz]}\n"
        "  web:\n  - {version: 1.0.0, <<: *a}\n",
        "  old: &all\n  - {name: web, version: '1.0.0', digest: ~, urls: [web-1.0.0.tgz]}\n  web: *all\n",
    ],
)
def test_an_index_may_use_all_of_yaml(repo, entries, has_c_parser, monkeypatch):
    if not has_c_parser:
        monkeypatch.setattr(helm_repository_index, "CParser", None)
    text = f"\ufeff---\napiVersion: v1\nentries:\n{entries.replace('URL', repo.url)}"
    (repo.folder / "index.yaml").write_text(text, encoding="utf-8")
    assert values(repo.url) == "of: 1.0.0"


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"#",
        b"<html>made-up</html>",
        b"a: [made-up",
        b"\xff\x00",
        b"[" * 5000,
        b'{"entries": 1}',
        b"apiVersion: v1\nentries: [a]",
    ],
    ids=lambda content: repr(content[:20]),
)
def test_what_is_no_index_gets_a_plain_message(repo, content):
    (repo.folder / "index.yaml").write_bytes(content)
    assert f"{repo.url}/index.yaml is not a Helm index" in refusal(chart_at(repo.url, "web", ""))


@pytest.mark.parametrize(
    ("urls", "message"),
    [
        ([], "no usable URL"),
        (["http://[broken/a.tgz"], "no usable URL"),
        (["s3://bucket/a.tgz"], "does not download from s3://"),
        (["file:///a.tgz"], "not a valid URL"),
        (["gone.tgz?token=made-up"], "/gone.tgz is not found (404)"),
    ],
)
def test_an_entry_with_a_bad_url_gets_a_plain_message(repo, urls, message):
    edit_entries(repo, urls=urls)
    assert message in refusal(chart_at(repo.url, "web", "1.0.0"))


def test_an_entry_may_point_to_a_registry(repo, stack, tmp_path):
    require("docker-registry")
    host = stack.enter_context(servers.docker_registry(tmp_path))
    helm("push", repo.folder / "web-1.0.0.tgz", f"oci://{host}/charts", "--plain-http")
    (repo.folder / "web-1.0.0.tgz").unlink()
    source = chart_at(repo.url, "web", "~1.0")
    for url in (f"oci://{host}/charts/web:1.0.0", f"oci://{host}/charts/web"):
        edit_entries(repo, urls=[url])
        pin, files = fetch(source)
        assert (pin.version, files["values.yaml"]) == ("1.0.0", b"of: 1.0.0\n")
    edit_entries(repo, urls=[f"oci://{host}/charts/web:1.0.0@{pin.digest}"])
    assert fetch(source) == fetch(source, pin) == (pin, files)


def test_only_text_is_unpacked_on_the_way(repo, stack, monkeypatch):
    def encoded(request):
        body = repo.answer(request)[2]
        return (
            200,
            {"Content-Encoding": "gzip"},
            body if request.path.endswith(".tgz") else gzip.compress(body),
        )

    url = f"http://{stack.enter_context(servers.serve(encoded)).host}"
    assert values(url) == "of: 1.0.0"
    (repo.folder / "big.yaml").write_bytes(bytes(2 << 20))
    monkeypatch.setattr(archives_bounds, "MAX_SOURCE_BYTES", 1 << 20)
    for base in (url, repo.url):
        assert "larger than 1 MiB" in refusal(source_at("file", f"{base}/big.yaml"))


def test_plain_http_must_be_asked_for(repo, start):
    assert f"pass --plain-http {repo.host}" in refusal(chart_at(repo.url, "web", ""), plain=())
    assert "write its URL with http://" in refusal(chart_at(f"https://{repo.host}", "web", ""))
    assert not repo.requests
    other = start()
    repo.index(other.url)
    assert f"pass --plain-http {other.host}" in refusal(chart_at(repo.url, "web", ""), plain=(repo.host,))
    assert not other.requests


def test_a_mirror_serves_the_index_and_its_charts_and_gets_only_its_own_login(start):
    upstream, mirror = start(login=LOGIN), start()
    helm(
        "repo",
        "add",
        "up",
        upstream.url,
        "--username",
        LOGIN[0],
        "--password",
        LOGIN[1],
        "--pass-credentials",
    )
    upstream.requests.clear()
    mirror.index(upstream.url)
    settings = {
        "mirrors": {mirror.host: upstream.host},
        "written": {upstream.url: f"http://me:made-up@{upstream.host}?token=made-up"},
    }
    assert values(upstream.url, **settings) == "of: 1.0.0"
    assert [request.path for request in mirror.requests] == ["/index.yaml", "/web-1.0.0.tgz"]
    assert (logins_seen(mirror), upstream.requests) == ({None}, [])
    mirror.login = ("other", "1234")
    helm("repo", "add", "mirror", mirror.url, "--username", "other", "--password", "1234")
    assert values(upstream.url, **settings) == "of: 1.0.0"


def test_the_login_that_helm_has_saved_is_used(start, tmp_path):
    repo = start(login=LOGIN)
    source = chart_at(repo.url, "web", "")
    assert "wants a login (401); save one with `helm repo add" in refusal(source)
    helm("repo", "add", "own", f"{repo.url}/", "--username", LOGIN[0], "--password", LOGIN[1])
    assert values(repo.url) == "of: 1.0.0"
    assert fetch(source_at("archive", f"{repo.url}/web-1.0.0.tgz"))[1]["values.yaml"]
    repo.login = ("reader", "new")
    assert re.search(r"refuses the login from .*repositories\.yaml \(401\)", refusal(source))
    (tmp_path / "helm/repositories.yaml").write_text("repositories: [{password: made-up")
    assert "cannot be read as helm's list of repositories" in refusal(source)


@pytest.mark.parametrize("flags", [(), ("--pass-credentials",)])
def test_a_login_never_goes_to_another_host_of_the_index(start, flags):
    repo, other, mirror = start(login=LOGIN), start(), start()
    repo.index(other.url)
    helm("repo", "add", "own", repo.url, "--username", LOGIN[0], "--password", LOGIN[1], *flags)
    assert values(repo.url) == values(repo.url, mirrors={mirror.host: other.host}) == "of: 1.0.0"
    assert logins_seen(other) == {None}
    assert logins_seen(mirror) == {None}


def test_a_written_login_and_token_stay_on_their_host(start, stack):
    repo = start()
    front = stack.enter_context(
        servers.serve(lambda request: (302, {"Location": repo.url + request.path.partition("?")[0]}, b""))
    )
    url = f"http://{front.host}"
    written = {url: f"http://me:made-up%2F@{front.host}/?token=made-up"}
    assert values(url, written=written) == "of: 1.0.0"
    assert [request.path.partition("?")[2] for request in front.requests] == ["token=made-up"] * 2
    assert (logins_seen(front), logins_seen(repo)) == ({basic("me", "made-up/")}, {None})
    repo.login = LOGIN
    assert "no login follows a redirect" in refusal(chart_at(url, "web", ""), written=written)


@pytest.mark.parametrize("login", ["127.0.0.1:1#made-up", "127.0.0.1:made-up?x", "me:[made-up"])
def test_a_written_login_that_is_not_escaped_is_refused(repo, login):
    written = {repo.url: f"http://{login}@{repo.host}"}
    assert "the login in its URL is not valid" in refusal(chart_at(repo.url, "web", ""), written=written)


def test_update_and_fetch_go_through_a_mirror_and_lock_the_upstream(start, project, tmp_path):
    upstream, mirror = start(), start()
    mirror.index(upstream.url)
    dependency = f"{{name: web, version: ~1.0, repository: 'https://{upstream.host}'}}"
    project.write(
        "shop/Chart.yaml", f"apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies: [{dependency}]"
    )
    project.write("podfit.yaml", f"mirrors:\n  {mirror.host}: {upstream.host}\n")
    for command in ("update", "fetch"):
        done = project.run(
            command, "--plain-http", mirror.host, env={"PODFIT_CACHE_DIR": str(tmp_path / command)}
        )
        assert done.returncode == 0, done.stderr
    assert [request.path for request in mirror.requests] == ["/index.yaml", "/web-1.0.0.tgz"] * 2
    assert f"https://{upstream.host}/web" in project.read("podfit.sources.json")
    assert mirror.host not in project.read("podfit.sources.json")


def test_the_certificates_that_helm_has_saved_are_used(start, certificate, stack):
    repo = start(tls=certificate)
    assert "is not trusted" in refusal(chart_at(repo.url, "web", ""))
    helm("repo", "add", "own", repo.url, "--ca-file", certificate[0])
    assert values(repo.url) == "of: 1.0.0"

    def asking_for_a_certificate(answer):
        server = stack.enter_context(servers.serve(answer, certificate))
        server.socket.context.verify_mode = ssl.CERT_OPTIONAL
        server.socket.context.load_verify_locations(certificate[0])
        return server

    def unless_certified(request):
        return (403, {}, b"") if request.connection.getpeercert() else repo.answer(request)

    def if_certified(request):
        if not request.connection.getpeercert():
            return 403, {}, b""
        redirect = 302, {"Location": f"https://{storage.host}{request.path}"}, b""
        return redirect if request.path.endswith(".tgz") else repo.answer(request)

    storage = asking_for_a_certificate(unless_certified)
    url = f"https://{asking_for_a_certificate(if_certified).host}"
    files = ("--ca-file", certificate[0], "--cert-file", certificate[0], "--key-file", certificate[1])
    helm("repo", "add", "mutual", url, *files)
    assert values(url) == "of: 1.0.0"


def test_an_archive_and_a_file_are_locked_by_their_digest(repo):
    archive, file = (
        source_at("archive", f"{repo.url}/web-1.0.0.tgz"),
        source_at("file", f"{repo.url}/index.yaml"),
    )
    content = (repo.folder / "index.yaml").read_bytes()
    assert fetch(file) == (Pin(digest=digest_of(content)), {"index.yaml": content})
    pin, files = fetch(archive)
    assert sorted(files) == ["Chart.yaml", "values.yaml"]
    assert len(repo.requests) == 2
    assert fetch(archive, pin) == (pin, files)
    assert "does not match its locked digest" in refusal(file, pin)
    assert "not a whole tar archive" in refusal(source_at("archive", file.url))
