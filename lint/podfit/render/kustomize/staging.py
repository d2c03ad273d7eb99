"""Stages an overlay so that kustomize can load nothing but the stage.

Kustomizations and plugin configs are written afresh from the checked trees, so no difference between two
YAML parsers can hide a URL. Every path in them starts with "./", which kustomize never takes for a URL.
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

# An empty file by such a name stands in for a Secret's file that is not in the project.
_EMPTY_FILE = ".podfit-empty"


def stage_overlay(overlay: Overlay, stage: Stage) -> None:
    """Stage every file of the build. Raise NotRendered if that cannot be done safely."""
    anchored = stage.layout.anchored
    for path in sorted({*overlay.bases, *overlay.patch_files, *overlay.data_files}):
        stage.put(anchored(path), stage.read(path))
    # A plugin's paths count from the folder of the kustomization that uses it.
    folders = {id(layer.root): layer.folder for layer in overlay.layers}
    # The files below are staged from their trees. They are read only to refuse a link out of the project.
    for path, configs in overlay.plugins.items():
        stage.read(path)
        texts = (_plugin_document(overlay, stage, config, folders[id(config)]) for config in configs)
        stage.put(anchored(path), "".join(texts))
    for path, kustomization in overlay.kustomizations.items():
        if stage.layout.is_file(path):
            stage.read(path)
        root = _with_local_paths(
            overlay, stage, kustomization.root, kustomization.references, kustomization.folder
        )
        # Without the hash, a generated ConfigMap keeps the name by which controllers know it.
        options = updated(root["generatorOptions"], {"disableNameSuffixHash": True})
        metadata = ["originAnnotations"] if kustomization is overlay.top else None
        root = updated(root, {"generatorOptions": options, "buildMetadata": metadata})
        stage.put(anchored(path), _dumped(root))


def _plugin_document(overlay: Overlay, stage: Stage, config: Node, folder: str) -> str:
    root = _with_local_paths(overlay, stage, config, plugin_references(config), folder)
    return f"---\n{_dumped(root)}"


def _with_local_paths(
    overlay: Overlay, stage: Stage, root: Node, references: Iterable[Reference], folder: str
) -> Node:
    texts = {id(reference.node): _local_text(overlay, stage, reference, folder) for reference in references}
    return map_scalars(root, lambda node: with_text(node, texts[id(node)]) if id(node) in texts else node)


def _local_text(overlay: Overlay, stage: Stage, reference: Reference, folder: str) -> str:
    if reference.is_inline and reference.role == "plugin":
        configs = (document.root for document in embedded_documents(reference.node))
        return "".join(_plugin_document(overlay, stage, config, folder) for config in configs)
    if reference.is_inline:
        # kustomize tries text that is no patch as a path, and with this ending it names no file.
        return f"{reference.written}\n"
    path, kustomization = overlay.kustomization_index.target(folder, reference)
    if kustomization:
        path = kustomization.folder
    elif path is None:
        path = posixpath.join(folder, f"{_EMPTY_FILE}-{reference.node.start}")
        stage.put(stage.layout.anchored(path), "")
    target, start = f"/{stage.layout.anchored(path)}", f"/{stage.layout.anchored(folder)}"
    return f"{reference.key_prefix}./{posixpath.relpath(target, start)}"


def _dumped(node: Node) -> str:
    text = as_yaml(node)
    # kustomize could take this key for a merge, and so find fields that were not checked.
    if '"<<":' in text:
        raise NotRendered('a quoted "<<" stands as a key; remove the quotes')
    return text
