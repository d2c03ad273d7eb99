"""Until a chart is fetched, whole images and platform labels in its values give warnings."""

import pytest

from podfit.model.source import chart_at
from podfit.snapshot.usage import find_usage
from sources.test_stored_sources import CHART
from support import require

OLD = "registry.example/old:1"
X86 = "nodeSelector: {kubernetes.io/arch: amd64}"
WRONG = "nodeSelector: {kubernetes.io/arch: aarch64}"


@pytest.fixture(autouse=True)
def _mixed_cluster(project):
    project.write("podfit.yaml", "pools: {general: linux/amd64, arm: linux/arm64}")
    project.images({OLD: ["linux/amd64"], "registry.example/multi:1": ["linux/amd64", "linux/arm64"]})


def write_release(project, values):
    project.write(
        "app.yaml",
        f"""
        apiVersion: argoproj.io/v1alpha1
        kind: Application
        metadata: {{name: web}}
        spec:
          source:
            repoURL: https://charts.example
            chart: web
            targetRevision: 1.0.0
            helm:
              valuesObject: {{{values}}}
        """,
    )


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        (f"image: '{OLD}'", "missing-node-selector"),
        ("image: {repository: registry.example/old, tag: 1}", "missing-node-selector"),
        (
            "job: {initImage: {registry: registry.example, repository: old, tag: '1'}}",
            "missing-node-selector",
        ),
        (f"sidecars: [{{name: a, image: '{OLD}'}}]", "missing-node-selector"),
        (f"image: '{OLD}', nodeSelector: {{kubernetes.io/arch: arm64}}", "image-platform"),
        (f"a: {{image: '{OLD}'}}, b: {{image: 'registry.example/multi:1', {X86}}}", "missing-node-selector"),
        (f"image: '{OLD}', {WRONG}", "node-label"),
        (f"controller: {{pod: {{{WRONG}}}}}", "node-label"),
        ("nodeSelector: {kubernetes.io/os: windows}", "unschedulable"),
    ],
)
def test_a_fault_in_the_values_is_a_warning(project, values, rule):
    write_release(project, values)
    assert project.findings() == project.findings("app.yaml") == [f"warning {rule} app.yaml:10"]
    summary = project.check().summary
    assert (summary.pods, [app.state for app in summary.apps]) == (0, ["unjudged"])


@pytest.mark.parametrize(
    "values",
    [
        f"image: '{OLD}', {X86}",
        f"main: {{image: '{OLD}'}}, defaultPodOptions: {{{X86}}}",
        f"app: {{containers: {{main: {{image: '{OLD}'}}}}, pod: {{{X86}}}}}",
        f"metrics: {{enabled: false, image: '{OLD}', {WRONG}}}",
        f"image: '{OLD}', global: {{imageRegistry: mirror.example}}",
        "image: {repository: registry.example/old}",
        "image: '${IMAGE}:1'",
        "image: 'registry.example/unknown:1'",
    ],
)
def test_values_that_may_be_right_are_silent(project, values):
    write_release(project, values)
    assert project.findings() == []


def test_the_values_do_not_stand_for_a_pod_under_a_policy(project):
    project.write("podfit.yaml", "requireSelector: [kubernetes.io/os]")
    write_release(project, f"image: '{OLD}', {X86}")
    assert project.findings() == []


def test_the_images_are_recorded_and_the_render_takes_over(project):
    require("helm")
    write_release(project, f"image: '{OLD}'")
    assert list(map(str, find_usage(project.checker(), None).images)) == [OLD]
    project.lock_source(chart_at("https://charts.example", "web", "1.0.0"), CHART)
    assert project.findings() == ["error missing-node-selector app.yaml:10"]


def test_the_values_of_a_missing_dependency(project):
    require("helm")
    dependency = "{name: web, alias: front, version: 1.0.0, repository: 'https://charts.example'}"
    project.write(
        "shop/Chart.yaml", f"apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies: [{dependency}]"
    )
    project.write("shop/values.yaml", f"other:\n  {WRONG}\nfront:\n  {WRONG}\n")
    assert "warning node-label shop/values.yaml:4" in project.findings()
    assert "warning node-label shop/values.yaml:2" not in project.findings()


def test_the_values_of_a_missing_chart_in_a_kustomization(project):
    require("kustomize")
    entry = "{name: web, repo: 'https://charts.example', version: 1.0.0, valuesFile: web.yaml}"
    project.write("kustomization.yaml", f"helmCharts: [{entry}]")
    project.write("web.yaml", f"replicas: 2\nimage: {OLD}\n")
    assert project.findings() == project.findings("web.yaml") == ["warning missing-node-selector web.yaml:2"]
