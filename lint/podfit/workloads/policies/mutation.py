"""Defines what each reader of policies yields, and finds their objects."""

from collections.abc import Callable, Iterable, Sequence

from podfit.model.record import Record
from podfit.model.source_paths import is_in_source
from podfit.model.span import Label, Span
from podfit.project.units import Unit
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.policies.effects import Effect
from podfit.workloads.policies.request import Match, Request

# This returns a copy of a policy's value that stands on the pod, and names the policy as its origin.
Adopt = Callable[[Node], Node]


class Mutation(Record, eq=False, order=False, kw_only=True):
    """One rule of a policy, or one webhook."""

    # The message can be the subject of a sentence, such as 'the ClusterPolicy "arm"'.
    label: Label
    effects: frozenset[Effect]
    matches: Callable[[Request], Match]
    # This returns the changed object, or raises UndecidedError. It is None if podfit cannot apply the rule.
    apply: Callable[[Request, Adopt], Node] | None = None
    # It is written for pods, and Kyverno also applies it to the templates of these kinds.
    autogen_kinds: tuple[str, ...] = ()


class Declared(Record, eq=False, order=False):
    """An object that configures admission."""

    resource: Resource
    # This is a line of the user's: the object's name, or else what deploys it.
    span: Span
    # The project has other versions of it, so which one the cluster gets is not known.
    is_disputed: bool

    @property
    def label(self) -> Label:
        return Label(self.span, f'the {self.resource.kind} "{self.resource.name}"')


def declared(units: Iterable[Unit], groups: Sequence[str], kinds: Sequence[str]) -> list[Declared]:
    """Return the distinct objects of these kinds, by kind and name."""
    versions: dict[tuple[str, str, str], dict[str, tuple[Resource, Span]]] = {}
    for unit in units:
        for resource in unit.load().resources:
            if resource.kind in kinds and resource.group in groups and resource.role != "patch":
                is_namespaced = resource.kind == "Policy" or resource.kind.startswith("Namespaced")
                key = (resource.kind, resource.namespace if is_namespaced else "", resource.name)
                content = repr((resource.node["spec"] or resource.node["webhooks"]).plain())
                versions.setdefault(key, {}).setdefault(content, (resource, _user_line(resource, unit)))
    return [
        Declared(resource, span, is_disputed=len(versions[key]) > 1)
        for key in sorted(versions)
        for resource, span in versions[key].values()
    ]


def _user_line(resource: Resource, unit: Unit) -> Span:
    spans = (resource.name_node.span, *(deployer.span for deployer in unit.deployers))
    return next((span for span in spans if not is_in_source(span.path)), Span(unit.path))
