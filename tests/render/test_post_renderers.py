"""Flux's postRenderers are applied to helm's output."""

import pytest

from render.rendering import POD_TEMPLATE, Rendered, manifest, place, pod_spec, write_chart

pytestmark = pytest.mark.usefixtures("helm", "kustomize")

HOOK = POD_TEMPLATE.replace("{{ .Release.Name }}", "%s\n  annotations: {helm.sh/hook: %s}")
SELECTOR = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeSelector: {pool: a}}}"
ADD_SELECTOR = "[{op: add, path: /spec/nodeSelector, value: {pool: a}}]"


def write_release(project, *renderers, extra="", version="v2"):
    write_chart(project)
    lines = "".join(f"- kustomize: {renderer}\n" for renderer in renderers)
    chart = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository}}}"
    spec = f"postRenderers:\n{lines}{chart}\n{extra}"
    project.write("release.yaml", manifest(f"helm.toolkit.fluxcd.io/{version}", "HelmRelease", spec, "web"))


@pytest.mark.parametrize(
    "renderer",
    [
        f"{{patches: [{{patch: '{SELECTOR}'}}]}}",
        f"{{patches: [{{target: {{kind: Pod}}, patch: '- {ADD_SELECTOR[1:-1]}'}}]}}",
        f"{{patchesStrategicMerge: [{SELECTOR}]}}",
        f"{{patchesJson6902: [{{target: {{kind: Pod, name: web}}, patch: {ADD_SELECTOR}}}]}}",
    ],
)
def test_a_post_renderer_patches_the_release(project, renderer):
    write_release(project, renderer)
    rendered = Rendered(project)
    (pod,) = rendered.pods
    assert place(pod_spec(pod)["nodeSelector"]["pool"]) == "release.yaml:6"
    assert place(rendered.images[0]) == "chart/templates/pod.yaml:12"
    assert "chart/values.yaml:3" in map(place, rendered.images[0].origins)
    assert (pod.path, len(pod.trail)) == ("chart/templates/pod.yaml", 1)
    assert {pod.path, "release.yaml"} <= pod.owner_files
    assert not rendered.skips


def test_post_renderers_apply_in_turn(project):
    renamed = "{images: [{name: registry.example/shop, newName: registry.example/other}]}"
    write_release(project, renamed, "{images: [{name: registry.example/other, newTag: v9}]}")
    (image,) = Rendered(project).images
    assert (image.text, place(image)) == ("registry.example/other:v9", "release.yaml:7")


@pytest.mark.parametrize(
    ("options", "tag"),
    [({}, "v9"), ({"extra": "postRenderStrategy: nohooks"}, "v1"), ({"version": "v2beta2"}, "v1")],
)
def test_hooks_are_post_rendered_unless_the_release_says_otherwise(project, options, tag):
    write_release(project, "{images: [{name: registry.example/shop, newTag: v9}]}", **options)
    project.write("chart/templates/hook.yaml", HOOK % ("migrate", "pre-install"))
    rendered = Rendered(project)
    tags = {pod.name: image.text[-2:] for pod, image in zip(rendered.pods, rendered.images, strict=True)}
    assert tags == {"web": "v9", "migrate": tag}


def test_a_post_renderer_that_fails_may_cure_the_release(project):
    write_release(project, "{patches: [{target: {kind: Pod}, patch: '- {op: remove, path: /a/b}'}]}")
    rendered = Rendered(project)
    assert rendered.texts == ["registry.example/shop:v1"]
    assert [(skip.cause, place(skip), skip.may_cure) for skip in rendered.skips] == [
        ("render-failed", "release.yaml:6", True)
    ]


def test_a_post_renderer_loads_nothing(project):
    write_release(project, "{resources: ['unfetchable://a.yaml'], images: [{name: a, newTag: b}]}")
    rendered = Rendered(project)
    assert (rendered.texts, rendered.skips) == (["registry.example/shop:v1"], [])
