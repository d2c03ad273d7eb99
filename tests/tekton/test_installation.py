"""Tests how the installation is read from the project."""

import json

import pytest

from support import made_up_digest

NOP = "ghcr.io/tektoncd/pipeline/nop-8eac7c133edad5df719dc37b36b62482"
DIGEST = made_up_digest("nop")
CLAIM = [{"name": "data", "volumeClaimTemplate": {"spec": {}}}]
RELEASE = "https://storage.googleapis.com/tekton-releases/{}/release.yaml"


def config_map(name, data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def deployment(name, labels, **container):
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": labels},
        "spec": {"template": {"spec": {"containers": [container]}}},
    }


def controller(version, *args):
    labels = {"pipeline.tekton.dev/release": version} if version else {}
    return deployment("tekton-pipelines-controller", labels, args=list(args))


def assistant(tekton, **settings):
    """Return the assistant's image and the config key that would settle it, or None if there is none."""
    for pod in tekton(tekton.pipeline_run(workspaces=CLAIM), **settings).assistants:
        return pod.spec["containers"].items[0]["image"].text, pod.colocations[0].assumed
    return None


@pytest.mark.parametrize(
    ("installed", "settings", "image"),
    [
        (config_map("pipelines-info", {"version": "v1.0.0"}), {}, f"{NOP}:v1.0.0"),
        (controller("v1.0.0", "-nop-image", f"{NOP}@{DIGEST}"), {}, f"{NOP}:v1.0.0@{DIGEST}"),
        (controller(None, f"--nop-image={NOP}:v1.1.0"), {}, f"{NOP}:v1.1.0"),
        (controller("v1.0.0", "-nop-image", f"{NOP}@{DIGEST}"), {"version": "v1.2.0"}, f"{NOP}:v1.2.0"),
        (controller("v1.0.0", "-nop-image", f"{NOP}:v1.0.0"), {"upgrade": "v1.2.0"}, f"{NOP}:v1.2.0"),
        (
            controller("v1.0.0", "-nop-image", "registry.example/nop:1"),
            {"upgrade": "v1.2.0"},
            "registry.example/nop:1",
        ),
        (controller("v1.0.0", "-nop-image", "a"), {"images": {"nop": "b"}}, "b"),
    ],
)
def test_version_and_images(tekton, installed, settings, image):
    tekton.write("install.yaml", installed)
    assert assistant(tekton, **settings) == (image, "")


def test_a_third_partys_digest_gets_no_tag(tekton):
    run = tekton.task_run(tekton.steps(script="ls"))
    shell = tekton(run, version="v1.0.0").containers["place-scripts"]["image"]
    tekton.write("install.yaml", controller("v1.0.0", "-shell-image", shell))
    assert tekton(run).containers["place-scripts"]["image"] == shell


def test_installations_that_disagree_are_no_installation(tekton):
    tekton.write("one.yaml", controller("v1.0.0", "-nop-image", "a"))
    tekton.write("two.yaml", controller("v1.1.0"))
    assert assistant(tekton) == ("", "tekton.featureFlags.coschedule")


def test_flags(tekton):
    tekton.write("one.yaml", controller("v1.0.0"), config_map("feature-flags", {"coschedule": "disabled"}))
    assert assistant(tekton) is None
    assert assistant(tekton, flags={"coschedule": "workspaces"})[1] == ""
    tekton.write("two.yaml", config_map("feature-flags", {"coschedule": "workspaces"}))
    assert assistant(tekton)[1] == "tekton.featureFlags.coschedule"


def test_the_flags_of_unreleased_sources_are_assumed(tekton):
    tekton.write(
        "install.yaml", controller("devel"), config_map("feature-flags", {"coschedule": "workspaces"})
    )
    assert assistant(tekton)[1] == "tekton.featureFlags.coschedule"


def test_default_templates(tekton):
    data = {"default-pod-template": "nodeSelector: {a: b}", "_example": "default-pod-template: x"}
    tekton.write("one.yaml", config_map("config-defaults", data))
    expansion = tekton(tekton.task_run())
    assert (expansion.spec["nodeSelector"], expansion.pod.spec["nodeSelector"].span.path) == (
        {"a": "b"},
        "one.yaml",
    )
    tekton.write("two.yaml", config_map("config-defaults", {"default-pod-template": "nodeSelector: {a: c}"}))
    assert "tekton.defaultPodTemplate" in tekton(tekton.task_run()).pod.runtime_unknowns[0].message
    assert not tekton(tekton.task_run(), defaultPodTemplate={}).pod.runtime_unknowns


