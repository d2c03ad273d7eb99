"""Charts, artifacts and Tekton bundles in a real registry."""

import gzip
import json
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest

from podfit.model.source import Pin, chart_at, source_at
from podfit.oci.content import ImageError
from podfit.registry import client
from podfit.sources.bundles import BundleFetcher
from podfit.sources.fetcher import SourceError
from podfit.sources.oci import OciFetcher
from registry import servers
from sources.isolation import empty_home, loopback_network
from sources.registry_server import (
    FLUX_LAYER,
    IMAGE_LAYER,
    INDEX,
    bundle_annotations,
    registry_server,
    tar_of,
)
from support import require

VERSIONS = ("1.0.0", "1.2.0+build.5", "1.10.0", "2.0.0-rc.1", "v3.0.0")
CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
PROVENANCE = ("application/vnd.cncf.helm.chart.provenance.v1.prov", b"signature", {})
FAULTS = (SourceError, ImageError)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return empty_home(tmp_path / "home", monkeypatch)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with registry_server(tmp_path_factory.mktemp("registry")) as registry:
        for version in VERSIONS:
            registry.charts = registry.push_chart("charts", "web", version)
        for tag in ("latest", "v1.0.0", "1.1.0-rc.1", "1.1.0-test.1", "1.5"):
            registry.push_artifact(f"apps/web:{tag}", {"./base/tag": tag})
        yield registry


@pytest.fixture
def front(registry):
    """The open registry behind a relay. Its `fault(request)` may answer first."""
    with servers.serve(
        lambda request: front.fault(request) or servers.relay(registry.host, request)
    ) as front:
        front.fault = lambda request: None
        yield front


def fetch(source, pin=None, **options):
    fetcher = (BundleFetcher if source.kind == "bundle" else OciFetcher)(loopback_network(**options))
    pin = pin or fetcher.resolve(source)
    return pin, {name: data.decode() for name, data in fetcher.files(source, pin)}


@pytest.mark.parametrize("version", ["", "1.0.0", "1.2.0+build.5", "~1.2", ">=1.0.0-0", "v3.0.0"])
def test_a_chart_resolves_as_in_helm(registry, version):
    pin, files = fetch(chart_at(registry.charts, "web", version))
    shown = registry.helm("show", "chart", "--plain-http", f"{registry.charts}/web", f"--version={version}")
    assert f"\nversion: {pin.version}\n" in shown
    assert files == {"Chart.yaml": f"apiVersion: v2\nname: web\nversion: {pin.version}\n"}
    command = [require("crane"), "digest", f"{registry.host}/charts/web:{pin.version.replace('+', '_')}"]
    assert pin.digest == subprocess.check_output(command, text=True).strip()


def test_other_ways_to_name_a_chart(registry):
    found = fetch(chart_at(registry.charts, "web", "1.0.0"))
    digest = found[0].digest
    assert fetch(source_at("helm", f"{registry.charts}/web", "digest", digest)) == found
    for name, version in [
        ("web:1.0.0", ""),
        (f"web@{digest}", ""),
        ("web", f"1.0.0@{digest}"),
        ("web", "1.0"),
    ]:
        assert fetch(chart_at(registry.charts, name, version)) == found


def test_an_exact_chart_takes_two_requests(front):
    fetch(chart_at(f"oci://{front.host}/charts", "web", "1.0.0"))
    assert [request.path.split("/")[4] for request in front.requests] == ["manifests", "blobs"]


def test_a_chart_as_an_artifact_keeps_its_folder(registry):
    pin, files = fetch(source_at("oci", f"{registry.charts}/web", "version", "1.2.x"))
    assert (pin.version, list(files)) == ("1.2.0+build.5", ["web/Chart.yaml"])


@pytest.mark.parametrize(
    ("by", "constraint", "tag_filter", "tag"),
    [
        ("tag", "", "", "latest"),
        ("tag", "1.5", "", "1.5"),
        ("version", "1.x", "", "v1.0.0"),
        ("version", "1.0.0", "", "v1.0.0"),
        ("version", ">=1.0.0-0", "", "1.1.0-test.1"),
        ("version", ">=1.0.0-0", "-rc", "1.1.0-rc.1"),
        ("revision", "1.x", "", "v1.0.0"),
    ],
)
def test_artifacts(registry, by, constraint, tag_filter, tag):
    pin, files = fetch(
        source_at("oci", f"oci://{registry.host}/apps/web", by, constraint, tag_filter=tag_filter)
    )
    assert (pin.version, files) == (tag, {"base/tag": tag})


