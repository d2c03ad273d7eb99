"""Tells which sources a unit uses, and which of them it lacks."""

from collections.abc import Iterable, Iterator, Sequence

from podfit.engine.result import UnitResult
from podfit.files.files import Files
from podfit.model.observation import Observation, Skipped, Unresolved
from podfit.model.pod import Pod
from podfit.model.source import MissingSource
from podfit.model.source_paths import is_in_source
from podfit.project.units import Unit


def uses_source(unit: Unit, result: UnitResult) -> bool:
    """Return whether the unit is made from a source, or would be if that were on the machine."""
    return (
        any(map(is_in_source, unit.inputs | unit.deployed_through))
        or any(entry.source for entry in result.not_checked)
        or bool(result.source_files)
    )


def source_files_of(pod: Pod) -> Iterator[str]:
    """Yield the files of sources in which a part of the pod is written."""
    spans = (pod.anchor, *(step.span for step in pod.trail), *(part.image.span for part in pod.containers))
    return (span.path for span in spans if is_in_source(span.path))


def missing_sources_in(observations: Iterable[Observation], files: Files) -> Iterator[Skipped]:
    """Yield a gap for each reference, such as a Tekton resolver's, that leads to a missing source."""
    for seen in observations:
        if isinstance(seen, Unresolved) and seen.source:
            try:
                files.sources.folder(seen.source)
            except MissingSource as missing:
                # `--locked` passes over references, unless the lock promises what they lead to.
                is_promised = missing.cause == "not-fetched"
                yield Skipped(
                    seen.span.path,
                    seen.reason,
                    render=is_promised,
                    cause=missing.cause,
                    span=seen.span,
                    source=seen.source,
                )


def lacks_source(skips: Sequence[Skipped], unit: Unit) -> bool:
    """Return whether a source, or a part of one, went unjudged."""
    if any(skip.source for skip in skips):
        return True
    return any(skip.cause for skip in skips) and any(map(is_in_source, unit.inputs))
