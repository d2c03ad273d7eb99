"""Follows a helmfile through its environments and the helmfiles below it, to each release."""

import glob
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from podfit.apps.deployment import Deployment, Scope
from podfit.apps.helmfile.charts import chart_folder
from podfit.apps.helmfile.environment import DEFAULT, Environment
from podfit.apps.helmfile.files import HelmfileFiles
from podfit.apps.helmfile.gaps import Gap, Unreadable, first_to_close, placeholder_gaps
from podfit.apps.helmfile.releases import Release
from podfit.apps.helmfile.remote import shown
from podfit.apps.helmfile.requests import RequestMaker, named_files
from podfit.apps.helmfile.state import State, environment_of
from podfit.apps.helmfile.templates import Templates
from podfit.apps.helmfile.trees import merged
from podfit.apps.helmfile.values import TEMPLATE_ENDING
from podfit.model.record import Record, replace
from podfit.model.source_paths import is_in_source, original_of
from podfit.model.span import Label, Span
from podfit.render.helm.chart import is_chart
from podfit.render.layout import joined
from podfit.render.requests import RenderRequest, UnrenderedRequest
from podfit.syntax.transform import build, picked
from podfit.syntax.tree import Node

_MAX_DEPTH = 20
# A helmfile counts once for each environment and each time that it is included.
_MAX_HELMFILES = 2_000
_WRITTEN_CHART = re.compile(
    r"""^[^#\n]*?(?<![\w.])chart:[ \t]+["']?([\w./-]+)(?=["'\s,}]|\Z)""", re.MULTILINE
)


class Helmfile(Record, eq=False, order=False):
    deployments: Sequence[Deployment]
    # These helmfiles, bases, values and patches are parts of it, and so are neither plain files nor roots.
    parts: frozenset[str]
    # It names these folders of the project as charts, but no release of them is known to be installed.
    not_installed: Sequence[str]


class _Inclusion(Record, eq=False, order=False):
    """Says how a helmfile is reached."""

    environment: Environment
    # These are the helmfiles above it, the outermost first, and the files that they are read from.
    above: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    selectors: tuple[str, ...] = ()
    # The helmfile above gives it these values and these top-level keys.
    overrides: Environment | None = None
    inherited: Node | None = None
    gaps: tuple[Gap, ...] = ()
    # A helmfile above declares the environment, so it is in use.
    is_declared_above: bool = False
    # The last helmfile of the project on the way down names the next one here.
    entry: Span | None = None

    def label(self, span: Span, text: str) -> Label:
        """Keep a label on the user's own line, though the helmfile lies in a source."""
        return Label(self.entry if self.entry and is_in_source(span.path) else span, text)


class _App(Record, eq=False, order=False):
    deployment: Deployment
    # This is its name if another app from the same line has the same one.
    longer_name: str


def read_helmfile(path: str, scope: Scope) -> Helmfile:
    """Return what the helmfile deploys in each of its environments."""
    return _Reader(path, scope).read()


