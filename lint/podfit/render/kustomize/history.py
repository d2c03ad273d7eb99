"""Knows the objects that go into a build, and which layers act on each of them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

from podfit.model.record import Record
from podfit.render.kustomize.overlay import Overlay
from podfit.render.kustomize.parts import Layer, Part
from podfit.render.kustomize.patches import Patch, documents_of, generated_data, patches_of
from podfit.render.stage import Stage
from podfit.render.substitution import Substitution
from podfit.syntax.resource import Resource, resources_in
from podfit.syntax.transform import build
from podfit.syntax.tree import Node


class ObjectHistory(Record):
    """Says where a built object is written, which layers act on it, and which names it has on the way."""

    base: Node
    layers: Sequence[Layer]
    names: Sequence[str]

    @classmethod
    def of(cls, base: Node, layers: Sequence[Layer]) -> "ObjectHistory":
        return cls(base, layers, _names(base["metadata"]["name"].text, layers))

    @property
    def final_namespace(self) -> str:
        setters = [self.base["metadata"], *(layer.root for layer in self.layers)]
        return next((setter["namespace"].text for setter in reversed(setters) if setter["namespace"]), "")


def _names(first_name: str, layers: Sequence[Layer]) -> list[str]:
    names = [first_name]
    for layer in layers:
        names.append(layer.root["namePrefix"].text + names[-1] + layer.root["nameSuffix"].text)
    return names


class OverlaySources:
    """Holds the bases, the rendered charts and the patches that all objects of one build come from."""

    def __init__(
        self,
        overlay: Overlay,
        stage: Stage,
        rendered: Mapping[str, Sequence[Resource]],
        substitution: Substitution | None = None,
    ) -> None:
        """`rendered` has the objects of each part that is a chart, by the part's path."""
        self.overlay = overlay
        self.stage = stage
        self.rendered = rendered
        self.substitution = substitution
        # This gives the name under which a path is staged.
        self.anchored = cache(stage.layout.anchored)
        self._patches: dict[int, list[Patch]] = {}

    def filled(self, written: str) -> str:
        """Return a text as the output has it, with Flux's variables filled in."""
        return self.substitution.fill(written) if self.substitution else written

    def path_of(self, origin: str) -> str:
        """Return the file that kustomize names by its way from the top's folder, or else the top itself."""
        top = self.overlay.top
        staged_name = posixpath.normpath(posixpath.join(self.anchored(top.folder), origin))
        return self._paths_by_staged_name.get(staged_name, top.path)

    @cached_property
    def _paths_by_staged_name(self) -> dict[str, str]:
        return {self.anchored(path): path for path in (*self.overlay.owner_files, *self.rendered)}

    def patches(self, layer: Layer) -> list[Patch]:
        if id(layer) not in self._patches:
            self._patches[id(layer)] = list(patches_of(layer, self.stage))
        return self._patches[id(layer)]

    def has_object(self, layer: Layer, kind: str, name: str, namespace: str = "") -> bool:
        """Return whether the layer is given such an object. An empty argument matches any."""
        candidates = self._by_name.get(name, ())
        return any(
            position in layer.scope and kind in ("", its_kind) and (not namespace or namespace in namespaces)
            for position, its_kind, namespaces in candidates
        )

    def history(self, built: Node, path: str) -> ObjectHistory:
        """Return the history of the object in the part at `path` that is most like the built one."""
        name, namespace = built["metadata"]["name"].text, built["metadata"]["namespace"].text

        def likeness(history: ObjectHistory) -> tuple[bool, bool, bool, int]:
            first_name, last_name = self.filled(history.names[0]), self.filled(history.names[-1])
            return (
                last_name == name,
                first_name in name,
                self.filled(history.final_namespace) == namespace,
                len(first_name),
            )

        kind = built["kind"].text
        histories = list(self._base_histories(kind, path))
        if kind == "ConfigMap" and path in self.overlay.kustomizations:
            histories += self._generator_histories(self.overlay.kustomizations[path].root)
        return max(histories, key=likeness, default=ObjectHistory(self.overlay.top.root, (), (name,)))

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[int, str, set[str]]]]:
        """List each object's position, kind and namespaces under all of its names, and under ""."""
        by_name = defaultdict(list)
        for position, part in enumerate(self.overlay.parts):
            layers = self._layers_over(position)
            objects = [(item.kind, item.name, item.node["metadata"]) for item in self._objects_in(part)]
            if part.generator:
                objects.append((part.kind, part.generator["name"].text, part.generator))
            for kind, first_name, metadata in objects:
                setters = (metadata, *(layer.root for layer in layers))
                namespaces = {setter["namespace"].text or "default" for setter in setters}
                for name in {"", *_names(first_name, layers)}:
                    by_name[name].append((position, kind, namespaces))
        return by_name

    def _layers_over(self, position: int) -> list[Layer]:
        return [layer for layer in self.overlay.layers if position in layer.scope]

    def _objects_in(self, part: Part) -> Iterator[Resource]:
        if part.source == "chart":
            yield from self.rendered[part.path]
        elif part.source == "file":
            for document in documents_of(self.stage, part.path):
                yield from resources_in(document.root, part.path, frozenset())

    def _base_histories(self, kind: str, path: str) -> Iterator[ObjectHistory]:
        for position, part in enumerate(self.overlay.parts):
            if part.path == path:
                layers = self._layers_over(position)
                objects = (resource for resource in self._objects_in(part) if resource.kind == kind)
                yield from (ObjectHistory.of(resource.node, layers) for resource in objects)

    def _generator_histories(self, kustomization: Node) -> Iterator[ObjectHistory]:
        layers = self.overlay.layers
        for position, layer in enumerate(layers):
            if layer.root is not kustomization:
                continue
            for generator in kustomization["configMapGenerator"].items:
                data = generated_data(generator, layer.folder, self.stage)
                config_map = build({"metadata": {"name": generator["name"]}, "data": data}, generator)
                yield ObjectHistory.of(config_map, layers[position:])
