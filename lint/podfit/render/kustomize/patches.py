"""Reads the patches and generators of a layer, and the parts of a kustomization that is not built."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from podfit.model.observation import Unparsable
from podfit.model.record import Record, replace
from podfit.render.kustomize.kustomization import KUSTOMIZE_GROUP
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.parts import Layer
from podfit.render.kustomize.remote_parts import named_file
from podfit.render.layout import NotRendered, documents, select
from podfit.render.stage import Stage
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.parse import Document
from podfit.syntax.resource import Resource, resources_in
from podfit.syntax.text import TextFile
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node, Scalar

_MAX_REPEATS = 4
_TEMPLATE_LINE = re.compile(r"^\s*(?:\{[{%]|\$\{)", re.MULTILINE)


class Patch(Record):
    # The body is a partial object, or a list of JSON patch operations.
    body: Node
    target: Node

    def applies_to(self, kind: str, names: Collection[str]) -> bool:
        """Return whether the patch may apply. Selectors and namespaces are not compared."""
        if not self.target:
            return self.body["kind"].text == kind and self.body["metadata"]["name"].text in names
        return _may_match(self.target["kind"].text, [kind]) and _may_match(self.target["name"].text, names)


def _may_match(pattern: str, texts: Collection[str]) -> bool:
    # kustomize's patterns cannot backtrack and Python's can, so a repeated group is not tried.
    if (
        not pattern
        or re.search(r"\)[*+{]", pattern)
        or pattern.count("*") + pattern.count("+") > _MAX_REPEATS
    ):
        return True
    try:
        return any(re.fullmatch(pattern, text) for text in texts)
    except (re.error, OverflowError, RecursionError):
        return True


def documents_of(stage: Stage, path: str | None) -> tuple[Document, ...]:
    """Return the documents of a file, or none if it cannot be read."""
    if path is not None and stage.layout.is_file(path):
        with suppress(NotRendered):
            return documents(path, stage.text(path))
    return ()


def patches_of(layer: Layer, stage: Stage) -> Iterator[Patch]:
    root = layer.root
    if layer.is_plugin:
        entries = [*root["paths"].items, root]
    else:
        entries = [
            *root["patchesStrategicMerge"].items,
            *root["patches"].items,
            *root["patchesJson6902"].items,
        ]
    for entry in entries:
        for document in patch_documents(entry, layer.folder, stage):
            if document.root.entries or document.root.items:
                yield Patch(document.root, entry["target"])


def patch_documents(entry: Node, folder: str, stage: Stage) -> Sequence[Document]:
    """Return the patches in the file that an entry names, or in the entry itself."""
    path, inline = entry["path"].text or entry.text, entry["patch"] or entry["jsonOp"] or entry
    if entry["patch"].entries or entry["patch"].items:
        # Only the older fields of Flux's postRenderers hold a patch that is not a string.
        return [Document(inline.start, inline.end, inline)]
    in_file = documents_of(stage, named_file(stage.layout, folder, path)) if path and "\n" not in path else ()
    return in_file or embedded_documents(inline)


def unparsable_parts(overlay: Overlay, stage: Stage) -> Iterator[Unparsable]:
    """Yield the syntax errors in the files of an overlay that is not built."""
    for path in sorted(overlay.owner_files):
        for document in documents_of(stage, path):
            # Some other tool fills in a template before kustomize sees it.
            if document.error and not _TEMPLATE_LINE.search(stage.text(path)):
                offset = document.error.offset
                yield Unparsable(document.root.source.span(offset, offset), document.error.reason)


def unbuilt_parts(overlay: Overlay, stage: Stage, built: Collection[str]) -> Iterator[Resource]:
    """Yield the bases and patches that are not in the files `built`.

    None of them is a finished pod, but a controller's installation shows in them.
    """
    owner_files = overlay.owner_files
    for path in dict.fromkeys(path for path in overlay.bases if path not in built):
        for document in documents_of(stage, path):
            for resource in resources_in(document.root, path, owner_files):
                yield replace(resource, role="base")
    for layer in {id(layer.root): layer for layer in overlay.layers}.values():
        if layer.root.span.path not in built:
            yield from as_resources(layer_as_objects(layer, stage), overlay)


def layer_as_objects(layer: Layer, stage: Stage) -> Iterator[Node]:
    """Yield the layer's strategic merge patches, the ConfigMaps that it generates, and the layer itself."""
    yield from (_as_object(patch) for patch in patches_of(layer, stage) if patch.body.entries)
    for generator in select(layer.root, "configMapGenerator.*"):
        yield _config_map(generator, layer, stage)
    if not layer.is_plugin:
        kind = layer.root["kind"] or "Kustomization"
        yield updated(layer.root, {"apiVersion": f"{KUSTOMIZE_GROUP}/v1beta1", "kind": kind})


def as_resources(patches: Iterable[Node], overlay: Overlay) -> Iterator[Resource]:
    for node in patches:
        for resource in resources_in(node, node.span.path, overlay.owner_files):
            yield replace(resource, role="patch")


def _as_object(patch: Patch) -> Node:
    """Return the patch's body with the kind and the name of its target."""
    body, target = patch.body, patch.target
    if not target:
        return body
    names = {key: target[key] for key in ("name", "namespace") if target[key]}
    api_version = f"{target['group'].text}/{target['version'].text or 'v1'}".removeprefix("/")
    return updated(
        body,
        {
            "apiVersion": body["apiVersion"] or api_version,
            "kind": target["kind"] or body["kind"],
            "metadata": updated(body["metadata"], names),
        },
    )


def _config_map(generator: Node, layer: Layer, stage: Stage) -> Node:
    metadata = {"name": generator["name"], "namespace": generator["namespace"]}
    data = generated_data(generator, layer.folder, stage)
    return build({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}, generator)


def generated_data(generator: Node, folder: str, stage: Stage) -> dict[str, Node]:
    """Return the data of a generated ConfigMap. Each value stands where it is written."""
    data: dict[str, Node] = {}
    for item in (*generator["envs"].items, generator["env"]):
        if file := _text_file(stage, named_file(stage.layout, folder, item.text)):
            for line in re.finditer(r"^[ \t]*([^#=\s]+)=([^\r\n]*)", file.text, re.MULTILINE):
                data[line[1]] = Scalar(file, line.start(2), line.end(2), line[2])
    for item in generator["literals"].items:
        key, _, text = item.text.partition("=")
        unquoted = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
        data[key] = build(unquoted, item)
    for item in generator["files"].items:
        key, _, path = item.text.rpartition("=")
        if file := _text_file(stage, named_file(stage.layout, folder, path)):
            data[key or posixpath.basename(path)] = Scalar(file, 0, len(file.text), file.text)
    return data


def _text_file(stage: Stage, path: str | None) -> TextFile | None:
    if path and stage.layout.is_file(path):
        with suppress(NotRendered):
            return TextFile(path, stage.text(path))
    return None
