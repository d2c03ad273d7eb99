"""Finds Argo's controller and its ConfigMaps in the project."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from podfit.model.platform import ARCH_LABEL
from podfit.model.record import Record, field, replace
from podfit.model.span import Value
from podfit.model.version import Version, parse_version
from podfit.project.units import Unit
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, merge, updated
from podfit.syntax.tree import Node, nothing
from podfit.workloads.argo.chart import ChartInstall, chart_installs
from podfit.workloads.argo.json_patches import ADDED_ARGS, CONTROLLER, as_partial_objects
from podfit.workloads.context import Context

_CONFIG_MAP = "workflow-controller-configmap"
_REMOTE = re.compile(r"[/:]argoproj/argo(?:-workflows)?(?:\.git)?(?=[/?]|$)")
_REMOTE_VERSION = re.compile(r"[/=](v\d+\.\d+\.\d+(?:-rc\d+)?)(?=[/&?]|$)")
# Settings whose value is text as it stands. All others hold YAML.
_TEXT_SETTINGS = ("executorImage", "dockerSockPath", "containerRuntimeExecutor")
_YAML_SETTINGS = (
    *("executor", "mainContainer", "images", "containerRuntimeExecutors", "workflowDefaults"),
    *("workflowRestrictions", "artifactRepository", "artifactDrivers", "initlessPod"),
    "disableAgentPodCreation",
)


class FoundController(Record):
    """One deployment of the controller."""

    # The image or URL that names its release.
    where: Node
    version: Version | None
    flags: Mapping[str, Node] = field(default_factory=dict)
    env: Mapping[str, Node] = field(default_factory=dict)
    namespace: str = ""
    architecture: str = ""
    # Its arguments are those of a remote release's manifest, which no patch replaces.
    stock_flags: bool = False


def controllers(context: Context) -> list[FoundController]:
    remotes = [remote for remote in context.index.remotes if _is_install_url(remote.text)]
    found: list[FoundController] = []
    unpatched = dict.fromkeys(remotes)
    for unit in context.index.units(("Deployment", "Kustomization"), CONTROLLER):
        own = [remote for remote in remotes if remote.span.path in unit.inputs]
        sightings = list(_in_unit(_objects(unit, context), own))
        found += sightings
        for remote in own if sightings else ():
            unpatched.pop(remote, None)
    return [*found, *map(_from_url, unpatched), *map(_from_chart, context.once(chart_installs))]


def settings(context: Context, sightings: Sequence[FoundController]) -> list[Node]:
    """The settings in each of the controller's ConfigMaps."""
    names = {one.flags["configmap"].text for one in sightings if "configmap" in one.flags}
    # A render makes up names, and a generator or an overlay adds to them.
    hints = {name for name in names if CONTROLLER not in name} | {CONTROLLER}
    kinds = ("ConfigMap", "Kustomization")
    found = [one.settings for one in context.once(chart_installs) if one.settings]
    for unit in dict.fromkeys(unit for hint in sorted(hints) for unit in context.index.units(kinds, hint)):
        config_maps = (
            one
            for one in _objects(unit, context)
            if one.kind == "ConfigMap" and (one.name in names or _CONFIG_MAP in one.name)
        )
        # A plain file's empty ConfigMap is the release's own, there to be overwritten by another file's.
        found += [
            _parsed(node["data"])
            for one, node in _patched(config_maps)
            if node["data"].entries or (one.role != "patch" and len(unit.inputs) > 1)
        ]
    return found


def _objects(unit: Unit, context: Context) -> list[Resource]:
    found = unit.load().resources
    unbuilt = (one for one in found if one.kind == "Kustomization" and one.role == "patch")
    return [*found, *(patch for one in unbuilt for patch in as_partial_objects(one, context))]


def _is_install_url(url: str) -> bool:
    return _REMOTE.search(url) is not None and "/examples/" not in url and "/crds" not in url


def _from_url(url: Value) -> FoundController:
    named = _REMOTE_VERSION.search(url.text)
    version = parse_version(named[1]) if named else None
    return FoundController(build(url.text, nothing(url.span)), version, stock_flags=True)


