"""Stages an overlay so that kustomize can load nothing but the stage.

Kustomizations and plugin configs are written afresh from the trees that were vetted, so no difference between
two YAML parsers can hide a URL. Every path in them starts with "./", which kustomize never takes for one.
"""

import posixpath
from collections.abc import Iterable

from podfit.render.kustomize.kustomization import Reference, plugin_references
from podfit.render.kustomize.overlay import Overlay
from podfit.render.layout import NotRendered, with_text
from podfit.render.stage import Stage, as_yaml
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.transform import map_scalars, updated
from podfit.syntax.tree import Node

# Stands in for a Secret's file that is not in the project.
_EMPTY = ".podfit-empty"


def stage_overlay(overlay: Overlay, stage: Stage) -> None:
    for path in sorted({*overlay.bases, *overlay.patch_files, *overlay.data_files}):
        stage.put(stage.layout.anchored(path), stage.read(path))
    users = {id(layer.root): layer.folder for layer in overlay.layers}
    for path, configs in overlay.plugins.items():
        stage.read(path)  # refuses a link out of the project
        stage.put(
            stage.layout.anchored(path),
            "".join(_plugin(overlay, stage, one, users[id(one)]) for one in configs),
        )
    for path, here in overlay.kustomizations.items():
        if stage.layout.is_file(path):
            stage.read(path)
        root = _localised(overlay, stage, here.root, here.references, here.folder)
        # Without the hash, a generated ConfigMap keeps the name by which controllers know it.
        options = updated(root["generatorOptions"], {"disableNameSuffixHash": True})
        metadata = ["originAnnotations"] if here is overlay.top else None
        stage.put(
            stage.layout.anchored(path),
            _dumped(updated(root, {"generatorOptions": options, "buildMetadata": metadata})),
        )


def _plugin(overlay: Overlay, stage: Stage, config: Node, folder: str) -> str:
    return f"---\n{_dumped(_localised(overlay, stage, config, plugin_references(config), folder))}"


def _localised(
    overlay: Overlay, stage: Stage, root: Node, references: Iterable[Reference], folder: str
) -> Node:
    texts = {id(one.node): _local_text(overlay, stage, one, folder) for one in references}
    return map_scalars(root, lambda node: with_text(node, texts[id(node)]) if id(node) in texts else node)


def _local_text(overlay: Overlay, stage: Stage, reference: Reference, folder: str) -> str:
    if reference.is_inline and reference.use == "plugin":
        configs = (document.root for document in embedded_documents(reference.node))
        return "".join(_plugin(overlay, stage, config, folder) for config in configs)
    if reference.is_inline:
        # Text that is no patch is tried as a path, and with this ending it names no file.
        return f"{reference.written}\n"
    path, inner = overlay.kustomization_index.target(folder, reference)
    if inner:
        path = inner.folder
    elif path is None:
        path = posixpath.join(folder, f"{_EMPTY}-{reference.node.start}")
        stage.put(stage.layout.anchored(path), "")
    target, start = (f"/{stage.layout.anchored(one)}" for one in (path, folder))
    return f"{reference.key}./{posixpath.relpath(target, start)}"


def _dumped(node: Node) -> str:
    text = as_yaml(node)
    if '"<<":' in text:
        raise NotRendered('a quoted "<<" stands as a key; remove the quotes')
    return text
