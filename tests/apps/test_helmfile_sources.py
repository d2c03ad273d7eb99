"""Which sources a helmfile asks for, and what is judged once they are on the machine."""

import pytest

from apps.test_flux_sources import CHART, below, gaps, judged, write
from podfit.model.source import chart_at, source_at
from support import require

REPOSITORIES = """
repositories:
  - {name: corp, url: "https://user:{{ env `PASSWORD` }}@charts.example/stable/"}
  - {name: registry, url: registry.example/charts, oci: true}
  - {name: bucket, url: "s3://charts"}
  - {name: unknown, url: "https://{{ requiredEnv `HOST` }}"}
"""
HTTP, OCI = "https://charts.example/stable", "oci://registry.example/charts"
GIT = source_at("git", "https://git.example/shop.git", "revision", "v1")
BY_DIGEST = source_at("helm", f"{OCI}/web", "digest", "sha256:ab")
LOCAL = "releases: [{name: web, chart: ./web, %s}]"


@pytest.fixture(autouse=True)
def _helm():
    require("helm")


def in_git(path):
    return f"'git::https://git.example/shop.git@{path}?ref=v1'"


def write_release(project, fields):
    project.write("helmfile.yaml.gotmpl", f"{REPOSITORIES}releases:\n  - {{name: web, {fields} }}\n")


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ("chart: corp/web, version: ~1.2", chart_at(HTTP, "web", "~1.2")),
        ("chart: corp/web, devel: true", chart_at(HTTP, "web", ">0.0.0-0")),
        ("chart: registry/team/web, version: 1.0.0", chart_at(OCI, "team/web", "1.0.0")),
        ("chart: registry/web, version: '1.0.0@sha256:ab'", BY_DIGEST),
        (f"chart: '{OCI}/web:1.0.0'", chart_at(OCI, "web", "1.0.0")),
        (f"chart: '{OCI}/web:1.0.0', version: 2.0.0", chart_at(OCI, "web", "2.0.0")),
        (f"chart: '{OCI}/web:1.0.0@sha256:ab', version: '@sha256:cd'", BY_DIGEST),
        ("chart: 'oci://registry.example:5000/web'", chart_at("oci://registry.example:5000", "web", "")),
        (f"chart: '{HTTP}/web-1.0.0.tgz'", source_at("archive", f"{HTTP}/web-1.0.0.tgz")),
        (f"chart: {in_git('charts/web')}", GIT),
        ("chart: 'git::https://git.example/shop.git//charts@web?ref=v1&depth=1'", GIT),
        (
            "chart: 'git::ssh://git@git.example/shop.git@charts/web?sshkey=c2VjcmV0'",
            source_at("git", "ssh://git@git.example/shop.git", "revision"),
        ),
    ],
)
def test_a_chart_is_asked_for_and_then_judged(project, fields, source):
    write_release(project, f"{fields}, values: [{{name: own}}]")
    assert gaps(project) == [("remote-source", source)]
    project.lock_source(source, below("charts/web", CHART) if source.kind == "git" else CHART)
    assert judged(project) == ["own"]


@pytest.mark.parametrize(
    ("fields", "cause", "advice"),
    [
        ("chart: other/web", "outside-project", "under `repositories`"),
        ("chart: bucket/web", "outside-project", "local copy"),
        ("chart: 's3::https://bucket.example/web'", "outside-project", "helmfile template"),
        ("chart: 'git::file:///srv/shop@web'", "outside-project", "cannot fetch"),
        ("chart: /srv/web", "outside-project", "helmfile template"),
        ("chart: unknown/web", "variable", "HOST"),
        ("chart: corp/web, version: '{{ requiredEnv `VERSION` }}'", "variable", "VERSION"),
        ("chart: 'git::https://me:hunter2@git.example/shop.git'", "invalid", "REPOSITORY@PATH"),
    ],
)
def test_what_no_update_can_fetch_asks_for_no_source(project, fields, cause, advice):
    write_release(project, fields)
    ((gap,),) = [app.gaps for app in project.check().summary.apps]
    assert (gap.cause, gap.source) == (cause, None)
    assert advice in gap.reason
    assert "hunter2" not in gap.reason


