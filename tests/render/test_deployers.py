from functools import partial

import pytest

from render.rendering import DEPLOYMENT, Rendered, manifest, place, pod_spec, write_base, write_chart

pytestmark = pytest.mark.usefixtures("helm", "kustomize")

application = partial(manifest, "argoproj.io/v1alpha1", "Application")
helm_release = partial(manifest, "helm.toolkit.fluxcd.io/v2", "HelmRelease")
flux_kustomization = partial(manifest, "kustomize.toolkit.fluxcd.io/v1", "Kustomization")


def test_an_applications_values_in_their_order(project):
    write_chart(project)
    project.write("chart/prod.yaml", "nodeSelector: {a: file, b: file, c: file}")
    project.write("envs/shop/z.yaml", "nodeSelector: {b: glob, c: glob}")
    project.write("envs/shop/a/deeper.yaml", "nodeSelector: {c: deeper, d: deeper}")
    spec = """
        destination: {namespace: web}
        sources:
          - ref: values
          - path: chart
            helm:
              valueFiles: [prod.yaml, gone.yaml, $values/envs/$ARGOCD_APP_NAME/**/*.yaml]
              ignoreMissingValueFiles: true
              values: |
                nodeSelector: {d: inline, e: inline}
                image:
                  repository: registry.example/inline
              parameters:
                - {name: nodeSelector.e, value: "x,y"}
                - {name: image.tag, value: "007", forceString: true}
        """
    project.write("app.yaml", application(spec))
    rendered = Rendered(project)
    (unit,), (pod,), (image,) = rendered.plan.units, rendered.pods, rendered.images
    expected = {"a": "file", "b": "glob", "c": "deeper", "d": "inline", "e": "x,y"}
    assert pod_spec(pod)["nodeSelector"].plain() == expected
    assert (image.text, list(map(place, image.origins))) == (
        "registry.example/inline:007",
        ["app.yaml:15", "app.yaml:18"],
    )
    assert (unit.path, pod.name, pod.namespace) == ("app.yaml", "shop", "web")
    assert "app.yaml" in unit.inputs - rendered.plan.claimed


def test_values_object_replaces_values_and_the_source_file_wins(project):
    write_chart(project)
    helm = "{values: 'image: {repository: ignored}', valuesObject: {image: {tag: v2}}}"
    project.write("app.yaml", application(f"source: {{path: chart, helm: {helm}}}"))
    assert Rendered(project).texts == ["registry.example/shop:v2"]
    project.write("chart/.argocd-source-shop.yaml", "helm: {parameters: [{name: image.tag, value: v3}]}")
    assert Rendered(project).texts == ["registry.example/shop:v3"]


def test_an_application_deploys_a_base_with_its_own_edits(project):
    write_base(project)
    project.write("prod/kustomization.yaml", "resources: [../base]")
    spec = """
        destination: {namespace: web}
        source:
          path: base
          kustomize:
            namePrefix: eu-
            images: ["registry.example/app=registry.example:5000/other:2"]
            commonLabels: {team: a}
            patches:
              - target: {kind: Deployment}
                patch: |
                  - {op: add, path: /spec/template/spec/nodeSelector, value: {disk: ssd}}
        """
    project.write("app.yaml", application(spec))
    rendered = Rendered(project)
    assert rendered.texts == ["registry.example:5000/other:2", "registry.example/app:1"]
    pod = rendered.pods[0]
    assert (pod.name, pod.namespace, pod.node["metadata"]["labels"].plain()) == (
        "eu-app",
        "web",
        {"team": "a"},
    )
    assert (place(rendered.images[0]), place(pod_spec(pod)["nodeSelector"]["disk"])) == (
        "app.yaml:10",
        "app.yaml:15",
    )
    assert "app.yaml" in pod.owner_files - rendered.plan.claimed


