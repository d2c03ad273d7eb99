"""What a HelmRelease installs."""

from functools import partial

import pytest

from podfit.report.json_report import report_data
from render.rendering import POD_TEMPLATE, Rendered, manifest, place, pod_spec, write_chart

pytestmark = pytest.mark.usefixtures("helm", "kustomize")

helm_release = partial(manifest, "helm.toolkit.fluxcd.io/v2", "HelmRelease")

LOCAL_CHART = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}\n"
SOPS_VALUE = "'ENC[AES256_GCM,data:AA==,type:str]'"


def data_object(kind, body):
    return f"---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: v}}\n{body}\n"


def render(project, spec, objects=""):
    write_chart(project)
    project.write("release.yaml", helm_release(spec) + objects)
    return Rendered(project)


def test_a_helm_releases_values_in_their_order(project):
    write_chart(project)
    project.write("prod.yaml", "image: {repository: registry.example/prod}\nnodeSelector: {a: file, b: file}")
    data = "{values.yaml: 'nodeSelector: {b: map, c: map}', disk: ssd}"
    project.write("map.yaml", f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: v}}\ndata: {data}")
    spec = """
        targetNamespace: web
        chart: {spec: {chart: chart, sourceRef: {kind: GitRepository}, valuesFiles: [./prod.yaml]}}
        valuesFrom:
          - {kind: ConfigMap, name: v}
          - {kind: ConfigMap, name: v, valuesKey: disk, targetPath: nodeSelector.d}
          - {kind: Secret, name: s, targetPath: nodeSelector.e}
          - {kind: ConfigMap, name: gone, optional: true}
        values: {nodeSelector: {c: inline, d: inline}}
        """
    project.write("release.yaml", helm_release(spec))
    rendered = Rendered(project)
    (pod,) = rendered.pods
    # The inline values win, since an earlier entry has the mapping that the target lies in.
    expected = {"a": "file", "b": "map", "c": "inline", "d": "inline", "e": "$unknown"}
    assert pod_spec(pod)["nodeSelector"].plain() == expected
    # The tag is in values.yaml, which valuesFiles replaces.
    assert (pod.name, pod.namespace, rendered.texts) == ("web-shop", "web", ["registry.example/prod:"])
    assert "map.yaml" in rendered.plan.units[0].inputs


def test_overlays_change_a_helm_releases_values(project):
    write_chart(project)
    project.write("base/kustomization.yaml", "resources: [release.yaml]")
    project.write(
        "base/release.yaml",
        helm_release(LOCAL_CHART + "valuesFrom: [{kind: ConfigMap, name: v, optional: true}]"),
    )
    project.write("eu/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]")
    project.write("eu/patch.yaml", helm_release("values:\n  image: {tag: eu}"))
    project.write(
        "us/kustomization.yaml", "resources: [../base]\nconfigMapGenerator: [{name: v, files: [values.yaml]}]"
    )
    project.write("us/values.yaml", "# us\nimage: {tag: us}\n")
    rendered = Rendered(project)
    assert rendered.texts == ["registry.example/shop:eu", "registry.example/shop:us"]
    assert [place(image.origins[1]) for image in rendered.images] == ["eu/patch.yaml:6", "us/values.yaml:2"]
    assert not rendered.skips


def test_a_target_path_beats_the_inline_values(project):
    spec = "valuesFrom: [{kind: Secret, name: v, valuesKey: t, targetPath: image.tag}]\n"
    spec += "values: {image: {tag: a}}"
    rendered = render(project, LOCAL_CHART + spec, data_object("Secret", "data: {t: Yg==}"))
    assert rendered.texts == ["registry.example/shop:b"]


@pytest.mark.parametrize(
    ("reference", "objects", "causes"),
    [
        ("kind: Secret", "", ["secret"]),
        ("kind: ConfigMap", "", ["missing-values"]),
        ("kind: ConfigMap", data_object("ConfigMap", "data: {values.yaml: '[a]'}"), ["invalid"]),
        ("kind: ConfigMap", data_object("ConfigMap", "data: {values.yaml: 'a: {b: ${c}}'}"), []),
        ("kind: ConfigMap", data_object("ConfigMap", "data: {values.yaml: ''}"), []),
        ("kind: Secret, optional: true", "", []),
        ("kind: Secret, optional: true", data_object("Secret", f"data: {{other: {SOPS_VALUE}}}"), []),
        (
            "kind: Secret, optional: true",
            data_object("Secret", f"data: {{values.yaml: {SOPS_VALUE}}}"),
            ["secret"],
        ),
        ("kind: Secret, optional: true", data_object("ExternalSecret", ""), ["secret"]),
    ],
)
def test_a_release_is_judged_without_the_values_that_cannot_be_read(project, reference, objects, causes):
    rendered = render(project, f"{LOCAL_CHART}valuesFrom: [{{name: v, {reference}}}]", objects)
    assert rendered.texts == ["registry.example/shop:v1"]
    assert [(skip.cause, skip.may_cure, place(skip)) for skip in rendered.skips] == [
        (cause, True, "release.yaml:6") for cause in causes
    ]


