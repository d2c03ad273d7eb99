"""The controller that the community's argo-workflows chart makes of its values."""

from collections.abc import Iterator
from typing import Any

from podfit.data import table
from podfit.model.record import Record
from podfit.model.version import in_range, parse_version
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.remote_installs import RemoteChart, remote_charts

_CONTROLLER_SETTINGS = (
    "workflowDefaults",
    "workflowRestrictions",
    "containerRuntimeExecutor",
    "containerRuntimeExecutors",
)


class ChartInstall(Record):
    # The controller's image tag. Null if it is not known.
    tag: Node
    # As far as it bears on workflow pods.
    container: Node
    node_selector: Node
    # Null if the chart makes no ConfigMap.
    settings: Node


def chart_installs(context: Context) -> list[ChartInstall]:
    return list(map(_install, remote_charts(context, "argo-workflows")))


def _install(chart: RemoteChart) -> ChartInstall:
    values, release = chart.values, _release(chart)
    controller = values["controller"]
    default_tag = _first(values["images"]["tag"], build(release.get("argo"), chart.version))
    arguments = [*_executor_flag(values["executor"]["image"], default_tag), *controller["extraArgs"].items]
    settings = {key: controller[key] for key in _CONTROLLER_SETTINGS}
    settings["containerRuntimeExecutor"] = _first(
        controller["containerRuntimeExecutor"], build(release.get("executor"), chart.version)
    )
    settings |= {"images": values["emissary"]["images"], "artifactRepository": values["artifactRepository"]}
    has_config_map = controller["configMap"]["create"].text != "false"
    return ChartInstall(
        _first(controller["image"]["tag"], default_tag),
        build({"args": arguments, "env": controller["extraEnv"]}, values),
        controller["nodeSelector"],
        updated(build({}, values), settings) if has_config_map else build(None, values),
    )


def _release(chart: RemoteChart) -> dict[str, Any]:
    """A version with no patch number is a range to Helm, and unread values may set any tag."""
    written = chart.version.text
    version = parse_version(written) if written.count(".") == 2 and chart.complete else None
    return next((row for row in table("argo-chart")["releases"] if version and in_range(version, row)), {})


def _executor_flag(image: Node, default_tag: Node) -> Iterator[Node]:
    """The chart always passes it, so the ConfigMap's executor image has no effect."""
    tag = _first(image["tag"], default_tag)
    at = _first(image["repository"], image["registry"], tag)
    if at:
        registry = image["registry"].text if "registry" in image else "quay.io"
        repository = "/".join(filter(None, (registry, image["repository"].text or "argoproj/argoexec")))
        yield build(f"--executor-image={repository}:{tag.text or '<the version of the chart>'}", at)


def _first(*nodes: Node) -> Node:
    return next((node for node in nodes if node.text), build(None, nodes[-1]))
