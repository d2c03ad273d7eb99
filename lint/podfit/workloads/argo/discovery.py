"""Finds Argo's workflow controller and its ConfigMaps in the project.

The result of every Argo file depends on what is asked here, so a unit is loaded only if its text names the
controller or its ConfigMap.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from podfit.model.platform import ARCH_LABEL
from podfit.model.record import Record, field, replace
from podfit.model.span import Value
from podfit.model.version import Version, parse_version
from podfit.project.units import FileUnit, Unit
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, merge, updated
from podfit.syntax.tree import Node, nothing
from podfit.workloads.argo.chart import ChartInstall, chart_installs
from podfit.workloads.container_settings import environment, parse_flags
from podfit.workloads.context import Context
from podfit.workloads.remote_installs import json_patches

# Argo gives this name to the controller's Deployment, container, image and program.
_CONTROLLER = "workflow-controller"
_DEFAULT_CONFIG_MAP = "workflow-controller-configmap"

_ARGO_REPOSITORY = re.compile(r"[/:]argoproj/argo(?:-workflows)?(?:\.git)?(?=[/?]|$)")
_VERSION_IN_URL = re.compile(r"[/=](v\d+\.\d+\.\d+(?:-rc\d+)?)(?=[/&?]|$)")

# The controller takes these keys of its ConfigMap as plain text, and parses the others as YAML.
_TEXT_SETTINGS = ("executorImage", "dockerSockPath", "containerRuntimeExecutor")
_YAML_SETTINGS = (
    *("executor", "mainContainer", "images", "containerRuntimeExecutors", "workflowDefaults"),
    *("workflowRestrictions", "artifactRepository", "artifactDrivers", "initlessPod"),
    "disableAgentPodCreation",
)

_CONTAINER_PATCH_PATH = re.compile(r"/spec/template/spec/containers/0/(image|command|args|env)(/-|/\d+)?")
_DATA_PATCH_PATH = re.compile(r"/data(?:/([^/]+))?")
# A JSON patch can append to `args`, which a strategic merge could only replace. This field holds those.
_APPENDED_ARGS = "addedArgs"


class FoundController(Record):
    """One deployment of the workflow controller."""

    # This is the image, tag or URL that names its release.
    version_source: Node
    version: Version | None
    # The names of flags have no leading dashes.
    flags: Mapping[str, Node] = field(default_factory=dict)
    env: Mapping[str, Node] = field(default_factory=dict)
    namespace: str = ""
    # This is the CPU that its nodeSelector asks for, if any.
    architecture: str = ""
    # If true, it also has the arguments in a remote release's manifest, since no patch replaces them.
    has_stock_args: bool = False


def discover(context: Context) -> tuple[list[FoundController], list[Node]]:
    """Return the project's controllers, and the parsed settings in each of their ConfigMaps."""
    charts = chart_installs(context)
    controllers = [*_controllers_in_manifests(context), *map(_from_chart, charts)]
    chart_settings = [chart.settings for chart in charts if chart.settings]
    return controllers, [*chart_settings, *_settings_in_manifests(context, controllers)]


def _controllers_in_manifests(context: Context) -> list[FoundController]:
    install_urls = [url for url in context.index.remotes if _is_install_url(url.text)]
    controllers: list[FoundController] = []
    # A kustomization may include a remote release and never mention the controller.
    urls_left = dict.fromkeys(install_urls)
    for unit in context.index.units(("Deployment", "Kustomization"), _CONTROLLER):
        unit_urls = [url for url in install_urls if url.span.path in unit.inputs]
        controllers += _controllers_in_unit(_objects_and_patches(unit, context), unit_urls)
        for url in unit_urls:
            urls_left.pop(url, None)
    return [*controllers, *map(_from_url, urls_left)]


