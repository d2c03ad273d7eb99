"""The patches of a layer, and the parts of a kustomization that is not built."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from podfit.model.observation import Unparsable
from podfit.model.record import Record, replace
from podfit.render.kustomize.kustomization import KUSTOMIZE_GROUP
from podfit.render.kustomize.overlay import Layer, Overlay
from podfit.render.layout import NotRendered, documents, joined, select
from podfit.render.stage import Stage
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.parse import Document
from podfit.syntax.resource import Resource, resources_in
from podfit.syntax.text import TextFile
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node, Scalar


class Patch(Record):
    # A partial object, or a list of JSON patch operations.
    body: Node
    target: Node

    def applies_to(self, kind: str, names: Collection[str]) -> bool:
        """Selectors and namespaces are left aside: a caller compares the values too."""
        if not self.target:
            return self.body["kind"].text == kind and self.body["metadata"]["name"].text in names
        return _fits(self.target["kind"].text, [kind]) and _fits(self.target["name"].text, names)


def _fits(pattern: str, texts: Collection[str]) -> bool:
    # kustomize's patterns cannot backtrack and Python's can, so a repeated group is not tried.
    if not pattern or re.search(r"\)[*+{]", pattern) or pattern.count("*") + pattern.count("+") > 4:
        return True
    try:
        return any(re.fullmatch(pattern, text) for text in texts)
    except (re.error, OverflowError, RecursionError):
        return True


def documents_of(stage: Stage, path: str | None) -> tuple[Document, ...]:
    if path is not None and stage.layout.is_file(path):
        with suppress(NotRendered):
            return documents(path, stage.text(path))
    return ()


def patches_of(layer: Layer, stage: Stage) -> Iterator[Patch]:
    root = layer.root
    merged = root["paths" if layer.is_plugin else "patchesStrategicMerge"].items
    entries = [root] if layer.is_plugin else [*root["patches"].items, *root["patchesJson6902"].items]
    for entry in (*merged, *entries):
        path = entry["path"].text or entry.text
        found = documents_of(stage, joined(layer.folder, path)) if path else ()
        for document in found or embedded_documents(entry["patch"] or entry["jsonOp"] or entry):
            if document.root.entries or document.root.items:
                yield Patch(document.root, entry["target"])


def is_patched(resource: Resource, overlay: Overlay) -> bool:
    stage = Stage(overlay.kustomization_index.layout)
    for path in overlay.patch_files:
        stage.layout.depend_on(path)
    patches = (patch for layer in overlay.layers for patch in patches_of(layer, stage))
    return any(patch.applies_to(resource.kind, [resource.name]) for patch in patches)


def unparsable_parts(overlay: Overlay, stage: Stage) -> Iterator[Unparsable]:
    for path in sorted(overlay.owner_files):
        for document in documents_of(stage, path):
            # Some other tool fills in a template before kustomize sees it.
            if document.error and not re.search(r"^\s*(?:\{[{%]|\$\{)", stage.text(path), re.MULTILINE):
                offset = document.error.offset
                yield Unparsable(document.root.source.span(offset, offset), document.error.reason)


def unbuilt_parts(overlay: Overlay, stage: Stage, built: Collection[str]) -> Iterator[Resource]:
    """All but the files in `built`. None is a finished pod, but a controller's installation shows in them."""
    owner_files = overlay.owner_files
    for path in dict.fromkeys(path for path in overlay.bases if path not in built):
        for document in documents_of(stage, path):
            yield from (replace(one, role="base") for one in resources_in(document.root, path, owner_files))
    for layer in {id(layer.root): layer for layer in overlay.layers}.values():
        if layer.root.span.path in built:
            continue
        objects = [_as_object(patch) for patch in patches_of(layer, stage) if patch.body.entries]
        objects += (_config_map(one, layer, stage) for one in select(layer.root, "configMapGenerator.*"))
        if not layer.is_plugin:
            kind = layer.root["kind"] or "Kustomization"
            objects.append(updated(layer.root, {"apiVersion": f"{KUSTOMIZE_GROUP}/v1beta1", "kind": kind}))
        for node in objects:
            yield from (replace(one, role="patch") for one in resources_in(node, node.span.path, owner_files))


def _as_object(patch: Patch) -> Node:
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
    data: dict[str, Node] = {}
    for item in (*generator["envs"].items, generator["env"]):
        if file := _file(stage, joined(folder, item.text)):
            for line in re.finditer(r"^[ \t]*([^#=\s]+)=([^\r\n]*)", file.text, re.MULTILINE):
                data[line[1]] = Scalar(file, line.start(2), line.end(2), line[2])
    for item in generator["literals"].items:
        key, _, text = item.text.partition("=")
        unquoted = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
        data[key] = build(unquoted, item)
    for item in generator["files"].items:
        key, _, path = item.text.rpartition("=")
        if file := _file(stage, joined(folder, path)):
            data[key or posixpath.basename(path)] = Scalar(file, 0, len(file.text), file.text)
    return data


def _file(stage: Stage, path: str | None) -> TextFile | None:
    if path and stage.layout.is_file(path):
        with suppress(NotRendered):
            return TextFile(path, stage.text(path))
    return None
