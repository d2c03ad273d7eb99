"""What happens to a pod between its controller and the scheduler."""

from collections.abc import Iterable, Sequence

from podfit.data.kubernetes_behaviour import kubernetes_behaviour
from podfit.files.globs import matches
from podfit.model.observation import Unresolved
from podfit.model.pod import Placement, Pod, Requirement, Toleration
from podfit.model.record import replace
from podfit.model.span import Label, has_placeholder
from podfit.scheduling.providers import added_tolerations
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, map_scalars, merge, picked, updated
from podfit.syntax.tree import Node, Scalar
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft
from podfit.workloads.injectors import inject
from podfit.workloads.placement import read_placement, read_toleration
from podfit.workloads.podspec import read_pod
from podfit.workloads.refusals import invalid_values, wrong_types

_NAMESPACE_SELECTORS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
_DAEMON_TOLERATIONS = tuple(
    Toleration(f"node.kubernetes.io/{condition}", "Exists", effect=effect)
    for effect, conditions in (
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    )
    for condition in conditions
)
_HOST_NETWORK_TOLERATION = Toleration("node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule")


def admit(draft: Draft, context: Context) -> Pod:
    if draft.is_definition:
        # Which namespace it runs in is up to its caller.
        return _validated(draft, context)
    namespace, runtime_unknowns = _namespace(draft, context)
    if context.cluster.pod_defaults:
        draft = replace(draft, spec=_with_defaults(draft, context))
    draft = inject(draft, namespace, context)
    name = draft.spec["runtimeClassName"]
    runtime_class = (
        context.resolve("node.k8s.io", ("RuntimeClass",), name, draft.owner) if name.text else None
    )
    pod = _validated(draft, context, runtime_class)
    placement = (
        replace(pod.placement, unknowns=(*pod.placement.unknowns, *runtime_unknowns))
        if runtime_unknowns
        else pod.placement
    )
    for annotation in _NAMESPACE_SELECTORS:
        if written := namespace["metadata"]["annotations"][annotation]:
            placement = _merged(placement, _parse_selector(written), "its Namespace")
    if placement is not pod.placement:
        pod = replace(pod, placement=placement)
    if runtime_class:
        pod = _with_runtime_class(pod, name, runtime_class)
    added = list(added_tolerations(context.cluster.provider, pod.placement))
    if pod.daemon:
        added += _DAEMON_TOLERATIONS
        added += [_HOST_NETWORK_TOLERATION] if draft.spec["hostNetwork"].is_true else []
    if not added:
        return pod
    return replace(pod, placement=replace(pod.placement, tolerations=(*pod.placement.tolerations, *added)))


def _validated(draft: Draft, context: Context, runtime_class: Resource | Unresolved | None = None) -> Pod:
    pod, spec, owner = read_pod(draft), draft.spec, draft.owner
    is_built_in = "." not in owner.group
    kubernetes = kubernetes_behaviour(context.cluster.kubernetes)
    tolerations = spec["tolerations"].items
    refusal = next(invalid_values(spec, tolerations, kubernetes), None)
    scheduling = runtime_class.node["scheduling"] if isinstance(runtime_class, Resource) else None
    # A Pod is validated after admission. A built-in kind's template is also validated as written.
    if refusal and scheduling and (owner.kind == "Pod" or not is_built_in):
        left = _without_redundant([*tolerations, *scheduling["tolerations"].items])
        refusal = next(invalid_values(spec, left, kubernetes), None)
    if is_built_in:
        refusal = next(wrong_types(spec), refusal)
    return replace(pod, placement=replace(pod.placement, refusal=refusal)) if refusal else pod


def _without_redundant(tolerations: Sequence[Node]) -> list[Node]:
    """Merging in a RuntimeClass drops each toleration that another covers, even an invalid one."""
    kept: list[Node] = []
    for position, one in enumerate(tolerations):
        later = (other for other in tolerations[position + 1 :] if _covers(other, one))
        is_covered = any(_covers(other, one) for other in kept)
        if not is_covered and all(other.plain() == one.plain() for other in later):
            kept.append(one)
    return kept


def _covers(wide_node: Node, narrow_node: Node) -> bool:
    wide, narrow = read_toleration(wide_node), read_toleration(narrow_node)
    if wide.key != narrow.key and (wide.key or wide.operator != "Exists"):
        return False
    if wide.effect not in ("", narrow.effect):
        return False
    limit, needed = (node["tolerationSeconds"].plain() for node in (wide_node, narrow_node))
    ends_sooner = isinstance(limit, int) and not (isinstance(needed, int) and needed <= limit)
    if wide.effect == "NoExecute" and ends_sooner:
        return False
    is_equal = wide.operator == narrow_node["operator"].text == "Equal" and wide.value == narrow.value
    return wide.operator == "Exists" or is_equal