def _controllers_in_unit(resources: Sequence[Resource], urls: Sequence[Value]) -> list[FoundController]:
    deployments = _with_patches_applied(resource for resource in resources if resource.kind == "Deployment")
    controllers = [
        controller for deployment in deployments for controller in controllers_in_deployment(deployment, urls)
    ]
    controllers = controllers or [_from_url(url) for url in urls]
    new_tags = [
        image["newTag"]
        for resource in resources
        if resource.kind == "Kustomization"
        for image in resource.node["images"].items
        if _is_controller_image(image["name"].text) and image["newTag"].text
    ]
    if not new_tags:
        return controllers
    tag = new_tags[-1]
    return [
        replace(controller, version_source=tag, version=parse_version(tag.text)) for controller in controllers
    ]


def controllers_in_deployment(deployment: Resource, urls: Sequence[Value]) -> Iterator[FoundController]:
    pod_spec, is_patch = deployment.node["spec"]["template"]["spec"], deployment.role == "patch"
    for container in pod_spec["containers"].items:
        image = container["image"]
        command_line = [word for key in ("command", "args", _APPENDED_ARGS) for word in container[key].items]
        if _is_controller_image(image.text) and ("argo" in image.text or command_line):
            controller = FoundController(image, parse_version(_without_digest(image).rpartition(":")[2]))
        elif image and command_line and command_line[0].text.rpartition("/")[2] == _CONTROLLER:
            # The tag of an image by another name need not be Argo's version.
            controller = FoundController(image, None)
        elif urls and is_patch and container["name"].text == _CONTROLLER:
            controller = _from_url(urls[0])
        else:
            continue
        yield replace(
            controller,
            flags=parse_flags(command_line),
            env=environment(container),
            namespace=deployment.namespace,
            architecture=pod_spec["nodeSelector"][ARCH_LABEL].text,
            has_stock_args=is_patch and not container["args"],
        )


def _is_install_url(url: str) -> bool:
    return _ARGO_REPOSITORY.search(url) is not None and "/examples/" not in url and "/crds" not in url


def _from_url(url: Value) -> FoundController:
    match = _VERSION_IN_URL.search(url.text)
    version = parse_version(match[1]) if match else None
    return FoundController(build(url.text, nothing(url.span)), version, has_stock_args=True)


def _from_chart(chart: ChartInstall) -> FoundController:
    return FoundController(
        version_source=chart.tag,
        version=parse_version(_without_digest(chart.tag)),
        flags=parse_flags(chart.container["args"].items),
        env=environment(chart.container),
        architecture=chart.node_selector[ARCH_LABEL].text,
    )


def _is_controller_image(image: str) -> bool:
    # parse_reference would refuse an image such as ${REGISTRY}/workflow-controller:v3.5.5.
    name = re.split("[:@]", image.rpartition("/")[2])[0]
    return name in (_CONTROLLER, f"argo-{_CONTROLLER}")


def _without_digest(image: Node) -> str:
    return image.text.partition("@")[0]


def _settings_in_manifests(context: Context, controllers: Sequence[FoundController]) -> Iterator[Node]:
    names = {
        controller.flags["configmap"].text for controller in controllers if "configmap" in controller.flags
    }
    for unit in _config_map_units(context, names):
        config_maps = (
            resource
            for resource in _objects_and_patches(unit, context)
            if resource.kind == "ConfigMap"
            and (resource.name in names or _DEFAULT_CONFIG_MAP in resource.name)
        )
        for config_map in _with_patches_applied(config_maps):
            # An empty ConfigMap counts only in a render. In a plain file it is the release's own, which
            # another file is meant to overwrite.
            if config_map.node["data"].entries or (config_map.role != "patch" and len(unit.inputs) > 1):
                yield _parse_settings(config_map.node["data"])


