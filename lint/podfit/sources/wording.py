"""Words what `podfit update` and `podfit fetch` print. The caller makes the lines safe for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from podfit.model.source import LockedSource, Source
from podfit.model.span import Span
from podfit.report.phrases import counted, shared_error
from podfit.snapshot.output import event_line, platform_names
from podfit.sources.bumps import Bump, PodChange

_SHORT_DIGITS = 12
_NAMED_PODS = 3


def entry_line(word: str, locked: LockedSource) -> str:
    pinned = _pinned(locked)
    return event_line(word, locked.source, "" if pinned == locked.source.constraint else pinned)


def bump_lines(bumps: Sequence[Bump], changes: Mapping[Bump | None, Sequence[PodChange]]) -> list[str]:
    """Return each bump with its pods. Those that cost a pod something come last, where the reader looks."""
    lines = []
    for bump in sorted(bumps, key=lambda bump: any(map(is_loss, changes.get(bump, ())))):
        lines.append(event_line("bumped", bump.new.source.url, _step(bump)))
        lines += _pod_lines(changes.get(bump, ()))
    if untraced := changes.get(None):
        lines += ["These bumps also change:", *_pod_lines(untraced)]
    return lines


def is_loss(change: PodChange) -> bool:
    return bool(_losses(change))


def failure_lines(failures: Mapping[Source, str], places: Mapping[Source, Span]) -> list[str]:
    """Return the errors. A cause that several sources share, such as a host that is down, is said once."""
    by_message: dict[str, list[Source]] = {}
    for source in sorted(failures, key=str):
        by_message.setdefault(failures[source], []).append(source)
    lines = []
    for message, sources in by_message.items():
        named = [f"{places[source].path}:{places[source].line}: {source}" for source in sources]
        lines += shared_error(message, "source", named, "podfit check --verbose")
    return lines


def count_phrases(counts: Mapping[str, int]) -> list[str]:
    return [f"{number} {words}" for words, number in counts.items() if number]


def _pinned(locked: LockedSource) -> str:
    return locked.pin.version or _short(locked)


def _short(locked: LockedSource) -> str:
    algorithm, colon, digits = locked.pin.revision.rpartition(":")
    return f"{algorithm}{colon}{digits[:_SHORT_DIGITS]}"


def _step(bump: Bump) -> str:
    old, new = bump.old, bump.new
    if old.source != new.source and not (old.pin.version and new.pin.version):
        return f"{old.source.constraint or _pinned(old)} -> {new.source.constraint or _pinned(new)}"
    if _pinned(old) != _pinned(new):
        return f"{_pinned(old)} -> {_pinned(new)}"
    return f"{_pinned(new)} has other content than before"


def _pod_lines(changes: Sequence[PodChange]) -> Iterator[str]:
    """The releases of one chart often change alike, and are then listed together."""
    by_details: dict[tuple[str, ...], list[str]] = {}
    for change in changes:
        by_details.setdefault(tuple(_details(change)), []).append(change.title)
    for details, titles in by_details.items():
        more = f" and {counted(len(titles) - _NAMED_PODS, 'more pod')}" if titles[_NAMED_PODS:] else ""
        yield f"  {', '.join(titles[:_NAMED_PODS])}{more}"
        yield from (f"    {detail}" for detail in details)


def _details(change: PodChange) -> Iterator[str]:
    old, new = change.old, change.new
    if new is None:
        yield "no longer judged; `podfit check` says why" if change.is_hidden else "removed"
        return
    if old is None:
        yield "not rendered with the old content" if change.is_hidden else "new"
    dropped, added = (old.images - new.images, new.images - old.images) if old else (frozenset(), new.images)
    if dropped and added:
        yield f"image {_listed(dropped)} -> {_listed(added)}"
    elif dropped or added:
        yield f"{'image' if added else 'no longer has the image'} {_listed(dropped | added)}"
    if old and old.platforms is not None and new.platforms is not None:
        if gained := new.platforms - old.platforms:
            yield f"gained {platform_names(sorted(gained))}"
    elif added and new.platforms is not None:
        yield f"built for {platform_names(sorted(new.platforms)) if new.platforms else 'no one platform'}"
    elif added:
        yield "its platforms are not known"
    if old and (pools := new.reached - old.reached):
        yield f"can now land on {_listed(pools)}"
    yield from _losses(change)


def _losses(change: PodChange) -> list[str]:
    old, new, losses = change.old, change.new, list[str]()
    if (
        old
        and new
        and old.platforms
        and new.platforms is not None
        and (lost := old.platforms - new.platforms)
    ):
        losses.append(f"LOST {platform_names(sorted(lost))}")
    if old and new and (pools := old.reached - new.reached):
        losses.append(f"can no longer land on {_listed(pools)}")
    if new and not change.is_hidden and (pools := new.failing - (old.failing if old else frozenset())):
        losses.append(f"now FAILS on {_listed(pools)}; `podfit check` says why")
    return losses


def _listed(names: frozenset[str]) -> str:
    return ", ".join(sorted(names))
