"""Builds the configs and objects of these tests. All images are made up."""

import json

IMAGE = "registry.example/tool:1"
AMD = {"general": "linux/amd64"}
ARM = {"arm": "linux/arm64"}
WINDOWS_2019 = {"win": "windows/amd64:ltsc2019"}
WINDOWS_2022 = {"win": "windows/amd64:ltsc2022"}


def write(project, config, *objects):
    project.write("podfit.yaml", json.dumps(config))
    for number, item in enumerate(objects):
        project.write(f"{number}.json", json.dumps(item, indent=1))


def workflow(name="run", **template):
    body = (
        template if "resource" in template else {"container": {"image": IMAGE, "command": ["a"]}, **template}
    )
    spec = {"entrypoint": "main", "templates": [{"name": "main", **body}]}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"name": name},
        "spec": spec,
    }


def task_run(selector=None, task=(), **step):
    spec = {"taskSpec": {"steps": [{"name": "run", "image": IMAGE, **step}], **dict(task)}}
    if selector:
        spec["podTemplate"] = {"nodeSelector": selector}
    return {"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "metadata": {"name": "run"}, "spec": spec}


def deployment(name, container, labels=(), namespace="ci", **pod):
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace, "labels": dict(labels)},
        "spec": {"template": {"spec": {"containers": [{"name": name, **container}], **pod}}},
    }


def tekton_controller(version, **pod):
    container = {"image": "registry.example/controller:1"}
    return deployment(
        "tekton-pipelines-controller", container, {"pipeline.tekton.dev/release": version}, **pod
    )


def argo_controller(version, *args, namespace="argo"):
    container = {"image": f"quay.io/argoproj/workflow-controller:{version}", "args": args}
    return deployment("workflow-controller", container, namespace=namespace)
