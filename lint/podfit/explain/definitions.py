"""Tasks and templates that nothing runs, and the platforms that their images share."""

from podfit.images.matching import Host, Outcome
from podfit.model.platform import Platform
from podfit.model.pod import Pod
from podfit.model.record import replace
from podfit.model.span import Span
from podfit.verdicts.model import PodVerdicts

_POSSIBLE = (Outcome.FITS, Outcome.PARTLY_KNOWN, Outcome.UNKNOWN)


class UsedDefinitions:
    """The places in definitions from which real pods are made."""

    def __init__(self) -> None:
        self._containers: set[tuple[Span, ...]] = set()
        self._ways: set[Span] = set()

    def add(self, pod: Pod) -> None:
        self._containers.add(_own_containers(pod))
        self._ways.update((pod.anchor, *(step.span for step in pod.trail)))

    def runs(self, definition: Pod) -> bool:
        own = _own_containers(definition)
        return definition.anchor in self._ways or (bool(own) and own in self._containers)


def shared_platforms(judged: PodVerdicts) -> tuple[tuple[Platform, ...], tuple[str, ...]]:
    """The platforms that none of its own images rules out, and the images that may rule out more."""
    uses = [use for use in judged.uses if not use.container.injection] or judged.uses
    offered = {
        replace(platform, os_version=platform.build)
        for use in uses
        if use.image.evidence
        for platform in use.image.evidence.platforms
    }
    candidates = [platform for platform in offered if platform.architecture] or offered
    shared = sorted(
        platform
        for platform in candidates
        if all(use.image.on(Host(platform, pull_only=use.pull_only)).outcome in _POSSIBLE for use in uses)
    )
    unknown = (
        use.name
        for use in uses
        if not use.image.evidence
        or any(not one.architecture for one in use.image.evidence.platforms)
        or any(use.image.on(Host(platform)).outcome in _POSSIBLE[1:] for platform in shared)
    )
    return tuple(shared), tuple(dict.fromkeys(unknown))


def _own_containers(pod: Pod) -> tuple[Span, ...]:
    return tuple(container.span for container in pod.containers if not container.injection)
