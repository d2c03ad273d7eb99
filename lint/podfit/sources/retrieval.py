"""Brings many sources into the store at once. The failure of one does not affect the others."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack

from podfit.config.loading import Config
from podfit.files.source_lock import LOCK_NAME
from podfit.files.source_store import SourceStore
from podfit.model.record import Record
from podfit.model.source import LockedSource, Source, SourceKind
from podfit.oci.content import ImageError
from podfit.project.project import Project
from podfit.registry.client import Registries
from podfit.registry.parallel import ProgressBar, in_parallel
from podfit.sources.bundles import BundleFetcher
from podfit.sources.downloads import DownloadFetcher
from podfit.sources.fetcher import Fetcher, Network, SourceError
from podfit.sources.git import GitFetcher
from podfit.sources.helm_repository import HelmRepositoryFetcher
from podfit.sources.mirrors import mirrored
from podfit.sources.oci import OciFetcher
from podfit.sources.written_urls import WrittenUrls

_FETCHERS: Mapping[SourceKind, Callable[[Network], Fetcher]] = {
    "helm": HelmRepositoryFetcher,
    "archive": DownloadFetcher,
    "file": DownloadFetcher,
    "oci": OciFetcher,
    "git": GitFetcher,
    "bundle": BundleFetcher,
}


class Order(Record):
    """What to do about one source."""

    source: Source
    locked: LockedSource | None = None
    # The constraint is resolved again, though the source is locked.
    refresh: bool = False


class Retriever:
    """Fills `stored` and `failures` as answers arrive, so that an interrupted run can keep what it has."""

    def __init__(self, project: Project, registries: Registries, progress_bar: ProgressBar) -> None:
        self.store: SourceStore = project.files.sources.store
        self.stored: dict[Source, LockedSource] = {}
        # Of those, the store did not have these before.
        self.downloaded: set[Source] = set()
        self.failures: dict[Source, str] = {}
        self._written_urls = WrittenUrls(project.files)
        self._network = Network(registries, _mirrors(project.config), self._written_urls.as_written)
        self._progress_bar = progress_bar
        self._fetchers: dict[SourceKind, Fetcher] = {}

    def retrieve(self, orders: list[Order]) -> None:
        if orders:
            self._written_urls.search_project()
        for kind in {_fetched_as(order.source) for order in orders} - self._fetchers.keys():
            self._fetchers[kind] = _FETCHERS[kind](self._network)
        jobs = self._network.registries.access.jobs
        in_parallel("Fetching", orders, self._retrieve, self._collect, jobs, self._progress_bar)

    def close(self) -> None:
        with ExitStack() as steps:
            steps.callback(self.store.remove_unfinished)
            for fetcher in self._fetchers.values():
                steps.callback(fetcher.close)

    def _retrieve(self, order: Order) -> LockedSource:
        source, locked, fetcher = order.source, order.locked, self._fetchers[_fetched_as(order.source)]
        pin = locked.pin if locked and not order.refresh else fetcher.resolve(source)
        if locked and locked.pin == pin and self.store.is_intact(locked):
            return locked
        expected = locked.content if locked and not order.refresh else ""
        content = self.store.put(pin.revision, fetcher.files(source, pin), expected)
        if expected not in ("", content):
            raise SourceError(
                f"its files differ from the content digest in {LOCK_NAME}, and are refused; find out who "
                f"changed that line, then lock it anew with `podfit update --source {source.name}`"
            )
        self.downloaded.add(source)
        return LockedSource(source, pin, content)

    def _collect(self, order: Order, answer: Future[LockedSource]) -> None:
        try:
            self.stored[order.source] = answer.result()
        except (SourceError, ImageError) as error:
            url = order.source.url
            way = "" if mirrored(url, self._network) == url else "through `mirrors`: "
            self.failures[order.source] = f"{way}{error}"


def _fetched_as(source: Source) -> SourceKind:
    return "oci" if source.kind == "helm" and source.url.lower().startswith("oci://") else source.kind


def _mirrors(config: Config) -> dict[str, str]:
    """A source is fetched once for all clusters, so the mirrors of each count. The top level's come first."""
    mirrors: dict[str, str] = {}
    for cluster in config.all_clusters:
        for mirror, upstream in cluster.mirrors.items():
            mirrors.setdefault(mirror, upstream)
    return mirrors
