"""What an app that is not judged leaves of the folders that it names, and why it is not judged."""

from functools import partial

import pytest

from podfit.report.json_report import report_data
from render.rendering import DEPLOYMENT, manifest, write_chart
from support import require

kustomization = partial(manifest, "kustomize.toolkit.fluxcd.io/v1", "Kustomization")
helm_release = partial(manifest, "helm.toolkit.fluxcd.io/v2", "HelmRelease")

LOCAL_CHART = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}"
OLD_DEPLOYMENT = DEPLOYMENT.replace("app:1", "old:v1")
OLD_VALUES = "image: {repository: registry.example/old}"


@pytest.fixture
def shop(project):
    """The image `old` fails on the pool "graviton"."""
    require("helm")
    require("kustomize")
    project.write("podfit.yaml", "pools: {general: linux/amd64, graviton: linux/arm64}")
    project.images({"registry.example/old:v1": ["linux/amd64"]})
    return project


def apps(project, *fields):
    listed = report_data(project.check())["apps"]
    return sorted(tuple(app[field] for field in fields or ("state", "causeId")) for app in listed)


def severities(project):
    findings = report_data(project.check())["findings"]
    return {
        entry["path"]: entry["severity"] for entry in findings if entry["rule"] == "missing-node-selector"
    }


@pytest.mark.parametrize("folder", ["chart", "overlay", "plain"])
@pytest.mark.parametrize(
    ("releases", "expected"),
    [
        ("  - {name: web, chart: ./FOLDER, installed: false}", []),
        ('{{ if env "WEB" }}\n  - name: web\n    chart: ./FOLDER\n{{ end }}', [("unjudged", "variable")]),
    ],
)
def test_the_folder_of_a_release_that_is_left_out_is_not_judged(shop, folder, releases, expected):
    if folder == "chart":
        write_chart(shop)
    else:
        shop.write(f"{folder}/app.yaml", OLD_DEPLOYMENT)
    if folder == "overlay":
        shop.write("overlay/kustomization.yaml", "resources: [app.yaml]")
    shop.write("helmfile.yaml.gotmpl", f"releases:\n{releases.replace('FOLDER', folder)}")
    report = report_data(shop.check())
    assert (apps(shop), report["summary"]["pods"]) == (expected, 0)
    assert f"no release of {folder} is known to be installed" in str(report["notChecked"])


def test_errors_in_the_folders_that_a_variable_may_name_are_warnings(shop):
    shop.write("flux.yaml", kustomization("path: ./apps/${ENV}"))
    shop.write("known.yaml", kustomization("path: apps/known", name="known"))
    for folder in ("apps/plain", "apps/overlay", "apps/known", "other"):
        shop.write(f"{folder}/app.yaml", OLD_DEPLOYMENT)
    shop.write("apps/overlay/kustomization.yaml", "resources: [app.yaml]")
    write_chart(shop)
    shop.write("apps/helm/release.yaml", helm_release(f"{LOCAL_CHART}\nvalues: {{{OLD_VALUES}}}"))
    assert severities(shop) == {
        "apps/plain/app.yaml": "warning",
        "apps/overlay/app.yaml": "warning",
        "chart/templates/pod.yaml": "warning",
        "apps/known/app.yaml": "error",
        "other/app.yaml": "error",
    }


ARGO_SOURCE = "source:\n  path: chart\n  helm:\n    "
application = partial(manifest, "argoproj.io/v1alpha1", "Application")


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        (kustomization("path: apps\npatches: {patch: x}"), 6, "`spec.patches` is a mapping; write a list"),
        (kustomization("path: apps\npatches:\n  - x"), 7, "`spec.patches[0]` is a string; write a mapping"),
        (kustomization("path: apps\npostBuild: 3"), 6, "`spec.postBuild` is a number; write a mapping"),
        (kustomization("path: [1]"), 5, "`spec.path` is a list; write a string"),
        (helm_release(f"{LOCAL_CHART}\nvaluesFrom: {{name: a}}"), 6, "`spec.valuesFrom` is a mapping"),
        (helm_release(f"{LOCAL_CHART}\npostRenderers: {{}}"), 6, "`spec.postRenderers` is a mapping"),
        (application(f"{ARGO_SOURCE}valueFiles: a.yaml"), 8, "`helm.valueFiles` is a string"),
        (application(f"{ARGO_SOURCE}parameters: [a=b]"), 8, "`helm.parameters[0]` is a string"),
        (
            "releases:\n  - name: a\n    chart: ./chart\n    vaules: []",
            4,
            "`vaules` in a release; write `values`",
        ),
        ("releases:\n  - name: a\n    chart: ./chart\n    jsonPatches: {}", 4, "`jsonPatches` is a mapping"),
    ],
)
def test_a_field_of_the_wrong_shape_leaves_the_app_unjudged(shop, text, line, problem):
    if "chart" in text:
        write_chart(shop)
    if "path: apps" in text:
        shop.write("apps/app.yaml", OLD_DEPLOYMENT)
    shop.write("deploy.yaml", text)
    assert apps(shop, "state", "causeId", "line") == [("unjudged", "invalid", line)]
    assert problem in str(apps(shop, "gaps"))
    assert "error" not in severities(shop).values()


