"""Follows a reference to a source object, and from there to the files: the project's, or a source's."""

from collections.abc import Sequence
from contextlib import suppress

from podfit.apps.common import can_be_fetched
from podfit.apps.deployment import Scope
from podfit.apps.flux.repositories import is_own, is_surely_own
from podfit.apps.flux.source_objects import has_variable, identity_of, kind_of, source_of, title_of
from podfit.apps.flux.variables import VARIABLES_ADVICE, unfilled_cause
from podfit.apps.search import matching, nearest, objects_in_source
from podfit.apps.unread import in_absent_submodule
from podfit.model.observation import Skipped
from podfit.model.record import Record, replace
from podfit.model.skip_cause import SkipCause
from podfit.model.source import MissingSource, Source
from podfit.model.span import Label, Span
from podfit.render.layout import ProjectPaths
from podfit.render.remote import NAME_A_COPY
from podfit.render.requests import UnrenderedRequest
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

PIPE_IT = "pipe its manifests into `podfit check -`"


class Unavailable(Exception):
    """The files of a source cannot be had. The message follows "X deploys"."""

    def __init__(
        self, what: str, cause: SkipCause, read_from: Sequence[str] = (), source: Source | None = None
    ) -> None:
        super().__init__(what)
        self.cause: SkipCause = cause
        self.read_from = read_from
        self.source = source

    def as_request(self, deployer: Resource, by: Label) -> UnrenderedRequest:
        reason = f"{deployer.title} deploys {self}"
        return UnrenderedRequest(by, reason, self.cause, sources=self.read_from, missing_source=self.source)

    def as_skipped(self, deployer: Resource, span: Span) -> Skipped:
        reason = f"{deployer.title} deploys {self}"
        return Skipped(span.path, reason, render=True, cause=self.cause, span=span, source=self.source)


class Origin(Record, eq=False, order=False):
    """Says where the files of a source object are."""

    paths: ProjectPaths
    # This is None for the project's own repository.
    source: Source | None = None
    # The source object is written in these files.
    read_from: Sequence[str] = ()

    def absent(self, written: str, what: str, deployer: Resource, by: Label) -> UnrenderedRequest:
        """Count an app whose path is no `what` here."""
        paths = self.paths
        if submodule := in_absent_submodule(by, paths.from_repository(written), paths):
            return replace(submodule, sources=self.read_from)
        subject = f"{deployer.title} deploys {written or './'}"
        way_down = "" if self.source else paths.files.root_in_repository()
        if way_down and not f"{written.lstrip('./')}/".startswith(way_down):
            reason = f"{subject}, which lies outside {way_down}; move podfit.yaml up to the repository's root"
            return UnrenderedRequest(by, reason, "outside-project")
        reason = f"{subject}, which is no {what} of {self.source or 'this repository'}; correct the path"
        return UnrenderedRequest(by, reason, "invalid", sources=self.read_from)


def origin_of(reference: Node, user: Resource, scope: Scope, *, is_in_project: bool) -> Origin:
    """Raise Unavailable. `is_in_project` says whether the project has what is wanted from the source."""
    if (is_in_project and is_own(reference, user, scope) is not False) or is_surely_own(
        reference, user, scope
    ):
        return Origin(scope.paths)
    if kind_of(reference) not in ("GitRepository", "OCIRepository"):
        raise Unavailable(f"{title_of(reference)}, which podfit cannot fetch; {PIPE_IT}", "outside-project")
    return _fetched(reference, objects_for(reference, user, scope), None, scope)


def chart_origin(chart: Node, user: Resource, scope: Scope) -> Origin:
    """Return the files of a chart in a HelmRepository. Raise Unavailable."""
    reference = chart["sourceRef"]
    return _fetched(reference, objects_for(reference, user, scope), chart, scope)


def objects_for(reference: Node, user: Resource, scope: Scope) -> Sequence[Resource]:
    """Return the nearest objects that a reference names. Raise Unavailable if there is none."""
    identity = identity_of(reference, user)
    namesakes = (
        scope.search(*identity, user)
        # An object that no app deploys is on no cluster, so the search leaves out what the clusters apply.
        or nearest(matching(scope.all_of_kind(identity[0]), *identity), [user.path])
        or _search_remote(*identity, user, scope)
    )
    if namesakes:
        return namesakes
    if "${" in (names := " ".join(identity)):
        raise _unfilled(title_of(reference), names, (), scope)
    where = f" in the namespace {identity[2]}" if identity[2] else ""
    problem = f"which is not in the project; add the manifest that defines it{where}"
    raise Unavailable(f"{title_of(reference)}, {problem}", "outside-project")


def with_remote_objects(scope: Scope) -> Scope:
    """Return the scope of an object in a source, which mostly refers to its neighbours there."""

    def search(kind: str, name: str, namespace: str, near: Resource) -> Sequence[Resource]:
        return scope.search(kind, name, namespace, near) or _search_remote(kind, name, namespace, near, scope)

    return replace(scope, search=search)


def _search_remote(kind: str, name: str, namespace: str, near: Resource, scope: Scope) -> list[Resource]:
    """Look for an object, as it is written, in the remote sources that Kustomizations deploy from."""
    folders: dict[str, ProjectPaths] = {}
    kustomizations = {
        identity_of(deployer.node["spec"]["sourceRef"], deployer): deployer
        for deployer in scope.all_of_kind("Kustomization")
        if deployer.node["spec"]["sourceRef"]["kind"].text in ("GitRepository", "OCIRepository")
    }
    for identity, deployer in kustomizations.items():
        for repository in scope.search(*identity, deployer):
            with suppress(MissingSource):
                paths = scope.paths.of_source(source_of(repository))
                folders[paths.repository or ""] = paths
    written = (
        item for folder in filter(None, folders) for item in objects_in_source(folders[folder], kind, name)
    )
    return nearest(matching(written, kind, name, namespace), [near.path])


def disagreement(reference: Node, namesakes: Sequence[Resource]) -> Unavailable:
    files = _files_of(namesakes)
    problem = f"which has several definitions that differ, in {' and '.join(files[:2])}"
    advice = "remove all but one, or tell their clusters apart with `clusters` in podfit.yaml"
    return Unavailable(f"{title_of(reference)}, {problem}; {advice}", "invalid", files)


def _fetched(reference: Node, namesakes: Sequence[Resource], chart: Node | None, scope: Scope) -> Origin:
    sources = {source_of(namesake, chart) for namesake in namesakes}
    if len(sources) > 1:
        raise disagreement(reference, namesakes)
    source, read_from = sources.pop(), _files_of(namesakes)
    try:
        paths = scope.paths.of_source(source)
    except MissingSource as missing:
        if has_variable(source):
            raise _unfilled(str(source), str(source), read_from, scope) from None
        if not can_be_fetched(source):
            what = f"{title_of(reference)}, whose `url` podfit cannot fetch; correct it, or {NAME_A_COPY}"
            raise Unavailable(what, "outside-project", read_from) from None
        raise Unavailable(f"{source}, which {missing}", missing.cause, read_from, source) from None
    return Origin(paths, None if paths.repository is None else source, read_from)


def _files_of(namesakes: Sequence[Resource]) -> list[str]:
    return sorted({namesake.path for namesake in namesakes})


def _unfilled(what: str, text: str, read_from: Sequence[str], scope: Scope) -> Unavailable:
    problem = f"which holds a variable with no known value; {VARIABLES_ADVICE}"
    return Unavailable(f"{what}, {problem}", unfilled_cause(text, scope), read_from)
