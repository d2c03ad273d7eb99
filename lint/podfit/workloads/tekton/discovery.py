"""What the project's files say about the Tekton installation, setting by setting."""

import re
from collections.abc import Iterator

from podfit.data import table
from podfit.images.releases import identify
from podfit.model.record import Record
from podfit.model.reference import parse_reference
from podfit.model.version import format_version, parse_version
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build
from podfit.syntax.tree import Node, nothing
from podfit.workloads.context import Context
from podfit.workloads.remote_installs import json_patches, remote_charts

HELPERS = ("entrypoint", "nop", "shell", "shell-win", "workingdirinit", "sidecarlogresults")
FLAGS = (
    "coschedule",
    "disable-affinity-assistant",
    "enable-api-fields",
    "enable-kubernetes-sidecar",
    "results-from",
)
TEMPLATES = ("default-pod-template", "default-affinity-assistant-pod-template")

_CONTROLLER = "tekton-pipelines-controller"
_CONFIG_MAPS = {
    "feature-flags": FLAGS,
    "config-defaults": (*TEMPLATES, "default-resolver-type"),
    "pipelines-info": ("version",),
}
_KINDS = ("ConfigMap", "Deployment", "TektonConfig", "TektonPipeline", "Kustomization", "Component")
# Only files with one of these words are worth parsing or rendering.
_MARKS = (*_CONFIG_MAPS, _CONTROLLER, "tekton-operator", "operator.tekton.dev", "IMAGE_PIPELINES_ARG")
_IMAGE_FLAGS = {("shell-image-win" if name == "shell-win" else f"{name}-image"): name for name in HELPERS}
_OPERATOR_VARIABLES = {
    "TEKTON_REGISTRY_OVERRIDE": "registry",
    **{f"IMAGE_PIPELINES_ARG__{flag.upper().replace('-', '_')}": name for flag, name in _IMAGE_FLAGS.items()},
}
_RELEASE_URL = re.compile(r"(?:tekton-releases|tektoncd)/(pipeline|operator)(?![\w-])(?:.*?[/=](v[\d.]+\d))?")


class FoundSetting(Record):
    # "version", "registry", "namespace", a helper's name, or a key of one of Tekton's ConfigMaps.
    setting: str
    value: Node
    # Of the object that makes it. A "patch" overrides a "base".
    role: str = "object"


_Settings = Iterator[tuple[str, Node]]


def claims_in(context: Context) -> Iterator[FoundSetting]:
    for unit in context.index.units(_KINDS, *_MARKS):
        for resource in unit.load().resources:
            yield from (
                FoundSetting(*found, resource.role) for found in _settings(resource, context) if found[1]
            )
    for remote in context.index.remotes:
        if match := _RELEASE_URL.search(remote.text):
            version = build(match[2] or "latest", nothing(remote.span))
            yield FoundSetting(
                "version", version if match[1] == "pipeline" else _shipped_with(version), "base"
            )
    # The chart of the CD Foundation, whose version need not be Tekton's.
    for chart in remote_charts(context, "tekton-pipeline"):
        for name, key in (("feature-flags", "featureFlags"), ("config-defaults", "configDefaults")):
            yield from (FoundSetting(*found) for found in _data(name, chart.values[key]) if found[1])


def _settings(resource: Resource, context: Context) -> _Settings:
    match resource.group, resource.kind:
        case "", "ConfigMap":
            yield from _config_map(resource.node)
        case "apps", "Deployment":
            yield from _controller(resource.node)
            yield from _operator(resource.node)
        case "operator.tekton.dev", "TektonConfig" | "TektonPipeline":
            yield from _operator_settings(resource.node)
        case "kustomize.config.k8s.io", _ if resource.role == "patch":
            yield from _json_patches(resource, context)


def _config_map(node: Node) -> _Settings:
    name = node["metadata"]["name"].text
    if name == "tekton-operator-info" and node["data"]["version"]:
        yield "version", _shipped_with(node["data"]["version"])
    yield from _data(name, node["data"])


