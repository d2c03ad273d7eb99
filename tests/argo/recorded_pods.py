"""Puts the pods that a controller made, and those that podfit predicts, in one form."""

import json

from podfit.workloads.argo.expansion import expand
from podfit.workloads.draft import Draft

_EXECUTOR_IMAGE = "registry.example/argoexec:1"
_PLACEMENT = ("nodeSelector", "affinity", "runtimeClassName")


def predict(argo, run):
    """Return the pods and the observations that podfit has for a recorded run's Workflow."""
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "workflow-controller-configmap", "namespace": "argo"},
        "data": {key: json.dumps(value) for key, value in run["config"].items()},
    }
    objects = [_controller(run["argo"]), config_map, *run["objects"]]
    argo.file("app.yaml", "\n---\n".join(map(json.dumps, objects)))
    context = argo.context("app.yaml")
    (workflow,) = (resource for resource in context.unit.load().resources if resource.kind == "Workflow")
    products = list(expand(workflow, context))
    pods = [product for product in products if isinstance(product, Draft) and not product.is_definition]
    return pods, [product for product in products if not isinstance(product, Draft)]


def summary(spec):
    """Return the parts of a PodSpec that are compared."""
    containers = [*(spec.get("initContainers") or ()), *spec["containers"]]
    mounted = {mount["name"] for container in containers for mount in container.get("volumeMounts") or ()}
    parts = {
        **{name: spec.get(name) for name in _PLACEMENT},
        "tolerations": sorted(spec.get("tolerations") or (), key=lambda item: sorted(item.items())),
        "images": {container["name"]: container.get("image") for container in containers},
        "hostPaths": {
            volume["name"]: [volume["hostPath"]["path"], volume["hostPath"].get("type", "")]
            for volume in spec.get("volumes") or ()
            if "hostPath" in volume and volume["name"] in mounted
        },
    }
    return {name: part for name, part in parts.items() if part}


def _controller(version):
    container = {
        "name": "workflow-controller",
        "image": f"registry.example/workflow-controller:{version}",
        "args": ["--executor-image", _EXECUTOR_IMAGE],
        "env": [{"name": "ARGO_EXECUTOR_PLUGINS", "value": "true"}],
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "workflow-controller", "namespace": "argo"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    }
