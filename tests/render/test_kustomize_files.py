"""Which files around a kustomization are manifests, and where a value with Flux's variables stands."""

import pytest

from podfit.model.observation import Skipped
from podfit.render.process import Runner
from podfit.report.json_report import report_data
from render.rendering import DEPLOYMENT, Rendered, manifest, place, pod_spec, write_base

pytestmark = pytest.mark.usefixtures("kustomize")

PATCH = DEPLOYMENT.replace("registry.example/app:1", "YOUR_BUILD")
WHOLE = PATCH.replace("spec:\n", "spec:\n  selector: {matchLabels: {a: b}}\n", 1)
RELEASE_PATCH = manifest(
    "helm.toolkit.fluxcd.io/v2", "HelmRelease", "chart: {spec: {chart: shop, version: 2.0.0}}"
)


def rules(project):
    return [finding["rule"] for finding in report_data(project.check())["findings"]]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("base/spare.yaml", PATCH, []),
        ("base/patches/spare.yaml", PATCH, []),
        ("base/spare.yaml", f"{WHOLE}        - name: sidecar\n", []),
        ("base/whole.yaml", WHOLE, ["invalid-image"]),
        ("base/both.yaml", f"{PATCH}---\n{WHOLE}", ["invalid-image"]),
        ("elsewhere/app.yaml", PATCH, ["invalid-image"]),
    ],
)
def test_only_a_patch_beside_a_kustomization_is_not_judged(project, path, text, expected):
    write_base(project)
    project.write(path, text)
    assert rules(project) == expected


def test_a_spare_patch_of_a_release_is_a_skipped_file_and_no_app(project):
    write_base(project)
    project.write("base/kustomization.yaml", "resources: [app.yaml]\npatches: []")
    project.write("apps/shop/prod.yaml", RELEASE_PATCH)
    units = {unit.path: unit for unit in project.checker().project.units}
    assert [unit.app.name for unit in units.values() if unit.app] == ["base"]
    contents = units["apps/shop/prod.yaml"].load()
    assert contents.resources == []
    assert contents.observations == [Skipped("apps/shop/prod.yaml", "a patch that no kustomization lists")]


def test_a_file_that_an_application_applies_is_no_spare_patch(project):
    project.write("kustomization.yaml", "resources: [app.yaml]")
    project.write("app.yaml", manifest("argoproj.io/v1alpha1", "Application", "source: {path: web}"))
    project.write("web/web.yaml", PATCH)
    (project.root / ".git").mkdir(exist_ok=True)
    assert rules(project) == ["invalid-image"]


def test_of_a_generators_files_only_manifests_are_plain_files_too(project):
    project.write("kustomization.yaml", "configMapGenerator: [{name: a, files: [web.yaml, values.yaml]}]")
    project.write("web.yaml", WHOLE)
    project.write("values.yaml", "extra:\n  - {apiVersion: v1, kind: Pod}\n")
    assert Rendered(project).plan.claimed == {"kustomization.yaml", "values.yaml"}
    assert rules(project) == ["invalid-image"]


def write_flux(project):
    variables = "postBuild:\n  substitute:\n    APP: shop\n    TAG: v2\n    OS: linux\n"
    spec = f"{variables}path: ./prod\nsourceRef: {{kind: GitRepository, name: flux-system}}"
    project.write("flux.yaml", manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", spec))


def test_a_value_with_variables_stands_where_it_is_written(project):
    write_flux(project)
    project.write("prod/kustomization.yaml", "resources: [app.yaml]\npatches: [{path: patch.yaml}]")
    written = DEPLOYMENT.replace("name: app", "name: ${APP}").replace("name: main", "name: ${APP}")
    project.write("prod/app.yaml", f"{DEPLOYMENT}---\n{written.replace('app:1', '${APP}:1')}")
    selector = "      nodeSelector:\n        kubernetes.io/os: ${OS}\n"
    project.write("prod/patch.yaml", written.partition("      containers")[0] + selector)
    (pod,) = (pod for pod in Rendered(project).pods if pod.name == "shop")
    image, system = (
        pod_spec(pod)["containers"].items[0]["image"],
        pod_spec(pod)["nodeSelector"]["kubernetes.io/os"],
    )
    assert (image.text, place(image)) == ("registry.example/shop:1", "prod/app.yaml:21")
    assert list(map(place, image.origins)) == ["flux.yaml:7"]
    assert (place(system), list(map(place, system.origins))) == ("prod/patch.yaml:9", ["flux.yaml:9"])


def test_an_entry_of_images_may_hold_a_variable(project):
    write_flux(project)
    write_base(project)
    text = "resources: [../base]\nimages: [{name: registry.example/app, newTag: '${TAG}'}]"
    project.write("prod/kustomization.yaml", text)
    (image,) = Rendered(project).images
    assert (image.text, place(image)) == ("registry.example/app:v2", "prod/kustomization.yaml:2")
    assert list(map(place, image.origins)) == ["flux.yaml:8", "base/app.yaml:10"]


def test_builds_that_differ_only_in_their_variables_run_once(project, monkeypatch):
    write_flux(project)
    project.write(
        "other.yaml", project.read("flux.yaml").replace("v2", "v3").replace("{name: shop}", "{name: b}")
    )
    project.write("prod/kustomization.yaml", "resources: [app.yaml, 'unfetchable://crds.yaml']")
    project.write("prod/app.yaml", DEPLOYMENT.replace("app:1", "app:${TAG}"))
    titles, run = [], Runner.run
    monkeypatch.setattr(
        Runner, "run", lambda self, title, *rest: titles.append(title) or run(self, title, *rest)
    )
    assert sorted(Rendered(project).texts) == ["registry.example/app:v2", "registry.example/app:v3"]
    assert titles.count("kustomize build") == 1
