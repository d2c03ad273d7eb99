"""Applies what happens to a pod between its controller and the scheduler."""

from collections.abc import Iterable, Sequence

from podfit.data.kubernetes_behaviour import kubernetes_behaviour
from podfit.model.observation import Unresolved
from podfit.model.pod import Placement, Pod, Requirement, Toleration
from podfit.model.record import replace
from podfit.model.span import Label, has_placeholder
from podfit.scheduling.providers import added_tolerations
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, picked
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft
from podfit.workloads.injectors import inject
from podfit.workloads.placement import NAMESPACE_SELECTORS, read_placement, read_toleration
from podfit.workloads.pod_defaults import with_pod_defaults
from podfit.workloads.podspec import read_pod
from podfit.workloads.policies import declared_mutations
from podfit.workloads.refusals import invalid_values, wrong_types
from podfit.workloads.volumes import with_volumes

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
    """Validate the pod, and apply the admission steps in the order that docs/admission.md gives."""
    if draft.is_definition:
        # Which namespace it runs in is up to its caller.
        return _validated(draft, context)
    namespace, namespace_unknowns = _namespace(draft, context)
    if context.cluster.pod_defaults:
        draft = with_pod_defaults(draft, context)
    draft = _with_policies(draft, namespace, context)
    draft = inject(draft, namespace, context)
    class_name, runtime_class = draft.spec["runtimeClassName"], _runtime_class(draft, context)
    pod = _validated(draft, context, runtime_class)
    if draft.unread_mutations:
        pod = replace(pod, unread_mutations=draft.unread_mutations)
    pod = _with_namespace_selectors(pod, namespace, namespace_unknowns)
    if runtime_class:
        pod = _with_runtime_class(pod, class_name, runtime_class)
    if draft.placed_by and (refusal := pod.placement.refusal):
        refusal = replace(
            refusal, message=f"{refusal.message}, after changes by {' and '.join(draft.placed_by)}"
        )
        pod = replace(pod, placement=replace(pod.placement, refusal=refusal))
    pod = _with_automatic_tolerations(pod, draft.spec, context.cluster.provider)
    return with_volumes(pod, draft, context)


def _runtime_class(draft: Draft, context: Context) -> Resource | Unresolved | None:
    name = draft.spec["runtimeClassName"]
    return context.resolve("node.k8s.io", ("RuntimeClass",), name, draft.owner) if name.text else None


def _with_policies(draft: Draft, namespace: Node, context: Context) -> Draft:
    mutations = context.once(declared_mutations)
    if not mutations:
        return draft
    from podfit.workloads.policies.applying import mutate

    annotations = [namespace["metadata"]["annotations"][key] for key in NAMESPACE_SELECTORS]
    selector = {
        entry.key.text: build(entry.values[0].text, annotation)
        for annotation in annotations
        for entry in _parse_selector(annotation)
    }
    if isinstance(runtime_class := _runtime_class(draft, context), Resource):
        selector |= runtime_class.node["scheduling"]["nodeSelector"].entries
    return mutate(draft, mutations, namespace, build(selector, draft.anchor))


def _with_namespace_selectors(pod: Pod, namespace: Node, unknowns: Sequence[Label]) -> Pod:
    placement = pod.placement
    if unknowns:
        placement = replace(placement, unknowns=(*placement.unknowns, *unknowns))
    for key in NAMESPACE_SELECTORS:
        if annotation := namespace["metadata"]["annotations"][key]:
            placement = _with_selector(placement, _parse_selector(annotation), "its Namespace")
    return pod if placement is pod.placement else replace(pod, placement=placement)


def _with_automatic_tolerations(pod: Pod, spec: Node, provider: str) -> Pod:
    """Add the tolerations that the provider and the DaemonSet controller give a pod."""
    added = list(added_tolerations(provider, pod.placement))
    if pod.daemon:
        added += _DAEMON_TOLERATIONS
        if spec["hostNetwork"].is_true:
            added.append(_HOST_NETWORK_TOLERATION)
    if not added:
        return pod
    return replace(pod, placement=replace(pod.placement, tolerations=(*pod.placement.tolerations, *added)))


def _validated(draft: Draft, context: Context, runtime_class: Resource | Unresolved | None = None) -> Pod:
    """Read the pod, and record the first reason for which the API server would refuse it."""
    pod, spec, owner = read_pod(draft), draft.spec, draft.owner
    is_built_in = "." not in owner.group
    kubernetes = kubernetes_behaviour(context.cluster.kubernetes)
    tolerations = spec["tolerations"].items
    refusal = next(invalid_values(spec, tolerations, kubernetes), None)
    scheduling = runtime_class.node["scheduling"] if isinstance(runtime_class, Resource) else None
    # A Pod is validated after admission. A built-in kind's template is also validated as written.
    if refusal and scheduling and (owner.kind == "Pod" or not is_built_in):
        remaining = _without_redundant([*tolerations, *scheduling["tolerations"].items])
        refusal = next(invalid_values(spec, remaining, kubernetes), None)
    if is_built_in:
        refusal = next(wrong_types(spec), refusal)
    return replace(pod, placement=replace(pod.placement, refusal=refusal)) if refusal else pod