def _data(config_map: str, data: Node) -> _Settings:
    for key in _CONFIG_MAPS.get(config_map, ()):
        yield key, embedded(data[key]) if key in TEMPLATES and data[key].text else data[key]


def _controller(node: Node) -> _Settings:
    if node["metadata"]["name"].text != _CONTROLLER:
        return
    labels = node["metadata"]["labels"]
    version = labels["pipeline.tekton.dev/release"] or labels["app.kubernetes.io/version"]
    for setting, image in _helper_images(node):
        yield setting, image
        version = version or _release_of(image)
    yield "version", version


def _helper_images(deployment: Node) -> _Settings:
    for container in deployment["spec"]["template"]["spec"]["containers"].items:
        yield from _image_arguments(container["args"])


def _image_arguments(args: Node) -> _Settings:
    for argument, following in zip(args.items, (*args.items[1:], None), strict=False):
        flag, equals, image = argument.text.lstrip("-").partition("=")
        if flag in _IMAGE_FLAGS and (value := build(image, argument) if equals else following):
            yield _IMAGE_FLAGS[flag], value


def _release_of(image: Node) -> Node:
    try:
        release = identify(parse_reference(image.text))
    except ValueError:
        release = None
    return build(format_version(release.version) if release and release.product == "tekton" else None, image)


def _operator(node: Node) -> _Settings:
    version = node["metadata"]["labels"]["operator.tekton.dev/release"]
    if version and "operator" in node["metadata"]["name"].text:
        yield "version", _shipped_with(version)
    for container in node["spec"]["template"]["spec"]["containers"].items:
        for variable in container["env"].items:
            if (setting := _OPERATOR_VARIABLES.get(variable["name"].text)) and variable["value"].text:
                yield setting, variable["value"]


def _operator_settings(node: Node) -> _Settings:
    is_config = node["kind"].text == "TektonConfig"
    spec = node["spec"]["pipeline"] if is_config else node["spec"]
    settings: dict[str, Node] = {}
    for name in ("feature-flags", "config-defaults"):
        # `options` is applied last.
        for data in (spec, spec["options"]["configMaps"][name]["data"]):
            settings |= {key: value for key, value in _data(name, data) if value}
    yield from settings.items()
    yield "namespace", node["spec"]["targetNamespace"]
    yield from _helper_images(spec["options"]["deployments"][_CONTROLLER])
    if version := node["status"]["version"]:
        yield "version", _shipped_with(version) if is_config else version


def _shipped_with(operator_version: Node) -> Node:
    """The Pipelines release in that release of the operator; text that is no version if none is listed."""
    version = parse_version(operator_version.text)
    for row in table("tekton-operator")["releases"]:
        if parse_version(row["operator"]) == version:
            return build(row["pipelines"], operator_version)
    return build("unlisted", operator_version)


def _json_patches(kustomization: Resource, context: Context) -> _Settings:
    """Unlike other patches these are not objects, so the index has none."""
    for target, operations in json_patches(kustomization, context):
        if target["name"].text in (*_CONFIG_MAPS, _CONTROLLER) or target["kind"].text.startswith("Tekton"):
            for operation in operations:
                yield from _set_by(operation, target)


def _set_by(operation: Node, target: Node) -> _Settings:
    keys = operation["path"].text.split("/")[1:8]
    if target["name"].text == _CONTROLLER:
        # An argument that is picked by its place in a list that podfit cannot see may be any helper's image.
        if "args" in keys and "/" in operation["value"].text:
            yield from ((name, build("<patched>", operation)) for name in HELPERS)
        yield from _image_arguments(operation["value"])
        return
    fields: object = operation["value"]
    for key in reversed(keys):
        fields = {key: fields}
    identity = {"kind": target["kind"], "metadata": {"name": target["name"]}}
    patched = build({**build(fields, operation).entries, **identity}, operation)
    yield from (_operator_settings if target["kind"].text.startswith("Tekton") else _config_map)(patched)
