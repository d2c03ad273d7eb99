"""Names of pools, pods and places that stay unambiguous across clusters and projects."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.engine.views import CheckedPod
from podfit.model.pool import Pool
from podfit.model.record import Record, replace
from podfit.model.span import Span

# From a project's root and a path in it, the path as the reader should see it.
Relocate = Callable[[Path, str], str]


class PodName(Record):
    span: Span
    name: str
    namespace: str
    cluster: str
    # A Task or template alone.
    definition: bool
    # The chart or kustomization that makes it. Overlays of one base make pods that differ in this alone.
    render: str


class Naming:
    """For one project among `configs`."""

    def __init__(self, root: Path, relocate: Relocate, configs: Iterable[Config]) -> None:
        self._path = partial(relocate, root)
        self._in_root = self._path(".") == "."
        self._owners: dict[str, set[tuple[Path, str]]] = {}
        roots = set()
        for config in configs:
            roots.add(config.root)
            for cluster in clusters_of(config):
                for pool in cluster.pools:
                    self._owners.setdefault(pool.name, set()).add((config.root, cluster.name))
        self._folder = self._path(".") if len(roots) > 1 and not self._in_root else ""

    def cluster(self, cluster: Cluster) -> str:
        return "/".join(filter(None, (self._folder, cluster.name)))

    def pool(self, cluster: Cluster, pool: Pool) -> str:
        """Its own name, or `CLUSTER/NAME` if another cluster has a pool of that name."""
        owners = self._owners.get(pool.name, ())
        if not pool.declared:
            return f"any/{pool.name}" if owners else pool.name
        prefix = self.cluster(cluster)
        return f"{prefix}/{pool.name}" if prefix and len(owners) > 1 else pool.name

    def span(self, span: Span) -> Span:
        return span if self._in_root else replace(span, path=self._path(span.path))

    def pod(self, examined: CheckedPod) -> PodName:
        pod, cluster = examined.judged.pod, self.cluster(examined.judged.cluster)
        render = examined.render and self._path(examined.render)
        # A task's anchor may lie in a definition that many runs share, so the run's own line is shown.
        places = (pod.anchor, *(step.span for step in reversed(pod.trail)))
        place = next((span for span in places if span.path in pod.owner_files), pod.anchor)
        return PodName(self.span(place), pod.name, pod.namespace, cluster, pod.is_definition, render)


def clusters_of(config: Config) -> tuple[Cluster, ...]:
    return (config.default, *config.clusters)