def _config_map_units(context: Context, names: set[str]) -> list[Unit]:
    """Return the units that may hold the default ConfigMap, or one with any of these names."""
    index, kinds = context.index, ("ConfigMap", "Kustomization")
    # A chart or a kustomization may put a name together, so its files need hold only a part of it.
    name_parts = {name for name in names if _CONTROLLER not in name} | {_CONTROLLER}
    candidates = dict.fromkeys(unit for part in sorted(name_parts) for unit in index.units(kinds, part))
    if not any(isinstance(unit, FileUnit) for unit in candidates):
        return list(candidates)
    # A plain file must hold the whole name. This spares parsing dashboards that only mention the controller.
    with_whole_name = set(index.units(kinds, _DEFAULT_CONFIG_MAP, *sorted(names)))
    return [unit for unit in candidates if unit in with_whole_name or not isinstance(unit, FileUnit)]


def _parse_settings(data: Node) -> Node:
    """Parse a ConfigMap's data, which has either one `config` key or a key for each setting."""
    if data["config"]:
        return embedded(data["config"])
    parsed = {key: embedded(data[key]) for key in _YAML_SETTINGS if data[key].text}
    parsed |= {key: build(data[key].text.strip(), data[key]) for key in _TEXT_SETTINGS if data[key].text}
    return updated(data, parsed)


def _with_patches_applied(resources: Iterable[Resource]) -> list[Resource]:
    """Merge each patch into the objects of its name. A patch of a remote object stands for that object."""
    merged: dict[tuple[str, str], Resource] = {}
    for resource in sorted(resources, key=lambda resource: resource.role == "patch"):
        targets = [key for key in merged if key[0] == resource.name] if resource.role == "patch" else []
        for key in targets:
            node = merge(merged[key].node, resource.node)
            # A patch selects its target by name and namespace, and changes neither.
            node = updated(node, {"metadata": merged[key].node["metadata"]})
            merged[key] = replace(merged[key], node=node)
        if not targets:
            merged[resource.name, resource.namespace] = resource
    return list(merged.values())


def _objects_and_patches(unit: Unit, context: Context) -> list[Resource]:
    """Return the unit's objects, and the JSON patches of any kustomization in it that was not built."""
    resources = list(unit.load().resources)
    unbuilt = [
        resource for resource in resources if resource.kind == "Kustomization" and resource.role == "patch"
    ]
    for kustomization in unbuilt:
        resources += _json_patches_as_objects(kustomization, context)
    return resources


def _json_patches_as_objects(kustomization: Resource, context: Context) -> Iterator[Resource]:
    """Turn each JSON patch of the controller or its ConfigMap into an equivalent strategic merge patch."""
    for target, operations in json_patches(kustomization, context):
        kind, name = target["kind"].text, target["name"]
        if kind in ("Deployment", "ConfigMap") and _CONTROLLER in name.text:
            body = _deployment_patch(operations) if kind == "Deployment" else _config_map_patch(operations)
            yield replace(kustomization, kind=kind, node=build({"metadata": {"name": name}, **body}, target))


def _deployment_patch(operations: Sequence[Node]) -> dict[str, Any]:
    container: dict[str, Any] = {"name": _CONTROLLER, "env": [], _APPENDED_ARGS: []}
    for operation in operations:
        value, match = operation["value"], _CONTAINER_PATCH_PATH.fullmatch(operation["path"].text)
        if match is None:
            continue
        field_name, list_position = match.groups()
        if field_name == "env":
            container["env"] += value.items or (value,)
        elif not list_position:
            container[field_name] = value
        elif operation["op"].text == "replace" and "argoexec" in value.text and "=" not in value.text:
            # The patch replaces only the flag's value. The flag itself is in the remote manifest.
            container[_APPENDED_ARGS] += ("--executor-image", value)
        else:
            container[_APPENDED_ARGS].append(value)
    return {"spec": {"template": {"spec": {"containers": [container]}}}}


def _config_map_patch(operations: Sequence[Node]) -> dict[str, Any]:
    data: dict[str, Node] = {}
    for operation in operations:
        if match := _DATA_PATCH_PATH.fullmatch(operation["path"].text):
            key = match[1]
            data |= {key: operation["value"]} if key else operation["value"].entries
    return {"data": data}
