"""Builds an overlay with kustomize."""

from collections.abc import Iterator
from contextlib import suppress

from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.span import Label, Span
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.patches import unbuilt_parts, unparsable_parts
from podfit.render.kustomize.spans import BuiltSource, OverlaySources
from podfit.render.kustomize.staging import stage_overlay
from podfit.render.layout import NotRendered, joined, shown
from podfit.render.output import scalars, skipped
from podfit.render.programs import Programs
from podfit.render.requests import KustomizeRequest
from podfit.render.stage import Stage
from podfit.syntax.embedded import embedded
from podfit.syntax.parse import parse_piece, split_documents
from podfit.syntax.resource import Contents, Resource, resources_in
from podfit.syntax.tree import Node


def build_overlay(overlay: Overlay, request: KustomizeRequest, programs: Programs) -> Contents:
    """Return the built objects. If the build is skipped, return the reason and the overlay's parts."""
    try:
        return _build(overlay, request, programs)
    except NotRendered as reason:
        path = overlay.top.path if overlay.has_own_file or not request.by else request.by.span.path
        skip = Skipped(path, str(reason), render=True, cause=reason.cause)
    resources, built_files = list[Resource](), set[str]()
    for base in _buildable_bases(overlay):
        with suppress(NotRendered):
            contents = _build(base, KustomizeRequest(base.top.folder), programs)
            resources += (replace(resource, role="base") for resource in contents.resources)
            built_files |= base.owner_files
    stage = Stage(overlay.kustomization_index.paths)
    resources += unbuilt_parts(overlay, stage, built_files)
    return Contents(resources, [*unparsable_parts(overlay, stage), skip])


def count_component(overlay: Overlay) -> Contents:
    """Report a Component that nothing uses. It cannot be built alone, so only its syntax is checked."""
    stage = Stage(overlay.kustomization_index.paths)
    unused = Skipped(overlay.top.path, "a Component that no kustomization uses")
    return Contents(observations=[*unparsable_parts(overlay, stage), unused])


def _build(overlay: Overlay, request: KustomizeRequest, programs: Programs) -> Contents:
    if overlay.problems:
        raise NotRendered(overlay.problems[0], "remote-source" if overlay.remotes else "render-failed")
    paths = overlay.kustomization_index.paths
    program, stage = programs.find("kustomize"), Stage(paths)
    stage_overlay(overlay, stage)
    # As in Flux, a file may lie anywhere in the project. That is safe, since the stage holds nothing else.
    arguments = [f"./stage/{paths.anchored(overlay.top.folder)}", "--load-restrictor=LoadRestrictionsNone"]
    output = programs.render(program, arguments, stage.staged)
    if request.substitution:
        output = request.substitution.apply(output)
    return _read_output(output, OverlaySources(overlay, stage), request)


def _buildable_bases(overlay: Overlay) -> Iterator[Overlay]:
    """Yield the outermost bases that have no part in whatever keeps the overlay from being built."""
    index, seen = overlay.kustomization_index, {overlay.top.path}
    pending = [overlay.top] if overlay.problems else []
    while pending:
        user = pending.pop()
        for reference in user.references:
            _, base = index.target(user.folder, reference)
            if base and reference.role in ("resource", "component") and base.path not in seen:
                seen.add(base.path)
                if base.is_component or index.overlay(base).problems:
                    pending.append(base)
                else:
                    yield index.overlay(base)


def _read_output(output: str, sources: OverlaySources, request: KustomizeRequest) -> Contents:
    overlay, contents = sources.overlay, Contents()
    owner_files, trail = overlay.owner_files, tuple(_trail(overlay, request))
    if request.by and request.changes:
        owner_files |= {request.by.span.path}
    for start, end in split_documents(output):
        source = BuiltSource(output, sources)
        for document in parse_piece(output, source, start, end):
            if document.error:
                reason = f"a built object cannot be read: {document.error.reason}"
                contents.observations.append(
                    Skipped(overlay.top.path, reason, render=True, cause="render-failed")
                )
                continue
            source.root, source.path = document.root, _base_path(document.root, overlay)
            for resource in resources_in(document.root, source.path, owner_files):
                _finish_new_tree(resource.node, source)
                contents.resources.append(replace(resource, trail=trail, default_namespace=request.namespace))
    if not (contents.resources or contents.observations):
        return skipped(overlay.top.path, "a kustomization that builds no workloads")
    return contents


def _base_path(built: Node, overlay: Overlay) -> str:
    """Return the file that holds a built object or its generator, by the annotation that kustomize adds."""
    origin = embedded(built["metadata"]["annotations"]["config.kubernetes.io/origin"])
    path = joined(overlay.top.folder, (origin["path"] or origin["configuredIn"]).text)
    return path if path and path in overlay.owner_files else overlay.top.path


def _finish_new_tree(root: Node, source: BuiltSource) -> None:
    """Give images their origins. The tree was just parsed, so nothing shares it yet."""
    for keys, scalar in scalars(root):
        if keys[-1] == "image":
            scalar.origins = source.image_origins(scalar)


def _trail(overlay: Overlay, request: KustomizeRequest) -> Iterator[Label]:
    top = overlay.top
    if request.by:
        yield request.by
    if overlay.has_own_file:
        span = top.references[0].node.span if top.references else Span(top.path)
        if span.path != top.path:
            # The deploying object has added that reference.
            span = Span(top.path)
        noun = "overlay" if len(overlay.kustomizations) > 1 else "kustomization"
        yield Label(span, f"through the {noun} {shown(top.folder)}")
