"""The Argo installation of a cluster: what podfit.yaml says, and else what the project holds."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from podfit.data import Behaviour, table
from podfit.images.releases import identify, stock_image
from podfit.model.record import Record, replace
from podfit.model.reference import parse_reference
from podfit.model.span import Label
from podfit.model.version import Version, format_version, parse_version
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.argo import discovery
from podfit.workloads.argo.discovery import FoundController
from podfit.workloads.context import Context

_TABLE = "argo-behaviour"
_EXECUTORS = ("emissary", "docker", "kubelet", "k8sapi", "pns")
_TAG_VERSION = re.compile(r"^v\d+\.\d+\.\d+(?:-rc\d+)?")


class ArgoInstallation(Record):
    version: Version | None
    behaviour: Behaviour
    # Null if it is not known.
    executor_image: Node
    # Where the image, or else the version, was set.
    sources: tuple[Label, ...]
    # The keys of the controller's ConfigMap.
    config: Node
    # The values of each key on which the project's ConfigMaps disagree. It is left out of `config`.
    disputed: Mapping[str, Sequence[Node]]
    controllers: Sequence[FoundController]

    @property
    def title(self) -> str:
        return f"Argo {format_version(self.version)}" if self.version else "Argo"

    def has(self, feature: str) -> bool:
        return self.behaviour.has(feature)

    def executor(self, labels: Node) -> str:
        """The executor of a workflow with these labels."""
        rules = self.config["containerRuntimeExecutors"].items if self.has("executor-by-label") else ()
        choices = (
            *(rule["name"].text for rule in rules if _selects(rule["selector"], labels)),
            self.config["containerRuntimeExecutor"].text,
            *(flag.text for flag in _flag(self.controllers, "container-runtime-executor")),
            "docker" if self.has("docker-by-default") else "emissary",
        )
        return next(name for name in choices if name in _EXECUTORS and self.has(f"{name}-executor"))

    def assumed(self, key: str, *config_keys: str) -> str:
        """The key of podfit.yaml to set, if the behaviour that these ConfigMap keys govern is a guess."""
        if not self.disputed.keys().isdisjoint(config_keys):
            return f"argo.{key}"
        return "" if self.version else "argo.version"

    def refuses_override(self, field: str) -> bool:
        """Whether a workflow may not set this field beside a workflowTemplateRef."""
        mode = self.config["workflowRestrictions"]["templateReferencing"].text
        allowed = map(str.strip, self.env("WORKFLOW_USER_OVERRIDE_ALLOWLIST").split(","))
        return mode in ("Strict", "Secure") and self.has("strict-overrides") and field not in allowed

    def env(self, name: str) -> str:
        return next((one.env[name].text for one in self.controllers if name in one.env), "")


def installed_version(context: Context) -> Version | None:
    return context.once(installation).version


def installation(context: Context) -> ArgoInstallation:
    declared = context.cluster.argo
    found = discovery.controllers(context)
    config, disputed = _config(declared.settings, discovery.settings(context, found))
    version, where = _version(declared.version, found, declared.settings["executorImage"], context)
    # podfit.yaml picks one of several installations by its version.
    picked = parse_version(declared.settings["version"].text)
    found = [one for one in found if one.version == picked] or found
    behaviour = Behaviour(_TABLE, version or _last_release_with(declared.settings["executor"].text))
    result = ArgoInstallation(version, behaviour, where, (), config, disputed, found)
    images = list(_executor_images(result, where, context))
    agreed = len({image.text for image in images}) == 1
    image = images[0] if agreed else Node(where.source, where.start, where.end)
    is_stock = image.span == where.span
    source = image.label("the version is set here" if is_stock else "the executor image is set here")
    return replace(result, executor_image=image, sources=(source,) if image else ())


def _config(declared: Node, found: Sequence[Node]) -> tuple[Node, dict[str, list[Node]]]:
    values = {key: [one[key] for one in found] for settings in found for key in settings.entries}
    own = {**declared["config"].entries}
    own |= {key: declared[key] for key in ("dockerSockPath", "images", "workflowDefaults") if declared[key]}
    if declared["executor"]:
        own |= {
            "containerRuntimeExecutor": declared["executor"],
            "containerRuntimeExecutors": build([], declared),
        }
    disputed = {
        key: nodes
        for key, nodes in values.items()
        if key not in own and any(node.plain() != nodes[0].plain() for node in nodes[1:])
    }
    agreed = {key: nodes[0] for key, nodes in values.items() if key not in disputed}
    return updated(build({}, declared), agreed | own), disputed


def _version(
    declared: Node, found: Sequence[FoundController], executor_image: Node, context: Context
) -> tuple[Version | None, Node]:
    if declared:
        return parse_version(declared.text), declared
    if len({one.version for one in found}) == 1 and found[0].version:
        return found[0].version, found[0].where
    if not found and (version := _stock_version(executor_image, context)):
        return version, executor_image
    return None, declared


def _last_release_with(executor: str) -> Version | None:
    """An executor that has been removed rules out the newest release."""
    ranges = table(_TABLE)[f"{executor or 'emissary'}-executor"]["ranges"]
    return parse_version(ranges[-1].get("to", ""))


def _executor_images(argo: ArgoInstallation, where: Node, context: Context) -> Iterator[Node]:
    """The image that each controller would use; null where that is not known."""
    declared = context.cluster.argo
    for controller in argo.controllers or (FoundController(where, None),):
        own = declared.settings["executorImage"]
        for image in (own,) if own else _configured_images(argo, controller):
            stock = _stock_version(image, context)
            # An image that only repeats its controller's version follows the version that podfit.yaml gives.
            follows = declared.upgrade or (not own and stock == controller.version)
            if argo.version and not image.text:
                yield build(stock_image("argo", "argoexec", argo.version), where)
            elif argo.version and stock and stock != argo.version and follows:
                yield build(_moved(image.text, argo.version, context), where)
            else:
                yield image if image.text else Node(where.source, where.start, where.end)


def _configured_images(argo: ArgoInstallation, controller: FoundController) -> list[Node]:
    """What overrides the built-in image: one value, or each of those in dispute. Null if nothing does."""
    if flag := controller.flags.get("executor-image"):
        return [flag]
    if controller.stock_flags and argo.has("stock-executor-flag"):
        return [controller.where["executor-image"]]
    if argo.has("executor-image-variable") and (variable := controller.env.get("ARGO_EXECUTOR_IMAGE")):
        return [variable]
    if argo.has("executor-image-key"):
        return list(argo.disputed.get("executorImage", [argo.config["executorImage"]]))
    return [executor["image"] for executor in argo.disputed.get("executor", [argo.config["executor"]])]


def _stock_version(image: Node, context: Context) -> Version | None:
    try:
        release = identify(parse_reference(image.text).upstream(context.cluster.mirrors))
    except ValueError:
        return None
    return release.version if release and release.product == "argo" else None


def _moved(image: str, version: Version, context: Context) -> str:
    """The same flavour of a stock executor at another version."""
    reference = parse_reference(image)
    flavour = _TAG_VERSION.sub("", reference.tag)
    if reference.path.endswith("-nonroot"):
        flavour = "-nonroot"
    elif reference.upstream(context.cluster.mirrors) != reference:
        return f"{reference.repository}:{format_version(version)}{flavour}"
    return stock_image("argo", "argoexec", version) + flavour


def _flag(controllers: Iterable[FoundController], name: str) -> list[Node]:
    values = [one.flags.get(name) for one in controllers]
    agreed = len({value.text if value else "" for value in values}) == 1
    return [value for value in values[:1] if value and agreed]


def _selects(selector: Node, labels: Node) -> bool:
    def holds(expression: Node) -> bool:
        label, operator = labels[expression["key"].text], expression["operator"].text
        if operator in ("Exists", "DoesNotExist"):
            return bool(label) == (operator == "Exists")
        listed = bool(label) and any(value.text == label.text for value in expression["values"].items)
        return listed == (operator == "In")

    wanted = selector["matchLabels"].entries
    return all(key in labels and labels[key].text == value.text for key, value in wanted.items()) and all(
        map(holds, selector["matchExpressions"].items)
    )
