"""Which of a template, its boundary and its workflow places a pod, and where a selector for it belongs."""

from podfit.model.pod import SelectorSite
from podfit.syntax.embedded import EmbeddedSource
from podfit.syntax.tree import Map, Node
from podfit.workloads.argo.run import Call, Run
from podfit.workloads.argo.templates import SCHEDULING_FIELDS, written_spec


def placement(run: Run, call: Call) -> Node:
    """The pod's scheduling fields and security context. Each comes whole from the first level that has it."""
    entries: dict[str, Node] = {}
    keys: dict[str, Node] = {}
    levels = (
        (call.template, call.scope, (*SCHEDULING_FIELDS, "securityContext")),
        (call.boundary, call.pod_scope, SCHEDULING_FIELDS),
        (run.spec, call.pod_scope, (*SCHEDULING_FIELDS, "securityContext", "hostNetwork")),
    )
    for level, scope, names in levels:
        for name in names:
            if name not in entries and name in level and _is_set(name, level[name]):
                entries[name], keys[name] = scope.fill(level[name]), level.keys[name]
    return Map(call.anchor.source, call.anchor.start, call.anchor.end, entries, keys)


def template_site(run: Run, call: Call) -> SelectorSite | None:
    own = call.template["nodeSelector"].entries
    inherited = call.boundary["nodeSelector"].entries
    if not _is_editable(run, call.written):
        return None if own or inherited else workflow_site(run)
    displaced = {} if own else inherited or run.spec["nodeSelector"].entries
    pairs = tuple((key, value.text) for key, value in displaced.items())
    return SelectorSite(call.written.span, ("nodeSelector",), pairs)


def workflow_site(run: Run) -> SelectorSite | None:
    """A selector there merges with those of a workflowTemplateRef and the defaults, and displaces none."""
    spec = written_spec(run.owner)
    # The spec of a workflow that an event submits is not written anywhere.
    is_written = spec.start != spec.head.start or spec.end != spec.head.end
    is_refused = spec["workflowTemplateRef"] and run.argo.refuses_override("nodeSelector")
    if run.is_definition or is_refused or not (is_written and _is_editable(run, spec)):
        return None
    return SelectorSite(spec.span, ("nodeSelector",))


def _is_set(name: str, value: Node) -> bool:
    if name in ("nodeSelector", "tolerations"):
        return bool(value.entries or value.items or value.text)
    return bool(value)


def _is_editable(run: Run, mapping: Node) -> bool:
    return not isinstance(mapping.source, EmbeddedSource) and mapping.span.path in run.owner.owner_files