class _Reader:
    def __init__(self, path: str, scope: Scope) -> None:
        self._path = path
        self._scope = scope
        self._cluster_names = [cluster.name for cluster in scope.config.clusters]
        self._files = HelmfileFiles(scope.paths)
        # This grows while it is worked through, since a helmfile must be read to learn its environments.
        self._environments = [DEFAULT]
        self._parts: set[str] = set()
        self._named_folders: set[str] = set()
        self._deployed_folders: set[str] = set()
        self._helmfiles_left = _MAX_HELMFILES

    def read(self) -> Helmfile:
        apps: list[_App] = []
        for name in self._environments:
            templates = Templates(self._files, self._scope.programs, self._variables(name))
            apps += self._apps_of(self._path, _Inclusion(Environment(name)), templates)
        counts = Counter(key for key, _ in {(_identity(app.deployment), app.longer_name) for app in apps})
        deployments = [
            replace(app.deployment, name=app.longer_name)
            if counts[_identity(app.deployment)] > 1
            else app.deployment
            for app in apps
        ]
        # A manifest that a template merely reads is still a manifest, and another helmfile still a root.
        files = self._scope.paths.files
        data_files = {path for path in self._files.used if not files.kinds(path)}.difference(files.helmfiles)
        paths = self._parts | data_files
        parts = frozenset(paths.union(filter(None, map(original_of, paths)))) - {self._path}
        return Helmfile(deployments, parts, sorted(self._named_folders - self._deployed_folders))

    def _variables(self, environment: str) -> dict[str, str]:
        config = self._scope.config
        clusters = config.clusters_for(self._path, environment if environment in self._cluster_names else "")
        cluster = clusters[0] if len(clusters) == 1 else config.default
        return {name: value.text for name, value in cluster.variables.items()}

    def _apps_of(self, path: str, inclusion: _Inclusion, templates: Templates) -> Iterator[_App]:
        self._helmfiles_left -= 1
        start, state = len(self._files.used), State(path, templates, inclusion.environment)
        state.load(inclusion.overrides)
        if inclusion.inherited:
            state.spec = merged(inclusion.inherited, state.spec)
        state.gaps += inclusion.gaps
        sources = tuple(dict.fromkeys((*inclusion.sources, *self._files.used[start:])))
        inclusion = replace(inclusion, above=(*inclusion.above, path), sources=sources)
        declared = state.declared_environments(self._cluster_names)
        if self._helmfiles_left > 0:
            self._environments += sorted(
                {*declared, *state.written_environments}.difference(self._environments)
            )
        name = state.environment.name
        if name == DEFAULT and inclusion.is_declared_above:
            # helmfile takes every file to have this environment.
            declared = [*declared, name]
        inclusion = replace(inclusion, is_declared_above=inclusion.is_declared_above or name in declared)
        # helmfile passes over a file that lacks the environment, unless it has none and is given values.
        if name in declared if declared else name == DEFAULT or inclusion.overrides:
            self._parts.update((path, *state.bases))
            yield from self._releases(state, inclusion)
        elif declared:
            return
        for entry in state.spec["helmfiles"].items:
            try:
                yield from self._included(entry, state, inclusion)
            except Unreadable as error:
                if declared or name == DEFAULT or inclusion.overrides:
                    yield from self._unjudged((entry["path"] or entry).text, error.gap, state, inclusion)

    def _included(self, entry: Node, state: State, inclusion: _Inclusion) -> Iterator[_App]:
        written, name = entry["path"] or entry, state.environment.name
        inherits = {item.text for item in entry["inherits"].items}
        overrides = None
        if entry["values"].items or "environments" in inherits:
            start = len(self._files.used)
            overrides = environment_of(
                picked(entry, ["values"]), Environment(name), state.templates, state.folder, ""
            )
            inclusion = replace(inclusion, sources=(*inclusion.sources, *self._files.used[start:]))
        selectors = tuple(item.text for item in entry["selectors"].items)
        below = replace(
            inclusion,
            environment=state.environment if "environments" in inherits else Environment(name),
            selectors=selectors if entry["selectors"] else inclusion.selectors,
            overrides=overrides,
            inherited=picked(state.spec, sorted(inherits - {"environments"})),
            gaps=tuple(state.gaps),
            entry=inclusion.label(written.span, "").span,
        )
        for path in self._helmfiles_at(written, state):
            if path in inclusion.above:
                raise Unreadable(written.span, f"{path} includes itself; remove this entry")
            if len(inclusion.above) >= _MAX_DEPTH or self._helmfiles_left <= 0:
                reason = (
                    f"{path} lies over {_MAX_DEPTH} levels or {_MAX_HELMFILES:,} helmfiles below "
                    f"{self._path}; include fewer"
                )
                raise Unreadable(written.span, reason, "limit")
            yield from self._apps_of(path, below, state.templates)

    def _helmfiles_at(self, written: Node, state: State) -> list[str]:
        files, paths = self._files, []
        if written.text:
            for path in files.named_by(state.folder, written):
                in_folder = (*files.matching(path, "*.y*ml"), *files.matching(path, "*.y*ml.gotmpl"))
                paths += [path] if files.is_file(path) else sorted(filter(files.is_file, in_folder))
        return paths or files.resolve(state.folder, written, state.spec["missingFileHandler"].text)

    def _releases(self, state: State, inclusion: _Inclusion) -> Iterator[_App]:
        releases = []
        # A template may have left out a release, or have failed before it came to one.
        for path in (state.path, *state.bases):
            self._note_folders(_WRITTEN_CHART.findall(self._scope.paths.text(path)), state)
        for entry in state.spec["releases"].items:
            start = len(self._files.used)
            try:
                release = Release(entry, state)
                self._parts.update(named_files(release))
                self._note_folders([release.spec["chart"].text.strip()], state)
                if release.is_selected(inclusion.selectors) and release.is_on():
                    releases.append((entry, release, self._files.used[start:]))
            except Unreadable as error:
                chart = entry["chart"].text
                folder = self._scope.paths.folder(joined(state.folder, chart)) if chart else None
                yield from self._unjudged(entry["name"].text, error.gap, state, inclusion, folder)
        # With no release to carry a gap, what it may hide would pass unseen.
        unseen = () if releases or state.spec["helmfiles"].items else state.gaps
        if failure := state.failure or next(iter(unseen), None):
            yield from self._unjudged(state.path, failure, state, inclusion)
        _render_ahead((release for _, release, _ in releases), state.templates)
        for entry, release, used in releases:
            yield from self._deployed(entry, release, replace(inclusion, sources=(*inclusion.sources, *used)))

    def _note_folders(self, charts: Iterable[str], state: State) -> None:
        paths = self._scope.paths
        for chart in charts:
            folder = paths.folder(joined(state.folder, chart))
            # A bare name may be a label, and a plain folder around the helmfile holds more than a release.
            is_vague = "/" not in chart or not folder or state.path.startswith(f"{folder}/")
            if folder is not None and (is_chart(paths, folder) or not is_vague):
                self._named_folders.add(folder)

    def _deployed(self, entry: Node, release: Release, inclusion: _Inclusion) -> Iterator[_App]:
        state, start = release.state, len(self._files.used)
        environment = (
            "" if state.environment.name == DEFAULT else f' in environment "{state.environment.name}"'
        )
        by = inclusion.label(
            entry.key("name").span, f'as helmfile deploys release "{release.name}"{environment}'
        )
        maker = RequestMaker(release, by, self._scope.kustomizations)
        try:
            self._deployed_folders.add(chart_folder(release))
            request = maker.request()
            gaps = [*release.gaps, *filter(None, [state.failure])]
            if self._cluster_names:
                gaps += placeholder_gaps(build(release.kube_context, entry.key("name")))
        except Unreadable as error:
            gap, gaps = first_to_close(error.gap, [*release.gaps, *state.environment.gaps]), []
            request = UnrenderedRequest(
                by, gap.reason, gap.cause, missing_source=gap.source, settings=maker.settings()
            )
        inclusion = replace(inclusion, sources=(*inclusion.sources, *self._files.used[start:]))
        clusters = self._clusters(release.kube_context, state, inclusion, named_files(release, ["values"]))
        qualifier = "/".join(filter(None, (release.kube_context, release.namespace.text)))
        for cluster in clusters:
            deployment = _deployment(_app_name(release.name, state, cluster), request, cluster, inclusion)
            deployment = replace(deployment, missing=list(dict.fromkeys(gap.as_skipped() for gap in gaps)))
            yield _App(deployment, f"{qualifier}/{deployment.name}".lstrip("/"))

    def _unjudged(
        self, name: str, gap: Gap, state: State, inclusion: _Inclusion, folder: str | None = None
    ) -> Iterator[_App]:
        gap = first_to_close(gap, [*state.gaps, *state.environment.gaps])
        by = inclusion.label(gap.span, "helmfile deploys this")
        request = UnrenderedRequest(by, gap.reason, gap.cause, folder, missing_source=gap.source)
        if folder is not None:
            self._deployed_folders.add(folder)
            request = replace(request, may_deploy=glob.escape(folder))
        for cluster in self._clusters(state.environment.kube_context, state, inclusion, ()):
            app_name = _app_name(shown(name) or state.path, state, cluster)
            yield _App(_deployment(app_name, request, cluster, inclusion), app_name)

    def _clusters(
        self, context: str, state: State, inclusion: _Inclusion, values: Sequence[str]
    ) -> list[str]:
        """Return a release's clusters. An empty name leaves the choice to its chart's path."""
        for name in (context, state.environment.name):
            if name in self._cluster_names:
                return [name]

        def matching(paths: Iterable[str]) -> Iterator[list[str]]:
            for path in paths:
                if names := [
                    cluster.name for cluster in self._scope.config.clusters_for(path) if cluster.name
                ]:
                    yield names

        names = next(matching(inclusion.above), [])
        # One helmfile may serve several clusters, each with its own environment.
        for narrower in matching(reversed(state.environment.files)):
            names = [name for name in narrower if name in names or not names] or names
        return names or next(matching(reversed(values)), [""])


def _render_ahead(releases: Iterable[Release], templates: Templates) -> None:
    """Evaluate the values templates of all releases at once, which is much quicker than one by one."""
    jobs = []
    for release in releases:
        paths = named_files(release, ["values"])
        jobs += [(path, release.context) for path in paths if path.endswith(TEMPLATE_ENDING)]
    templates.render_ahead(jobs)


def _app_name(name: str, state: State, cluster: str) -> str:
    environment = state.environment.name
    return name if environment in (DEFAULT, cluster) else f"{name} ({environment})"


def _deployment(name: str, request: RenderRequest, cluster: str, inclusion: _Inclusion) -> Deployment:
    return Deployment(name, replace(request, sources=sorted(set(inclusion.sources))), cluster)


def _identity(deployment: Deployment) -> tuple[object, ...]:
    return deployment.name, deployment.cluster, deployment.request.by
