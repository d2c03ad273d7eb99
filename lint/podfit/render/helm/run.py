"""Renders a release with `helm template`."""

import re
from collections.abc import Iterator

from podfit.files.globs import matches
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.skip_cause import SkipCause
from podfit.model.span import Label, Span
from podfit.render.helm.blanks import mark_blanks
from podfit.render.helm.chart import Chart
from podfit.render.helm.placement import PlacementCheck, RenderedObject
from podfit.render.helm.spans import ReleaseSources, TemplateSource
from podfit.render.helm.staging import ABSENT_TEMPLATE, ChartStager, StagedChart
from podfit.render.helm.templates import made_repeatable
from podfit.render.helm.unseen import missing_dependencies, needed_stubs, switched_off, vendoring_advice
from podfit.render.helm.usage import ReleaseTemplates, is_workload
from podfit.render.helm.values import ReleaseValues
from podfit.render.layout import NotRendered, first_document
from podfit.render.output import skipped
from podfit.render.programs import Programs
from podfit.render.requests import HelmRequest
from podfit.render.stage import Stage, as_yaml
from podfit.syntax.parse import parse_documents, split_documents
from podfit.syntax.resource import Contents, resources_in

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
    try:
        output = programs.render(program, arguments, stage.staged)
    except NotRendered as error:
        if error.cause != "render-failed":
            return _not_rendered(chart, release, str(error), error.cause)
        return _failed(chart, release, str(error), _sources(staged_chart, release, stage), stage)
    return _read_output(output, _sources(staged_chart, release, stage), chart, release)


def _sources(chart: StagedChart, release: HelmRequest, stage: Stage) -> ReleaseSources:
    layers = [
        first_document(layer, stage.text(layer)) if isinstance(layer, str) else layer
        for layer in release.values
    ]
    layers += (parameter.as_values() for parameter in release.parameters)
    return ReleaseSources(chart, ReleaseValues(chart, layers, release.without_defaults))


def _failed(
    chart: Chart, release: HelmRequest, error: str, sources: ReleaseSources, stage: Stage
) -> Contents:
    """Say why helm has refused the release, and what to do next."""
    staged_chart = sources.chart
    if staged_chart.absent:
        templates = ReleaseTemplates(staged_chart)
        code = (data for name, data in stage.staged.items() if not name.endswith(".md"))
        if stubs := needed_stubs(staged_chart, code, templates, sources.values.merged):
            reason = f"{error}; {vendoring_advice(stubs)}"
            return _not_rendered(chart, release, reason, "missing-dependency", stubs[0].place)
    step = "run it to see more" if release.by else "if it needs values, list them under `helm` in podfit.yaml"
    return _not_rendered(chart, release, f"{error}; {step}", "render-failed")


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
        if matches(chart.paths.files.exclude, path):
            continue
        for document in parse_documents(text, source):
            source.root = document.root
            if document.error:
                reason = f"what it renders cannot be read: {document.error.reason}"
                contents.observations.append(Skipped(path, reason, render=True, cause="render-failed"))
            for resource in resources_in(document.root, path, sources.owner_files):
                if release.by is None:
                    mark_blanks(resource.node, source)
                contents.resources.append(replace(resource, trail=(by,), default_namespace=release.namespace))
                objects.append(RenderedObject(resource, text, source.template_key))
    templates = ReleaseTemplates(sources.chart)
    unseen = _unseen_parts(documents, templates, sources, release)
    exclude = chart.paths.files.exclude
    excluded = [document.start.path for document in documents if matches(exclude, document.start.path)]
    if release.by and excluded and not contents.resources:
        reason = f"{excluded[0]} is excluded in the config; take it out of `exclude`"
        return _not_rendered(chart, release, reason, "not-read", release.by.span)
    contents.observations += (skip for skip in unseen if skip.render or not matches(exclude, skip.path))
    if not (contents.resources or contents.observations):
        return skipped(chart.path, "a chart that renders no workloads with these values")
    contents.observations += PlacementCheck(sources, templates, objects).observations()
    return contents


def _unseen_parts(
    documents: list[TemplateSource],
    templates: ReleaseTemplates,
    sources: ReleaseSources,
    release: HelmRequest,
) -> Iterator[Skipped]:
    keys = [document.template_key for document in documents]
    stubs = [scope for scope, member in sources.chart.scopes() if scope and member.is_stub]
    # helm ignores the alias of a subchart whose version does not fit, so a stub below it has no known scope.
    has_stray_stub = any(name.endswith(f"/{ABSENT_TEMPLATE}") for _, name in keys)
    if stub_scopes := [scope for scope in stubs if has_stray_stub or (scope, ABSENT_TEMPLATE) in keys]:
        yield from missing_dependencies(sources.chart, stub_scopes, templates, sources.values.merged)
    workloads = [document.template_key for document in documents if is_workload(document.text)]
    yield from switched_off(templates, workloads, release.flags)
