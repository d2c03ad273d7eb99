"""Tells which parts of a unit are missing because a source is not on this machine, or did not render."""

from collections.abc import Iterable, Iterator, Sequence

from podfit.files.files import Files
from podfit.model.observation import Observation, Skipped, Unresolved
from podfit.model.source import MissingSource
from podfit.model.source_paths import is_in_source
from podfit.project.units import Unit


def missing_sources_in(observations: Iterable[Observation], files: Files) -> Iterator[Skipped]:
    """Yield a gap for each reference, such as a Tekton resolver's, that leads to a missing source."""
    for seen in observations:
        if isinstance(seen, Unresolved) and seen.source:
            try:
                files.sources.folder(seen.source)
            except MissingSource as missing:
                path = seen.span.path
                yield Skipped(path, seen.reason, cause=missing.cause, span=seen.span, source=seen.source)


def lacks_source(skips: Sequence[Skipped], unit: Unit) -> bool:
    """Return whether a source, or a part of one, went unjudged."""
    if any(skip.source for skip in skips):
        return True
    return any(skip.cause for skip in skips) and any(map(is_in_source, unit.inputs))