@pytest.mark.parametrize(("version", "asked"), [("^1", "1.4.0"), ("''", "1.4.0"), ("1.5.0", "1.5.0")])
def test_helmfiles_own_lock_decides_a_range(project, version, asked):
    write_release(project, f"chart: corp/web, version: {version}")
    project.write("helmfile.lock", f"dependencies: [{{name: web, repository: '{HTTP}', version: 1.4.0}}]")
    assert gaps(project) == [("remote-source", chart_at(HTTP, "web", asked))]


def test_a_release_keeps_its_values_while_its_chart_is_missing(project):
    write_release(project, "chart: corp/web, values: [web.yaml.gotmpl]")
    project.write("podfit.yaml", "pools: {general: linux/amd64, arm: linux/arm64}")
    project.write(
        "web.yaml.gotmpl", "name: {{ .Release.Name }}\nnodeSelector:\n  kubernetes.io/arch: aarch64\n"
    )
    assert project.findings() == ["warning node-label web.yaml.gotmpl:3"]


def test_a_remote_base_is_fetched_first_since_it_may_declare_the_repository(project):
    project.write(
        "helmfile.yaml", f"bases: [{in_git('base.yaml')}]\nreleases: [{{name: web, chart: corp/web}}]"
    )
    assert gaps(project) == [("remote-source", GIT)]
    project.lock_source(GIT, {"base.yaml": f"repositories: [{{name: corp, url: '{HTTP}'}}]"})
    assert gaps(project) == [("remote-source", chart_at(HTTP, "web", ""))]


def test_remote_values_of_an_environment_are_fetched_before_the_version_that_they_give(project):
    environments = f"environments: {{default: {{values: [{in_git('env.yaml')}]}}}}\n---"
    release = (
        "releases:\n  - name: web\n    chart: corp/web\n    version: {{ .Values | get `web` `1.0.0` }}\n"
    )
    project.write("helmfile.yaml.gotmpl", environments + REPOSITORIES + release)
    assert gaps(project) == [("remote-source", GIT)]
    project.lock_source(GIT, {"env.yaml": "web: 2.0.0"})
    assert gaps(project) == [("remote-source", chart_at(HTTP, "web", "2.0.0"))]


def test_all_remote_values_are_asked_for_at_once(project):
    file = source_at("file", "https://files.example/env/prod.yaml")
    write(project, below("web", CHART))
    project.write("helmfile.yaml", LOCAL % f"values: [{in_git('v.yaml.gotmpl')}, '{file.url}']")
    assert set(gaps(project)) == {("remote-source", GIT), ("remote-source", file)}
    project.lock_source(GIT, {"v.yaml.gotmpl": "name: git-{{ .Release.Name }}"})
    project.lock_source(file, {"prod.yaml": "other: 1"})
    assert judged(project) == ["git-web"]


@pytest.mark.parametrize("path", ["deploy/helmfile.yaml.gotmpl", "deploy"])
def test_a_remote_helmfile_reads_its_own_files_and_stands_on_the_line_that_names_it(project, path):
    project.write("helmfile.yaml", f"helmfiles:\n  - path: {in_git(path)}\n    values: [{{name: given}}]")
    assert gaps(project) == [("remote-source", GIT)]
    helmfile = {
        "helmfile.yaml.gotmpl": LOCAL % "values: [v/a.yaml.gotmpl]",
        "v/a.yaml.gotmpl": "name: {{ .Values.name }}",
    }
    project.lock_source(GIT, below("deploy", helmfile | below("web", CHART)))
    assert judged(project) == ["given"]
    assert [(app.app.span.path, app.app.span.line) for app in project.check().summary.apps] == [
        ("helmfile.yaml", 2)
    ]


@pytest.mark.parametrize(
    ("helmfile", "cause"),
    [
        (f"helmfiles: [{in_git('gone.yaml')}]", "missing-values"),
        (f"releases: [{{name: web, chart: {in_git('../web')}}}]", "invalid"),
    ],
)
def test_a_path_that_a_fetched_source_lacks(project, helmfile, cause):
    project.write("helmfile.yaml", helmfile)
    project.lock_source(GIT, {"README.md": ""})
    assert gaps(project) == [(cause, None)]
