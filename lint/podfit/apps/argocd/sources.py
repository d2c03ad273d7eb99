"""Reads the sources of an Application."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from podfit.apps.argocd.applications import Application
from podfit.apps.argocd.parameters import Problem, unfilled_problem
from podfit.apps.argocd.remotes import is_packaged
from podfit.apps.common import deployed_by
from podfit.apps.deployment import Deployment
from podfit.apps.shapes import PATCHES, TEXTS, Shape, misshapen
from podfit.model.observation import Skipped
from podfit.model.record import Record, replace
from podfit.model.source_paths import is_in_source
from podfit.model.span import Label, has_placeholder
from podfit.render.layout import ProjectPaths, first_document, joined, with_text
from podfit.render.requests import (
    RenderRequest,
    UnrenderedRequest,
)
from podfit.syntax.resource import Resource
from podfit.syntax.transform import map_scalars, merge, picked, updated
from podfit.syntax.tree import Node, Scalar

_VARIABLE = re.compile(r"\$\{ARGOCD_APP_(\w+)\}|\$ARGOCD_APP_(\w+)")
# Argo CD expands its build environment only in these fields.
_EXPANDED = {"helm": ("valueFiles", "parameters", "fileParameters"), "kustomize": ("images", "commonLabels")}
_SOURCE: Shape = {
    "chart": "text",
    "path": "text",
    "repoURL": "text",
    "targetRevision": "text",
    "directory": {"include": "text", "exclude": "text"},
    "helm": {
        "apiVersions": TEXTS,
        "fileParameters": [{"*": "text"}],
        "parameters": [{"*": "text"}],
        "releaseName": "text",
        "valueFiles": TEXTS,
    },
    "kustomize": {
        "commonAnnotations": {},
        "commonLabels": {},
        "components": TEXTS,
        "images": TEXTS,
        "patches": PATCHES,
    },
}


class ApplicationSource(Record, eq=False, order=False):
    application: Application
    node: Node
    # The source was read from these files too.
    files: Sequence[str]
    # This is the nearest line of the user's own files that leads to the source.
    by: Label

    @property
    def namespace(self) -> str:
        """The destination's namespace is empty if it is not known."""
        namespace = self.application.spec["destination"]["namespace"].text
        return "" if has_placeholder(namespace) else namespace

    @property
    def problem(self) -> Problem | None:
        """A placeholder matters only where it could change what is rendered."""
        used = picked(self.node, ("path", "chart", "helm", "kustomize", "directory"))
        return self.application.problem or unfilled_problem(used) or _shape_problem(self.node)

    def reason(self, problem: Problem) -> str:
        return f"{self.application.deployer.title} {problem.text}"

    def unrendered(self, problem: Problem, folder: str | None) -> UnrenderedRequest:
        by = self.by
        if problem.span and not is_in_source(problem.span.path):
            by = replace(by, span=problem.span)
        reason = self.reason(problem)
        return UnrenderedRequest(by, reason, problem.cause, folder, self.files, missing_source=problem.source)

    def deployment(self, request: RenderRequest, missing: Sequence[Problem] = ()) -> Deployment:
        doubt = self.application.doubt
        return Deployment(
            name=self.application.shown_name,
            request=request,
            cluster=self.application.cluster,
            unknown_destination=self.application.unknown_destination,
            missing=list(map(self._gap, missing)),
            doubt=self._gap(doubt) if doubt else None,
            lists_api_versions=any(self.node[tool]["apiVersions"].items for tool in ("helm", "kustomize")),
        )

    def _gap(self, problem: Problem) -> Skipped:
        span, reason = self.by.span, self.reason(problem)
        return Skipped(
            span.path,
            reason,
            render=True,
            cause=problem.cause,
            span=span,
            may_cure=True,
            source=problem.source,
        )


def sources_of(
    application: Application, deployers_above: Callable[[], Sequence[Resource]] = tuple
) -> Iterator[ApplicationSource]:
    nodes, deployer = source_nodes(application.spec), application.deployer
    for node in nodes:
        # Among several sources, one with neither a path nor a chart only lends its files.
        if len(nodes) == 1 or node["path"].text or is_packaged(node):
            by = deployed_by(deployer, _own_line(node, deployer, deployers_above))
            files = (deployer.path, *application.files)
            yield ApplicationSource(application, _with_environment(node, application), files, by)


def _own_line(node: Node, deployer: Resource, deployers_above: Callable[[], Sequence[Resource]]) -> Node:
    """Return where a source is written or, if that is a fetched file, the user's line that led there."""

    def lines() -> Iterator[Node]:
        yield written
        yield deployer.name_node
        for above in deployers_above():
            spec = above.node["spec"]
            only, *others = source_nodes(spec["template"]["spec"] or spec)
            yield from filter(None, (None if others else only["chart"] or only["path"], above.name_node))

    written = node["chart"] or node["path"] or node or deployer.name_node
    return next((line for line in lines() if not is_in_source(line.span.path)), written)


def source_nodes(spec: Node) -> Sequence[Node]:
    if hydrated := spec["sourceHydrator"]["drySource"]:
        return (hydrated,)
    return spec["sources"].items or (spec["source"],)


def overridden(source: ApplicationSource, folder: str, paths: ProjectPaths) -> ApplicationSource:
    for name in (".argocd-source.yaml", f".argocd-source-{source.application.name}.yaml"):
        path = posixpath.join(folder, name)
        # An Application's name could hold "../".
        if joined("", path) == path and paths.is_file(path):
            tools = picked(
                first_document(path, paths.text(path)), ("helm", "kustomize", "directory", "plugin")
            )
            node = _with_environment(merge(source.node, tools, {}), source.application)
            source = replace(source, node=node, files=(*source.files, path))
    return source


def _with_environment(source: Node, application: Application) -> Node:
    """Expand the variables that are known before a sync. The revision stays, and makes an image unknown."""
    known = {
        "NAME": application.name,
        "NAMESPACE": application.spec["destination"]["namespace"].text,
        "PROJECT_NAME": application.spec["project"].text,
        "SOURCE_PATH": source["path"].text,
        "SOURCE_REPO_URL": source["repoURL"].text,
        "SOURCE_TARGET_REVISION": source["targetRevision"].text,
    }

    def expand(scalar: Scalar) -> Node:
        text = _VARIABLE.sub(lambda name: known.get(name[1] or name[2]) or name[0], scalar.text)
        return scalar if text == scalar.text else with_text(scalar, text)

    tools = {
        tool: updated(source[tool], {key: map_scalars(source[tool][key], expand) for key in keys})
        for tool, keys in _EXPANDED.items()
        if source[tool].entries
    }
    return updated(source, tools) if tools else source


def _shape_problem(source: Node) -> Problem | None:
    field = misshapen(source, _SOURCE)
    return Problem(f"has a source in which {field.problem}", "invalid", field.at.span) if field else None
