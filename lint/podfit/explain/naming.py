"""Names pools, pods and places so that they stay unambiguous across clusters and projects."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path

from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.engine.user_lines import place_of
from podfit.engine.views import CheckedPod
from podfit.model.pool import Pool
from podfit.model.record import Record, replace
from podfit.model.span import Span

# This takes a project's root and a path in it, and returns the path as the reader should see it.
Relocate = Callable[[Path, str], str]


class PodName(Record, kw_only=True):
    """Tells the reader which pod is meant."""

    span: Span
    name: str
    namespace: str
    cluster: str
    # It is a Task or template alone.
    is_definition: bool
    # This chart or kustomization makes it. The overlays of one base make pods that differ in this alone.
    render: str
    # An ApplicationSet makes these apps, which have the pod.
    apps: tuple[str, ...] = ()


class Naming:
    """Names the things of one project. `namings_for` makes it."""

    def __init__(
        self, root: Path, relocate: Relocate, clusters_with_pool: Mapping[str, int], has_neighbours: bool
    ) -> None:
        self._path = cache(partial(relocate, root))
        self._clusters_with_pool = clusters_with_pool
        # The reader's paths are the project's own if podfit was run in its root.
        self.keeps_paths = self._path(".") == "."
        self._folder = self._path(".") if has_neighbours and not self.keeps_paths else ""

    def cluster(self, cluster: Cluster) -> str:
        """Return the cluster's name, after the project's folder if the run covers several projects."""
        return "/".join(filter(None, (self._folder, cluster.name)))

    def pool(self, cluster: Cluster, pool: Pool) -> str:
        """Return the pool's name, or `CLUSTER/NAME` if another cluster has a pool of that name."""
        clusters = self._clusters_with_pool.get(pool.name, 0)
        if not pool.declared:
            return f"any/{pool.name}" if clusters else pool.name
        if clusters > 1 and (prefix := self.cluster(cluster)):
            return f"{prefix}/{pool.name}"
        return pool.name

    def span(self, span: Span) -> Span:
        return span if self.keeps_paths else replace(span, path=self._path(span.path))

    def pod(self, checked_pod: CheckedPod) -> PodName:
        pod = checked_pod.judged.pod
        return PodName(
            span=self.span(place_of(pod)),
            name=pod.name,
            namespace=pod.namespace,
            cluster=self.cluster(checked_pod.judged.cluster),
            is_definition=pod.is_definition,
            render=checked_pod.render and self._path(checked_pod.render),
            apps=(checked_pod.generated_app,) if checked_pod.generated_app else (),
        )


def namings_for(configs: Iterable[Config], relocate: Relocate) -> dict[Path, Naming]:
    """Return a `Naming` for each project's root. A project may have several configs, as under `impact`."""
    roots: set[Path] = set()
    owners: dict[str, set[tuple[Path, str]]] = {}
    for config in configs:
        roots.add(config.root)
        for cluster in config.all_clusters:
            for pool in cluster.pools:
                owners.setdefault(pool.name, set()).add((config.root, cluster.name))
    clusters_with_pool = {name: len(clusters) for name, clusters in owners.items()}
    return {root: Naming(root, relocate, clusters_with_pool, len(roots) > 1) for root in roots}