def test_an_error_that_a_secret_may_cure_is_a_warning(project):
    project.write("podfit.yaml", "pools: {x86: linux/amd64, arm: linux/arm64}")
    project.images({"registry.example/shop:v1": ["linux/amd64"]})
    render(project, LOCAL_CHART + "valuesFrom: [{kind: Secret, name: v}]")
    report = report_data(project.check())
    assert [(item["severity"], item["rule"]) for item in report["findings"]] == [
        ("warning", "missing-node-selector")
    ]
    assert [(app["state"], app["causeId"]) for app in report["apps"]] == [("partly", "secret")]


def test_a_chart_that_fails_without_its_secret_is_unjudged_for_the_secret(project):
    project.write("chart/templates/check.yaml", '# {{ fail "set a password" }}')
    render(project, LOCAL_CHART + "valuesFrom: [{kind: Secret, name: v}]")
    apps = report_data(project.check())["apps"]
    assert [(app["state"], app["causeId"]) for app in apps] == [("unjudged", "secret")]


def test_an_unknown_variable_switches_nothing_on(project):
    project.write(
        "chart/templates/extra.yaml", f"{{{{ if .Values.extra.enabled }}}}\n{POD_TEMPLATE}{{{{ end }}}}"
    )
    rendered = render(project, LOCAL_CHART + "values: {extra: {enabled: '${on}'}, image: {tag: '${tag}'}}")
    assert rendered.texts == ["registry.example/shop:${tag}"]
    assert [skip.cause for skip in rendered.skips if skip.may_cure] == ["variable"]


@pytest.mark.parametrize(("test", "pods"), [("", 1), ("test: {enable: true}", 2)])
def test_test_pods_count_only_if_tests_are_enabled(project, test, pods):
    hook = POD_TEMPLATE.replace("{{ .Release.Name }}", "test\n  annotations: {helm.sh/hook: test}")
    project.write("chart/templates/test.yaml", hook)
    assert len(render(project, LOCAL_CHART + test).pods) == pods


def test_post_renderers_are_applied_in_turn(project):
    spec = """\
postRenderers:
  - kustomize: {images: [{name: registry.example/shop, newName: registry.example/next}]}
  - kustomize:
      images: [{name: registry.example/next, newTag: "2"}]
      patchesJson6902: [{target: {kind: Pod}, patch: [{op: add, path: /spec/nodeSelector, value: {a: b}}]}]
"""
    rendered = render(project, LOCAL_CHART + spec)
    assert rendered.texts == ["registry.example/next:2"]
    assert pod_spec(rendered.pods[0])["nodeSelector"].plain() == {"a": "b"}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("interval: 5m", "invalid"),
        ("chart: {spec: {chart: chart, sourceRef: {kind: HelmRepository, name: r}}}", "outside-project"),
        ("chartRef: {kind: OCIRepository, name: r}", "outside-project"),
        ("chartRef: {kind: ExternalArtifact, name: r}", "outside-project"),
        ("chart: {spec: {chart: 'charts/${a}', sourceRef: {kind: GitRepository}}}", "variable"),
        (
            "chart: {spec: {chart: chart, valuesFiles: [a], sourceRef: {kind: GitRepository}}}",
            "missing-values",
        ),
    ],
)
def test_why_a_release_is_not_judged(project, spec, cause):
    assert [skip.cause for skip in render(project, spec).skips] == [cause]


def test_a_helm_chart_object_names_the_chart(project):
    chart = manifest(
        "source.toolkit.fluxcd.io/v1", "HelmChart", "{chart: chart, sourceRef: {kind: GitRepository}}"
    )
    rendered = render(
        project, "chartRef: {kind: HelmChart, name: shop}\nvalues: {image: {tag: a}}", f"---\n{chart}"
    )
    assert rendered.texts == ["registry.example/shop:a"]


@pytest.mark.parametrize(("strategy", "image"), [("Merge", "registry.example/shop:b"), ("Overwrite", ":b")])
def test_an_artifact_holds_a_chart_and_its_values(project, strategy, image):
    project.write("prod.yaml", "image: {tag: b}")
    spec = f"""
        sources: [{{alias: repo, kind: GitRepository, name: ops}}]
        artifacts:
          - name: shop
            copy:
              - {{from: "@repo/chart/", to: "@artifact/"}}
              - {{from: "@repo/prod.yaml", to: "@artifact/chart/values.yaml", strategy: {strategy}}}
        """
    generator = manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", spec)
    assert render(project, "chartRef: {kind: ExternalArtifact, name: shop}", f"---\n{generator}").texts == [
        image
    ]
