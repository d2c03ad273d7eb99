"""What the bundled tables and an image's name prove, and what they leave open."""

import pytest

from podfit.config.pools import parse_platform
from podfit.images.alternatives import nearest_releases
from podfit.images.catalog import Catalog
from podfit.images.matching import Host
from podfit.images.releases import stock_image
from podfit.images.snapshot import load_snapshot
from podfit.model.reference import parse_reference

HOSTS = [
    Host(parse_platform(text))
    for text in ("linux/amd64", "linux/arm64", "windows/amd64:ltsc2019", "windows/amd64:ltsc2022")
]
TEKTON = "gcr.io/tekton-releases/github.com/tektoncd/pipeline/cmd"
SIGNS = {"FITS": "+", "PARTLY_KNOWN": "~", "UNKNOWN": "?"}


@pytest.fixture
def catalog(tmp_path):
    return Catalog(load_snapshot(tmp_path), {})


@pytest.mark.parametrize(
    ("image", "outcomes"),
    [
        ("nginx", "~~--"),
        ("mirror.gcr.io/busybox", "~~--"),
        ("public.ecr.aws/docker/library/alpine:3", "~~--"),
        ("registry.example/nginx", "????"),
        ("bitnami/nginx", "????"),
        ("python:3.12", "????"),
        ("redis", "????"),
        ("centos:8.2.2004", "~~--"),
        ("dockcross/windows-static-x64", "????"),
        ("mcr.microsoft.com/oss/nginx/nginx:1.19.5", "????"),
        ("python:3.12-windowsservercore-1809", "--+-"),
        ("golang:1.22-nanoserver", "--~~"),
        ("registry.example/sql:2019-nanoserver", "--~~"),
        ("registry.example/shell:nanoserver1809", "--+-"),
        ("mcr.microsoft.com/windows/servercore:ltsc2022-amd64", "---+"),
        ("mcr.microsoft.com/windows/nanoserver:10.0.17763.437", "--+-"),
        ("mcr.microsoft.com/windows:1809-KB4493509", "--+-"),
        ("mcr.microsoft.com/dotnet/framework/runtime:4.8", "--~~"),
        ("quay.io/argoproj/argoexec:v3.4.8", "+++-"),
        ("quay.io/argoproj/argoexec:v3.4.9", "++-+"),
        ("quay.io/argoproj/argoexec:v3.5.0-rc1", "++-+"),
        ("argoproj/argoexec:v2.12.0-rc1", "+---"),
        ("quay.io/argoproj/argoexec:v3.7.0-nonroot", "++--"),
        ("quay.io/argoproj/argoexec:v3.5.5-windows", "---+"),
        ("quay.io/argoproj/argoexec:v3.6.1", "????"),
        ("quay.io/argoproj/argoexec:latest", "????"),
        ("quay.io/argoproj/argoexec:v9.0.0", "????"),
        ("gcr.io/ml-pipeline/argoexec:v3.4.17-license-compliance", "????"),
        (f"{TEKTON}/nop:v0.30.0", "++--"),
        (f"{TEKTON}/entrypoint:v0.30.0", "++??"),
        (f"{TEKTON}/entrypoint:v0.38.1", "++-+"),
        (f"{TEKTON}/entrypoint:v0.41.0", "++--"),
        (stock_image("tekton", "entrypoint", (1, 6, 0)), "++++"),
        (stock_image("tekton", "shell", (1, 6, 0)), "??--"),
        (stock_image("tekton", "shell-win", (1, 6, 0)), "--??"),
    ],
)
def test_evidence(catalog, image, outcomes):
    """One sign for each of HOSTS: + fits, - fails, ~ only the OS is known, ? nothing is."""
    assert "".join(SIGNS.get(catalog.image(image).on(host).outcome.name, "-") for host in HOSTS) == outcomes


@pytest.mark.parametrize(
    ("image", "older_and_newer"),
    [("quay.io/argoproj/argoexec:v3.5.5", ((3, 4, 8), None)), (f"{TEKTON}/nop:v0.30.0", (None, (0, 33, 0)))],
)
def test_a_release_that_runs_on_server_2019(catalog, image, older_and_newer):
    assert nearest_releases(catalog.image(image).release, [HOSTS[2]]) == older_and_newer


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("nginx", "docker.io/library/nginx:latest"),
        ("index.docker.io/nginx", "docker.io/library/nginx:latest"),
        ("myregistry/app", "docker.io/myregistry/app:latest"),
        ("registry-1.docker.io/nginx", "registry-1.docker.io/nginx:latest"),
        ("localhost/app", "localhost/app:latest"),
        ("localhost:5000", "docker.io/library/localhost:5000"),
        ("Team/app", "Team/app:latest"),
        ("[::1]:5000/a__b/c--d:V_1.0", "[::1]:5000/a__b/c--d:V_1.0"),
    ],
)
def test_references_in_normal_form(text, normal):
    assert str(parse_reference(text)) == normal


@pytest.mark.parametrize(
    "text",
    [
        "team/App",
        "a" * 64,
        "https://host/app",
        "app: 1",
        "app:",
        "app:-1",
        "a..b",
        "app@sha256:12",
        "a/" * 128 + "a",
    ],
)
def test_references_that_the_kubelet_refuses(catalog, text):
    assert catalog.image(text).invalid
