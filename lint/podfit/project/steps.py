"""Describes a deployment as plain data, so that a later run can follow the apps without rendering them."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import to_builtins

from podfit.apps.deployment import Deployment
from podfit.apps.kinds import Deploys, deploys_in
from podfit.config.loading import Config
from podfit.files.cache import content_key
from podfit.model.observation import Skipped
from podfit.model.record import Record, replace
from podfit.model.source_paths import is_in_source, original_of
from podfit.model.span import Span, Value
from podfit.render.helm.chart import Chart, is_chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.requests import FilesRequest, HelmRequest, KustomizeRequest, UnrenderedRequest
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node

StepKind = Literal["chart", "kustomization", "file", "helmfile", "skipped"]


class Step(Record, kw_only=True):
    """One chart, kustomization or plain file on the way down from a root."""

    kind: StepKind
    # This is the plain file, or the file that stands for the render.
    path: str
    # For a step in a source, this is the user's file that deploys it.
    deployed_from: str = ""
    # This is empty if no cluster of the config was found for it.
    cluster: str = ""
    # This digest finds the deployment again among those of the step above. It changes with the request.
    digest: str = ""
    # This identifies the object that deploys it.
    deployer: str = ""
    # These describe its app. A step that is no app, such as a library chart, has no span.
    name: str = ""
    span: Span | None = None
    defaults: bool = False
    ignored_rules: str = ""
    unknown_destination: str = ""
    is_generated: bool = False
    # A plain file's objects go into this namespace if they name none.
    namespace: str = ""
    # It is made from these listed files.
    inputs: frozenset[str] = frozenset()
    # These of the inputs only hold objects, so each matters only to what its own objects deploy.
    bases: frozenset[str] = frozenset()
    # These files are judged through it, and so neither as plain files nor as roots.
    claimed: frozenset[str] = frozenset()
    # Its files mention objects that deploy such things, so it is rendered to find them.
    deploys: Deploys = Deploys.NOTHING
    # The URLs of remote resources in kustomizations may name a controller's release.
    remotes: tuple[Value, ...] = ()
    # For the kind "skipped", this says why.
    skip: Skipped | None = None
    # It is skipped for lack of its chart, but has values to judge.
    has_values: bool = False
    # It is skipped, but may deploy and change any folder that this glob matches.
    may_deploy: str = ""
    # It, or an app above it, may not be deployed at all, for this reason.
    doubt: Skipped | None = None
    # A folder of plain files lacks these parts. A render has them from its deployment.
    missing: tuple[Skipped, ...] = ()
    # A later source of its Application has objects with these keys, which replace its own.
    replaced: frozenset[str] = frozenset()

    @property
    def applied_files(self) -> frozenset[str]:
        return _with_originals(frozenset((self.path,))) if self.kind == "file" else self.claimed


def digest_of(deployment: Deployment) -> str:
    return content_key(_as_text(deployment))


def identity_of(deployer: Resource) -> str:
    return f"{deployer.path} {deployer.title} {deployer.namespace}"


def _as_text(deployment: Deployment) -> str:
    return ascii(to_builtins(deployment, enc_hook=_plain))


def _plain(part: Node | Mapping[str, object]) -> object:
    return part.plain() if isinstance(part, Node) else dict(part)


class StepMaker:
    """Describes deployments. It remembers what it has read, so it serves one piece of work."""

    def __init__(self, config: Config, kustomizations: KustomizationIndex) -> None:
        self._config = config
        self._kustomizations = kustomizations
        self._paths = kustomizations.paths
        self._charts: dict[str, Chart] = {}

    def chart(self, folder: str) -> Chart:
        if folder not in self._charts:
            self._charts[folder] = Chart(self._paths, folder)
        return self._charts[folder]

    def steps(self, deployment: Deployment, parent: Step | None = None) -> Iterator[Step]:
        """Yield a step for each cluster, and in a plain folder for each file."""
        request, text = deployment.request, _as_text(deployment)
        written_in = [request.by.span.path] if request.by else []
        deployer_files = [path for path in written_in if path != self._config.file.path]
        if parent and any(map(is_in_source, deployer_files)):
            deployer_files = [parent.deployed_from or parent.path]
        known_cluster = deployment.cluster or (parent.cluster if parent else "")
        doubt = deployment.doubt or (parent.doubt if parent else None)
        destination = deployment.unknown_destination
        if parent and not (destination or deployment.cluster):
            destination = parent.unknown_destination
        for described, own_paths in self._described(deployment, deployer_files, parent):
            paths = [*deployer_files, *_users_own(own_paths)] or written_in or own_paths
            if is_in_source(described.path):
                # A plain file must keep its path, since it is read from there.
                path = described.path if described.kind == "file" else paths[0]
                described = replace(described, path=path, deployed_from=paths[0])
            step = replace(
                described,
                inputs=_with_originals(described.inputs.union(written_in, request.sources)),
                bases=_with_originals(described.bases),
                claimed=_with_originals(described.claimed),
                doubt=doubt,
            )
            if step.kind != "file":
                # Inline values and patches may bring further objects.
                deploys = step.deploys if step.skip else max(step.deploys, deploys_in(text))
                step = replace(step, digest=content_key(text), deploys=deploys)
            clusters = [known_cluster] if known_cluster else self.clusters_of(paths)
            yield from (
                replace(step, cluster=cluster, unknown_destination=destination) for cluster in clusters
            )

    def not_installed(self, folder: str, helmfile: str) -> Step:
        """Keep a folder from being judged by itself, though the helmfile that names it leaves it out."""
        if is_chart(self._paths, folder):
            claimed = _claimed_by(self.chart(folder))
        elif kustomization := self._kustomizations.at(folder):
            claimed = self._kustomizations.overlay(kustomization).claimed
        else:
            claimed = frozenset(self._paths.under(folder))
        skip = Skipped(helmfile, f"no release of {folder or '.'} is known to be installed")
        claimed = _with_originals(claimed)
        inputs = claimed | {helmfile}
        return Step(kind="skipped", path=helmfile, name=folder, inputs=inputs, claimed=claimed, skip=skip)

    def clusters_of(self, paths: Sequence[str]) -> list[str]:
        """Return the names of the clusters that match the first path which any cluster matches."""
        return [cluster.name for cluster in self._config.clusters_for(self._deciding_path(paths, paths[0]))]

    def deploys(self, paths: frozenset[str]) -> Deploys:
        reads = self._paths.files.reads
        return max((Deploys(reads.ask("deploys", path)) for path in paths), default=Deploys.NOTHING)

    def _described(
        self, deployment: Deployment, deployer_files: list[str], parent: Step | None
    ) -> Iterator[tuple[Step, list[str]]]:
        """Yield each step with those of its own files that may decide its cluster."""
        request = deployment.request
        app = Step(kind="file", path="", name=deployment.name, span=request.by.span if request.by else None)
        if isinstance(request, FilesRequest):
            app = replace(app, missing=tuple(deployment.missing))
            if app.missing and not request.files:
                path = request.by.span.path
                yield replace(app, kind="skipped", path=path, skip=app.missing[0]), [path]
            for path in request.files:
                own = frozenset((path,))
                step = replace(app, path=path, namespace=request.namespace, inputs=own, bases=own)
                step = replace(step, claimed=_with_originals(own) - own)
                yield replace(step, deploys=self.deploys(own)), [path]
        elif isinstance(request, KustomizeRequest):
            yield self._of_kustomization(app, request, deployer_files)
        elif isinstance(request, HelmRequest):
            step, own_paths = self._of_chart(app, request, deployer_files)
            # Several overlays may make releases of one object, and each is known by its overlay.
            is_built = parent is not None and parent.kind == "kustomization" and step.kind == "chart"
            yield replace(step, path=parent.path) if parent and is_built else step, own_paths
        else:
            yield self._of_unrendered(app, request), [request.by.span.path]

    def _of_kustomization(
        self, app: Step, request: KustomizeRequest, deployer_files: list[str]
    ) -> tuple[Step, list[str]]:
        overlay = self._kustomizations.as_deployed(request)
        own_paths = [overlay.top.path] if overlay.has_own_file else []
        is_unused_component = overlay.top.is_component and request.by is None
        charts = [self.chart(folder) for folder in overlay.charts if is_chart(self._paths, folder)]
        step = replace(
            app,
            kind="kustomization",
            path=self._deciding_path([*deployer_files, *own_paths], [*own_paths, *deployer_files][0]),
            span=None if is_unused_component else app.span or Span(overlay.top.path),
            inputs=overlay.files,
            bases=frozenset(overlay.bases),
            claimed=overlay.claimed.union(*map(_claimed_by, charts)),
            deploys=Deploys.NOTHING if is_unused_component else self.deploys(overlay.files),
            remotes=tuple(overlay.remotes),
        )
        return step, [overlay.top.path]

    def _of_chart(self, app: Step, request: HelmRequest, deployer_files: list[str]) -> tuple[Step, list[str]]:
        chart = self.chart(request.folder)
        step = replace(app, inputs=chart.inputs, claimed=_claimed_by(chart).union(request.files))
        if chart.is_library:
            skip = Skipped(chart.path, "a library chart", unrelated=True)
            return replace(step, kind="skipped", path=chart.path, span=None, skip=skip), [chart.path]
        own_paths = [*reversed(request.files), chart.path]
        paths = [*deployer_files, *own_paths]
        set_files = (parameter.text for parameter in request.parameters if parameter.flag == "--set-file")
        step = replace(
            step,
            kind="chart",
            path=self._deciding_path(paths, paths[0]),
            span=app.span or Span(chart.path),
            defaults=request.by is None,
            inputs=chart.inputs.union(request.files, set_files),
            deploys=self.deploys(step.claimed),
        )
        return step, own_paths

    def _of_unrendered(self, app: Step, request: UnrenderedRequest) -> Step:
        span = request.by.span
        skip = Skipped(
            span.path,
            request.reason,
            render=True,
            cause=request.cause,
            span=span,
            source=request.missing_source,
        )
        step = replace(app, kind="skipped", path=span.path, skip=skip)
        if (settings := request.settings) and (settings.values or settings.parameters):
            step = replace(step, has_values=True, inputs=frozenset((*settings.files, *settings.sources)))
        if request.may_deploy:
            step = replace(step, may_deploy=request.may_deploy, skip=replace(skip, may_cure=True))
        if request.folder is not None and is_chart(self._paths, request.folder):
            chart = self.chart(request.folder)
            # A kustomization beside a chart takes helm's output from a plugin, and cannot be built alone.
            beside = self._kustomizations.at(request.folder) if request.cause == "plugin" else None
            claimed = _claimed_by(chart).union([beside.path] if beside else [])
            return replace(step, inputs=chart.inputs, claimed=claimed)
        return step

    def _deciding_path(self, paths: Sequence[str], otherwise: str) -> str:
        """Return the first of the user's own paths that some cluster of the config lists."""
        default = (self._config.default,)
        return next(
            (path for path in _users_own(paths) if self._config.clusters_for(path) != default), otherwise
        )


def _users_own(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not is_in_source(path)]


def _with_originals(paths: frozenset[str]) -> frozenset[str]:
    """Add the real path of each file of a local copy, so that it is not also judged by itself."""
    return paths.union(filter(None, map(original_of, paths)))


def _claimed_by(chart: Chart) -> frozenset[str]:
    members = chart.family.values()
    return frozenset(path for member in members for path in (member.path, *member.own_files))


def folder_name(path: str) -> str:
    """Return the name of an app that nothing deploys, given its Chart.yaml or kustomization."""
    return posixpath.dirname(path) or "."
