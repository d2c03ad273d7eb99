"""From the calls of one run to its distinct pods."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from podfit.model.observation import Observation, Unresolved
from podfit.model.record import Record
from podfit.syntax.allowance import POD_COST, spend
from podfit.syntax.limits import MAX_PODS
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.argo.helpers import agent_pod, collector_pod, is_collected
from podfit.workloads.argo.manifests import created
from podfit.workloads.argo.pods import template_pod
from podfit.workloads.argo.restrictions import limits, lookups
from podfit.workloads.argo.run import Call, Run
from podfit.workloads.argo.tags import has_tag, short_name
from podfit.workloads.argo.templates import AGENT_TYPES, SCHEDULING_FIELDS
from podfit.workloads.draft import Draft, Product

_LONGEST_VALUE_IN_A_NAME = 40


class _Variant(Record):
    call: Call
    draft: Draft
    # The inputs and items that went into the pod.
    values: dict[str, str]


class _Memo:
    """Knows whether a call can only give what an earlier one gave: it agrees on every name that was read."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, dict[tuple[str, ...], set[Hashable]]] = defaultdict(dict)

    def has(self, call: Call) -> bool:
        return any(_values(call, names) in seen for names, seen in self._seen[_key(call)].items())

    def add(self, call: Call) -> None:
        names = tuple(sorted(call.scope.asked))
        self._seen[_key(call)].setdefault(names, set()).add(_values(call, names))


def products(run: Run, walk: Iterable[Call | Unresolved]) -> Iterator[Product]:
    variants: dict[Node, dict[str, _Variant]] = defaultdict(dict)
    observations: dict[Observation, None] = {}
    for_agent: list[Call] = []
    for_collector: list[Call] = []
    memo, count = _Memo(), 0
    for call in walk:
        if isinstance(call, Unresolved):
            observations[call] = None
        elif call.type in AGENT_TYPES:
            for_agent.append(call)
        elif not memo.has(call):
            if (count := count + 1) > MAX_PODS:
                reason = f"the workflow has more than {MAX_PODS} different pods; the rest were not checked"
                observations[Unresolved(run.owner.name_node.span, reason)] = None
                break
            for product in _expand_call(run, call, variants[call.written]):
                if isinstance(product, Resource):
                    yield product
                else:
                    observations[product] = None
            memo.add(call)
            for_collector += [call] if is_collected(run, call) else []
    for siblings in variants.values():
        yield from _told_apart(list(siblings.values()))
    if for_agent:
        yield from agent_pod(run, for_agent)
    if for_collector:
        yield collector_pod(run, for_collector)
    yield from observations


def _expand_call(run: Run, call: Call, siblings: dict[str, _Variant]) -> Iterator[Resource | Observation]:
    """Adds the call's pod to its template's others, and yields all else that comes of it."""
    spend(POD_COST)
    draft = template_pod(run, call)
    draft.lookups = lookups(run, draft)
    known = call.scope.locals
    values = {short_name(name): known[name].text for name in sorted(call.scope.asked) if known.get(name)}
    identity = repr((draft.spec.plain(), draft.metadata.plain()))
    if identity not in siblings or (siblings[identity].draft.runtime_unknowns and not draft.runtime_unknowns):
        siblings[identity] = _Variant(call, draft, values)
    yield from limits(run, call, draft)
    if call.type == "resource":
        yield from created(run, call)


def _key(call: Call) -> Hashable:
    return call.written, call.library, _placing_boundary(call), bool(call.runtime_unknowns)


def _placing_boundary(call: Call) -> Node | None:
    return call.boundary if any(name in call.boundary for name in SCHEDULING_FIELDS) else None


def _values(call: Call, names: Sequence[str]) -> Hashable:
    found = (scope.locals.get(name) for name in names for scope in (call.scope, call.pod_scope))
    return tuple(value.text if value else None for value in found)


def _told_apart(siblings: Sequence[_Variant]) -> Iterator[Draft]:
    """The pods of one template, each named after what sets it apart."""
    first = siblings[0]
    differing = {name for one in siblings for name, _ in one.values.items() ^ first.values.items()}
    boundaries_differ = len({_placing_boundary(one.call) for one in siblings}) > 1
    # One selector in the template cannot stand in for different inherited ones.
    sites_differ = any(one.draft.site != first.draft.site for one in siblings)
    for one in siblings:
        marks = [f"{name}={_short(value)}" for name, value in one.values.items() if name in differing]
        if boundaries_differ and (boundary := one.call.boundary["name"].text):
            marks.append(f"in {boundary}")
        if marks:
            one.draft.name += f"({', '.join(marks)})"
        if sites_differ:
            one.draft.site = None
        yield one.draft


def _short(value: str) -> str:
    line = "?" if has_tag(value) else " ".join(value.split())
    return line if len(line) <= _LONGEST_VALUE_IN_A_NAME else "..." + line[3 - _LONGEST_VALUE_IN_A_NAME :]
