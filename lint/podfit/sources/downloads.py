"""Fetches a chart's archive, or one file, from a URL of its own."""

from collections.abc import Iterator

from podfit.model.source import Pin, Source
from podfit.sources.archives import Budget, files_in_chart
from podfit.sources.downloads_http import Download, Downloader
from podfit.sources.fetcher import Network, SourceError, SourceFile


class DownloadFetcher:
    def __init__(self, network: Network) -> None:
        self._downloader = Downloader(network)

    def resolve(self, source: Source) -> Pin:
        return Pin(digest=self._downloader.keep(self._download(source)))

    def files(self, source: Source, pin: Pin) -> Iterator[SourceFile]:
        download = self._downloader.take(pin.digest) or self._download(source)
        with download.content:
            if download.digest != pin.digest:
                raise changed_since_locked(download, pin)
            if source.kind == "archive":
                yield from files_in_chart(download.content)
            else:
                Budget().add_entry(download.size)
                yield source.name, download.content.read()

    def close(self) -> None:
        self._downloader.close()

    def _download(self, source: Source) -> Download:
        return self._downloader.get(self._downloader.address(source.url), is_archive=source.kind == "archive")


def changed_since_locked(download: Download, pin: Pin) -> SourceError:
    return SourceError(
        f"the content does not match its locked digest {pin.digest}, but has {download.digest}; "
        "if its publisher meant to replace it, run `podfit update --refresh`"
    )