def test_the_operator(tekton):
    options = {"configMaps": {"feature-flags": {"data": {"coschedule": "pipelineruns"}}}}
    pipeline = {"coschedule": "disabled", "default-pod-template": "nodeSelector: {a: b}", "options": options}
    env = tekton.params(IMAGE_PIPELINES_ARG__NOP_IMAGE="own", TEKTON_REGISTRY_OVERRIDE="registry.example")
    tekton.write(
        "operator.yaml",
        tekton.object("TektonConfig", "config", "operator.tekton.dev/v1alpha1", pipeline=pipeline),
        deployment("tekton-operator", {"operator.tekton.dev/release": "v0.77.0"}, env=env),
    )
    expansion = tekton(tekton.pipeline_run())
    assert (expansion.version, expansion.spec["nodeSelector"], len(expansion.assistants)) == (
        (1, 3, 1),
        {"a": "b"},
        1,
    )
    assert expansion.containers["prepare"]["image"].startswith(
        "registry.example/tektoncd/pipeline/entrypoint"
    )
    assert assistant(tekton) == ("own", "")


def test_openshifts_operator_turned_the_assistant_off(tekton):
    config = tekton.object(
        "TektonConfig", api="operator.tekton.dev/v1alpha1", targetNamespace="openshift-pipelines"
    )
    tekton.write("operator.yaml", config)
    assert assistant(tekton, version="v0.65.0") is None
    assert assistant(tekton, version="v1.0.0") is not None


@pytest.mark.parametrize(
    ("url", "version"),
    [
        (RELEASE.format("pipeline/previous/v0.50.1"), (0, 50, 1)),
        (RELEASE.format("operator/previous/v0.76.0"), (1, 0, 0)),
        ("https://github.com/tektoncd/pipeline/releases/download/v1.6.0/release.yaml", (1, 6, 0)),
        (RELEASE.format("pipeline/latest"), None),
        (RELEASE.format("triggers/previous/v0.25.0"), None),
    ],
)
def test_a_remote_release_names_the_version(tekton, url, version):
    tekton.write("install/kustomization.yaml", {"resources": [url]})
    assert tekton(tekton.task_run()).version == version


OFF = [{"op": "replace", "path": "/data/coschedule", "value": "disabled"}]
FLAGS = {"kind": "ConfigMap", "name": "feature-flags"}


@pytest.mark.parametrize(
    "changes",
    [
        {"patches": [{"path": "merge.yaml"}]},
        {"patches": [{"patch": json.dumps(config_map("feature-flags", {"coschedule": "disabled"}))}]},
        {"patches": [{"target": FLAGS, "patch": json.dumps(OFF)}]},
        {"patchesJson6902": [{"target": FLAGS, "path": "operations.yaml"}]},
        {
            "kind": "Kustomization",
            "configMapGenerator": [
                {"name": "feature-flags", "behavior": "merge", "literals": ["coschedule=disabled"]}
            ],
        },
    ],
)
def test_patches_over_a_remote_release(tekton, changes):
    if "merge.yaml" in str(changes):
        tekton.write("install/merge.yaml", config_map("feature-flags", {"coschedule": "disabled"}))
    tekton.write("install/operations.yaml", OFF)
    tekton.write(
        "install/kustomization.yaml", {"resources": [RELEASE.format("pipeline/previous/v1.0.0")], **changes}
    )
    assert assistant(tekton) is None


def test_an_argument_patched_by_position_makes_the_images_unknown(tekton):
    operation = {
        "op": "replace",
        "path": "/spec/template/spec/containers/0/args/3",
        "value": "registry.example/nop",
    }
    patch = {
        "target": {"kind": "Deployment", "name": "tekton-pipelines-controller"},
        "patch": json.dumps([operation]),
    }
    tekton.write(
        "install/kustomization.yaml",
        {"resources": [RELEASE.format("pipeline/previous/v1.0.0")], "patches": [patch]},
    )
    assert assistant(tekton) == ("", "")
