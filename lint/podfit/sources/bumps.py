"""Finds the sources that have moved to another version, and what that does to the pods."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from podfit.engine.checker import Checker
from podfit.engine.views import CheckResult
from podfit.files.files import Files
from podfit.files.source_lock import LOCK_NAME, Lock, encode_lock
from podfit.model.platform import Platform
from podfit.model.record import Record, replace
from podfit.model.source import LockedSource, Source
from podfit.model.source_paths import stored_folder
from podfit.snapshot.changes import comparable
from podfit.sources.demand import source_folders_of
from podfit.syntax.text import TextFile
from podfit.verdicts.model import PodVerdicts

# These are the titles of a pod's app and of the pod itself.
PodKey = tuple[str, str]


class Bump(Record):
    """If the user has edited the constraint, the two entries are of different sources."""

    old: LockedSource
    new: LockedSource


class PodState(Record):
    images: frozenset[str]
    # All of its images are built for these. It is None unless the snapshot has them all.
    platforms: frozenset[Platform] | None
    # It can land on these declared pools, and has an error on those.
    reached: frozenset[str]
    failing: frozenset[str]
    source_folders: frozenset[str]


class Pods(Record):
    states: Mapping[PodKey, PodState]
    # These apps are not wholly rendered, and may have more pods.
    apps_with_gaps: frozenset[str]


class PodChange(Record):
    title: str
    # A pod that comes or goes with the bump lacks one side.
    old: PodState | None
    new: PodState | None
    # The side that it lacks could not be rendered, so it may be there after all.
    is_hidden: bool


def find_bumps(before: Lock, after: Lock, unused: Collection[Source]) -> list[Bump]:
    """Pair each refreshed entry with its old one, and each added entry with an unused one of its URL."""
    bumps = []
    for source, new in sorted(after.items()):
        retired = [before[other] for other in unused if other.url == source.url and other in before]
        old = before.get(source) or _predecessor(new, retired)
        if old and (old != new if old.source == source else old.content != new.content):
            bumps.append(Bump(old, new))
    return bumps


def _predecessor(new: LockedSource, retired: Sequence[LockedSource]) -> LockedSource | None:
    """Old entries pile up until they are pruned, and the latest one below the new one is the likeliest."""
    alike = [old for old in retired if old.source.kind == new.source.kind]
    lower = [old for old in alike if _order(old) <= _order(new)]
    return max(lower, key=_order) if lower else min(alike, key=_order, default=None)


def _order(locked: LockedSource) -> tuple[list[tuple[int, str]], Source]:
    numbers = re.findall("[0-9]+", locked.pin.version or locked.source.constraint)
    return [(len(number), number) for number in numbers], locked.source


def pods_before(checker: Checker, paths: list[str] | None, lock: Lock, bumps: Sequence[Bump]) -> Pods:
    """Return the pods that today's files would give with the old content of these sources."""
    files = checker.project.files
    old = {bump.new.source: replace(bump.old, source=bump.new.source) for bump in bumps}
    with _laid_over(files, {**lock, **old}):
        return pods_of(checker.run(paths, with_verdicts=True))


@contextmanager
def _laid_over(files: Files, lock: Lock) -> Iterator[None]:
    files.set_buffer(LOCK_NAME, TextFile(LOCK_NAME, encode_lock(lock).decode()))
    try:
        yield
    finally:
        files.set_buffer(LOCK_NAME, None)


def pods_of(result: CheckResult) -> Pods:
    """Pods of one name in one app, such as the steps of a matrix, count as one."""
    grouped: dict[PodKey, tuple[list[PodVerdicts], set[str]]] = {}
    with_gaps = set()
    for checked in result.units:
        app, folders = checked.unit.app.title if checked.unit.app else "", source_folders_of(checked)
        if checked.result.has_skipped_render or checked.result.missing_sources:
            with_gaps.add(app)
        for verdicts in checked.all_pods():
            pods, used = grouped.setdefault((app, verdicts.pod.name), ([], set()))
            pods.append(verdicts)
            used |= folders
    states = {key: _state(pods, folders) for key, (pods, folders) in grouped.items()}
    return Pods(states, frozenset(with_gaps))


def _state(pods: Sequence[PodVerdicts], source_folders: set[str]) -> PodState:
    uses = [use for pod in pods for use in pod.uses]
    offered = [
        frozenset(map(comparable, use.evidence.platforms))
        for use in uses
        if use.evidence and use.evidence.basis == "snapshot" and use.evidence.platforms
    ]
    reached = [
        verdict for pod in pods for verdict in pod.verdicts if verdict.reached and verdict.pool.declared
    ]
    return PodState(
        images=frozenset(use.name for use in uses),
        platforms=frozenset.intersection(*offered) if uses and len(offered) == len(uses) else None,
        reached=frozenset(verdict.pool.name for verdict in reached),
        failing=frozenset(verdict.pool.name for verdict in reached if verdict.has_error),
        source_folders=frozenset(source_folders),
    )


def pod_changes(bumps: Sequence[Bump], before: Pods, after: Pods) -> dict[Bump | None, list[PodChange]]:
    """Return the changed pods of each bump. None has those that cannot be traced to one."""
    changes: dict[Bump | None, list[PodChange]] = {}
    for key in sorted(before.states.keys() | after.states.keys()):
        old, new = before.states.get(key), after.states.get(key)
        if old and new and replace(old, source_folders=new.source_folders) == new:
            continue
        folders = {folder for state in (old, new) if state for folder in state.source_folders}
        causes: list[Bump | None] = [bump for bump in bumps if not folders.isdisjoint(_folders(bump))]
        app, pod = key
        is_hidden = not (old and new) and app in (after if old else before).apps_with_gaps
        change = PodChange(f"{pod} of {app}" if app else pod, old, new, is_hidden)
        for cause in causes or [bumps[0] if len(bumps) == 1 else None]:
            changes.setdefault(cause, []).append(change)
    return changes


def _folders(bump: Bump) -> tuple[str, str]:
    return stored_folder(bump.old), stored_folder(bump.new)
