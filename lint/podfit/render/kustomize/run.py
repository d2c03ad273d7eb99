"""Builds an overlay with kustomize, without whatever it would have to fetch or run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from podfit.model.observation import Observation, Skipped
from podfit.model.record import replace
from podfit.model.span import Span
from podfit.render.helm.chart import Chart
from podfit.render.kustomize.absent_targets import AbsentTargets
from podfit.render.kustomize.built import read_output
from podfit.render.kustomize.charts import LocalChart
from podfit.render.kustomize.history import OverlaySources
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.patches import unbuilt_parts, unparsable_parts
from podfit.render.kustomize.staging import OverlayStager
from podfit.render.layout import NotRendered, ProjectPaths
from podfit.render.programs import Programs
from podfit.render.requests import KustomizeRequest
from podfit.render.stage import Stage
from podfit.syntax.resource import Contents, Resource

_MAX_BASES_BUILT_ALONE = 50


def build_overlay(overlay: Overlay, request: KustomizeRequest, programs: Programs) -> Contents:
    """Return the built objects. If the build is skipped, return the reason and the overlay's parts."""
    span = Span(overlay.top.path) if overlay.has_own_file or not request.by else request.by.span
    path = span.path
    if overlay.problems:
        return _unbuilt(overlay, overlay.problems[0].as_skip(path), request, programs)
    try:
        contents = _build(overlay, request, programs, path)
    except NotRendered as reason:
        skip = Skipped(path, str(reason), render=True, cause=reason.cause, span=span)
        gap = next((gap for gap in overlay.gaps if gap.may_cure), None)
        if gap and reason.cause == "render-failed":
            # The whole overlay may well build, so the piece that was left out is what to look at.
            skip = replace(gap.as_skip(path), reason=f"{gap.reason} (without it, {reason})", may_cure=False)
        contents = _unbuilt(overlay, skip, request, programs)
        # The build may succeed once they are fetched, so every missing source is named.
        missing = (
            other.as_skip(path) for other in overlay.gaps if other.source and other.source != skip.source
        )
        contents.observations += [
            item for item in dict.fromkeys(missing) if item not in contents.observations
        ]
        return contents
    if not (contents.resources or contents.observations):
        empty = Skipped(overlay.top.path, "a kustomization that builds no workloads", unrelated=True)
        return Contents(observations=[empty])
    return contents


def count_component(overlay: Overlay) -> Contents:
    """Report a Component that nothing uses. It cannot be built alone, so only its syntax is checked."""
    stage = Stage(overlay.kustomization_index.paths)
    unused = Skipped(overlay.top.path, "a Component that no kustomization uses")
    return Contents(observations=[*unparsable_parts(overlay, stage), unused])


def run_kustomize(
    overlay: Overlay,
    rendered: Mapping[str, Sequence[Resource]],
    request: KustomizeRequest,
    programs: Programs,
    path: str,
) -> Contents:
    """Build with these objects for the parts that are charts. Count what is left out under `path`."""
    paths, named, nameless = overlay.kustomization_index.paths, {}, list[Resource]()
    for part, resources in rendered.items():
        named[part], others = _split_by_identity(resources)
        nameless += others
    sources = OverlaySources(overlay, Stage(paths), named, request.substitution)
    absent_targets, contents = AbsentTargets(sources), Contents()
    if not overlay.gaps or any(part.source != "missing" for part in overlay.parts):
        program = programs.find("kustomize")
        OverlayStager(sources, absent_targets).stage()
        # As in Flux, a file may lie anywhere in the project. That is safe, since the stage holds no others.
        folder = paths.anchored(overlay.top.folder)
        arguments = [f"./stage/{folder}", "--load-restrictor=LoadRestrictionsNone"]
        output = programs.render(program, arguments, sources.stage.staged)
        contents = read_output(output, sources, request)
    else:
        contents.observations += unparsable_parts(overlay, sources.stage)
    contents.resources += (*nameless, *absent_targets.patches_of_missing_parts())
    gaps = (replace(gap, may_cure=gap.may_cure or absent_targets.has_lost_values) for gap in overlay.gaps)
    contents.observations += dict.fromkeys(gap.as_skip(path) for gap in gaps)
    return contents


