"""Turns each source of an Application into a request to render it."""

import posixpath
from collections.abc import Iterator
from functools import partial

from podfit.apps.argocd.applications import ApplicationReader, is_empty
from podfit.apps.argocd.clusters import Clusters
from podfit.apps.argocd.generators import unfilled_problem
from podfit.apps.argocd.globs import matches_with_braces
from podfit.apps.argocd.helm_options import HelmOptions, helm_flags
from podfit.apps.argocd.kustomize_options import kustomization_edits
from podfit.apps.argocd.parameters import Problem
from podfit.apps.argocd.repository import Repository
from podfit.apps.argocd.sources import Source, overridden, remote_chart, source_nodes, sources_of
from podfit.apps.common import not_in_project
from podfit.apps.deployment import Deployment, Scope
from podfit.apps.unread import in_absent_submodule, unread_parts
from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.model.record import replace
from podfit.model.span import has_placeholder
from podfit.render.helm.chart import is_chart
from podfit.render.layout import ProjectPaths
from podfit.render.programs import Programs
from podfit.render.requests import (
    FilesRequest,
    HelmRequest,
    KustomizeRequest,
    RemoteChartRequest,
    UnrenderedRequest,
)
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

_SKIP_MARKER = "+argocd:skip-file-rendering"


def deployments_of(deployer: Resource, scope: Scope) -> Iterator[Deployment]:
    """Yield what each source of an Application, or of a set's Applications, deploys."""
    repository = Repository(scope.paths, partial(_urls_above, scope))
    clusters = Clusters(scope.config, scope.cluster, scope.paths.files)
    reader = ApplicationReader(scope.paths, scope.programs, repository, clusters)
    applications = list(reader.applications(deployer))
    repository.note_sources(node for application in applications for node in source_nodes(application.spec))
    for application in applications:
        by_source = [
            [
                _with_values_files(part, source, scope.paths, repository)
                for part in _deployments(source, scope, repository)
            ]
            for source in sources_of(application, repository)
        ]
        for position, deployments in enumerate(by_source, start=1):
            requests = (part.request for parts in by_source[position:] for part in parts)
            later = [request for request in requests if not isinstance(request, UnrenderedRequest)]
            yield from (replace(deployment, later_sources=later) for deployment in deployments)


def remote_charts_of(
    deployer: Resource, chart: str, config: Config, cluster: Cluster, paths: ProjectPaths, programs: Programs
) -> Iterator[RemoteChartRequest]:
    """Yield each release of the remote chart with this name, unless it goes to another named cluster."""
    repository = Repository(paths)
    reader = ApplicationReader(paths, programs, repository, Clusters(config, cluster, paths.files))
    # A generator may list folders, and the answer would then depend on every file in them.
    for application in reader.applications(deployer, partial(_may_name_chart, chart)):
        if cluster.name and application.cluster not in ("", cluster.name):
            continue
        for source in sources_of(application, repository):
            url, name = remote_chart(source.node)
            if name == chart:
                options = HelmOptions(source.node["helm"], None, paths, source.foreign_refs)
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


def _with_values_files(
    deployment: Deployment, source: Source, paths: ProjectPaths, repository: Repository
) -> Deployment:
    """Tie an app that is not rendered to its values files, so that naming one of them reports the app."""
    request = deployment.request
    if not isinstance(request, UnrenderedRequest):
        return deployment
    # A chart in another git repository may well take its values from this one.
    foreign_refs = {ref: url for ref, url in source.foreign_refs.items() if repository.is_foreign(url)}
    values = HelmOptions(source.node["helm"], request.folder, paths, foreign_refs).files()
    sources = list(dict.fromkeys((*request.sources, *source.files, *values)))
    return replace(deployment, request=replace(request, sources=sources))


def _deployments(source: Source, scope: Scope, repository: Repository) -> Iterator[Deployment]:
    paths, deployer = scope.paths, source.application.deployer
    written, url = source.node["path"].text, source.node["repoURL"].text
    chart_name = remote_chart(source.node)[1]
    folder = paths.folder(paths.from_repository(written)) if written and not chart_name else None
    is_foreign = folder is not None and repository.is_foreign(url, folder)
    if problem := source.application.problem or unfilled_problem(source.node["path"]):
        yield source.deployment(source.unrendered(problem, None if is_foreign else folder))
    elif chart_name:
        chart = (source.node["chart"] or source.node["repoURL"]).text
        yield source.deployment(not_in_project(source.by, deployer, f"the chart {chart}"))
    elif is_foreign:
        yield source.deployment(not_in_project(source.by, deployer, f"{written} of {url}"))
    elif folder is not None:
        yield from _local_deployments(overridden(source, folder, paths), folder, scope, repository)
    elif not written:
        problem = Problem("has no source with a `path` or a `chart`; add one", "invalid")
        yield source.deployment(source.unrendered(problem, None))
    elif has_placeholder(written):
        problem = Problem(f"deploys {written}, which is filled in elsewhere; check the result", "variable")
        yield source.deployment(source.unrendered(problem, None))
    else:
        yield source.deployment(_absent(source, written, paths, repository))


