"""Builds an overlay with kustomize."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.span import Label, Span
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.patches import unbuilt_parts, unparsable_parts
from podfit.render.kustomize.spans import BuiltSource, OverlayFiles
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

_VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)(?::?[=-][^}]*)?\}")


def build_overlay(overlay: Overlay, deployed: KustomizeRequest, programs: Programs) -> Contents:
    try:
        return _build(overlay, deployed, programs)
    except NotRendered as reason:
        path = overlay.top.path if overlay.has_own_file or not deployed.by else deployed.by.span.path
        skip = Skipped(path, str(reason), render=True)
    stage, resources, built = Stage(overlay.kustomization_index.layout), list[Resource](), set[str]()
    for base in _buildable_bases(overlay):
        with suppress(NotRendered):
            found = _build(base, KustomizeRequest(base.top.folder), programs).resources
            resources += (replace(one, role="base") for one in found)
            built |= base.owner_files
    resources += unbuilt_parts(overlay, stage, built)
    return Contents(resources, [*unparsable_parts(overlay, stage), skip])


def _build(overlay: Overlay, deployed: KustomizeRequest, programs: Programs) -> Contents:
    if overlay.problems:
        raise NotRendered(overlay.problems[0])
    program, stage = programs.find("kustomize"), Stage(overlay.kustomization_index.layout)
    stage_overlay(overlay, stage)
    # As in Flux, a file may lie anywhere in the project; the stage holds nothing else.
    folder = f"./stage/{stage.layout.anchored(overlay.top.folder)}"
    text = programs.render(program, [folder, "--load-restrictor=LoadRestrictionsNone"], stage.staged)
    return _read(_substituted(text, deployed.variables), OverlayFiles(overlay, stage), deployed)


def _buildable_bases(overlay: Overlay) -> Iterator[Overlay]:
    """The outermost bases that have no part in whatever keeps the overlay from being built."""
    kustomization_index, seen = overlay.kustomization_index, {overlay.top.path}
    pending = [overlay.top] if overlay.problems else []
    while pending:
        user = pending.pop()
        for reference in user.references:
            inner = kustomization_index.target(user.folder, reference)[1]
            if inner and reference.use in ("resource", "component") and inner.path not in seen:
                seen.add(inner.path)
                if inner.is_component or kustomization_index.overlay(inner).problems:
                    pending.append(inner)
                else:
                    yield kustomization_index.overlay(inner)


def count_component(overlay: Overlay) -> Contents:
    unused = Skipped(overlay.top.path, "a Component that no kustomization uses")
    return Contents(
        observations=[*unparsable_parts(overlay, Stage(overlay.kustomization_index.layout)), unused]
    )


def _substituted(text: str, variables: Mapping[str, Node]) -> str:
    """Flux's postBuild.substitute. Other variables stay, as placeholders."""
    return _VARIABLE.sub(lambda found: variables[found[1]].text if found[1] in variables else found[0], text)


def _read(text: str, shared: OverlayFiles, deployed: KustomizeRequest) -> Contents:
    overlay, contents = shared.overlay, Contents()
    owner_files, trail = overlay.owner_files, tuple(_trail(overlay, deployed))
    if deployed.by and deployed.changes:
        owner_files |= {deployed.by.span.path}
    for start, end in split_documents(text):
        source = BuiltSource(text, shared)
        for document in parse_piece(text, source, start, end):
            if document.error:
                reason = f"a built object cannot be read: {document.error.reason}"
                contents.observations.append(Skipped(overlay.top.path, reason, render=True))
                continue
            source.root, source.path = document.root, _origin(document.root, overlay)
            for resource in resources_in(document.root, source.path, owner_files):
                _note_replaced_images(resource, source)
                contents.resources.append(
                    replace(resource, trail=trail, default_namespace=deployed.namespace)
                )
    if not (contents.resources or contents.observations):
        return skipped(overlay.top.path, "a kustomization that builds no workloads", render=False)
    return contents


def _origin(built: Node, overlay: Overlay) -> str:
    origin = embedded(built["metadata"]["annotations"]["config.kubernetes.io/origin"])
    path = joined(overlay.top.folder, (origin["path"] or origin["configuredIn"]).text)
    return path if path and path in overlay.owner_files else overlay.top.path


def _note_replaced_images(resource: Resource, source: BuiltSource) -> None:
    for way, scalar in scalars(resource.node):
        if way[-1] == "image":
            scalar.origins = source.image_origins(scalar)


def _trail(overlay: Overlay, deployed: KustomizeRequest) -> Iterator[Label]:
    top = overlay.top
    if deployed.by:
        yield deployed.by
    if overlay.has_own_file:
        first = top.references[0].node.span if top.references else Span(top.path)
        what = "overlay" if len(overlay.kustomizations) > 1 else "kustomization"
        yield Label(
            first if first.path == top.path else Span(top.path), f"through the {what} {shown(top.folder)}"
        )
