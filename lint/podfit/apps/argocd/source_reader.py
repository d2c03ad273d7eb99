"""Finds the folder of one source, in the project or elsewhere, and chooses the tool that renders it."""

import posixpath
from collections.abc import Iterator

from podfit.apps.argocd.applications import is_empty
from podfit.apps.argocd.globs import matches_with_braces, matching_files
from podfit.apps.argocd.helm_options import TAKES_VALUES, HelmOptions, helm_flags, named_files
from podfit.apps.argocd.kustomize_options import kustomization_edits
from podfit.apps.argocd.parameters import Problem, unfilled_problem
from podfit.apps.argocd.remotes import is_packaged, remote_paths
from podfit.apps.argocd.repository import Repository
from podfit.apps.argocd.sources import ApplicationSource, overridden, source_nodes
from podfit.apps.common import not_in_project
from podfit.apps.deployment import Deployment, Scope
from podfit.apps.unread import in_absent_submodule, unread_parts
from podfit.model.record import replace
from podfit.model.source import location_of, without_secrets
from podfit.model.source_paths import original_of
from podfit.model.span import has_placeholder
from podfit.render.helm.chart import is_chart
from podfit.render.layout import ProjectPaths
from podfit.render.requests import FilesRequest, HelmRequest, KustomizeRequest, ReleaseSettings
from podfit.syntax.transform import picked
from podfit.syntax.tree import Node

_SKIP_MARKER = "+argocd:skip-file-rendering"
_PLUGIN = Problem("needs a plugin, and podfit runs none", "plugin")


class SourceReader:
    def __init__(self, source: ApplicationSource, scope: Scope, repository: Repository) -> None:
        self._source = source
        self._scope = scope
        self._repository = repository
        self._url, self._written = source.node["repoURL"].text, source.node["path"].text
        # These two change once the source turns out to lie outside the project.
        self._paths = scope.paths
        self._is_remote = False

    def deployments(self) -> Iterator[Deployment]:
        source, written = self._source, self._written
        folder = self._paths.folder(self._paths.from_repository(written)) if written else None
        self._is_remote = (
            is_packaged(source.node)
            or self._repository.is_known_own(self._url) is False
            or (folder is not None and self._repository.is_foreign(self._url, folder))
        )
        if problem := source.application.problem or unfilled_problem(source.node["path"]):
            yield from self._unrendered(problem, None if self._is_remote else folder)
        elif not (written or is_packaged(source.node)):
            problem = Problem("has no source with a `path` or a `chart`; add one", "invalid")
            yield from self._unrendered(problem)
        elif folder is not None and not self._is_remote:
            yield from self._in_folder(folder)
        elif has_placeholder(written):
            problem = Problem(
                f"deploys {written}, which is filled in elsewhere; check the result", "variable"
            )
            yield from self._unrendered(problem)
        else:
            yield from self._remote() if self._is_remote else self._absent(written)

    def _remote(self) -> Iterator[Deployment]:
        node, self._is_remote = self._source.node, True
        found = (
            _blocking_problem(self._source)
            or unfilled_problem(picked(node, ("repoURL", "targetRevision")))
            or remote_paths(node, "deploys", self._paths)
        )
        if isinstance(found, Problem):
            yield from self._unrendered(found)
            return
        self._paths = found
        written = self._written if self._has_path else "."
        folder = found.folder(found.from_repository(written))
        yield from self._absent(written) if folder is None else self._in_folder(folder)

    @property
    def _has_path(self) -> bool:
        """Argo CD ignores the `path` of a Helm repository's chart."""
        return self._url.startswith("oci://") or not self._source.node["chart"].text

    def _absent(self, what: str) -> Iterator[Deployment]:
        """Handle a missing path. If the project lacks it, another revision or repository may have it."""
        source, paths = self._source, self._paths
        revision = source.node["targetRevision"].text
        is_own_head = revision in ("", "HEAD", "main", "master") and self._repository.is_own(self._url)
        if submodule := in_absent_submodule(source.by, paths.from_repository(what), paths):
            yield source.deployment(submodule)
        elif self._is_remote:
            place = f"{without_secrets(self._url)} {revision}".rstrip()
            yield from self._unrendered(
                Problem(f"deploys {what}, which is not in {place}; correct it", "invalid")
            )
        elif is_own_head and not paths.files.root_in_repository():
            yield from self._unrendered(
                Problem(f"deploys {what}, which does not exist; correct it", "invalid")
            )
        elif is_own_head or not self._url or self._repository.is_known_own(self._url):
            yield source.deployment(not_in_project(source.by, source.application.deployer, what))
        else:
            yield from self._remote()

    def _in_folder(self, folder: str) -> Iterator[Deployment]:
        paths, original = self._paths, self._source
        source = self._source = overridden(original, folder, paths)
        node, tools = source.node, _tools(source.node)
        if not tools and node["chart"] and original_of(folder) is not None:
            # The copy of a chart may hold a kustomization that its package leaves out.
            tools = ["helm"]
        if problem := _blocking_problem(source):
            yield from self._unrendered(problem, folder)
        elif tools in ([], ["kustomize"]) and (kustomization := self._scope.kustomizations.at(folder)):
            changes = kustomization_edits(node["kustomize"], kustomization.root, folder, paths)
            request = KustomizeRequest(
                folder, source.by, source.namespace, changes=changes, sources=source.files
            )
            yield source.deployment(replace(request, helm_flags=list(helm_flags(node["kustomize"]))))
        elif tools in ([], ["helm"]) and is_chart(paths, folder):
            yield from self._release(folder)
        elif tools in (["helm"], ["kustomize"]):
            self._source, name = original, "Chart.yaml" if tools == ["helm"] else "kustomization.yaml"
            yield from self._absent(posixpath.join(self._written, name))
        else:
            yield from self._directory(folder)

    def _options(self, folder: str | None) -> HelmOptions:
        return helm_options(self._source, folder, self._paths, self._repository, is_remote=self._is_remote)

    def _release(self, folder: str) -> Iterator[Deployment]:
        source, options = self._source, self._options(folder)
        request = HelmRequest(folder, source.by, sources=source.files)
        request = options.applied_to(request, source.application.name, source.namespace)
        # Encrypted values seldom hold images or placement, so the rest is worth judging.
        if blocking := [problem for problem in options.problems if problem.cause != "secret"]:
            yield from self._unrendered(blocking[0], folder)
        else:
            yield source.deployment(request, options.problems)

    def _unrendered(self, problem: Problem, folder: str | None = None) -> Iterator[Deployment]:
        """Report a problem. If a fetch would cure it, also report every other source that the app lacks."""
        source, options = self._source, self._options(folder)
        settings = options.applied_to(ReleaseSettings(), source.application.name, source.namespace)
        set_files = (parameter.text for parameter in settings.parameters if parameter.flag == "--set-file")
        # Naming a values file then reports the app.
        files = list(dict.fromkeys((*source.files, *settings.files, *set_files)))
        lacks_chart = self._is_remote and folder is None and not source.application.problem
        is_release = source.node["chart"] or _tools(source.node) == ["helm"]
        has_settings = lacks_chart and is_release and problem.cause not in ("invalid", "plugin")
        request = replace(source.unrendered(problem, folder), sources=files)
        yield source.deployment(replace(request, settings=settings) if has_settings else request)
        for other in dict.fromkeys(options.problems if problem.source else ()):
            if other.source not in (None, problem.source):
                yield source.deployment(source.unrendered(other, folder))

    def _directory(self, folder: str) -> Iterator[Deployment]:
        source, paths = self._source, self._paths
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
        if not folder and not files:
            # Every repository has a root, so another one may be meant.
            if self._url and not self._repository.is_own(self._url):
                yield from self._remote()
                return
            yield source.deployment(
                not_in_project(source.by, source.application.deployer, "a manifest in ./")
            )
        manifests = [path for path in files if not path.endswith(".jsonnet")]
        if len(manifests) < len(files):
            yield from self._unrendered(Problem("needs a jsonnet program, and podfit runs none", "plugin"))
        deployment = source.deployment(FilesRequest(manifests, source.by, source.namespace, source.files))
        yield replace(deployment, missing=unread_parts(source.by, folder, is_read, paths))


