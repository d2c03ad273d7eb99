"""Works out the controller that the community's argo-workflows Helm chart installs, without the chart."""

from podfit.data.argo_chart import ArgoChartVersions, argo_chart_versions
from podfit.model.record import Record
from podfit.model.version import parse_version
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.remote_installs import RemoteChart, remote_charts

# The chart copies these from its `controller` values into the ConfigMap.
_COPIED_SETTINGS = (
    "workflowDefaults",
    "workflowRestrictions",
    "containerRuntimeExecutor",
    "containerRuntimeExecutors",
)


class ChartInstall(Record):
    """The parts of the chart's Deployment and ConfigMap that affect workflow pods."""

    # This is the tag of the controller's image, or null if that is not known.
    tag: Node
    # This has only the `args` and `env` of the controller's container.
    container: Node
    node_selector: Node
    # These are the keys of the ConfigMap, or null if the chart makes none.
    settings: Node


def chart_installs(context: Context) -> list[ChartInstall]:
    """Return each release of the chart that the project installs from a remote repository."""
    return [_install(chart) for chart in remote_charts(context, "argo-workflows")]


def _install(chart: RemoteChart) -> ChartInstall:
    values, defaults = chart.values, _chart_defaults(chart)
    controller = values["controller"]
    default_tag = _first_set(values["images"]["tag"], build(defaults and defaults.argo, chart.version))
    args = [*_executor_image_args(values["executor"]["image"], default_tag), *controller["extraArgs"].items]
    settings = {key: controller[key] for key in _COPIED_SETTINGS}
    settings["containerRuntimeExecutor"] = _first_set(
        controller["containerRuntimeExecutor"], build(defaults and defaults.executor, chart.version)
    )
    settings |= {"images": values["emissary"]["images"], "artifactRepository": values["artifactRepository"]}
    has_config_map = controller["configMap"]["create"].text != "false"
    return ChartInstall(
        tag=_first_set(controller["image"]["tag"], default_tag),
        container=build({"args": args, "env": controller["extraEnv"]}, values),
        node_selector=controller["nodeSelector"],
        settings=updated(build({}, values), settings) if has_config_map else build(None, values),
    )


def _chart_defaults(chart: RemoteChart) -> ArgoChartVersions | None:
    """Return the table's row for this version of the chart, if its defaults are sure to apply."""
    version = parse_version(chart.version.text)
    # Helm takes a version with no patch number as a range, and values that cannot be read may set any tag.
    if version is None or chart.version.text.count(".") != 2 or not chart.complete:
        return None
    return next((row for row in argo_chart_versions() if row.contains(version)), None)


def _executor_image_args(image: Node, default_tag: Node) -> list[Node]:
    """Return the chart's --executor-image flag. The chart always passes it, so it beats the ConfigMap."""
    tag = _first_set(image["tag"], default_tag)
    written_at = _first_set(image["repository"], image["registry"], tag)
    if not written_at:
        return []
    registry = image["registry"].text if "registry" in image else "quay.io"
    repository = "/".join(filter(None, (registry, image["repository"].text or "argoproj/argoexec")))
    return [build(f"--executor-image={repository}:{tag.text or '<the version of the chart>'}", written_at)]


def _first_set(*values: Node) -> Node:
    """Return the first value that is not empty, as Helm's `default` does, or else a null node."""
    return next((value for value in values if value.text), build(None, values[-1]))
