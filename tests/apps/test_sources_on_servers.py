"""Fetches what Flux objects and a helmfile name from real servers, and compares with helmfile itself."""

import os
import re
import subprocess

import pytest

from apps.test_flux_sources import CHART, below, deploys, flux, git, judged
from sources.git_server import git_server
from sources.helm_server import helm_repository
from sources.registry_server import registry_server
from support import require

# The image is a placeholder, so that `podfit update` asks no registry about it.
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Version }}-{{ .Values.name }}
spec: {containers: [{name: main, image: $unknown}]}
"""
FILES = {"values.yaml": "name: default\n", "templates/pod.yaml": POD}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    require("helm")
    folder = tmp_path_factory.mktemp("servers")
    with (
        git_server(folder / "git") as repositories,
        helm_repository(folder / "helm") as charts,
        registry_server(folder / "oci") as registry,
    ):
        for version in ("1.0.0", "1.1.0", "2.0.0-rc.1"):
            charts.add("web", version, FILES)
        (charts.folder / "prod.yaml").write_text("name: http\n")
        for version in ("3.0.0", "3.1.0"):
            registry.push_chart("charts", "web", version, FILES)
        yield repositories, charts, registry


def update(project, servers):
    hosts = [part for server in servers for part in ("--plain-http", server.host)]
    run = project.run("update", *hosts)
    assert run.returncode == 0, run.stdout + run.stderr


def test_podfit_and_helmfile_deploy_the_same(project, servers, tmp_path_factory):
    repositories, charts, registry = servers
    repository = repositories.repository("shop.git")
    own = {
        "base.yaml": f"repositories: [{{name: corp, url: '{charts.url}'}}]",
        "values.yaml": "name: git",
        "deploy/helmfile.yaml": "releases: [{name: below, chart: ../charts/web, values: [../values.yaml]}]",
    }
    repository.commit(own | below("charts/web", CHART | FILES), tag="v1")
    repository.commit({"values.yaml": "name: later"})
    url = f"git::{repository.url}"
    helmfile = f"""
        bases: ["{url}@base.yaml?ref=v1"]
        repositories: [{{name: registry, url: "{registry.host}/charts", oci: true, plainHttp: true}}]
        helmfiles: ["{url}@deploy/helmfile.yaml?ref=v1"]
        releases:
          - {{name: range, chart: corp/web, version: ~1.0, values: ["{url}@values.yaml"]}}
          - {{name: latest, chart: corp/web, values: ["{charts.url}/prod.yaml"]}}
          - {{name: devel, chart: corp/web, devel: true}}
          - {{name: archive, chart: "{charts.url}/web-1.0.0.tgz"}}
          - {{name: git, chart: "{url}@charts/web?ref=v1"}}
          - {{name: folder, chart: "{url}//charts@web?ref=v1"}}
          - {{name: alias, chart: registry/web, version: 3.1.0, plainHttp: true}}
          - {{name: tag, chart: "oci://{registry.host}/charts/web:3.0.0", plainHttp: true}}
        """
    project.write("helmfile.yaml", helmfile)
    run = subprocess.run(
        [require("helmfile"), "template", "--concurrency=1"],
        cwd=project.root,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("home"))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    expected = sorted(re.findall(r"^  name: (.*)$", run.stdout, re.MULTILINE))
    update(project, servers)
    assert (judged(project), len(expected)) == (expected, 9)


def test_one_update_follows_flux_from_a_repository_through_an_artifact_to_charts(project, servers):
    repositories, charts, registry = servers
    from_repository = (
        "chart: {spec: {chart: web, version: 1.x, sourceRef: {kind: HelmRepository, name: shop}}}"
    )
    releases = (
        flux("HelmRepository", f"url: '{charts.url}'")
        + flux("HelmRelease", from_repository, "a")
        + flux("OCIRepository", f"url: 'oci://{registry.host}/charts/web', ref: {{semver: '<3.1'}}", "web")
        + flux("HelmRelease", "chartRef: {kind: OCIRepository, name: web}, values: {name: own}", "b")
    )
    registry.push_artifact("apps:latest", {"all.yaml": releases})
    artifact = flux("OCIRepository", f"url: 'oci://{registry.host}/apps'", "apps")
    repository = repositories.repository("fleet.git")
    repository.commit(
        {"entry/all.yaml": artifact + deploys("./", "apps", "OCIRepository", "apps")}, tag="v1.2.0"
    )
    project.write("flux.yaml", git(repository.url, more="ref: {semver: 1.x}") + deploys("entry"))
    update(project, servers)
    assert judged(project) == ["a-1.1.0-default", "b-3.0.0-own"]