def helm_options(
    source: ApplicationSource,
    chart_folder: str | None,
    paths: ProjectPaths,
    repository: Repository,
    *,
    is_remote: bool,
) -> HelmOptions:
    """Return the reader of a source's `helm` block. `is_remote` says that its chart is not the project's."""
    helm, chart_url, project = source.node["helm"], source.node["repoURL"].text, ProjectPaths(paths.files)
    refs = {f"${node['ref'].text}": node for node in source_nodes(source.application.spec) if node["ref"]}

    def is_in_project(ref: str, url: str) -> bool:
        if (known := repository.is_known_own(url)) is not None:
            return known
        if repository.is_foreign(url):
            return False
        if not is_remote:
            return repository.may_be_same(url, chart_url)
        if location_of(url) == location_of(chart_url):
            return False
        written = (name.removeprefix(ref) for name in named_files(helm) if name.startswith(f"{ref}/"))
        files = filter(None, map(project.from_repository, written))
        return repository.is_own(url) or any(
            project.is_file(path) or matching_files(path, project) for path in files
        )

    def find_ref(ref: str) -> ProjectPaths | Problem:
        if ref not in refs:
            # Argo CD then expands it as an unset variable, which leaves a path from the top.
            return paths
        node = refs[ref]
        if not node["repoURL"].text or is_in_project(ref, node["repoURL"].text):
            return project
        unfilled = unfilled_problem(picked(node, ("repoURL", "targetRevision")))
        return unfilled or remote_paths(node, TAKES_VALUES, project)

    return HelmOptions(helm, chart_folder, paths, find_ref)


def _tools(node: Node) -> list[str]:
    """Argo CD drops a block that sets nothing, and then looks at the folder's files."""
    return [tool for tool in ("helm", "kustomize", "directory") if not is_empty(node[tool])]


def _blocking_problem(source: ApplicationSource) -> Problem | None:
    """Return what keeps a source from being rendered, whatever its folder holds."""
    if source.node["plugin"]:
        return _PLUGIN
    tools = _tools(source.node)
    if len(tools) > 1 and not source.problem:
        return Problem(f"sets both `{tools[0]}` and `{tools[1]}`; remove one", "invalid")
    return source.problem
