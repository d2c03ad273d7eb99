"""One judge for each cluster of a project."""

from functools import cached_property

from podfit.config.cluster import Cluster
from podfit.engine.judge import Judge
from podfit.files.files import Files
from podfit.images.snapshot import SNAPSHOT_NAME, Snapshot, parse_snapshot
from podfit.verdicts.model import Options


class Judges:
    """Holds the snapshot as it was when first needed. After it changes, make a new one."""

    def __init__(self, files: Files, options: Options) -> None:
        self.options = options
        self._files = files
        self._judges: dict[tuple[Cluster, bool], Judge] = {}

    @cached_property
    def snapshot(self) -> Snapshot:
        """Raises InputError for a bad snapshot."""
        return read_snapshot(self._files)

    def of(self, cluster: Cluster, every_verdict: bool = True) -> Judge:
        key = (cluster, every_verdict)
        if key not in self._judges:
            self._judges[key] = Judge(cluster, self.snapshot, self.options, every_verdict)
        return self._judges[key]


def read_snapshot(files: Files) -> Snapshot:
    return parse_snapshot(files.read(SNAPSHOT_NAME)) if files.exists(SNAPSHOT_NAME) else Snapshot()


def depend_on_snapshot(files: Files) -> None:
    if files.exists(SNAPSHOT_NAME):
        files.text(SNAPSHOT_NAME)
