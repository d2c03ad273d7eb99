"""Works out a cluster's Argo installation from podfit.yaml and, for what that leaves out, the project."""

import re
from collections.abc import Iterator, Mapping, Sequence

from podfit.config.cluster import ArgoSettings, Cluster
from podfit.data import Behaviour
from podfit.data.argo_behaviour import ArgoFeature, argo_behaviour, last_release_with
from podfit.images.releases import identify, stock_image
from podfit.model.record import Record, replace
from podfit.model.reference import parse_reference
from podfit.model.span import Label
from podfit.model.version import Version, format_version, parse_version
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.argo.discovery import FoundController, discover
from podfit.workloads.context import Context
from podfit.workloads.label_selectors import selector_matches

_EXECUTOR_FEATURES: Mapping[str, ArgoFeature] = {
    "emissary": "emissary-executor",
    "docker": "docker-executor",
    "kubelet": "kubelet-executor",
    "k8sapi": "k8sapi-executor",
    "pns": "pns-executor",
}
_VERSION_IN_TAG = re.compile(r"^v\d+\.\d+\.\d+(?:-rc\d+)?")


class ArgoInstallation(Record):
    """The release and the settings of one cluster's workflow controller."""

    version: Version | None
    behaviour: Behaviour[ArgoFeature]
    # This is null if the image is not known.
    executor_image: Node
    # This points at where the executor's image, or else the version, is set.
    sources: tuple[Label, ...]
    # This holds the keys of the controller's ConfigMap.
    config: Node
    # If the project's ConfigMaps disagree on a key, its values are here and it is not in `config`.
    conflicts: Mapping[str, Sequence[Node]]
    controllers: Sequence[FoundController]

    @property
    def title(self) -> str:
        return f"Argo {format_version(self.version)}" if self.version else "Argo"

    def has(self, feature: ArgoFeature) -> bool:
        """Return whether the release has a feature. If the release is not known, the newest is assumed."""
        return self.behaviour.has(feature)

    def executor_for(self, labels: Node) -> str:
        """Return the executor of a workflow with these labels: the first choice that the release has."""
        choices = []
        if self.has("executor-by-label"):
            rules = self.config["containerRuntimeExecutors"].items
            choices += [rule["name"].text for rule in rules if selector_matches(rule["selector"], labels)]
        choices += [
            self.config["containerRuntimeExecutor"].text,
            self._flag("container-runtime-executor"),
            "docker" if self.has("docker-by-default") else "emissary",
        ]
        return next(
            name for name in choices if name in _EXECUTOR_FEATURES and self.has(_EXECUTOR_FEATURES[name])
        )

    def assumed_setting(self, setting: str, config_map_key: str) -> str:
        """Return the key of podfit.yaml to set if the effect of this ConfigMap key is a guess, or else ""."""
        if config_map_key in self.conflicts:
            return f"argo.{setting}"
        return "" if self.version else "argo.version"

    def refuses_override(self, field: str) -> bool:
        """Return whether a workflow may not set this field beside a workflowTemplateRef."""
        mode = self.config["workflowRestrictions"]["templateReferencing"].text
        allowed = map(str.strip, self.env("WORKFLOW_USER_OVERRIDE_ALLOWLIST").split(","))
        return mode in ("Strict", "Secure") and self.has("strict-overrides") and field not in allowed

    def env(self, name: str) -> str:
        """Return an environment variable from the first controller that sets it, or else ""."""
        return next(
            (controller.env[name].text for controller in self.controllers if name in controller.env), ""
        )

    def _flag(self, name: str) -> str:
        """Return a flag's value if all controllers agree on it, or else ""."""
        flags = (controller.flags.get(name) for controller in self.controllers)
        values = {flag.text if flag else "" for flag in flags}
        return values.pop() if len(values) == 1 else ""


def installed_version(context: Context) -> Version | None:
    """Return the cluster's Argo release, or None if it is not known."""
    return context.once(find_installation).version


def find_installation(context: Context) -> ArgoInstallation:
    """Work out the installation. Call this through `context.once`, since it searches the project."""
    cluster, declared = context.cluster, context.cluster.argo
    controllers, config_maps = discover(context)
    config, conflicts = _merge_settings(declared, config_maps)
    version, version_source = _version_and_source(cluster, controllers)
    # The version in podfit.yaml picks one of several installations.
    declared_version = parse_version(declared.declared_version.text)
    matching = [controller for controller in controllers if controller.version == declared_version]
    # An executor that Argo has removed shows that the release is not the newest.
    executor_feature = _EXECUTOR_FEATURES[declared.executor.text or "emissary"]
    argo = ArgoInstallation(
        version=version,
        behaviour=argo_behaviour(version or last_release_with(executor_feature)),
        executor_image=build(None, version_source),
        sources=(),
        config=config,
        conflicts=conflicts,
        controllers=matching or controllers,
    )
    images = list(_executor_images(argo, version_source, cluster))
    image = images[0]
    if not image or any(other.text != image.text for other in images):
        return argo
    is_stock = image.span == version_source.span
    source = image.label("the version is set here" if is_stock else "the executor image is set here")
    return replace(argo, executor_image=image, sources=(source,))


