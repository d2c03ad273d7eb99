"""The charts of a kustomization's helmCharts are rendered, and then go through its build."""

import json
import subprocess

import pytest

from podfit.syntax.parse import parse_documents
from podfit.syntax.text import TextFile
from render.rendering import POD_TEMPLATE, Rendered, place, pod_spec, write_chart

pytestmark = pytest.mark.usefixtures("helm", "kustomize")

HOOK = POD_TEMPLATE.replace("{{ .Release.Name }}", "%s\n  annotations: {helm.sh/hook: %s}")
SELECTOR = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeSelector: {pool: a}}}"


def write_app(project, entry="", rest=""):
    write_chart(project, "app/charts/shop")
    project.write(
        "app/kustomization.yaml", f"helmCharts:\n- {{name: shop, releaseName: web, {entry}}}\n{rest}"
    )


def with_tag(tag):
    return f"{{image: {{tag: {tag}}}}}"


@pytest.mark.parametrize(
    "entry",
    [
        "valuesFile: a.yaml",
        f"valuesInline: {with_tag('inline')}",
        f"valuesFile: a.yaml, valuesInline: {with_tag('inline')}",
        f"valuesFile: a.yaml, valuesMerge: merge, valuesInline: {with_tag('inline')}",
        f"valuesMerge: merge, valuesInline: {with_tag('inline')}",
        "valuesFile: a.yaml, valuesMerge: replace, valuesInline: {other: 1}",
        "valuesFile: a.yaml, valuesMerge: replace",
        f"additionalValuesFiles: [a.yaml, b.yaml], valuesInline: {with_tag('inline')}",
        "skipTests: true, kubeVersion: 1.27.0, namespace: own",
        "skipHooks: true, apiVersions: [a.example/v1]",
    ],
)
def test_the_pods_are_those_of_kustomize_with_helm(project, kustomize, helm, entry):
    write_app(project, entry, "namespace: outer\nnamePrefix: eu-")
    project.write("app/a.yaml", with_tag("a"))
    project.write("app/b.yaml", with_tag("b"))
    project.write("app/charts/shop/templates/test.yaml", HOOK % ("test", "test"))
    facts = "{{ .Release.Namespace }}-{{ .Capabilities.KubeVersion.Minor }}"
    facts += '-{{ .Capabilities.APIVersions.Has "a.example/v1" }}'
    project.write("app/charts/shop/templates/facts.yaml", POD_TEMPLATE.replace("{{ .Release.Name }}", facts))
    command = [kustomize, "build", "app", "--enable-helm", f"--helm-command={helm}"]
    text = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True).stdout
    expected = [document.root for document in parse_documents(text, TextFile("", text))]

    def described(nodes):
        return sorted((node["metadata"]["name"].text, json.dumps(node["spec"].plain())) for node in nodes)

    assert described(pod.node for pod in Rendered(project).pods) == described(expected)


def test_values_lead_to_the_template_and_the_values(project):
    write_app(project, "valuesFile: values.yaml", f"patches:\n- patch: '{SELECTOR}'")
    project.write("app/values.yaml", "image:\n  tag: v2\n")
    rendered = Rendered(project)
    ((pod,), (image,), (unit,)) = rendered.pods, rendered.images, rendered.plan.units
    assert (image.text, place(image)) == ("registry.example/shop:v2", "app/charts/shop/templates/pod.yaml:12")
    assert "app/values.yaml:2" in map(place, image.origins)
    assert place(pod_spec(pod)["nodeSelector"]["pool"]) == "app/kustomization.yaml:4"
    assert pod.path == "app/charts/shop/templates/pod.yaml"
    assert {pod.path, "app/kustomization.yaml"} <= pod.owner_files
    assert {pod.path, "app/values.yaml", "app/charts/shop/values.yaml"} <= unit.inputs & rendered.plan.claimed


def test_an_overlay_changes_the_chart_of_its_base(project):
    write_app(project)
    project.write(
        "prod/kustomization.yaml", "resources: [../app]\nimages: [{name: registry.example/shop, newTag: v3}]"
    )
    (image,) = Rendered(project).images
    assert (image.text, place(image)) == ("registry.example/shop:v3", "prod/kustomization.yaml:2")
    assert place(image.origins[0]) == "app/charts/shop/templates/pod.yaml:12"


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        ("lib/shop", "helmGlobals: {chartHome: ../lib}\nhelmCharts: [{name: shop}]"),
        ("app/charts/shop-1.0.0/shop", "helmCharts: [{name: shop, version: 1.0.0, repo: 'unfetchable://a'}]"),
        ("lib/shop", "helmChartInflationGenerator: [{chartName: shop, chartHome: ../lib}]"),
        (
            "app/charts/shop",
            "generators: ['{apiVersion: builtin, kind: HelmChartInflationGenerator, name: shop}']",
        ),
    ],
)
def test_where_a_chart_is_found(project, folder, text):
    write_chart(project, folder)
    project.write("app/kustomization.yaml", text)
    rendered = Rendered(project)
    assert [unit.path for unit in rendered.plan.units] == ["app/kustomization.yaml"]
    assert (rendered.texts, rendered.skips) == (["registry.example/shop:v1"], [])


def test_a_patch_of_a_charts_secret_does_not_fail_the_build(project):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: token}\n"
    write_app(project, rest="patches: [{path: patch.yaml}]")
    project.write("app/charts/shop/templates/secret.yaml", secret)
    project.write("app/patch.yaml", secret)
    rendered = Rendered(project)
    assert (rendered.texts, rendered.skips) == (["registry.example/shop:v1"], [])


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{name: far, repo: 'unfetchable://charts'}", "outside-project"),
        ("{name: shop, valuesFile: 'unfetchable://values.yaml'}", "outside-project"),
        ("{name: shop, valuesFile: gone.yaml}", "missing-values"),
        ("{name: shop, valuesInline: {image: 5}}", "render-failed"),
        ("5", "invalid"),
    ],
)
def test_a_chart_that_is_not_rendered_hides_no_other(project, entry, cause):
    write_app(project, rest=f"- {entry}")
    rendered = Rendered(project)
    assert rendered.texts == ["registry.example/shop:v1"]
    assert [skip.cause for skip in rendered.skips] == [cause]
    assert rendered.skips[0].span


def test_a_chart_whose_values_are_missing_is_not_judged_on_its_defaults(project):
    write_app(project, "valuesFile: gone.yaml")
    assert "there is no values file gone.yaml" in Rendered(project).reason
