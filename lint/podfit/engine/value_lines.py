"""Adds the lines of a chart's values to the findings on a rendered object."""

from collections.abc import Iterator, Sequence

from podfit.engine.findings import distinct_labels
from podfit.model.finding import Finding
from podfit.model.observation import Observation, ValuesPlacement
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.rules import all_rules
from podfit.syntax.resource import Resource

# One line of a template may write a whole block. Of a larger one, it cannot be told which part is meant.
_MAX_BLOCK_LINES = 4


def with_value_lines(finding: Finding, resource: Resource, observations: Sequence[Observation]) -> Finding:
    """`observations` are those of the object's render."""
    related, notes = [*finding.related, *_origins_not_shown(finding, resource)], list(finding.notes)
    rule = all_rules()[finding.rule]
    if rule.collects_causes or rule.means_no_pool:
        for value in observations:
            if isinstance(value, ValuesPlacement) and resource.title in value.meant_for:
                related.append(Label(value.span, "this is meant to place it, but reaches no pod"))
                notes.append(f"{value.name} in the values reaches no pod; {value.advice}")
    if (len(related), len(notes)) == (len(finding.related), len(finding.notes)):
        return finding
    return replace(finding, related=distinct_labels(related, finding.span), notes=tuple(notes))


def _origins_not_shown(finding: Finding, resource: Resource) -> Iterator[Label]:
    """Yield the origins of the places that the finding points at without knowing their values."""
    origins_at = getattr(resource.node.source, "origins_at", None)
    if origins_at is None:
        return
    shown = set(map(_line, finding.related))
    for span in (finding.span, *(label.span for label in finding.related)):
        by_line = {_line(origin): origin for origin in origins_at(span)}
        if shown.isdisjoint(by_line) and len(by_line) <= _MAX_BLOCK_LINES:
            yield from by_line.values()


def _line(label: Label) -> tuple[str, int]:
    return label.span.path, label.span.line