@pytest.mark.parametrize(
    ("kind", "path", "by", "constraint", "options", "message"),
    [
        ("helm", "charts/web", "version", "9.9.9", {}, r"no tag matches .9.9.9. \(the newest are 2.0.0-rc.1"),
        ("helm", "charts/web", "version", "newest", {}, "not a version or a range"),
        ("helm", "charts/web:1.0.0", "version", "1.10.0", {}, "which is not the version"),
        ("helm", "charts/absent", "version", "1.0.0", {}, "charts/absent is not found"),
        ("helm", "charts/Web", "version", "", {}, "must be lowercase"),
        ("helm", "apps/web", "version", "v1.0.0", {}, "not a Helm chart"),
        ("oci", "apps/web", "tag", "absent", {}, 'the tag "absent" is not found'),
        ("oci", "apps/web", "tag", "../blobs", {}, "is not a tag"),
        ("oci", "apps/web", "digest", "latest", {}, "is not a digest"),
        ("oci", "apps/web", "version", "*", {"tag_filter": "("}, "not a regular expression"),
        ("oci", "apps/web", "tag", "latest", {"media_type": "text/plain"}, "no layer of type 'text/plain'"),
    ],
)
def test_bad_requests(registry, kind, path, by, constraint, options, message):
    with pytest.raises(FAULTS, match=message):
        fetch(source_at(kind, f"oci://{registry.host}/{path}", by, constraint, **options))


def test_the_choice_of_a_layer(registry):
    layers = [(FLUX_LAYER, tar_of({"first": ""}, ""), {}), (CHART_LAYER, tar_of({"web/Chart.yaml": ""}), {})]
    registry.push_layers("layers:1.0.0", [PROVENANCE, *layers])
    url = f"oci://{registry.host}/layers"
    assert list(fetch(source_at("oci", url, "tag", "1.0.0"))[1]) == ["first"]
    assert list(fetch(source_at("oci", url, "tag", "1.0.0", media_type=CHART_LAYER))[1]) == ["web/Chart.yaml"]
    assert list(fetch(source_at("helm", url, "version", "1.0.0"))[1]) == ["Chart.yaml"]


def test_an_index(registry):
    entries = [
        registry.push_layers(f"index:{cpu}", [(FLUX_LAYER, tar_of({cpu: ""}), {})])
        | {"platform": {"os": "linux", "architecture": cpu}}
        for cpu in ("arm64", "amd64")
    ]
    digest = registry.push_manifest("index:both", INDEX, manifests=entries)["digest"]
    assert fetch(source_at("oci", f"oci://{registry.host}/index", "tag", "both")) == (
        Pin("both", digest),
        {"amd64": ""},
    )
    registry.push_manifest("index:one", INDEX, manifests=entries[:1])
    with pytest.raises(ImageError, match="no entry for linux/amd64"):
        fetch(source_at("oci", f"oci://{registry.host}/index", "tag", "one"))


def test_a_pin_outlasts_a_moved_tag(registry):
    pin = Pin("1", registry.push_artifact("moved:1", {"a": "old"}))
    registry.push_artifact("moved:1", {"a": "new"})
    assert fetch(source_at("oci", f"oci://{registry.host}/moved", "tag", "1"), pin)[1] == {"a": "old"}


@pytest.mark.parametrize("kind", ["oci", "bundle"])
@pytest.mark.parametrize(
    ("part", "content"),
    [("/blobs/", tar_of({"a": "other"})), ("/manifests/", b"{}")],
    ids=["blob", "manifest"],
)
def test_wrong_content_is_refused(registry, front, kind, part, content):
    pin = Pin("1", registry.push_bundle("wrong:1", {("task", "a"): "text"}))
    front.fault = lambda request: part in request.path and (200, {}, content)
    with pytest.raises(ImageError, match="does not match its digest"):
        fetch(source_at(kind, f"{front.host}/wrong", "tag", "1"), pin)


def test_pages_of_tags_are_asked_of_the_same_host(front, monkeypatch):
    def one_a_page(request):
        if "/tags/list" not in request.path:
            return None
        page = int(parse_qs(urlsplit(request.path).query).get("last", [0])[0])
        link = (
            {"Link": f'<http://{servers.free_host()}/tags?last={page + 1}>; rel="next"'} if page < 2 else {}
        )
        return 200, link, json.dumps({"tags": [VERSIONS[page].replace("+", "_")]}).encode()

    front.fault = one_a_page
    source = chart_at(f"oci://{front.host}/charts", "web", "1.x")
    assert fetch(source)[0].version == "1.10.0"
    monkeypatch.setattr(client, "MAX_TAG_PAGES", 2)
    with pytest.raises(ImageError, match="does not end"):
        fetch(source)


