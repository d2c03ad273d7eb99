"""What a reader of Argo CD, Flux or helmfile is given, and what it returns."""

from collections.abc import Callable, Sequence

from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.model.observation import Skipped
from podfit.model.record import Record
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths
from podfit.render.programs import Programs
from podfit.render.requests import RenderRequest
from podfit.syntax.resource import Resource


class Deployment(Record, eq=False, order=False):
    """One thing that is deployed. Deployments with the same name and `request.by` are parts of one app."""

    name: str
    request: RenderRequest
    # The deployer names this cluster of the config. If it is empty, the deployer's own cluster is meant.
    cluster: str = ""
    # These parts cannot be had, so the request is rendered without them, and the app is partly judged.
    missing: Sequence[Skipped] = ()
    # It may not be deployed at all, for this reason. The same then holds for all that it deploys.
    doubt: Skipped | None = None
    # The deployer sends it to this cluster, which is neither its own nor one that the config names.
    unknown_destination: str = ""
    # Where one of these yields the same object, only that one is applied.
    later_sources: Sequence[RenderRequest] = ()
    # Charts see only the API versions that the request lists, and not the cluster's.
    lists_api_versions: bool = False


class Scope(Record, eq=False, order=False, kw_only=True):
    """The world around a deploying object."""

    config: Config
    # The object is applied to this cluster.
    cluster: Cluster
    kustomizations: KustomizationIndex
    programs: Programs
    # This takes a kind, a name, a namespace (empty for any) and the object that refers to them. It looks
    # among the objects that are applied with the deployer, then with the apps above it, then in the project's
    # files. Several objects are returned only if they are equally near.
    search: Callable[[str, str, str, Resource], Sequence[Resource]]
    # This takes a kind, and returns all such objects from the same places, the nearest first.
    all_of_kind: Callable[[str], Sequence[Resource]]
    # This returns the objects that have deployed the deployer, the innermost first.
    deployers_above: Callable[[], Sequence[Resource]]

    @property
    def paths(self) -> ProjectPaths:
        return self.kustomizations.paths
