"""Lets a layer be built though some of its objects are left out.

kustomize fails if the object is not there that an untargeted patch, a merging generator, a variable or the
source of a replacement names. It does not mind a `target` that selects nothing.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from podfit.render.kustomize.history import OverlaySources
from podfit.render.kustomize.kustomization import GENERATED_KINDS, GENERATOR_PLUGINS, adds_object
from podfit.render.kustomize.parts import Layer
from podfit.render.kustomize.patches import as_resources, documents_of, layer_as_objects, patch_documents
from podfit.render.kustomize.remote_parts import named_file
from podfit.render.stage import as_yaml
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node

_PATCH_PLUGINS = ("PatchTransformer", "PatchStrategicMergeTransformer")


class AbsentTargets:
    """Rewrites the layers that act on a missing part, or on a chart, whose Secrets and CRDs are dropped."""

    def __init__(self, sources: OverlaySources) -> None:
        self._sources = sources
        self._overlay = sources.overlay
        # A replacement that was dropped would have changed an object that is there.
        self.has_lost_values = False

    def kustomization(self, root: Node) -> Node:
        layers = self._incomplete_layers.get(id(root))
        if not layers:
            return root
        changes = {
            field: [item for item in root[field].items if self._can_generate(item, kind, layers)]
            for field, kind in GENERATED_KINDS.items()
        }
        # kustomize applies the older field first.
        patches = (*root["patchesStrategicMerge"].items, *root["patches"].items)
        changes |= {
            "patchesStrategicMerge": [],
            "patches": [changed for entry in patches for changed in self._patch_entries(entry, layers)],
            "replacements": list(self._replacements(root, layers)),
            "vars": [item for item in root["vars"].items if self._has(item["objref"], layers)],
        }
        return updated(root, {field: items or None for field, items in changes.items()})

    def plugin_configs(self, config: Node) -> list[Node]:
        """Return the configs that stand in for that of a built-in plugin."""
        layers, kind = self._incomplete_layers.get(id(config)), config["kind"].text
        if not layers:
            return [config]
        if kind in GENERATOR_PLUGINS:
            generator = updated(config["metadata"], config.entries)
            return [config] if self._can_generate(generator, GENERATOR_PLUGINS[kind], layers) else []
        if kind == "ReplacementTransformer":
            return [updated(config, {"replacements": list(self._replacements(config, layers))})]
        if kind not in _PATCH_PLUGINS:
            return [config]
        written = [config] if kind == "PatchTransformer" else [*config["paths"].items, config["patches"]]
        entries = [changed for entry in written if entry for changed in self._patch_entries(entry, layers)]
        name, header = config["metadata"]["name"].text, {"apiVersion": "builtin", "kind": "PatchTransformer"}
        return [
            updated(entry, {**header, "metadata": {"name": f"{name}-{number}"}})
            for number, entry in enumerate(entries)
        ]

    def patches_of_missing_parts(self) -> Iterator[Resource]:
        """Yield what the layers lay over objects that are not there. A controller's settings show in it."""
        for layers in self._incomplete_layers.values():
            layer = layers[0]
            if any(self._overlay.parts[position].source == "missing" for position in layer.scope):
                nodes = layer_as_objects(layer, self._sources.stage)
                absent = [node for node in nodes if not self._has(_identity(node), layers)]
                yield from as_resources(absent, self._overlay)

    @cached_property
    def _incomplete_layers(self) -> dict[int, list[Layer]]:
        """Return the layers by their root. A Component that is used twice makes two."""
        parts, by_root = self._overlay.parts, dict[int, list[Layer]]()
        positions = [position for position, part in enumerate(parts) if part.source in ("missing", "chart")]
        for layer in self._overlay.layers:
            if any(position in layer.scope for position in positions):
                by_root.setdefault(id(layer.root), []).append(layer)
        return by_root

    def _has(self, selector: Node, layers: Sequence[Layer]) -> bool:
        kind, name, namespace = (selector[key].text for key in ("kind", "name", "namespace"))
        return all(self._sources.has_object(layer, kind, name, namespace) for layer in layers)

    def _can_generate(self, generator: Node, kind: str, layers: Sequence[Layer]) -> bool:
        return adds_object(generator) or self._has(updated(generator, {"kind": kind}), layers)

    def _patch_entries(self, entry: Node, layers: Sequence[Layer]) -> Iterator[Node]:
        """Yield entries for `patches`, in which each patch of an absent object has a `target`."""
        documents = patch_documents(entry, layers[0].folder, self._sources.stage)
        if entry.text:
            entry = build({"patch" if "\n" in entry.text or entry.text[0] == "{" else "path": entry}, entry)
        if entry["patch"].entries or entry["patch"].items:
            entry = updated(entry, {"patch": as_yaml(entry["patch"])})
        has_errors = any(document.error for document in documents)
        identities = [_identity(document.root) for document in documents]
        if entry["target"] or has_errors or all(self._has(identity, layers) for identity in identities):
            yield entry
            return
        for document, identity in zip(documents, identities, strict=True):
            patterns = {key: re.escape(value.text) for key, value in identity.entries.items()}
            target = None if self._has(identity, layers) else patterns
            yield updated(entry, {"path": None, "patch": as_yaml(document.root), "target": target})

    def _replacements(self, root: Node, layers: Sequence[Layer]) -> Iterator[Node]:
        for entry in root["replacements"].items:
            file_name = entry["path"].text
            path = file_name and named_file(self._sources.stage.layout, layers[0].folder, file_name)
            in_file = [document.root for document in documents_of(self._sources.stage, path)] if path else []
            written = [item for node in in_file for item in node.items or (node,)] or [entry]
            absent = [item for item in written if item["source"] and not self._has(item["source"], layers)]
            if not absent:
                yield entry
                continue
            yield from (item for item in written if item not in absent)
            self.has_lost_values |= any(
                self._sources.has_object(layer, target["select"]["kind"].text, "")
                for item in absent
                for target in item["targets"].items
                for layer in layers
            )


def _identity(node: Node) -> Node:
    metadata = node["metadata"]
    return updated(
        build({}, node), {"kind": node["kind"], "name": metadata["name"], "namespace": metadata["namespace"]}
    )