@pytest.mark.parametrize("variable", ["HOME", "XDG_CONFIG_HOME", "HELM_CONFIG_HOME", "HELM_REGISTRY_CONFIG"])
def test_helm_s_login(registry, home, monkeypatch, variable):
    source, place = chart_at(f"oci://{registry.private_host}/charts", "web", "1.x"), str(home / "place")
    with pytest.raises(ImageError, match=f"run `helm registry login {registry.private_host}`"):
        fetch(source)
    login = ["--username", servers.USER, "--password", servers.PASSWORD]
    registry.helm("registry", "login", "--plain-http", registry.private_host, *login, **{variable: place})
    monkeypatch.setenv(variable, place)
    assert fetch(source)[0].version == "1.10.0"


def test_docker_s_login_comes_after_helm_s(registry, home, monkeypatch):
    source = chart_at(f"oci://{registry.private_host}/charts", "web", "1.0.0")
    (home / "config.json").write_text(json.dumps({"auths": {registry.private_host: {"auth": servers.BASIC}}}))
    monkeypatch.setenv("DOCKER_CONFIG", str(home))
    assert fetch(source)[0].version == "1.0.0"
    stale = {"username": servers.USER, "password": "stale"}
    (home / "helm.json").write_text(json.dumps({"auths": {registry.private_host: stale}}))
    monkeypatch.setenv("HELM_REGISTRY_CONFIG", str(home / "helm.json"))
    with pytest.raises(ImageError, match=r"helm.json \(401\); run `helm registry login"):
        fetch(source)


def test_a_login_does_not_follow_a_redirect(front, home, monkeypatch):
    def redirect(request):
        if request.headers.get("Authorization") != f"Basic {servers.BASIC}":
            return 401, {"WWW-Authenticate": 'Basic realm="test"'}, b""
        return 307, {"Location": f"http://{front.host}{request.path}"}, b""

    with servers.serve(redirect) as first:
        (home / "helm.json").write_text(json.dumps({"auths": {first.host: {"auth": servers.BASIC}}}))
        monkeypatch.setenv("HELM_REGISTRY_CONFIG", str(home / "helm.json"))
        assert fetch(chart_at(f"oci://{first.host}/charts", "web", "1.x"))[0].version == "1.10.0"
    assert not any(request.headers.get("Authorization") for request in front.requests)


@pytest.mark.parametrize("scheme", ["", "oci://"])
def test_a_mirror(registry, front, scheme):
    source = chart_at(f"oci://{front.host}/upstream", "web", "1.x")
    mirrors = {f"{scheme}{registry.host}/charts": f"{scheme}{front.host}/upstream"}
    assert fetch(source, mirrors=mirrors)[0].version == "1.10.0"
    registry.push_bundle("charts/tasks:1", {("task", "a"): "text"})
    bundle = source_at("bundle", f"{front.host}/upstream/tasks", "tag", "1")
    assert fetch(bundle, mirrors=mirrors)[1] == {"task/a.yaml": "text"}
    assert not front.requests


def test_a_bundle(registry):
    contents = [tar_of({"x": "tar"}, ""), tar_of({"x": "tgz"}), b"raw", gzip.compress(b"gz"), b"second"]
    names = ["tar", "tgz", "raw", "gz", "raw"]
    layers = [
        (IMAGE_LAYER, data, bundle_annotations("task", n)) for data, n in zip(contents, names, strict=True)
    ]
    layers.append((IMAGE_LAYER, b"outside", bundle_annotations("task", "../task/tar")))
    digest, url = registry.push_layers("bundle:latest", layers)["digest"], f"{registry.host}/bundle"
    files = {f"task/{name}.yaml": name for name in names}
    assert fetch(source_at("bundle", url, "tag")) == (Pin("latest", digest), files)
    assert fetch(source_at("bundle", url, "digest", digest)) == (Pin("", digest), files)


@pytest.mark.parametrize(
    ("annotations", "count", "data", "message"),
    [
        ({}, 1, b"text", "lacks the annotation dev.tekton.image.apiVersion"),
        (bundle_annotations("Task", "a"), 1, b"text", "lower case and singular"),
        (bundle_annotations("task", "a"), 21, b"text", "more than 20 layers"),
        (bundle_annotations("task", "a"), 1, gzip.compress(bytes(9 << 20)), "larger than 8 MiB"),
    ],
    ids=["annotation", "kind", "count", "size"],
)
def test_bundles_that_are_refused(registry, annotations, count, data, message):
    registry.push_layers("refused:1", [(IMAGE_LAYER, data, annotations)] * count)
    with pytest.raises(SourceError, match=message):
        fetch(source_at("bundle", f"{registry.host}/refused", "tag", "1"))
