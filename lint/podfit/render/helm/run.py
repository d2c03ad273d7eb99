"""Renders a release with `helm template`."""

import re
from collections.abc import Iterator

from podfit.files.globs import matches
from podfit.model.observation import SkipCause, Skipped
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.render.helm.chart import Chart
from podfit.render.helm.spans import ReleaseSources, TemplateSource
from podfit.render.helm.staging import ABSENT_TEMPLATE, ChartStager, StagedChart
from podfit.render.helm.templates import made_repeatable
from podfit.render.helm.values import ReleaseValues
from podfit.render.layout import NotRendered, first_document
from podfit.render.output import scalars, skipped
from podfit.render.programs import Programs
from podfit.render.requests import HelmRequest
from podfit.render.stage import Stage, as_yaml
from podfit.syntax.parse import parse_documents, split_documents
from podfit.syntax.resource import Contents, resources_in
from podfit.syntax.tree import Node

_RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
_BLANK_IMAGE_PART = re.compile(r"^(?=[/:@])|(?<=[/:@])(?=[:@]|$)|(?<=[^:]/)(?=/)")
_SOURCE_COMMENT = re.compile(r"\s*---\s+# Source: ([^\r\n]*)")
_STUB_OUTPUT = re.compile(rf"^# Source: .*/(.+)/{ABSENT_TEMPLATE}", re.MULTILINE)


def render_release(chart: Chart, release: HelmRequest, programs: Programs) -> Contents:
    """Return the objects of a release, or the reason why it is skipped."""
    stage = Stage(chart.paths)
    try:
        staged_chart, output = _run_helm(release, stage, programs)
    except NotRendered as reason:
        return skipped(
            chart.path, f"{reason} ({release.by.message})" if release.by else str(reason), reason.cause
        )
    layers = [
        first_document(layer, stage.text(layer)) if isinstance(layer, str) else layer
        for layer in release.values
    ]
    layers += (parameter.as_values() for parameter in release.parameters)
    values = ReleaseValues(staged_chart, layers, release.without_defaults)
    return _read_output(output, ReleaseSources(staged_chart, values), chart, release)


def _run_helm(release: HelmRequest, stage: Stage, programs: Programs) -> tuple[StagedChart, str]:
    program, stager = programs.find("helm"), ChartStager(stage)
    chart = stager.stage(release.folder, "chart")
    arguments = list(_stage_arguments(release, stage))
    stager.add_requested_files(arguments)
    try:
        output = programs.render(program, arguments, stage.staged)
    except NotRendered as error:
        if error.cause != "render-failed":
            raise
        cause: SkipCause = "missing-dependency" if chart.absent else error.cause
        raise NotRendered(f"{error}; {_next_step(chart, release)}", cause) from None
    if needed_dependencies := _STUB_OUTPUT.findall(output):
        raise NotRendered(_vendoring_advice(needed_dependencies), "missing-dependency")
    return chart, output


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
                raise NotRendered(f'"{parameter.name}" is not the name of a value')
            stage.put(f"file-{number}", stage.read(text))
            text = f"stage/file-{number}"
        elif not (text.startswith("{") and text.endswith("}")):
            # Outside a list in braces, a bare comma would start another assignment.
            text = re.sub(r"(?<!\\),", r"\\,", text)
        yield f"{parameter.flag}={parameter.name}={text}"


def _next_step(chart: StagedChart, release: HelmRequest) -> str:
    if chart.absent:
        return _vendoring_advice(chart.absent)
    return "run it to see more" if release.by else "if it needs values, list them under `helm` in podfit.yaml"


def _vendoring_advice(names: list[str]) -> str:
    return f"charts/ lacks the dependency {', '.join(dict.fromkeys(names))}; run `helm dependency build`"


def _read_output(output: str, sources: ReleaseSources, chart: Chart, release: HelmRequest) -> Contents:
    by = release.by or Label(chart.metadata["name"].span, "rendered with the chart's default values")
    contents, template_name = Contents(), ""
    for start, end in split_documents(output):
        text = output[start:end]
        # A document with no such comment comes from the same template as the one before it.
        if comment := _SOURCE_COMMENT.match(text):
            template_name = comment[1]
        source = TemplateSource(text, template_name, sources)
        path = source.start.path
        if matches(chart.paths.files.exclude, path):
            continue
        for document in parse_documents(text, source):
            if document.error:
                reason = f"what it renders cannot be read: {document.error.reason}"
                contents.observations.append(Skipped(path, reason, render=True, cause="render-failed"))
            for resource in resources_in(document.root, path, sources.owner_files):
                _finish_new_tree(resource.node, source, has_default_values=release.by is None)
                contents.resources.append(replace(resource, trail=(by,), default_namespace=release.namespace))
    if not (contents.resources or contents.observations):
        return skipped(chart.path, "a chart that renders no workloads with these values")
    return contents


def _finish_new_tree(root: Node, source: TemplateSource, *, has_default_values: bool) -> None:
    """Give images and selectors their origins. The tree was just parsed, so nothing shares it yet."""
    images = []
    for keys, scalar in scalars(root):
        if keys[-1] == "image":
            scalar.origins = source.image_origins(scalar)
            images.append(scalar)
        elif keys[-2:-1] == ("nodeSelector",):
            scalar.origins = source.selector_origins(keys[-1], scalar)
    if has_default_values:
        # Defaults often leave the repository or the tag for whoever installs the chart to set.
        for image in images:
            image.text = _BLANK_IMAGE_PART.sub("<unset>", image.text)