def _namespace(draft: Draft, context: Context) -> tuple[Node, list[Label]]:
    """The pod's Namespace, or null and a doubt where equally near ones disagree on its placement."""
    owner = draft.owner
    name = owner.namespace
    found = context.index.find("", ("Namespace",), name, owner, context.unit) if name else []
    settings = [picked(one.node["metadata"], ("labels", "annotations")).plain() for one in found]
    if found and all(one == settings[0] for one in settings):
        return found[0].node, []
    annotations = (one.node["metadata"]["annotations"] for one in found)
    selectors = [one[key] for one in annotations for key in _NAMESPACE_SELECTORS if one[key]]
    runtime_unknowns = [
        selector.label(f'several Namespaces are called "{name}"') for selector in selectors[:1]
    ]
    return build(None, draft.anchor), runtime_unknowns


def _with_defaults(draft: Draft, context: Context) -> Node:
    spec = draft.spec
    for row in context.cluster.pod_defaults:
        namespaces, paths = row.namespaces, row.paths
        in_namespace = not namespaces or (draft.owner.namespace or "default") in namespaces
        in_paths = not paths or any(matches(paths, path) for path in (draft.owner.path, context.unit.path))
        if not (in_namespace and in_paths):
            continue
        changes: dict[str, object] = {
            "affinity": spec["affinity"] or row.affinity,
            "runtimeClassName": spec["runtimeClassName"] or row.runtime_class_name,
        }
        if row.node_selector and not spec["nodeSelector"].text:
            changes["nodeSelector"] = merge(map_scalars(row.node_selector, _as_text), spec["nodeSelector"])
        if row.tolerations and not spec["tolerations"].text:
            added = (updated(one, {"value": _as_text(one["value"])}) for one in row.tolerations.items)
            changes["tolerations"] = [*spec["tolerations"].items, *added]
        spec = updated(spec, changes)
    return spec


def _as_text(node: Node) -> Node:
    """The config describes labels rather than being sent, so an unquoted `true` there is "true"."""
    return build(node.text, node) if isinstance(node, Scalar) else node


def _parse_selector(annotation: Node) -> Iterable[Requirement]:
    for pair in annotation.text.split(","):
        key, equals, value = pair.partition("=")
        if equals:
            key_value, wanted = (replace(annotation.value, text=text.strip()) for text in (key, value))
            yield Requirement(key_value, "In", (wanted,))


def _merged(placement: Placement, selector: Iterable[Requirement], source: str) -> Placement:
    """Admission adds these entries, and refuses a pod that has another value for one of them."""
    own = {requirement.key.text: requirement for requirement in placement.selector}
    refusal = placement.refusal
    for added in selector:
        existing = own.setdefault(added.key.text, added)
        wanted, written = added.values[0], existing.values[0]
        if existing.known and added.known and written.text != wanted.text:
            message = f"admission refuses the pod: {source} sets {added.key.text}={wanted.text}"
            refusal = refusal or Label(written.span, message)
        elif not existing.known:
            own[added.key.text] = added
    return replace(placement, selector=tuple(own.values()), refusal=refusal)


def _with_runtime_class(pod: Pod, name: Node, found: Resource | Unresolved) -> Pod:
    placement = pod.placement
    if isinstance(found, Unresolved):
        unknowns = (*placement.unknowns, Label(found.span, found.reason))
        # Its handler is not known, so its name has to do; and a parameter may be any class.
        hyper_v = name.value if _is_hyper_v(name.text) or has_placeholder(name.text) else None
        return replace(
            pod,
            placement=replace(placement, unknowns=unknowns, may_select_more=True, may_tolerate_more=True),
            hyper_v=hyper_v,
        )
    scheduling = read_placement(picked(found.node["scheduling"], ("nodeSelector", "tolerations")))
    placement = replace(
        _merged(placement, scheduling.selector, f'the RuntimeClass "{name.text}"'),
        tolerations=(*placement.tolerations, *scheduling.tolerations),
        unknowns=(*placement.unknowns, *scheduling.unknowns),
        may_tolerate_more=placement.may_tolerate_more or scheduling.may_tolerate_more,
    )
    return replace(
        pod, placement=placement, hyper_v=name.value if _is_hyper_v(found.node["handler"].text) else None
    )


def _is_hyper_v(handler: str) -> bool:
    return "hyperv" in handler.lower().replace("-", "")
