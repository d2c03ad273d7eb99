"""Reads policies in CEL. They are never applied, but their text shows which fields they set."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from podfit.project.units import Unit
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.policies import CEL_KINDS
from podfit.workloads.policies.effects import ANY, NEW, Effect
from podfit.workloads.policies.mutation import Mutation, declared
from podfit.workloads.policies.request import Match, Request, all_of, any_of, matches
from podfit.workloads.policies.resource_rules import is_covered, is_selected

_KUBERNETES_GROUP = "admissionregistration.k8s.io"
_LITERAL_NAME = re.compile(r"""\bname["']?\s*:\s*["']([\w-]+)["']""")
_COMPUTED_NAME = re.compile(r"""\bname["']?\s*:\s*\w+\.name\b|/image["']""")
_SELECTOR_KEY = re.compile(r"""["']([\w.-]{1,253}/[\w.-]{1,63})["']\s*:|/nodeSelector/([\w.~-]+)""")


def read(units: Sequence[Unit], context: Context) -> Iterator[Mutation]:
    all_bindings = list(context.index.all(_KUBERNETES_GROUP, ("MutatingAdmissionPolicyBinding",)))
    for policy in declared(units, (_KUBERNETES_GROUP, "policies.kyverno.io"), CEL_KINDS):
        resource = policy.resource
        specs = (binding.node["spec"] for binding in all_bindings)
        bindings = [spec["matchResources"] for spec in specs if spec["policyName"].text == resource.name]
        if effects := frozenset(_effects(resource.node["spec"])):
            yield Mutation(label=policy.label, effects=effects, matches=partial(_matches, resource, bindings))


def _effects(spec: Node) -> Iterator[Effect]:
    parts = [item[key] for item in spec["mutations"].items for key in ("applyConfiguration", "jsonPatch")]
    text = "\n".join(part["expression"].text for part in (*parts, *spec["variables"].items))

    def sets(field: str) -> bool:
        """A field is set as the key of an object, or as a step of a JSON patch's path."""
        return re.search(rf"""(?<![.\w]){field}["']?\s*:|/{field}["'/]""", text) is not None

    picks_node = sets("runtimeClassName") or sets("nodeName")
    if picks_node or sets("tolerations"):
        yield Effect("tolerations")
    if picks_node or sets("nodeSelector") or sets("nodeAffinity"):
        yield Effect("selection")
    # A policy with a condition most likely leaves the pod's own choice alone.
    if sets("nodeSelector") and not (spec["matchConditions"].items or "?" in text):
        for key, step in _SELECTOR_KEY.findall(text):
            yield Effect("selection", key or step.replace("~1", "/"), "nodeSelector")
    if sets("image"):
        names = [ANY] if _COMPUTED_NAME.search(text) else _LITERAL_NAME.findall(text) or [NEW]
        yield from (Effect("images", name) for name in names)


def _matches(policy: Resource, bindings: list[Node], request: Request) -> Match:
    constraints = policy.node["spec"]["matchConstraints"]
    if not constraints["resourceRules"].items:
        return False
    in_scope = not policy.kind.startswith("Namespaced") or matches(
        policy.namespace or "default", request.namespace_name
    )
    # A binding that is not in the project may still be in the cluster.
    is_bound = any_of(_allows(binding, request) for binding in bindings) if bindings else None
    return all_of((in_scope, _allows(constraints, request), is_bound))


def _allows(constraints: Node, request: Request) -> Match:
    rules = constraints["resourceRules"]
    if rules.items and not is_covered(rules, request):
        return False
    excluded = constraints["excludeResourceRules"]
    if is_covered(excluded, request) and not any(rule["resourceNames"] for rule in excluded.items):
        return False
    return is_selected(constraints, request)
