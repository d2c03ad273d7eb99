"""Renders a release with `helm template`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from podfit.files.globs import matches
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.skip_cause import SkipCause
from podfit.model.source_paths import is_in_source
from podfit.model.span import Label, Span
from podfit.render.helm.absent_values import without_demands
from podfit.render.helm.blanks import mark_blanks
from podfit.render.helm.chart import Chart
from podfit.render.helm.placement import PlacementCheck, RenderedObject
from podfit.render.helm.spans import ReleaseSources, TemplateSource
from podfit.render.helm.staging import ABSENT_TEMPLATE, ChartStager, KeyPath, StagedChart
from podfit.render.helm.templates import made_repeatable
from podfit.render.helm.unseen import missing_dependencies, needed_scopes, switched_off
from podfit.render.helm.usage import ReleaseTemplates, is_workload
from podfit.render.helm.values import ReleaseValues
from podfit.render.layout import NotRendered, first_document
from podfit.render.output import skipped
from podfit.render.programs import Programs
from podfit.render.requests import HelmRequest
from podfit.render.stage import Stage, as_yaml
from podfit.syntax.parse import parse_documents, split_documents
from podfit.syntax.resource import Contents, resources_in, untyped_workload

_RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
_SOURCE_COMMENT = re.compile(r"\s*---\s+# Source: ([^\r\n]*)")


def render_release(chart: Chart, release: HelmRequest, programs: Programs) -> Contents:
    """Return the objects of a release, or the reason why it is skipped."""
    stage = Stage(chart.paths)
    try:
        program, stager = programs.find("helm"), ChartStager(stage)
        staged_chart = stager.stage(release.folder, "chart")
        arguments = list(_stage_arguments(release, stage))
        stager.add_requested_files(arguments)
    except NotRendered as error:
        return _not_rendered(chart, release, str(error), error.cause)
    render = partial(programs.render, program, arguments)
    try:
        output = _rendered(render, stage, release)
    except NotRendered as error:
        if error.cause != "render-failed":
            return _not_rendered(chart, release, str(error), error.cause)
        return _failed(chart, release, str(error), _sources(staged_chart, release, stage), stage, render)
    return _read_output(output, _sources(staged_chart, release, stage), chart, release)


def _rendered(render: Callable[[Mapping[str, bytes]], str], stage: Stage, release: HelmRequest) -> str:
    try:
        return render(stage.staged)
    except NotRendered as error:
        if not (release.lacks_values and error.cause == "render-failed"):
            raise
        return render(without_demands(stage.staged))


def _sources(chart: StagedChart, release: HelmRequest, stage: Stage) -> ReleaseSources:
    layers = release.layers(lambda path: first_document(path, stage.text(path)))
    return ReleaseSources(chart, ReleaseValues(chart, layers, release.without_defaults))


def _failed(
    chart: Chart,
    release: HelmRequest,
    error: str,
    sources: ReleaseSources,
    stage: Stage,
    render: Callable[[Mapping[str, bytes]], str],
) -> Contents:
    """Say why helm has refused the release and what to do next, and name every dependency that it lacks."""
    step = "run it to see more" if release.by else "if it needs values, list them under `helm` in podfit.yaml"
    failure = _not_rendered(chart, release, f"{error}; {step}", "render-failed")
    scopes = _stubs_switched_on(sources, stage, render) if sources.chart.absent else []
    if not scopes:
        return failure
    templates, values = ReleaseTemplates(sources.chart), sources.values.merged
    code = (data for name, data in stage.staged.items() if not name.endswith(".md"))
    needed = needed_scopes(sources.chart, scopes, code, templates, values)
    ordered = dict.fromkeys((*needed, *scopes))
    first, *others = missing_dependencies(sources.chart, ordered, templates, values)
    if needed:
        return Contents(
            observations=[replace(first, reason=f"{first.reason} (without it, {error})"), *others]
        )
    return Contents(observations=[*failure.observations, first, *others])


def _stubs_switched_on(
    sources: ReleaseSources, stage: Stage, render: Callable[[Mapping[str, bytes]], str]
) -> list[KeyPath]:
    """Ask helm which missing dependencies are on, by a render that has no templates but those of stubs."""
    staged = {
        name: data
        for name, data in stage.staged.items()
        if "/templates/" not in name or name.endswith(ABSENT_TEMPLATE)
    }
    try:
        output = render(staged)
    except NotRendered:
        return []
    names = _SOURCE_COMMENT.findall(output)
    return _stub_scopes(sources.chart, [TemplateSource("", name, sources).template_key for name in names])


def _stub_scopes(chart: StagedChart, template_keys: Sequence[tuple[KeyPath, str]]) -> list[KeyPath]:
    """Return the scopes of the stubs among the templates that helm has rendered."""
    stubs = [scope for scope, member in chart.scopes() if member.is_stub]
    # helm ignores the alias of a subchart whose version does not fit, so a stub below it has no known scope.
    has_stray_stub = any(name.endswith(f"/{ABSENT_TEMPLATE}") for _, name in template_keys)
    return [scope for scope in stubs if has_stray_stub or (scope, ABSENT_TEMPLATE) in template_keys]


def _is_excluded(chart: Chart, path: str) -> bool:
    """The config's `exclude` is about the project's own files, so it hides no part of a source."""
    return not is_in_source(path) and matches(chart.paths.files.exclude, path)


def _not_rendered(
    chart: Chart, release: HelmRequest, reason: str, cause: SkipCause, span: Span | None = None
) -> Contents:
    if release.by:
        reason += f" ({release.by.message})"
    return Contents(observations=[Skipped(chart.path, reason, render=True, cause=cause, span=span)])


def _stage_arguments(release: HelmRequest, stage: Stage) -> Iterator[str]:
    """Yield helm's arguments, and stage the files that they name.

    A user's text only ever follows a flag's `=`, so that it cannot become a flag or a URL.
    """
    yield release.name if _RELEASE_NAME.fullmatch(release.name) else "release-name"
    yield "./stage/chart"
    yield f"--namespace={release.namespace or 'default'}"
    yield from release.flags
    if release.without_defaults:
        stage.put("chart/values.yaml", "")
    for number, layer in enumerate(release.values):
        data = stage.read(layer) if isinstance(layer, str) else as_yaml(layer).encode("utf-8", "replace")
        stage.put(f"values-{number}.yaml", made_repeatable(data))
        yield f"--values=stage/values-{number}.yaml"
    for number, parameter in enumerate(release.parameters):
        text = parameter.text
        if parameter.flag == "--set-file":
            # helm would read a second assignment out of the name, and its value may be a URL.
            if re.search("[,=]", parameter.name):
                raise NotRendered(f'"{parameter.name}" is not the name of a value', "invalid")
            stage.put(f"file-{number}", stage.read(text))
            text = f"stage/file-{number}"
        elif not (text.startswith("{") and text.endswith("}")):
            # Outside a list in braces, a bare comma would start another assignment.
            text = re.sub(r"(?<!\\),", r"\\,", text)
        yield f"{parameter.flag}={parameter.name}={text}"


def _read_output(output: str, sources: ReleaseSources, chart: Chart, release: HelmRequest) -> Contents:
    by = release.by or Label(chart.metadata["name"].span, "rendered with the chart's default values")
    contents, template_name = Contents(), ""
    documents: list[TemplateSource] = []
    objects: list[RenderedObject] = []
    for start, end in split_documents(output):
        text = output[start:end]
        # A document with no such comment comes from the same template as the one before it.
        if comment := _SOURCE_COMMENT.match(text):
            template_name = comment[1]
        source = TemplateSource(text, template_name, sources)
        documents.append(source)
        path = source.start.path
        if _is_excluded(chart, path):
            continue
        trail = (by, *_dependency_lines(sources.chart, source.template_key[0]))
        for document in parse_documents(text, source):
            source.root = document.root
            if document.error:
                reason = f"what it renders cannot be read: {document.error.reason}"
                contents.observations.append(Skipped(path, reason, render=True, cause="render-failed"))
            contents.observations += untyped_workload(document, text)
            for resource in resources_in(document.root, path, sources.owner_files):
                if release.by is None:
                    mark_blanks(resource.node, source)
                contents.resources.append(replace(resource, trail=trail, default_namespace=release.namespace))
                objects.append(RenderedObject(resource, text, source.template_key))
    templates = ReleaseTemplates(sources.chart)
    unseen = _unseen_parts(documents, templates, sources, release)
    excluded = [document.start.path for document in documents if _is_excluded(chart, document.start.path)]
    if release.by and excluded and not contents.resources:
        reason = f"{excluded[0]} is excluded in the config; take it out of `exclude`"
        return _not_rendered(chart, release, reason, "not-read", release.by.span)
    contents.observations += (skip for skip in unseen if skip.render or not _is_excluded(chart, skip.path))
    if not (contents.resources or contents.observations):
        return skipped(chart.path, "a chart that renders no workloads with these values")
    contents.observations += PlacementCheck(sources, templates, objects).observations()
    return contents


def _dependency_lines(chart: StagedChart, scope: KeyPath) -> Iterator[Label]:
    """Yield the lines that bring in the sources on the way to a subchart."""
    for name in scope:
        chart = chart.subcharts[name]
        if chart.named_at and is_in_source(chart.folder or ""):
            yield Label(chart.named_at, f"through the dependency {name}")


def _unseen_parts(
    documents: list[TemplateSource],
    templates: ReleaseTemplates,
    sources: ReleaseSources,
    release: HelmRequest,
) -> Iterator[Skipped]:
    keys = [document.template_key for document in documents]
    if stub_scopes := _stub_scopes(sources.chart, keys):
        yield from missing_dependencies(sources.chart, stub_scopes, templates, sources.values.merged)
    workloads = [document.template_key for document in documents if is_workload(document.text)]
    yield from switched_off(templates, workloads, release.flags)
