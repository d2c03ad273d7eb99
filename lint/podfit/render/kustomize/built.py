"""Reads kustomize's output."""

import re
from collections.abc import Iterator

from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.span import Label, Span
from podfit.render.kustomize.history import OverlaySources
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.spans import BuiltSource, with_origins
from podfit.render.layout import shown
from podfit.render.requests import KustomizeRequest
from podfit.syntax.embedded import embedded
from podfit.syntax.parse import parse_documents, split_documents
from podfit.syntax.resource import Contents, Resource, resources_in
from podfit.syntax.tree import Node

_PLAIN_ORIGIN = re.compile(r"path: ([\w./-]+)\n")


def read_output(output: str, sources: OverlaySources, request: KustomizeRequest) -> Contents:
    overlay, contents = sources.overlay, Contents()
    owner_files, trail = overlay.owner_files, tuple(_trail(overlay, request))
    if request.by and request.changes:
        owner_files |= {request.by.span.path}
    for start, end in split_documents(output):
        written = output[start:end]
        if request.only_name and f"\n  name: {request.only_name}\n" not in written:
            continue
        text = request.substitution.apply(written) if request.substitution and "$" in written else written
        source = BuiltSource(text, sources)
        for document in parse_documents(text, source):
            if document.error:
                reason = f"a built object cannot be read: {document.error.reason}"
                contents.observations.append(
                    Skipped(overlay.top.path, reason, render=True, cause="render-failed")
                )
                continue
            source.root, source.path = document.root, _base_path(document.root, sources)
            if text != written or "image:" in text or source.path in sources.rendered:
                source.root = with_origins(source.root)
            for resource in resources_in(source.root, source.path, owner_files):
                urls = overlay.urls_to_part(source.path)
                built = replace(resource, trail=(*trail, *urls), default_namespace=request.namespace)
                contents.resources.append(_with_release(built, source, sources))
    return contents


def _with_release(built: Resource, source: BuiltSource, sources: OverlaySources) -> Resource:
    """Give an object that comes from a chart the files, the trail and the namespace of its release."""
    candidates = sources.rendered.get(source.path)
    if not candidates:
        return built
    rendered = next((item for item in candidates if item.node is source.history.base), candidates[0])
    return replace(
        built,
        path=rendered.path,
        owner_files=built.owner_files | rendered.owner_files,
        trail=(*built.trail, *rendered.trail),
        default_namespace=built.default_namespace or rendered.default_namespace,
    )


def _base_path(built: Node, sources: OverlaySources) -> str:
    """Return the file that holds a built object or its generator, by the annotation that kustomize adds."""
    annotation = built["metadata"]["annotations"]["config.kubernetes.io/origin"]
    # Most annotations are so simple that they need no parser.
    if match := _PLAIN_ORIGIN.fullmatch(annotation.text):
        written = match[1]
    else:
        origin = embedded(annotation)
        written = (origin["path"] or origin["configuredIn"]).text
    return sources.path_of(written)


def _trail(overlay: Overlay, request: KustomizeRequest) -> Iterator[Label]:
    top = overlay.top
    if request.by:
        yield request.by
    if overlay.has_own_file:
        local = (reference.node.span for reference in top.references if not reference.is_url)
        span = next(local, Span(top.path))
        if span.path != top.path:
            # The deploying object has added that reference.
            span = Span(top.path)
        noun = "overlay" if len(overlay.kustomizations) > 1 else "kustomization"
        yield Label(span, f"through the {noun} {shown(top.folder)}")