def _split_by_identity(resources: Iterable[Resource]) -> tuple[list[Resource], list[Resource]]:
    """Set apart what kustomize refuses, though helm does not: hooks with no name, or with the same one."""
    accepted: dict[tuple[str, ...], Resource] = {}
    refused = []
    for resource in resources:
        metadata = resource.node["metadata"]
        identity = (resource.group, resource.kind, metadata["namespace"].text, metadata["name"].text)
        if not metadata["name"].text or accepted.setdefault(identity, resource) is not resource:
            refused.append(resource)
    return list(accepted.values()), refused


def _build(overlay: Overlay, request: KustomizeRequest, programs: Programs, path: str) -> Contents:
    rendered, observations = {}, list[Observation]()
    for part, chart in overlay.local_charts.items():
        release = _render_chart(chart, overlay.kustomization_index.paths, request.helm_flags, programs)
        rendered[part] = release.resources
        observations += release.observations
    contents = run_kustomize(overlay, rendered, request, programs, path)
    contents.observations += observations
    return contents


def _render_chart(
    chart: LocalChart, paths: ProjectPaths, flags: Sequence[str], programs: Programs
) -> Contents:
    from podfit.render.helm.run import render_release

    request = replace(chart.request, flags=[*flags, *chart.request.flags])
    release, observations = render_release(Chart(paths, request.folder), request, programs), []
    for observation in release.observations:
        if isinstance(observation, Skipped) and observation.render and not observation.span:
            observation = replace(observation, span=chart.entry["name"].span)
        observations.append(observation)
    return Contents(release.resources, observations)


def _unbuilt(overlay: Overlay, skip: Skipped, request: KustomizeRequest, programs: Programs) -> Contents:
    resources, observations, built_files = list[Resource](), list[Observation](), set[str]()
    if skip.cause not in ("missing-program", "time-out"):
        for base, contents in _built_bases(overlay, request, programs, skip.path):
            resources += contents.resources
            observations += contents.observations
            built_files |= base.owner_files
    stage = Stage(overlay.kustomization_index.paths)
    resources += unbuilt_parts(overlay, stage, built_files)
    unparsable = list(unparsable_parts(overlay, stage))
    if unparsable and skip.cause != "missing-program":
        span = unparsable[0].span
        skip = replace(
            skip, reason=f"{span.path} does not parse; correct this line", cause="invalid", span=span
        )
    return Contents(resources, [*unparsable, skip, *observations])


def _built_bases(
    overlay: Overlay, request: KustomizeRequest, programs: Programs, path: str
) -> Iterator[tuple[Overlay, Contents]]:
    """Yield the outermost bases that build alone. Those that nothing changes are judged in full."""
    index, seen = overlay.kustomization_index, {overlay.top.path}
    pending = [(overlay.top, overlay.top.only_lists)]
    while pending:
        user, is_unchanged = pending.pop()
        for reference in user.references:
            _, used = index.target(user.folder, reference)
            if not used or reference.role not in ("resource", "component") or used.path in seen:
                continue
            seen.add(used.path)
            base, alone = index.overlay(used), replace(request, folder=used.folder, changes={})
            contents = None
            urls = overlay.urls_to_part(used.path)
            # Only the whole overlay knows the bounds of a remote base's repository.
            has_problems = base.problems or (urls and not base.owner_files <= overlay.owner_files)
            if not (used.is_component or has_problems) and len(seen) <= _MAX_BASES_BUILT_ALONE:
                with suppress(NotRendered):
                    contents = _build(base, alone, programs, path)
            if contents is None:
                pending.append((used, is_unchanged and used.only_lists))
            else:
                contents.resources = [
                    replace(item, trail=(*item.trail, *urls)) for item in contents.resources
                ]
                yield base, contents if is_unchanged else Contents(list(map(_as_base, contents.resources)))


def _as_base(resource: Resource) -> Resource:
    return replace(resource, role="base") if resource.role == "object" else resource