def _absent(source: Source, what: str, paths: ProjectPaths, repository: Repository) -> UnrenderedRequest:
    """Describe a source whose files the project lacks. That is a mistake only in the project's own branch."""
    if absent := in_absent_submodule(source.by, paths.from_repository(what), paths):
        return absent
    follows_head = source.node["targetRevision"].text in ("", "HEAD", "main", "master")
    if (
        follows_head
        and not paths.files.root_in_repository()
        and repository.is_own(source.node["repoURL"].text)
    ):
        return source.unrendered(
            Problem(f"deploys {what}, which does not exist; correct it", "invalid"), None
        )
    return not_in_project(source.by, source.application.deployer, what)


def _local_deployments(
    source: Source, folder: str, scope: Scope, repository: Repository
) -> Iterator[Deployment]:
    node, paths = source.node, scope.paths
    # Argo CD drops a block that sets nothing, and then looks at the folder's files.
    tools = [tool for tool in ("helm", "kustomize", "directory") if not is_empty(node[tool])]
    problem = Problem("needs a plugin, and podfit runs none", "plugin") if node["plugin"] else source.problem
    if len(tools) > 1 and not problem:
        problem = Problem(f"sets both `{tools[0]}` and `{tools[1]}`; remove one", "invalid")
    if problem:
        yield source.deployment(source.unrendered(problem, folder))
    elif tools in ([], ["kustomize"]) and (kustomization := scope.kustomizations.at(folder)):
        changes = kustomization_edits(node["kustomize"], kustomization.root, folder, paths)
        request = KustomizeRequest(folder, source.by, source.namespace, changes=changes, sources=source.files)
        yield source.deployment(replace(request, helm_flags=list(helm_flags(node["kustomize"]))))
    elif tools in ([], ["helm"]) and is_chart(paths, folder):
        yield _release(source, folder, paths)
    elif tools in (["helm"], ["kustomize"]):
        what = posixpath.join(node["path"].text, "Chart.yaml" if tools == ["helm"] else "kustomization.yaml")
        yield source.deployment(_absent(source, what, paths, repository))
    else:
        yield from _directory(source, folder, paths)


def _release(source: Source, folder: str, paths: ProjectPaths) -> Deployment:
    options = HelmOptions(source.node["helm"], folder, paths, source.foreign_refs)
    request = HelmRequest(folder, source.by, sources=source.files)
    request = options.applied_to(request, source.application.name, source.namespace)
    # Encrypted values seldom hold images or placement, so the rest is worth judging.
    if blocking := [problem for problem in options.problems if problem.cause != "secret"]:
        return source.deployment(source.unrendered(blocking[0], folder))
    return source.deployment(request, options.problems)


def _directory(source: Source, folder: str, paths: ProjectPaths) -> Iterator[Deployment]:
    options = source.node["directory"]
    include, exclude = options["include"].text, options["exclude"].text

    def is_read(path: str) -> bool:
        name = path.removeprefix(f"{folder}/")
        return (
            (options["recurse"].is_true or "/" not in name)
            and name.endswith((".yaml", ".yml", ".json", ".jsonnet"))
            and (not include or matches_with_braces(include, name))
            and not (exclude and matches_with_braces(exclude, name))
            and _SKIP_MARKER not in paths.text(path)
        )

    files = list(filter(is_read, paths.under(folder)))
    manifests = [path for path in files if not path.endswith(".jsonnet")]
    if len(manifests) < len(files):
        problem = Problem("needs a jsonnet program, and podfit runs none", "plugin")
        yield source.deployment(source.unrendered(problem, None))
    if not folder and not files:
        url = source.node["repoURL"].text or "."
        yield source.deployment(not_in_project(source.by, source.application.deployer, url))
    deployment = source.deployment(FilesRequest(manifests, source.by, source.namespace, source.files))
    yield replace(deployment, missing=unread_parts(source.by, folder, is_read, paths))
