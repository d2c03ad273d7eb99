"""Renders a release with `helm template`."""

import re
from collections.abc import Iterator

from podfit.files.globs import matches
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.span import Label
from podfit.render.helm.chart import Chart
from podfit.render.helm.spans import ChartFiles, TemplateSource
from podfit.render.helm.staging import ABSENT_TEMPLATE, ChartStager, StagedChart
from podfit.render.helm.templates import made_repeatable
from podfit.render.helm.values import Values
from podfit.render.layout import NotRendered, first_document
from podfit.render.output import scalars, skipped
from podfit.render.programs import Programs
from podfit.render.requests import HelmRequest, Parameter
from podfit.render.stage import Stage, as_yaml
from podfit.syntax.parse import parse_documents, split_documents
from podfit.syntax.resource import Contents, resources_in

_RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
_BLANK_PART = re.compile(r"^(?=[/:@])|(?<=[/:@])(?=[:@]|$)|(?<=[^:]/)(?=/)")
_SOURCE = re.compile(r"\s*---\s+# Source: ([^\r\n]*)")


def render_release(chart: Chart, release: HelmRequest, programs: Programs) -> Contents:
    stage = Stage(chart.layout)
    try:
        program = programs.find("helm")
        staged = ChartStager(stage).stage(chart.folder, "chart")
        arguments = list(_arguments(release, stage))
        try:
            text = programs.render(program, arguments, stage.staged)
        except NotRendered as error:
            raise NotRendered(f"{error}; {_next_step(staged, release)}") from None
        if needed := re.findall(rf"^# Source: .*/(.+)/{ABSENT_TEMPLATE}", text, re.MULTILINE):
            raise NotRendered(_vendoring_advice(needed))
    except NotRendered as reason:
        return skipped(chart.path, f"{reason} ({release.by.message})" if release.by else str(reason))
    layers = [first_document(v, stage.text(v)) if isinstance(v, str) else v for v in release.values]
    values = Values(
        staged, [*layers, *map(Parameter.as_values, release.parameters)], release.without_defaults
    )
    by = release.by or Label(chart.metadata["name"].span, "rendered with the chart's default values")
    contents = _read(text, ChartFiles(staged, values), chart, replace(release, by=by))
    if not release.by:
        _leave_blanks_open(contents)
    return contents


def _leave_blanks_open(contents: Contents) -> None:
    """Defaults often leave the repository or the tag for whoever installs the chart to set."""
    for resource in contents.resources:
        for way, scalar in scalars(resource.node):
            if way[-1] == "image":
                scalar.text = _BLANK_PART.sub("<unset>", scalar.text)


def _arguments(release: HelmRequest, stage: Stage) -> Iterator[str]:
    """Users' text only ever follows a flag's `=`, and their files go by names of ours."""
    yield release.name if _RELEASE_NAME.fullmatch(release.name) else "release-name"
    yield "./stage/chart"
    yield f"--namespace={release.namespace or 'default'}"
    yield from release.flags
    if release.without_defaults:
        stage.put("chart/values.yaml", "")
    for number, one in enumerate(release.values):
        data = stage.read(one) if isinstance(one, str) else as_yaml(one).encode("utf-8", "replace")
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
            text = re.sub(r"(?<!\\),", r"\\,", text)
        yield f"{parameter.flag}={parameter.name}={text}"


def _next_step(chart: StagedChart, release: HelmRequest) -> str:
    if chart.absent:
        return _vendoring_advice(chart.absent)
    return "run it to see more" if release.by else "if it needs values, list them under `helm` in podfit.yaml"


def _vendoring_advice(names: list[str]) -> str:
    return f"charts/ lacks the dependency {', '.join(dict.fromkeys(names))}; run `helm dependency build`"


def _read(text: str, shared: ChartFiles, chart: Chart, release: HelmRequest) -> Contents:
    contents, name, trail = Contents(), "", (release.by,) if release.by else ()
    for start, end in split_documents(text):
        piece = text[start:end]
        name = found[1] if (found := _SOURCE.match(piece)) else name
        source = TemplateSource(piece, name, shared)
        place = source.start
        if matches(chart.layout.files.exclude, place.path):
            continue
        for document in parse_documents(piece, source):
            if document.error:
                reason = f"what it renders cannot be read: {document.error.reason}"
                contents.observations.append(Skipped(place.path, reason, render=True))
            for resource in resources_in(document.root, place.path, shared.owner_files):
                source.note_origins(resource.node)
                contents.resources.append(replace(resource, trail=trail, default_namespace=release.namespace))
    if not (contents.resources or contents.observations):
        return skipped(chart.path, "a chart that renders no workloads with these values", render=False)
    return contents