def _without_redundant(tolerations: Sequence[Node]) -> list[Node]:
    """Drop each toleration that another covers, even an invalid one, as merging in a RuntimeClass does."""
    kept: list[Node] = []
    for position, toleration in enumerate(tolerations):
        if any(_covers(earlier, toleration) for earlier in kept):
            continue
        later_covering = (later for later in tolerations[position + 1 :] if _covers(later, toleration))
        if all(later.plain() == toleration.plain() for later in later_covering):
            kept.append(toleration)
    return kept


def _covers(wide_node: Node, narrow_node: Node) -> bool:
    """Tell whether the first toleration tolerates everything that the second does."""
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
    """Return the pod's Namespace, or null if the project has none or equally near ones disagree.

    If one of those that disagree has a node selector, the list holds a label for it.
    """
    name = draft.owner.namespace
    # A project may have thousands of releases without a chart, and the look-up renders other apps.
    if draft.owner.role == "values" and not context.index.units(("Namespace",), "node-selector"):
        name = ""
    namespaces = context.index.find("", ("Namespace",), name, draft.owner, context.unit) if name else []
    metadatas = [namespace.node["metadata"] for namespace in namespaces]
    settings = [picked(metadata, ("labels", "annotations")).plain() for metadata in metadatas]
    if namespaces and all(other == settings[0] for other in settings):
        return namespaces[0].node, []
    selectors = (metadata["annotations"][key] for metadata in metadatas for key in NAMESPACE_SELECTORS)
    selector = next(filter(None, selectors), None)
    unknowns = [selector.label(f'several Namespaces are called "{name}"')] if selector else []
    return build(None, draft.anchor), unknowns


def _parse_selector(annotation: Node) -> Iterable[Requirement]:
    """Read a Namespace's selector, which has the form `KEY=VALUE,KEY=VALUE`."""
    for pair in annotation.text.split(","):
        key, equals, value = pair.partition("=")
        if equals:
            wanted = replace(annotation.value, text=value.strip())
            yield Requirement(replace(annotation.value, text=key.strip()), "In", (wanted,))


def _with_selector(placement: Placement, selector: Iterable[Requirement], source: str) -> Placement:
    """Add these selector entries. Admission refuses a pod that has another value for one of them."""
    by_key = {requirement.key.text: requirement for requirement in placement.selector}
    refusal = placement.refusal
    for added in selector:
        existing = by_key.setdefault(added.key.text, added)
        wanted, written = added.values[0], existing.values[0]
        if existing.known and added.known and written.text != wanted.text:
            message = f"admission refuses the pod: {source} sets {added.key.text}={wanted.text}"
            refusal = refusal or Label(written.span, message)
        elif not existing.known:
            by_key[added.key.text] = added
    return replace(placement, selector=tuple(by_key.values()), refusal=refusal)


def _with_runtime_class(pod: Pod, name: Node, runtime_class: Resource | Unresolved) -> Pod:
    placement = pod.placement
    if isinstance(runtime_class, Unresolved):
        unknowns = (*placement.unknowns, Label(runtime_class.span, runtime_class.reason))
        # Its handler is not known, so its name has to do; and a parameter may be any class.
        hyper_v = name.value if _is_hyper_v(name.text) or has_placeholder(name.text) else None
        return replace(
            pod,
            placement=replace(placement, unknowns=unknowns, may_select_more=True, may_tolerate_more=True),
            hyper_v=hyper_v,
        )
    scheduling = read_placement(picked(runtime_class.node["scheduling"], ("nodeSelector", "tolerations")))
    placement = replace(
        _with_selector(placement, scheduling.selector, f'the RuntimeClass "{name.text}"'),
        tolerations=(*placement.tolerations, *scheduling.tolerations),
        unknowns=(*placement.unknowns, *scheduling.unknowns),
        may_tolerate_more=placement.may_tolerate_more or scheduling.may_tolerate_more,
    )
    return replace(
        pod,
        placement=placement,
        hyper_v=name.value if _is_hyper_v(runtime_class.node["handler"].text) else None,
    )


def _is_hyper_v(handler: str) -> bool:
    return "hyperv" in handler.lower().replace("-", "")
