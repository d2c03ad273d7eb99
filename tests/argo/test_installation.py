"""Reading the installation from the project."""

import json

import pytest

from podfit.model.record import replace
from podfit.project.units import FileUnit
from podfit.syntax.transform import build
from podfit.workloads.argo import installed_version

WORKFLOW = "entrypoint: work\ntemplates: [{name: work, container: {image: x}}]"
STOCK = "quay.io/argoproj/argoexec"
OWN = "registry.example/exec:1"


def controller(argo, tag, path="install/controller.yaml", **container):
    container = {
        "name": "workflow-controller",
        "image": f"quay.io/argoproj/workflow-controller:{tag}",
        **container,
    }
    spec = {"template": {"spec": {"containers": [container]}}}
    metadata = {"name": "workflow-controller"}
    argo.file(
        path, json.dumps({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
    )


def config_map(argo, data, path="install/config.yaml", name="workflow-controller-configmap"):
    argo.file(
        path, json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
    )


def executor(argo, version=None, **settings):
    return argo.run(WORKFLOW, version=version, **settings).containers["wait"].image.text


@pytest.mark.parametrize(
    ("tag", "container", "data", "image"),
    [
        ("v3.5.5", {}, {}, f"{STOCK}:v3.5.5"),
        ("latest", {}, {}, ""),
        ("v3.5.5", {}, {"executor": f"image: {OWN}"}, OWN),
        ("v3.5.5", {}, {"config": f"executor: {{image: '{OWN}'}}"}, OWN),
        ("v3.2.11", {}, {"executor": "image: unread", "executorImage": OWN}, OWN),
        ("v3.5.5", {"env": [{"name": "ARGO_EXECUTOR_IMAGE", "value": OWN}]}, {"executor": "image: x"}, OWN),
        ("v3.5.5", {"args": ["--namespaced", "--executor-image", OWN]}, {"executor": "image: x"}, OWN),
        ("latest", {"args": [f"--executor-image={OWN}"]}, {}, OWN),
    ],
)
def test_the_executor_image(argo, tag, container, data, image):
    controller(argo, tag, **container)
    config_map(argo, data)
    assert executor(argo) == image


def test_a_config_map_by_another_name(argo):
    controller(argo, "v3.5.5", args=["--configmap", "settings"])
    config_map(argo, {"workflowDefaults": "spec: {nodeSelector: {a: b}}"}, name="settings")
    assert argo.run(WORKFLOW, version=None).selector == {"a": "b"}


def test_a_file_that_only_mentions_the_controller_is_not_parsed(argo, monkeypatch):
    controller(argo, "v3.5.5")
    config_map(argo, {"executor": f"image: {OWN}"})
    config_map(argo, {"query": "up{job='workflow-controller'}"}, "dashboard.yaml", name="dashboard")
    loaded, load = set(), FileUnit.load
    monkeypatch.setattr(FileUnit, "load", lambda unit: loaded.add(unit.path) or load(unit))
    assert executor(argo) == OWN
    assert loaded == {"app.yaml", "install/controller.yaml", "install/config.yaml"}


def test_a_controller_image_with_a_placeholder_for_its_registry(argo):
    controller(argo, "", image="${ARGO_REGISTRY}/argoproj/workflow-controller:v3.5.5")
    assert executor(argo) == f"{STOCK}:v3.5.5"


def test_podfit_yaml_wins_key_by_key(argo):
    controller(argo, "v3.5.5", args=["--executor-image", f"{STOCK}:v3.5.5"])
    config_map(argo, {"workflowDefaults": "spec: {nodeSelector: {a: b}}"})
    assert executor(argo, "v3.6.0") == f"{STOCK}:v3.6.0"
    assert executor(argo, executorImage=OWN) == OWN
    assert argo.run(WORKFLOW, version="v3.6.0").selector == {"a": "b"}
    assert argo.run(WORKFLOW, workflowDefaults={"spec": {"nodeSelector": {"c": "d"}}}).selector == {"c": "d"}


def test_a_pinned_executor_does_not_follow_the_declared_version(argo):
    controller(argo, "v3.5.5", args=["--executor-image", f"{STOCK}:v3.4.8"])
    assert executor(argo, "v3.5.5") == f"{STOCK}:v3.4.8"


def test_installations_that_disagree(argo):
    controller(argo, "v3.5.5", "a.yaml", args=["--executor-image", OWN])
    controller(argo, "v3.6.0", "b.yaml")
    assert executor(argo) == ""
    assert installed_version(argo.context("app.yaml")) is None
    assert executor(argo, "v3.5.5") == OWN


def test_defaults_that_disagree_are_a_runtime_unknown(argo):
    config_map(argo, {"workflowDefaults": "spec: {nodeSelector: {a: b}}"}, "a.yaml")
    config_map(argo, {"images": "{}"}, "b.yaml")
    result = argo.run(WORKFLOW)
    assert (result.selector, len(result.pod.runtime_unknowns)) == ({}, 1)


def test_the_executor_is_chosen_by_label(argo):
    rules = "[{name: pns, selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}}]"
    config_map(argo, {"containerRuntimeExecutors": rules, "containerRuntimeExecutor": "docker\n"})
    labelled = f"{WORKFLOW}\nworkflowMetadata: {{labels: {{a: b}}}}"
    assert [len(argo.run(spec, version="v3.3.0").pod.host_paths) for spec in (WORKFLOW, labelled)] == [1, 0]


@pytest.mark.parametrize(
    ("image", "moved"),
    [(None, f"{STOCK}:v3.7.1"), (f"{STOCK}:v3.6.9-nonroot", f"{STOCK}:v3.7.1-nonroot"), (OWN, OWN)],
)
def test_an_upgrade_moves_stock_images(argo, image, moved):
    def upgraded(cluster):
        return replace(cluster, argo=replace(cluster.argo, upgrade=build("v3.7.1", cluster.argo.anchor)))

    argo.run(WORKFLOW, version="v3.6.9", executorImage=image)
    assert argo.expand("app.yaml", upgraded).containers["wait"].image.text == moved
    assert installed_version(argo.context("app.yaml", upgraded)) == (3, 7, 1)


def kustomization(argo, url, more=""):
    head = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
    argo.file("install/kustomization.yaml", f"{head}resources: ['{url}']\n{more}")


RELEASE = "https://github.com/argoproj/argo-workflows/releases/download/v3.5.5/install.yaml"


@pytest.mark.parametrize(
    ("url", "more", "image"),
    [
        (RELEASE, "", f"{STOCK}:v3.5.5"),
        ("github.com/argoproj/argo-workflows/manifests/cluster-install?ref=v3.6.2", "", f"{STOCK}:v3.6.2"),
        ("https://raw.githubusercontent.com/argoproj/argo-cd/v2.9.0/manifests/install.yaml", "", ""),
        (
            RELEASE,
            "images: [{name: quay.io/argoproj/workflow-controller, newTag: v3.5.6}]",
            f"{STOCK}:v3.5.6",
        ),
        (RELEASE, "patches: [{path: config.yaml}]", OWN),
        (
            RELEASE,
            f"configMapGenerator: [{{name: workflow-controller-configmap, "
            f"behavior: merge, literals: ['executor=image: {OWN}']}}]",
            OWN,
        ),
    ],
)
def test_patches_over_a_remote_release(argo, url, more, image):
    kustomization(argo, url, more)
    if "config.yaml" in more:
        config_map(argo, {"executor": f"image: {OWN}"})
    assert executor(argo) == image


ARGS = "/spec/template/spec/containers/0/args/-"


@pytest.mark.parametrize("inline", [True, False])
@pytest.mark.parametrize(
    ("kind", "name", "changes"),
    [
        ("Deployment", "workflow-controller", [(ARGS, "--executor-image"), (ARGS, OWN)]),
        ("ConfigMap", "workflow-controller-configmap", [("/data", {"executor": f"image: {OWN}"})]),
    ],
)
def test_json_patches_over_a_remote_release(argo, kind, name, changes, inline):
    operations = json.dumps([{"op": "add", "path": path, "value": value} for path, value in changes])
    argo.file("install/patch.json", operations)
    entry = {"patch": operations} if inline else {"path": "patch.json"}
    kustomization(
        argo, RELEASE, f"patches: {json.dumps([{'target': {'kind': kind, 'name': name}, **entry}])}"
    )
    assert executor(argo) == OWN
    assert installed_version(argo.context("app.yaml")) == (3, 5, 5)