def _merge_settings(
    declared: ArgoSettings, config_maps: Sequence[Node]
) -> tuple[Node, dict[str, list[Node]]]:
    """Return the controller's settings, and the values of each key on which the ConfigMaps disagree."""
    overrides = _declared_settings(declared)
    keys = dict.fromkeys(key for config_map in config_maps for key in config_map.entries)
    agreed, conflicts = {}, {}
    for key in keys:
        values = [config_map[key] for config_map in config_maps]
        if key in overrides or all(value.plain() == values[0].plain() for value in values[1:]):
            agreed[key] = values[0]
        else:
            conflicts[key] = values
    return updated(build({}, declared.anchor), agreed | overrides), conflicts


def _declared_settings(declared: ArgoSettings) -> dict[str, Node]:
    """Return what podfit.yaml sets, under the keys of the controller's ConfigMap."""
    named = {
        "dockerSockPath": declared.docker_sock_path,
        "images": declared.images,
        "workflowDefaults": declared.workflow_defaults,
    }
    settings = {**declared.config.entries, **{key: value for key, value in named.items() if value}}
    if declared.executor:
        settings["containerRuntimeExecutor"] = declared.executor
        settings["containerRuntimeExecutors"] = build([], declared.anchor)
    return settings


def _version_and_source(
    cluster: Cluster, controllers: Sequence[FoundController]
) -> tuple[Version | None, Node]:
    """Return the release and the node that names it. If the release is not known, the node is null."""
    declared = cluster.argo
    if declared.version:
        return parse_version(declared.version.text), declared.version
    if len({controller.version for controller in controllers}) == 1 and controllers[0].version:
        return controllers[0].version, controllers[0].version_source
    if not controllers and (version := _stock_version(declared.executor_image, cluster)):
        return version, declared.executor_image
    return None, declared.version


def _executor_images(argo: ArgoInstallation, version_source: Node, cluster: Cluster) -> Iterator[Node]:
    """Yield each image that one of the controllers may use. An image that is not known is a null node."""
    declared, version = cluster.argo, argo.version
    for controller in argo.controllers or (FoundController(version_source, None),):
        images = (
            [declared.executor_image] if declared.executor_image else _configured_images(argo, controller)
        )
        for image in images:
            if not image.text:
                yield build(stock_image("argo", "argoexec", version) if version else None, version_source)
                continue
            # A stock image moves to the judged version under `impact`, or if it only repeats the version of
            # its controller.
            image_version = _stock_version(image, cluster)
            moves = declared.upgrade or (not declared.executor_image and image_version == controller.version)
            if moves and version and image_version and image_version != version:
                yield build(_stock_image_at(image.text, version, cluster), version_source)
            else:
                yield image


def _configured_images(argo: ArgoInstallation, controller: FoundController) -> list[Node]:
    """Return the image that overrides the built-in one, or several if the ConfigMaps disagree.

    A null node stands for the built-in image.
    """
    if flag := controller.flags.get("executor-image"):
        return [flag]
    if controller.has_stock_args and argo.has("stock-executor-flag"):
        # The release's own manifest passes the built-in image as a flag, which beats every setting below.
        return [build(None, controller.version_source)]
    if argo.has("executor-image-variable") and (variable := controller.env.get("ARGO_EXECUTOR_IMAGE")):
        return [variable]
    if argo.has("executor-image-key"):
        return list(argo.conflicts.get("executorImage", [argo.config["executorImage"]]))
    return [executor["image"] for executor in argo.conflicts.get("executor", [argo.config["executor"]])]


def _stock_version(image: Node, cluster: Cluster) -> Version | None:
    """Return the release of one of Argo's own images, even through a mirror. Any other image gives None."""
    try:
        release = identify(parse_reference(image.text).upstream(cluster.mirrors))
    except ValueError:
        return None
    return release.version if release and release.product == "argo" else None


def _stock_image_at(image: str, version: Version, cluster: Cluster) -> str:
    """Return a stock executor image at another version, with the same suffix, such as "-nonroot"."""
    reference = parse_reference(image)
    suffix = _VERSION_IN_TAG.sub("", reference.tag)
    if reference.path.endswith("-nonroot"):
        suffix = "-nonroot"
    elif reference.upstream(cluster.mirrors) != reference:
        return f"{reference.repository}:{format_version(version)}{suffix}"
    return stock_image("argo", "argoexec", version) + suffix