def test_a_deployed_leaf_is_an_app_of_each_deployer(project):
    write_base(project)
    project.write("podfit.yaml", "clusters: {eu: {paths: [eu/]}, us: {paths: [us/]}}")
    for path in ("eu/a.yaml", "eu/b.yaml", "us/kustomization.yaml"):
        project.write(path, flux_kustomization("path: ./base"))
    units = Rendered(project).plan.units
    assert [(unit.app.span.path, unit.cluster) for unit in units] == [
        ("eu/a.yaml", "eu"),
        ("eu/b.yaml", "eu"),
        ("us/kustomization.yaml", "us"),
    ]


def test_paths_count_from_the_git_root(project):
    write_chart(project)
    project.write("podfit.yaml", "{}")
    project.write("app.yaml", application("source: {path: project/chart, helm: {releaseName: eu}}"))
    (project.root.parent / ".git").mkdir()
    assert [pod.name for pod in Rendered(project, is_git_root=False).pods] == ["eu"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (application("source: {path: chart, plugin: {name: sops}}"), "needs a plugin"),
        (
            application("source: {path: chart, helm: {valueFiles: [gone.yaml]}}"),
            "takes values from gone.yaml",
        ),
        (application("source: {path: chart, helm: {values: 'a: b: c'}}"), "not a YAML mapping"),
    ],
)
def test_unknown_values_are_counted_and_the_defaults_not_judged_instead(project, text, reason):
    write_chart(project)
    project.write("app.yaml", text)
    assert reason in Rendered(project).reason


@pytest.mark.parametrize(
    "text",
    [
        application("source: {repoURL: charts.example, chart: redis, targetRevision: 1.0.0}"),
        application("source: {path: some/where}"),
        helm_release("chart: {spec: {chart: redis, sourceRef: {kind: HelmRepository, name: r}}}"),
        helm_release("chartRef: {kind: OCIRepository, name: redis}"),
        flux_kustomization("{path: ./kustomize, sourceRef: {kind: GitRepository, name: other}}"),
    ],
)
def test_what_is_kept_elsewhere_is_counted(project, text):
    project.write("app.yaml", text)
    assert "is not in the project" in Rendered(project).reason


def test_an_overlay_that_points_an_application_elsewhere(project):
    write_base(project)
    project.write("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-")
    project.write("apps/app.yaml", application("source: {path: base}"))
    project.write("apps/patch.yaml", application("source: {path: prod}"))
    project.write("apps/kustomization.yaml", "resources: [app.yaml]\npatches: [{path: patch.yaml}]")
    assert [pod.name for pod in Rendered(project).pods] == ["prod-app"]
    project.write("apps/patch.yaml", application("source: {kustomize: {namePrefix: eu-}}"))
    assert [pod.name for pod in Rendered(project).pods] == ["eu-app", "prod-app"]


def test_a_plain_folder_stays_plain_unless_flux_changes_it(project):
    project.write("apps/app.yaml", DEPLOYMENT + "      nodeSelector: {a: '${os:=x}', b: '${other}'}\n")
    project.write("apps/notes.yaml", "not: a manifest")
    project.write("argo.yaml", application("source: {path: apps}"))
    project.write("flux.yaml", flux_kustomization("path: ./apps"))
    assert (Rendered(project).plan.units, Rendered(project).plan.claimed) == ([], set())
    spec = """
        path: ./apps
        targetNamespace: web
        images: [{name: registry.example/app, newTag: "2"}]
        postBuild: {substitute: {os: linux}}
        """
    project.write("flux.yaml", flux_kustomization(spec))
    rendered = Rendered(project)
    (pod,), (image,) = rendered.pods, rendered.images
    assert (image.text, place(image), pod.namespace) == ("registry.example/app:2", "flux.yaml:7", "web")
    assert pod_spec(pod)["nodeSelector"].plain() == {"a": "linux", "b": "${other}"}
    assert rendered.plan.claimed == {"apps/app.yaml"}