def _from_chart(chart: ChartInstall) -> FoundController:
    flags, architecture = _flags(chart.container["args"].items), chart.node_selector[ARCH_LABEL].text
    version = parse_version(chart.tag.text.partition("@")[0])
    return FoundController(chart.tag, version, flags, _variables(chart.container), architecture=architecture)


def _variables(container: Node) -> dict[str, Node]:
    """A value that the cluster supplies is a placeholder."""
    return {
        one["name"].text: build("<valueFrom>", one) if one["valueFrom"] else one["value"]
        for one in container["env"].items
    }


def _patched(resources: Iterable[Resource]) -> list[tuple[Resource, Node]]:
    """Each object with the patches of the same name applied. Patches over a remote object stand for it."""
    merged: dict[tuple[str, str], tuple[Resource, Node]] = {}
    for one in sorted(resources, key=lambda resource: resource.role == "patch"):
        targets = [key for key in merged if key[0] == one.name] if one.role == "patch" else []
        for key in targets:
            merged[key] = (merged[key][0], merge(merged[key][1], one.node))
        if not targets:
            merged[one.name, one.namespace] = (one, one.node)
    return list(merged.values())


def _in_unit(resources: Sequence[Resource], remotes: Sequence[Value]) -> Iterator[FoundController]:
    found = [
        sighting
        for resource, node in _patched(one for one in resources if one.kind == "Deployment")
        for sighting in _in_deployment(resource, node["spec"]["template"]["spec"], remotes)
    ]
    overrides = [
        image
        for one in resources
        if one.kind == "Kustomization"
        for image in one.node["images"].items
        if _is_controller_image(image["name"].text) and image["newTag"].text
    ]
    for sighting in found or map(_from_url, remotes):
        tag = overrides[-1]["newTag"] if overrides else None
        yield replace(sighting, where=tag, version=parse_version(tag.text)) if tag else sighting


def _in_deployment(resource: Resource, pod: Node, remotes: Sequence[Value]) -> Iterator[FoundController]:
    for container in pod["containers"].items:
        image = container["image"]
        words = [word for key in ("command", "args", ADDED_ARGS) for word in container[key].items]
        flags = _flags(words)
        if _is_controller_image(image.text) and ("argo" in image.text or flags or words):
            base = FoundController(image, parse_version(image.text.partition("@")[0].rpartition(":")[2]))
        elif image and words and words[0].text.rpartition("/")[2] == CONTROLLER:
            # The tag of an image by another name need not be Argo's version.
            base = FoundController(image, None)
        elif remotes and resource.role == "patch" and container["name"].text == CONTROLLER:
            base = _from_url(remotes[0])
        else:
            continue
        yield replace(
            base,
            flags=flags,
            env=_variables(container),
            namespace=resource.namespace,
            architecture=pod["nodeSelector"][ARCH_LABEL].text,
            stock_flags=resource.role == "patch" and not container["args"],
        )


def _is_controller_image(text: str) -> bool:
    name = re.split("[:@]", text.rpartition("/")[2])[0]
    return name in (CONTROLLER, f"argo-{CONTROLLER}")


def _flags(words: Sequence[Node]) -> dict[str, Node]:
    flags = {}
    for position, word in enumerate(words):
        name, equals, value = word.text.removeprefix("--").partition("=")
        following = words[position + 1 : position + 2]
        if not word.text.startswith("--"):
            continue
        if not equals and following and not following[0].text.startswith("-"):
            flags[name] = following[0]
        else:
            flags[name] = build(value if equals else "true", word)
    return flags


def _parsed(data: Node) -> Node:
    if data["config"]:
        return embedded(data["config"])
    return updated(
        data,
        {
            **{key: embedded(data[key]) for key in _YAML_SETTINGS if data[key].text},
            **{key: build(data[key].text.strip(), data[key]) for key in _TEXT_SETTINGS if data[key].text},
        },
    )
