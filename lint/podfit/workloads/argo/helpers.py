"""The pods that Argo runs once for a workflow: the agent, and the collector of artifacts."""

from collections.abc import Iterator, Sequence

from podfit.model.observation import Unresolved
from podfit.syntax.embedded import embedded
from podfit.syntax.resource import Resource
from podfit.syntax.transform import picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.argo.assembly import Assembly, plugin_names
from podfit.workloads.argo.placement import workflow_site
from podfit.workloads.argo.pods import output_locations
from podfit.workloads.argo.run import Call, Run
from podfit.workloads.argo.tags import TagScope
from podfit.workloads.argo.templates import SCHEDULING_FIELDS
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft

_TYPE_LABEL = "workflows.argoproj.io/configmap-type"
_PLUGIN_TYPE = "ExecutorPlugin"
_TAINT = "taint the pools where it fails"


def agent_pod(run: Run, calls: Sequence[Call]) -> Iterator[Draft | Unresolved]:
    """The pod that serves these calls of http and plugin templates."""
    argo, call = run.argo, _surest(calls)
    if not argo.has("agent"):
        reason = f"{argo.title} has no {call.type} templates"
        yield Unresolved(run.span_at_home(call.anchor, call.trail), reason)
        return
    if argo.has("agent-switch") and argo.config["disableAgentPodCreation"].is_true:
        return
    user = next((one for one in calls if one.type == "plugin"), None)
    plugins = _plugins(run, used=user is not None)
    if user and not plugins:
        reason = "the executor plugin that serves this template is not in the project"
        yield Unresolved(run.span_at_home(user.anchor, user.trail), reason)
    placed = argo.has("agent-placement")
    lever = "only the workflow's spec places" if placed else "no workflow can place"
    pod = Assembly(
        run, call, f"the agent pod that runs this template, which {lever}", "" if placed else _TAINT
    )
    scope = TagScope(run.scope.globals)
    fields = scope.fill(picked(run.spec, (*SCHEDULING_FIELDS, "securityContext") if placed else ()))
    containers = {
        "initContainers": [pod.executor("init", "agent", "init")] if argo.has("agent-init") else None,
        "containers": [
            *(pod.plugin(one, f'executor plugin "{one["name"].text}"') for one in plugins),
            pod.executor("main", "agent", "main")
            if argo.has("agent-init")
            else pod.executor("main", "agent"),
        ],
    }
    patches = pod.patches(scope, run.spec["podSpecPatch"]) if argo.has("agent-patch") else []
    draft = pod.draft("agent", updated(fields, containers), patches, scope.fill(run.spec["podMetadata"]))
    draft.site = workflow_site(run) if placed else None
    yield draft


def is_collected(run: Run, call: Call) -> bool:
    """Whether Argo will start a pod to delete one of the call's output artifacts."""
    default = run.spec["artifactGC"]["strategy"].text
    return run.argo.has("artifact-gc") and any(
        (artifact["artifactGC"]["strategy"].text or default) not in ("", "Never")
        for artifact in call.template["outputs"]["artifacts"].items
    )


def collector_pod(run: Run, calls: Sequence[Call]) -> Draft:
    """It inherits nothing from the workflow, so no plain selector reaches it."""
    patchable = run.argo.has("artifact-gc-patch")
    lever = "only spec.artifactGC.podSpecPatch places" if patchable else "no workflow can place"
    advice = "give spec.artifactGC.podSpecPatch a nodeSelector" if patchable else _TAINT
    pod = Assembly(run, _surest(calls), f"the pod that deletes its artifacts, which {lever}", advice)
    names = plugin_names(location for call in calls for location in output_locations(run, call))
    plugins = list(pod.artifact_plugins("artifact-plugin-", names))
    spec = {
        "initContainers": [pod.executor("init", "init")] if plugins else [],
        "containers": [*plugins, pod.executor("main", "artifact", "delete")],
    }
    scope, settings = TagScope(run.scope.globals), run.spec["artifactGC"]
    patches = pod.patches(scope, settings["podSpecPatch"]) if patchable else []
    return pod.draft("artifact-gc", pod.node(spec), patches, scope.fill(settings["podMetadata"]))


def _surest(calls: Sequence[Call]) -> Call:
    return min(calls, key=lambda call: len(call.runtime_unknowns))


def _plugins(run: Run, used: bool) -> list[Node]:
    """The agent gets all plugins of its own and the controller's namespace, if they are switched on."""
    argo = run.argo
    own = run.spec["executorPlugins"].items if argo.has("workflow-executor-plugins") else ()
    if own:
        return [run.scope.fill(plugin["spec"]["sidecar"]["container"]) for plugin in own]
    flags = (one.flags.get("executor-plugins") for one in argo.controllers)
    enabled = argo.env("ARGO_EXECUTOR_PLUGINS") == "true" or any(flag and flag.is_true for flag in flags)
    if not (argo.has("executor-plugins") and (used or enabled)):
        return []
    namespaces = {"", run.owner.namespace, *(one.namespace or "argo" for one in argo.controllers)}
    containers = (
        embedded(config_map.node["data"]["sidecar.container"])
        for config_map in run.context.once(_plugin_config_maps)
        if config_map.namespace in namespaces or (used and not (run.owner.namespace and argo.controllers))
    )
    return list({one["name"].text: one for one in containers if one.entries}.values())


def _plugin_config_maps(context: Context) -> list[Resource]:
    return [
        one
        for one in context.index.all("", ("ConfigMap",), _PLUGIN_TYPE)
        if one.node["metadata"]["labels"][_TYPE_LABEL].text == _PLUGIN_TYPE
    ]
