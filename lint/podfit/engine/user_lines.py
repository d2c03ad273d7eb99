"""Moves findings and gaps out of sources, since nobody can edit a source or put a comment into it.

Each goes to the user's value or patch that causes it, else to the line that names or deploys the source.
"""

from collections.abc import Iterable, Iterator, Sequence

from podfit.engine.findings import distinct_labels
from podfit.engine.severity import weigh_foreign_text
from podfit.model.finding import Finding
from podfit.model.observation import Observation, Skipped, Unparsable, Unresolved, ValuesPlacement
from podfit.model.pod import Pod
from podfit.model.record import replace
from podfit.model.source_paths import is_in_source
from podfit.model.span import Label, Span, Value
from podfit.project.units import FileUnit, Unit
from podfit.syntax.resource import Resource


def place_of(pod: Pod) -> Span:
    """Return the line of the user's that stands for a pod."""
    spans = (pod.anchor, *(step.span for step in reversed(pod.trail)))
    own = [span for span in spans if not is_in_source(span.path)]
    if is_in_source(pod.anchor.path):
        return next(iter(own), pod.anchor)
    # The anchor may lie in a definition that many runs share, so the run's own line is taken.
    return next((span for span in own if span.path in pod.owner_files), pod.anchor)


def value_line(at: Value | Span) -> Span | None:
    """Return the first line of the user's that sets a value."""
    spans = (at.span, *(origin.span for origin in at.origins)) if isinstance(at, Value) else (at,)
    return next((span for span in spans if not is_in_source(span.path)), None)


class UserLines:
    """Knows the lines of the user's files that one unit is made from."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        objects = (deployer for deployer in unit.deployers if deployer.identity)
        self._way = [Label(deployer.span, f"this deploys {deployer.name}") for deployer in objects]

    def pod(self, pod: Pod) -> Pod:
        """Return the pod with a trail that starts in the user's files."""
        if not is_in_source(pod.anchor.path):
            return pod
        known = {step.span for step in pod.trail}
        trail = (*(step for step in self._way if step.span not in known), *pod.trail)
        if all(is_in_source(step.span.path) for step in trail):
            trail = (Label(self._entry(()), "this leads to it"), *trail)
        return replace(pod, trail=trail)

    def finding(self, finding: Finding, resource: Resource | None = None, pod: Pod | None = None) -> Finding:
        """Return the finding on a line of the user's. It may be about an object, and a pod of that."""
        anchor = pod.anchor if pod else resource.name_node.span if resource else finding.span
        in_source = next((span for span in (anchor, finding.span) if is_in_source(span.path)), None)
        if in_source is None:
            return finding
        trail = (*self._way, *(pod.trail if pod else resource.trail if resource else ()))
        subject = pod.name if pod else resource.title if resource else "that file"
        finding = replace(finding, in_source=in_source)
        related = (*finding.related, *self._way)
        is_foreign_object = resource is not None and is_in_source(resource.path)
        advice = [self._advice(subject, resource.path)] if resource and is_foreign_object else []
        if is_in_source(finding.span.path):
            advice = advice or [_foreign_text(finding.span.path, is_in_object=resource is not None)]
            written = Label(finding.span, finding.label or "it is written here")
            primary = next(self._causes(finding, trail), None)
            if primary is None:
                primary = Label(self._entry(trail), f"this brings in {subject}")
                if not is_in_source(anchor.path):
                    primary = Label(anchor, f"{subject} gets it from a source")
                finding = weigh_foreign_text(finding)
            finding = replace(finding, span=primary.span, label=primary.message)
            related = (written, *related)
        return replace(
            finding, related=distinct_labels(related, finding.span), notes=(*finding.notes, *advice)
        )

    def observations(
        self, observations: Iterable[Observation], resource: Resource | None = None
    ) -> Iterator[Observation]:
        """Leave out what is no news in other people's files, and put each gap on a line of the user's."""
        trail = resource.trail if resource else ()
        for seen in observations:
            if isinstance(seen, Unresolved):
                span, reason = self._moved(seen.span, seen.reason, trail)
                yield replace(seen, span=span, reason=reason)
            elif isinstance(seen, Skipped):
                if not (is_in_source(seen.path) or is_in_source(seen.place.path)):
                    yield seen
                elif seen.render or seen.cause:
                    yield self._gap(seen)
            elif not (isinstance(seen, ValuesPlacement) and is_in_source(seen.span.path)):
                yield seen

    def unparsable(self, part: Unparsable) -> Unparsable:
        return Unparsable(*self._moved(part.span, part.reason, ()))

    def _gap(self, skip: Skipped) -> Skipped:
        span, reason = self._moved(skip.place, skip.reason, ())
        # A render's reason names its chart or folder, and has no line to add.
        return replace(
            skip, path=span.path, span=span, reason=skip.reason if skip.render and not skip.span else reason
        )

    def _moved(self, span: Span, reason: str, trail: Sequence[Label]) -> tuple[Span, str]:
        if not is_in_source(span.path):
            return span, reason
        return self._entry((*self._way, *trail)), f"{reason} (in {span.path}:{span.line})"

    def _causes(self, finding: Finding, trail: Sequence[Label]) -> Iterator[Label]:
        """Yield the related lines that are the unit's own values and patches."""
        unit, steps = self._unit, {step.span for step in trail}
        for label in finding.related:
            path = label.span.path
            is_own = path in unit.inputs or path in unit.deployed_through
            if is_own and not is_in_source(path) and label.span not in steps:
                yield label

    def _entry(self, trail: Sequence[Label]) -> Span:
        """Return the last line of the user's on the way into the source."""
        unit = self._unit
        spans = (*(step.span for step in reversed(trail)), unit.app.span if unit.app else Span(unit.path))
        return next((span for span in spans if not is_in_source(span.path)), spans[-1])

    def _advice(self, subject: str, path: str) -> str:
        is_chart = "/templates/" in path and not isinstance(self._unit, FileUnit)
        means = "the chart's values, or with a patch" if is_chart else "a patch"
        return f"{subject} comes from {path}, so change it through {means}"


def _foreign_text(path: str, is_in_object: bool) -> str:
    step = "override what it sets" if is_in_object else "tell its authors"
    return f"{path} is part of a source, so {step}, or take another version"
