"""Pod templates: which level wins, and where a node selector for a pod belongs."""

from podfit.model.pod import SelectorSite
from podfit.model.record import Record
from podfit.model.span import Label
from podfit.syntax.embedded import EmbeddedSource
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, picked, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.tekton.installation import TektonInstallation

# The fields of a pod template that bear on where a pod lands or whether it starts.
FIELDS = (
    "nodeSelector",
    "tolerations",
    "affinity",
    "runtimeClassName",
    "schedulerName",
    "securityContext",
    "hostNetwork",
    "hostUsers",
    "volumes",
)
_PLACEMENT = ("nodeSelector", "tolerations", "affinity")

Keys = tuple[str | tuple[str, str], ...]


class PodTemplate(Record):
    """What the levels come to. A null `node` means that none has a template."""

    node: Node
    runtime_unknowns: tuple[Label, ...] = ()

    def over(self, lower: "PodTemplate", tekton: TektonInstallation, feature: str = "") -> "PodTemplate":
        """Field by field, each field whole. A release without `feature` takes one template or the other."""
        if not self.node:
            return PodTemplate(lower.node, (*self.runtime_unknowns, *lower.runtime_unknowns))
        if not (lower.node or lower.runtime_unknowns) or (feature and not tekton.has(feature)):
            return self
        own, other = picked(self.node, FIELDS), picked(lower.node, FIELDS)
        entries, keys = {**other.entries, **own.entries}, {**other.keys, **own.keys}
        if other["hostNetwork"].is_true:
            entries["hostNetwork"], keys["hostNetwork"] = other["hostNetwork"], other.key("hostNetwork")
        merged: Node = Map(own.source, own.start, own.end, entries, keys)
        if own["volumes"] and other["volumes"] and tekton.has("volumes-merge-by-name"):
            kept = [item for item in other["volumes"].items if not own["volumes"].named(item["name"].text)]
            merged = updated(merged, {"volumes": build([*own["volumes"].items, *kept], own["volumes"])})
        runtime_unknowns = [
            own.key(name).label(
                f"Tekton may drop an empty {name}, which brings back the one that it overrides"
            )
            for name in _PLACEMENT
            if own[name] and _is_empty(own[name]) and not _is_empty(other[name])
        ]
        inherits = not all(own[name] for name in _PLACEMENT)
        return PodTemplate(
            merged,
            tuple(
                dict.fromkeys(
                    (*self.runtime_unknowns, *runtime_unknowns, *(lower.runtime_unknowns if inherits else ()))
                )
            ),
        )

    def over_default(self, tekton: TektonInstallation) -> "PodTemplate":
        dispute = tekton.disputes.get("default-pod-template")
        default = PodTemplate(tekton.default_template, (dispute,) if dispute else ())
        return self.over(default, tekton, "default-template-merges")


def _is_empty(node: Node) -> bool:
    return not (node.entries or node.items)


def run_template_keys(run: Resource) -> tuple[str, ...]:
    nested = run.kind == "PipelineRun" and not is_before_v1(run)
    return ("taskRunTemplate", "podTemplate") if nested else ("podTemplate",)


def task_template_key(run: Resource) -> str:
    return "taskPodTemplate" if is_before_v1(run) else "podTemplate"


def is_before_v1(run: Resource) -> bool:
    return run.version.startswith(("v1alpha", "v1beta"))


def written_run_template(run: Resource) -> Node:
    node = run.node["spec"]
    for key in run_template_keys(run):
        node = node[key]
    return node


def run_site(run: Resource, effective: Node, tekton: TektonInstallation) -> SelectorSite | None:
    """The run's own template. `effective` is what the pod gets today."""
    written = written_run_template(run)
    merges = tekton.has("default-template-merges")
    if not (written or merges) and _has_more_than_a_selector(tekton.default_template):
        return None
    return _site(run, run_template_keys(run), written, effective)


def task_site(
    run: Resource, task: str, entry: Node, effective: Node, tekton: TektonInstallation
) -> SelectorSite | None:
    """The task's entry in `taskRunSpecs`."""
    key = task_template_key(run)
    if not (entry[key] or tekton.has("task-template-merges")):
        lost = written_run_template(run)
        if not (lost or tekton.has("default-template-merges")):
            lost = tekton.default_template
        if _has_more_than_a_selector(lost):
            return None
    return _site(run, ("taskRunSpecs", ("pipelineTaskName", task), key), entry[key], effective)


def _has_more_than_a_selector(template: Node) -> bool:
    return any(name != "nodeSelector" for name in template.entries)


def _site(run: Resource, keys: Keys, written: Node, effective: Node) -> SelectorSite | None:
    spec = run.node["spec"]
    if not isinstance(spec, Map) or isinstance(spec.source, EmbeddedSource):
        return None
    inherited = {} if written["nodeSelector"] else effective["nodeSelector"].entries
    displaced = tuple((key, value.text) for key, value in inherited.items())
    return SelectorSite(spec.span, (*keys, "nodeSelector"), displaced)
