"""Turns each source of an Application into a request to render it."""

from collections.abc import Iterator
from functools import cache, partial

from podfit.apps.argocd.applications import ApplicationReader
from podfit.apps.argocd.clusters import Clusters
from podfit.apps.argocd.remotes import remote_chart
from podfit.apps.argocd.repository import Repository
from podfit.apps.argocd.source_reader import SourceReader, helm_options
from podfit.apps.argocd.sources import source_nodes, sources_of
from podfit.apps.deployment import Deployment, Scope
from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.model.record import replace
from podfit.render.layout import ProjectPaths
from podfit.render.programs import Programs
from podfit.render.requests import RemoteChartRequest, UnrenderedRequest
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node


def deployments_of(deployer: Resource, scope: Scope) -> Iterator[Deployment]:
    """Yield what each source of an Application, or of a set's Applications, deploys."""
    repository = Repository(scope.paths, deployer.path, partial(_urls_above, scope))
    clusters = Clusters(scope.config, scope.cluster, scope.paths.files)
    reader = ApplicationReader(scope.paths, scope.programs, repository, clusters)
    applications = list(reader.applications(deployer))
    repository.note_sources(node for application in applications for node in source_nodes(application.spec))
    deployers_above = cache(scope.deployers_above)
    for application in applications:
        by_source = [
            list(SourceReader(source, scope, repository).deployments())
            for source in sources_of(application, deployers_above)
        ]
        for position, deployments in enumerate(by_source, start=1):
            requests = (part.request for parts in by_source[position:] for part in parts)
            later = [request for request in requests if not isinstance(request, UnrenderedRequest)]
            yield from (replace(deployment, later_sources=later) for deployment in deployments)


def remote_charts_of(
    deployer: Resource, chart: str, config: Config, cluster: Cluster, paths: ProjectPaths, programs: Programs
) -> Iterator[RemoteChartRequest]:
    """Yield each release of the remote chart with this name, unless it goes to another named cluster."""
    repository = Repository(paths, deployer.path)
    reader = ApplicationReader(paths, programs, repository, Clusters(config, cluster, paths.files))
    # A generator may list folders, and the answer would then depend on every file in them.
    for application in reader.applications(deployer, partial(_may_name_chart, chart)):
        if cluster.name and application.cluster not in ("", cluster.name):
            continue
        for source in sources_of(application):
            url, name = remote_chart(source.node)
            if name == chart:
                options = helm_options(source, None, paths, repository, is_remote=True)
                request = RemoteChartRequest(name, url, source.node["targetRevision"])
                request = options.applied_to(request, application.name, source.namespace)
                problems = filter(None, (source.problem, application.doubt, *options.problems))
                yield replace(request, problems=[problem.text for problem in problems])


def _may_name_chart(chart: str, spec: Node) -> bool:
    return any(
        remote_chart(source)[1] == chart
        or "{{" in source["chart"].text
        or ("{{" in source["repoURL"].text and source["path"].text in ("", "."))
        for source in source_nodes(spec)
    )


def _urls_above(scope: Scope) -> list[str]:
    parents = [parent for parent in scope.deployers_above()[:1] if parent.kind == "Application"]
    sources = (source for parent in parents for source in source_nodes(parent.node["spec"]))
    return [source["repoURL"].text for source in sources if source["path"] and not source["chart"]]
