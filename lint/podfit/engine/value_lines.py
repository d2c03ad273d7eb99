"""Adds the lines of a chart's values to the findings on a rendered object."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from podfit.engine.findings import distinct_labels
from podfit.model.finding import Finding
from podfit.model.observation import Observation, ValuesPlacement
from podfit.model.record import replace
from podfit.model.span import Label, Span
from podfit.rules import all_rules
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

# One line of a template may write a whole block. Of a larger one, it cannot be told which part is meant.
_MAX_BLOCK_LINES = 4


def _line(label: Label) -> tuple[str, int]:
    return label.span.path, label.span.line


class ValueLines:
    """Serves one object. It does no work unless that has a finding."""

    def __init__(self, resource: Resource, observations: Sequence[Observation]) -> None:
        self._resource = resource
        self._observations = observations

    def added_to(self, finding: Finding) -> Finding:
        related, notes = list(finding.related), list(finding.notes)
        if hasattr(self._resource.node.source, "trace"):
            shown = set(map(_line, related))
            for span in (finding.span, *(label.span for label in finding.related)):
                origins = self._origins_at(span)
                # A finding that knows its value has shown the right line of the block already.
                if shown.isdisjoint(map(_line, origins)):
                    related += origins if len(origins) <= _MAX_BLOCK_LINES else ()
        rule = all_rules()[finding.rule]
        if rule.collects_causes or rule.means_no_pool:
            for value in self._unread_values():
                related.append(Label(value.span, "this is meant to place it, but reaches no pod"))
                notes.append(f"{value.name} in the values reaches no pod; {value.advice}")
        return replace(finding, related=distinct_labels(related, finding.span), notes=tuple(notes))

    def _unread_values(self) -> Iterator[ValuesPlacement]:
        for value in self._observations:
            if isinstance(value, ValuesPlacement) and self._resource.title in value.meant_for:
                yield value

    def _origins_at(self, span: Span) -> list[Label]:
        origins = (origin for node in self._nodes_by_span.get(span, ()) for origin in node.origins)
        return list({_line(origin): origin for origin in origins}.values())

    @cached_property
    def _nodes_by_span(self) -> dict[Span, list[Node]]:
        """Return the scalars by their own span, and by that of their key."""
        nodes: dict[Span, list[Node]] = defaultdict(list)
        pending = [self._resource.node["spec"]]
        while pending:
            node = pending.pop()
            pending += (*node.items, *node.entries.values())
            for item in node.items:
                if item.text:
                    nodes[item.span].append(item)
            # A finding stands on a name for want of a better place, not because of its value.
            for key, value in node.entries.items():
                if value.text and key != "name":
                    for span in {node.keys[key].span, value.span}:
                        nodes[span].append(value)
        return nodes
