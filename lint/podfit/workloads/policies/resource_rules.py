"""Matches the `rules` and selectors of admissionregistration.k8s.io, which Kyverno's CEL policies share."""

from podfit.syntax.tree import Node
from podfit.workloads.policies.request import Match, Request, all_of, matches_any, texts


def is_covered(rules: Node, request: Request) -> bool:
    """Tell whether one of the rules covers the creation of this object."""
    plural = f"{request.kind.lower()}s"
    return any(
        not {request.group, "*"}.isdisjoint(texts(rule["apiGroups"]))
        and not {plural, "*", "*/*"}.isdisjoint(texts(rule["resources"]))
        and not {"CREATE", "*"}.isdisjoint(texts(rule["operations"]))
        and rule["scope"].text != "Cluster"
        and matches_any(texts(rule["resourceNames"]) or ["*"], request.name) is not False
        for rule in rules.items
    )


def is_selected(holder: Node, request: Request) -> Match:
    """Evaluate the `namespaceSelector` and `objectSelector` of a webhook, a policy or a binding."""
    return all_of(
        (
            request.namespace_has_labels(holder["namespaceSelector"]),
            request.has_labels(holder["objectSelector"]),
        )
    )
