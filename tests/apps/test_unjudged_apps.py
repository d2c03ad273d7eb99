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
