"""Tells a patch that no kustomization lists from a whole manifest. A patch lacks what the API requires."""

import posixpath

from podfit.apps.kinds import is_deployer
from podfit.files.files import Files
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.observation import Skipped
from podfit.syntax.resource import Contents, Resource
from podfit.syntax.tree import Node

_POD = "spec.template.spec"
_WITH_SELECTOR = (_POD, "spec.selector")
# For each group and kind, these are the way to the pod's spec and a field that a whole object has.
_WORKLOADS = {
    ("", "Pod"): ("spec", "spec"),
    ("apps", "Deployment"): _WITH_SELECTOR,
    ("apps", "StatefulSet"): _WITH_SELECTOR,
    ("apps", "DaemonSet"): _WITH_SELECTOR,
    ("apps", "ReplicaSet"): _WITH_SELECTOR,
    ("batch", "Job"): (_POD, f"{_POD}.restartPolicy"),
    ("batch", "CronJob"): (f"spec.jobTemplate.{_POD}", "spec.schedule"),
}
# The spec of a whole deployer has all the fields of at least one of these strings.
_DEPLOYER_FIELDS = {
    "Application": ("source.repoURL", "source.path", "source.chart", "sources", "sourceHydrator"),
    "ApplicationSet": ("template.spec.source", "template.spec.sources", "template.spec.sourceHydrator"),
    "HelmChart": ("chart", "chartContent"),
    "HelmRelease": ("chart.spec.chart chart.spec.sourceRef", "chartRef", "chart.repository", "chart.git"),
    "Kustomization": ("sourceRef",),
    "ResourceSet": ("resources", "resourcesTemplate"),
}


def without_spare_patches(contents: Contents, path: str, files: Files) -> Contents:
    """Count the patches in a file that nothing lists or applies, in place of judging them."""
    patches = [resource for resource in contents.resources if _is_patch(resource, path, files)]
    if not patches:
        return contents
    resources = [resource for resource in contents.resources if resource not in patches]
    return Contents(resources, [*contents.observations, Skipped(path, "a patch that no kustomization lists")])


def _is_patch(resource: Resource, path: str, files: Files) -> bool:
    if is_deployer(resource):
        spec, choices = resource.node["spec"], _DEPLOYER_FIELDS[resource.kind]
        if any(all(_at(spec, field) for field in fields.split()) for fields in choices):
            return False
        # The patches of an app are often kept together, away from the overlays of each cluster.
        is_patching_project = files.is_listed(path) and files.named(KUSTOMIZATION_NAMES, containing="patches")
        return bool(is_patching_project) or _is_beside_kustomization(path, files)
    return _is_partial_workload(resource) and _is_beside_kustomization(path, files)


def _is_partial_workload(resource: Resource) -> bool:
    # The beta versions of the workloads need no selector.
    if resource.version != "v1" or (resource.group, resource.kind) not in _WORKLOADS:
        return False
    pod_spec, required = _WORKLOADS[resource.group, resource.kind]
    containers = _at(resource.node, pod_spec)["containers"].items
    has_images = bool(containers) and all("image" in container for container in containers)
    return not (has_images and _at(resource.node, required))


def _is_beside_kustomization(path: str, files: Files) -> bool:
    """The folder above counts too, since patches are often kept in one of their own."""
    folder = posixpath.dirname(path)
    candidates = (
        posixpath.join(near, name)
        for near in (folder, posixpath.dirname(folder))
        for name in KUSTOMIZATION_NAMES
    )
    return files.is_listed(path) and any(files.is_listed(other) for other in candidates if other != path)


def _at(node: Node, dotted_path: str) -> Node:
    for key in dotted_path.split("."):
        node = node[key]
    return node