def test_a_variable_that_stands_for_a_list_is_no_mistake(shop):
    write_chart(shop)
    shop.write("deploy.yaml", helm_release(f"{LOCAL_CHART}\nvaluesFrom: ${{SOURCES}}"))
    assert apps(shop) == [("unjudged", "variable")]


@pytest.mark.parametrize(
    ("api_version", "kind", "chart", "cause"),
    [
        ("helm.cattle.io/v1", "HelmChart", "stable/web", "outside-project"),
        (
            "helm.fluxcd.io/v1",
            "HelmRelease",
            "{repository: 'https://c.example', name: web}",
            "outside-project",
        ),
        ("helm.fluxcd.io/v1", "HelmRelease", "{git: 'https://git.example/a', path: chart}", "limit"),
    ],
)
def test_releases_of_k3s_and_flux_1_are_counted(project, api_version, kind, chart, cause):
    if "path" in chart:
        write_chart(project)
    project.write("release.yaml", manifest(api_version, kind, f"chart: {chart}"))
    assert apps(project) == [("unjudged", cause)]


def git_source(name, url):
    return "---\n" + manifest("source.toolkit.fluxcd.io/v1", "GitRepository", f"url: {url}", name=name)


def from_git(name, path):
    return "---\n" + kustomization(
        f"path: {path}\nsourceRef: {{kind: GitRepository, name: {name}}}", name=name
    )


FLEET = "https://git.example/org/fleet"
INSTANCE = manifest("fluxcd.controlplane.io/v1", "FluxInstance", f"sync: {{url: '{FLEET}', path: cluster}}")


@pytest.mark.parametrize(
    ("evidence", "remote", "url", "state"),
    [
        (INSTANCE, "", "https://git.example/team/app", "unjudged"),
        (INSTANCE, "", "ssh://git@git.example/org/fleet.git", "judged"),
        (git_source("fleet", FLEET), FLEET, "https://git.example/team/app", "unjudged"),
        (from_git("flux-system", "tenants"), FLEET, "https://git.example/team/app", "unjudged"),
        (from_git("flux-system", "tenants"), FLEET, FLEET, "judged"),
        ("", FLEET, "https://git.example/org/renamed", "judged"),
    ],
)
def test_a_path_of_another_repository_with_no_bootstrap_files(shop, evidence, remote, url, state):
    shop.write(".git/config", f'[remote "origin"]\n\turl = {remote}' if remote else "")
    shop.write("cluster/flux.yaml", evidence)
    shop.write("tenants/team.yaml", git_source("team", url) + from_git("team", "deploy"))
    shop.write("deploy/app.yaml", DEPLOYMENT)
    assert ("team", state) in apps(shop, "name", "state")


def test_a_path_that_only_an_old_helmfile_fills_in(shop):
    write_chart(shop)
    shop.write("web.yaml", "replicas: 1")
    release = "name: web\n    chart: ./chart\n    missingFileHandler: Warn"
    helmfile = f"releases:\n  - {release}\n    values:\n      - ./" + "{{`{{ .Release.Name }}`}}.yaml"
    shop.write("old/helmfile.yaml", helmfile.replace("./", "../"))
    shop.write("helmfile.yaml.gotmpl", helmfile)
    assert apps(shop, "path", "state") == [
        ("helmfile.yaml.gotmpl", "judged"),
        ("old/helmfile.yaml", "partly"),
    ]


def test_a_value_that_is_not_set_is_the_cause_before_a_secret(shop):
    release = "- {name: {{ . }}, chart: a/b, values: [a: {{ fetchSecretValue `ref+echo://a` | upper }}]}"
    shop.write("helmfile.yaml.gotmpl", "releases:\n{{ range .Values.services }}\n" + release + "\n{{ end }}")
    assert apps(shop) == [("unjudged", "render-failed")]
    assert "services" in str(apps(shop, "gaps"))
