"""Stages an overlay so that kustomize can load nothing but the stage.

Kustomizations and plugin configs are written afresh from the checked trees, so no difference between two
YAML parsers can hide a URL. Every path in them starts with "./", which kustomize never takes for a URL.
"""

import posixpath
from collections.abc import Collection, Iterable
from functools import lru_cache

from podfit.render.kustomize.absent_targets import AbsentTargets
from podfit.render.kustomize.history import OverlaySources
from podfit.render.kustomize.kustomization import (
    CHART_FIELDS,
    Kustomization,
    Reference,
    plugin_references,
)
from podfit.render.kustomize.problems import is_staged_plugin
from podfit.render.layout import NotRendered, with_text
from podfit.render.stage import as_yaml
from podfit.syntax.transform import map_scalars, updated
from podfit.syntax.tree import Map, Node, Seq

# An empty file by such a name stands in for a Secret's file that is not in the project.
_EMPTY_FILE = ".podfit-empty"
# Since kustomize 5.8, `namespace` leaves the objects with this annotation to helm.
_FROM_HELM = {"internal.config.kubernetes.io/helm-generated": "true"}


class OverlayStager:
    def __init__(self, sources: OverlaySources, absent_targets: AbsentTargets) -> None:
        self._rendered = sources.rendered
        self._overlay = sources.overlay
        self._stage = sources.stage
        self._anchored = sources.anchored
        self._absent_targets = absent_targets
        # A plugin's paths count from the folder of the kustomization that uses it.
        self._folders = {id(layer.root): layer.folder for layer in sources.overlay.layers}

    def stage(self) -> None:
        """Stage every file of the build. Raise NotRendered if that cannot be done safely."""
        overlay, stage = self._overlay, self._stage
        for path in sorted({*overlay.bases, *overlay.patch_files, *overlay.data_files}):
            stage.put(self._anchored(path), stage.read(path))
        for path, resources in self._rendered.items():
            nodes = (resource.node for resource in resources)
            marked = map(_marked_as_from_helm, nodes) if path in overlay.local_charts else nodes
            stage.put(self._anchored(path), "".join(f"---\n{as_yaml(node)}" for node in marked))
        # The files below are staged from their trees. They are read only to refuse a link out of the project.
        for path, configs in overlay.plugins.items():
            stage.read(path)
            stage.put(self._anchored(path), self._plugin_documents(configs))
        for path, kustomization in overlay.kustomizations.items():
            if stage.layout.is_file(path):
                stage.read(path)
            stage.put(self._anchored(path), _dumped(self._kustomization(kustomization)))

    def _kustomization(self, kustomization: Kustomization) -> Node:
        overlay, root = self._overlay, self._absent_targets.kustomization(kustomization.root)
        if root is not kustomization.root:
            references = Kustomization.of(kustomization.path, root).references
        else:
            references = kustomization.references
        root = self._with_local_paths(root, references, kustomization.folder)
        changes: dict[str, object] = {name: None for name in root.entries if name.casefold() in CHART_FIELDS}
        charts = [path for path in self._rendered if overlay.user_of_chart(path) == kustomization.path]
        if charts:
            names = (f"./{posixpath.basename(path)}" for path in charts)
            changes["resources"] = [*root["resources"].items, *names]
        # Without the hash, a generated ConfigMap keeps the name by which controllers know it.
        changes["generatorOptions"] = updated(root["generatorOptions"], {"disableNameSuffixHash": True})
        changes["buildMetadata"] = ["originAnnotations"] if kustomization is overlay.top else None
        return updated(root, changes)

    def _plugin_documents(self, configs: Iterable[Node]) -> str:
        roots = (
            self._with_local_paths(changed, list(plugin_references(changed)), self._folders[id(config)])
            for config in filter(is_staged_plugin, configs)
            for changed in self._absent_targets.plugin_configs(config)
        )
        return "".join(f"---\n{_dumped(root)}" for root in roots if root)

    def _with_local_paths(self, root: Node, references: Iterable[Reference], folder: str) -> Node:
        texts = {id(reference.node): self._local_text(reference, folder) for reference in references}
        if missing := {node_id for node_id, text in texts.items() if not text}:
            root = _without(root, missing)
        return map_scalars(root, lambda node: with_text(node, texts[id(node)]) if id(node) in texts else node)

    def _local_text(self, reference: Reference, folder: str) -> str:
        """Return what the stage has in place of the reference; "" if it is to be left out."""
        if reference.is_inline and not reference.is_url:
            if reference.holds_plugins:
                return self._plugin_documents(self._overlay.inline_plugins[id(reference.node)])
            # kustomize tries text that is no patch as a path, and with this ending it names no file.
            return f"{reference.written}\n"
        path, kustomization = self._overlay.kustomization_index.target(folder, reference)
        if kustomization:
            path = kustomization.folder
        elif path is None and reference.role == "secret":
            path = posixpath.join(folder, f"{_EMPTY_FILE}-{reference.node.start}")
            self._stage.put(self._anchored(path), "")
        elif path is None:
            return ""
        return f"{reference.key_prefix}./{_relative(self._anchored(path), self._anchored(folder))}"


@lru_cache(maxsize=4096)
def _relative(target: str, start: str) -> str:
    return posixpath.relpath(f"/{target}", f"/{start}")


def _without(node: Node, missing: Collection[int]) -> Node:
    """Return the tree without the scalars that have these ids, and the mappings whose `path` is one."""
    if id(node) in missing or id(node["path"]) in missing:
        return Node(node.source, node.start, node.end)
    if isinstance(node, Seq):
        items = (_without(item, missing) for item in node.items)
        return Seq(node.source, node.start, node.end, list(filter(None, items)))
    if isinstance(node, Map):
        return updated(node, {key: _without(value, missing) for key, value in node.entries.items() if value})
    return node


def _marked_as_from_helm(node: Node) -> Node:
    annotations = updated(node["metadata"]["annotations"], _FROM_HELM)
    return updated(node, {"metadata": updated(node["metadata"], {"annotations": annotations})})


def _dumped(node: Node) -> str:
    text = as_yaml(node)
    # kustomize could take this key for a merge, and so find fields that were not checked.
    if '"<<":' in text:
        raise NotRendered('a quoted "<<" stands as a key; remove the quotes', "invalid")
    return text
