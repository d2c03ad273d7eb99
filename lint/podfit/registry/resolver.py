"""Asks registries about many images at once. One image's failure does not touch the others."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from podfit.images.matching import Host
from podfit.images.snapshot import Snapshot, with_scans_of
from podfit.model.image import Entry, ImageRecord, Scan
from podfit.model.record import replace
from podfit.model.reference import ImageRef
from podfit.oci.content import ImageError, NotFoundError
from podfit.oci.scan import Scanner, entries_to_scan, with_scan
from podfit.registry.client import Registries, Repository
from podfit.registry.faults import HostError
from podfit.registry.mirrors import pulled_from
from podfit.registry.threads import in_parallel

# A scan is bound by bandwidth and the CPU, and a zstd window may take 128 MiB.
MAX_PARALLEL_SCANS = 4

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Wraps the steps of a phase, given their number and a title, to show progress.
Tracker = Callable[[Iterable[Any], int, str], Iterable[Any]]


class ImageResolver:
    """`records` and `failures` fill as answers arrive, so an interrupted run can keep what it has."""

    def __init__(
        self,
        registries: Registries,
        snapshot: Snapshot,
        mirrors_for: Callable[[ImageRef], Mapping[str, str]],
        track: Tracker,
    ) -> None:
        self._registries = registries
        self._snapshot = snapshot
        self._mirrors_for = mirrors_for
        self._track = track
        self.records: dict[ImageRef, ImageRecord] = {}
        self.failures: dict[ImageRef, str] = {}

    def resolve(self, refs: Iterable[ImageRef]) -> None:
        asked = dict.fromkeys(refs)
        for ref, answer in self._each(partial(self._resolve, asked), list(asked), "Resolving"):
            try:
                self.records |= answer.result()
            except ImageError as error:
                self._fail(ref, str(error))

    def scan(self, refs: Iterable[ImageRef], hosts: Sequence[Host]) -> None:
        known = {ref: record for ref in refs if ref not in self.failures and (record := self._known(ref))}
        tasks = [(ref, entry) for ref, record in known.items() for entry in entries_to_scan(record, hosts)]
        scanner = Scanner()

        def scan(task: tuple[ImageRef, Entry]) -> Scan:
            return scanner.scan(self._repository(task[0]), task[1])

        for (ref, entry), answer in self._each(scan, tasks, "Scanning", MAX_PARALLEL_SCANS):
            try:
                self.records[ref] = known[ref] = with_scan(known[ref], entry, answer.result())
            except NotFoundError:
                gone = "the registry lacks its manifest or a layer (404); if the tag has moved, add --refresh"
                self._fail(ref, f"cannot scan {entry.platform}: {gone}")
            except ImageError as error:
                self._fail(ref, f"cannot scan {entry.platform}: {error}")

    def _resolve(self, asked: Container[ImageRef], ref: ImageRef) -> dict[ImageRef, ImageRecord]:
        """With a pinned manifest comes the index of its tag, which shows the platforms that the pin gave up.

        The two are saved together or not at all, since no later run would notice that the index is missing.
        """
        repository = self._repository(ref)
        record = self._ask(repository, ref)
        tag = replace(ref, digest="")
        if record.is_index or not ref.tag or tag in asked:
            return {ref: record}
        try:
            tagged = self._ask(repository, tag, record)
        except HostError:
            raise
        except ImageError:
            # The pod pulls by digest, so its tag need not be there.
            return {ref: record}
        return {ref: record, tag: tagged} if tagged.is_index else {ref: record}

    def _ask(self, repository: Repository, ref: ImageRef, likely: ImageRecord | None = None) -> ImageRecord:
        known = self._snapshot.get(ref)
        return with_scans_of(known, repository.resolve(ref.digest or ref.tag, known or likely))

    def _known(self, ref: ImageRef) -> ImageRecord | None:
        return self.records.get(ref) or self._snapshot.get(ref)

    def _repository(self, ref: ImageRef) -> Repository:
        return self._registries.repository(pulled_from(ref, self._mirrors_for(ref)))

    def _fail(self, ref: ImageRef, message: str) -> None:
        """The least of several, so that the report does not depend on which thread came first."""
        self.failures[ref] = min(self.failures.get(ref, message), message)

    def _each(
        self, work: Callable[[_Item], _Result], items: list[_Item], title: str, limit: int | None = None
    ) -> Iterator[tuple[_Item, Future[_Result]]]:
        jobs = self._registries.access.jobs
        if items:
            yield from self._track(in_parallel(work, items, min(jobs, limit or jobs)), len(items), title)
