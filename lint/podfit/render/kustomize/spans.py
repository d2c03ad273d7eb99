"""Finds the line of a base, patch or kustomization that gave a built object one of its values."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from podfit.model.record import Record
from podfit.model.span import Label, Span
from podfit.render.image_names import split_image
from podfit.render.kustomize.overlay import Layer, Overlay
from podfit.render.kustomize.patches import Patch, documents_of, generated_data, patches_of
from podfit.render.layout import select
from podfit.render.stage import Stage
from podfit.syntax.embedded import EmbeddedSource
from podfit.syntax.resource import resources_in
from podfit.syntax.transform import build
from podfit.syntax.tree import Node, Scalar

# An item of a list is known by the first of these fields that it has.
_ITEM_KEYS = ("name", "mountPath", "key")


class _RouteStep(Record):
    """Holds one step of a route, which leads from a built object's root down to one of its nodes."""

    key_or_index: str | int
    node: Node


class _WrittenMatch(NamedTuple):
    """Says how far a written tree follows a route, and what it holds at the last step that it has."""

    depth: int
    key: Node
    # If the tree ends before the route does, this is the key too, so that a span stays short.
    value: Node


class ObjectHistory(Record):
    """Says where a built object is written, which layers act on it, and which names it has on the way."""

    base: Node
    layers: Sequence[Layer]
    names: Sequence[str]

    @classmethod
    def of(cls, base: Node, layers: Sequence[Layer]) -> "ObjectHistory":
        names = [base["metadata"]["name"].text]
        for layer in layers:
            names.append(layer.root["namePrefix"].text + names[-1] + layer.root["nameSuffix"].text)
        return cls(base, layers, names)

    @property
    def final_namespace(self) -> str:
        setters = [self.base["metadata"], *(layer.root for layer in self.layers)]
        return next((setter["namespace"].text for setter in reversed(setters) if setter["namespace"]), "")


class OverlaySources:
    """Holds the bases and the patches that all objects of one build come from."""

    def __init__(self, overlay: Overlay, stage: Stage) -> None:
        self.overlay = overlay
        self.stage = stage
        self._patches: dict[int, list[Patch]] = {}

    def patches(self, layer: Layer) -> list[Patch]:
        if id(layer) not in self._patches:
            self._patches[id(layer)] = list(patches_of(layer, self.stage))
        return self._patches[id(layer)]

    def history(self, built: Node, path: str) -> ObjectHistory:
        """Return the history of the object in the file `path` that is most like the built one."""
        name, namespace = built["metadata"]["name"].text, built["metadata"]["namespace"].text

        def likeness(history: ObjectHistory) -> tuple[bool, bool, bool, int]:
            first_name, last_name = history.names[0], history.names[-1]
            return (
                last_name == name,
                first_name in name,
                history.final_namespace == namespace,
                len(first_name),
            )

        kind = built["kind"].text
        histories = list(self._base_histories(kind, path))
        if kind == "ConfigMap" and path in self.overlay.kustomizations:
            histories += self._generator_histories(self.overlay.kustomizations[path].root)
        return max(histories, key=likeness, default=ObjectHistory(self.overlay.top.root, (), (name,)))

    def _base_histories(self, kind: str, path: str) -> Iterator[ObjectHistory]:
        for position, base_path in enumerate(self.overlay.bases):
            if base_path != path:
                continue
            layers = [layer for layer in self.overlay.layers if position in layer.scope]
            for document in documents_of(self.stage, path):
                for resource in resources_in(document.root, path, frozenset()):
                    if resource.kind == kind:
                        yield ObjectHistory.of(resource.node, layers)

    def _generator_histories(self, kustomization: Node) -> Iterator[ObjectHistory]:
        layers = self.overlay.layers
        for position, layer in enumerate(layers):
            if layer.root is not kustomization:
                continue
            for generator in kustomization["configMapGenerator"].items:
                data = generated_data(generator, layer.folder, self.stage)
                config_map = build({"metadata": {"name": generator["name"]}, "data": data}, generator)
                yield ObjectHistory.of(config_map, layers[position:])


class BuiltSource:
    """Gives the spans of one built object."""

    # The caller sets these once the object is parsed. `path` is the file of its base.
    root: Node
    path: str

    def __init__(self, text: str, sources: OverlaySources) -> None:
        self.text = text
        self._sources = sources

    def span(self, start: int, end: int) -> Span:
        route, is_key = _route_to(self.root, start, end)
        if not route:
            return self._history.base.head.span
        built = route[-1].node
        if isinstance(built, Scalar) and not is_key:
            written = self._last_setter(route)
            if (start, end) != (built.start, built.end):
                return self._span_in_string(built, written, start, end)
            return written.head.span
        match = self._deepest_match(route)
        return (match.key if is_key else match.value).head.span

    def image_origins(self, image: Node) -> tuple[Label, ...]:
        """Return the base's line if a patch or `images` has replaced the image that is written there."""
        route, _ = _route_to(self.root, image.start, image.end)
        in_base = _follow(self._history.base, route)
        differs = in_base.depth == len(route) and in_base.value.text != image.text
        if differs and in_base.value is not self._last_setter(route):
            return (in_base.value.label("which replaces this image"),)
        return ()

    @cached_property
    def _history(self) -> ObjectHistory:
        return self._sources.history(self.root, self.path)

    def _last_setter(self, route: Sequence[_RouteStep]) -> Node:
        """Return the last place that gives the scalar at the route's end its text."""
        key, text = route[-1].key_or_index, route[-1].node.text
        for layer in reversed(self._history.layers):
            if key == "image" and (entry := _images_field(layer, text)):
                return entry
            # A patch repeats an item's name only to find the item.
            if key not in _ITEM_KEYS:
                for match in reversed(list(self._matches_in(layer, route))):
                    if match.depth == len(route) and match.value.text == text:
                        return match.value
        deepest = self._deepest_match(route).value
        return deepest if deepest.text == text else self._replacement_field(key) or deepest

    def _deepest_match(self, route: Sequence[_RouteStep]) -> _WrittenMatch:
        """Return the match that follows the route furthest. Of several, the one written first is taken."""
        matches = [_follow(self._history.base, route)]
        matches += (match for layer in self._history.layers for match in self._matches_in(layer, route))
        text = route[-1].node.text
        return max(matches, key=lambda match: (match.depth, match.value.text == text))

    def _matches_in(self, layer: Layer, route: Sequence[_RouteStep]) -> Iterator[_WrittenMatch]:
        """Yield how far each of the layer's generators and patches for this object follows the route."""
        kind, names = self.root["kind"].text, self._history.names
        if kind == "ConfigMap":
            for generator in select(layer.root, "configMapGenerator.*"):
                if generator["name"].text in names:
                    data = generated_data(generator, layer.folder, self._sources.stage)
                    yield _follow(build({"data": data}, generator), route)
        for patch in self._sources.patches(layer):
            if not patch.applies_to(kind, names):
                continue
            if patch.body.entries:
                yield _follow(patch.body, route)
            for operation in patch.body.items:
                if match := _follow_operation(operation, route):
                    yield match

    def _replacement_field(self, key: str | int) -> Node | None:
        """Return the last of the `fieldPaths` of `replacements` that may end at this key of this object."""
        for layer in reversed(self._history.layers):
            for target in select(layer.root, "replacements.*.targets.*"):
                if Patch(target, target["select"]).applies_to(self.root["kind"].text, self._history.names):
                    for field in target["fieldPaths"].items:
                        if field.text.rstrip("]").endswith(str(key)):
                            return field
        return None

    def _span_in_string(self, built: Node, written: Node, start: int, end: int) -> Span:
        """Return the span of a piece of a string that holds YAML of its own, by counting its occurrences."""
        piece, offset = self.text[start:end], -1
        for _ in range(self.text.count(piece, built.start, start) + 1):
            if (offset := written.text.find(piece, offset + 1)) < 0:
                return written.head.span
        return EmbeddedSource(written).span(offset, offset + len(piece))


def _route_to(root: Node, start: int, end: int) -> tuple[list[_RouteStep], bool]:
    """Return the route to the node at these offsets, and whether that node is the last step's key."""
    route: list[_RouteStep] = []
    node = root
    while (node.start, node.end) != (start, end) or not route:
        for name, key in node.keys.items():
            if (key.start, key.end) == (start, end):
                return [*route, _RouteStep(name, node[name])], True
        children: list[tuple[str | int, Node]] = [*node.entries.items(), *enumerate(node.items)]
        for key_or_index, child in children:
            if child.start <= start and end <= child.end:
                route.append(_RouteStep(key_or_index, child))
                node = child
                break
        else:
            break
    return route, False


def _follow(written: Node, route: Sequence[_RouteStep]) -> _WrittenMatch:
    key = node = written
    for depth, step in enumerate(route):
        if isinstance(step.key_or_index, int):
            child = _matching_item(node, step.key_or_index, step.node)
        else:
            child = node.entries.get(step.key_or_index)
        if child is None:
            return _WrittenMatch(depth, key, key)
        key, node = node.keys.get(str(step.key_or_index), child), child
    return _WrittenMatch(len(route), key, node)


def _follow_operation(operation: Node, route: Sequence[_RouteStep]) -> _WrittenMatch | None:
    """Return how far the value that a JSON patch operation sets follows the route, if it lies on it."""
    parts = [part.replace("~1", "/").replace("~0", "~") for part in operation["path"].text.split("/")[1:]]
    if operation["op"].text not in ("add", "replace") or not 0 < len(parts) <= len(route):
        return None
    # Indexes are not compared, since earlier operations may have moved the items.
    for part, step in zip(parts, route, strict=False):
        if isinstance(step.key_or_index, str) and step.key_or_index != part:
            return None
    rest = route[len(parts) :]
    match = _follow(operation["value"], rest)
    sets_list_item = isinstance(route[len(parts) - 1].key_or_index, int)
    if sets_list_item and rest and match.depth == 0:
        return None
    return _WrittenMatch(
        len(parts) + match.depth, match.key if match.depth else operation["path"], match.value
    )


def _matching_item(written_list: Node, index: int, built_item: Node) -> Node | None:
    """Return the written form of a built item. Patches reorder lists, so its name counts before its index."""
    items = candidates = written_list.items
    if built_item.text:
        candidates = [item for item in items if item.text == built_item.text] or items
    elif key := next((key for key in _ITEM_KEYS if built_item[key]), None):
        candidates = [item for item in items if item[key].text == built_item[key].text]
    at_index = items[index] if index < len(items) else None
    return at_index if at_index in candidates else next(iter(candidates), None)


def _images_field(layer: Layer, image: str) -> Node | None:
    """Return the field of the layer's `images` that has made this image, if one has."""
    parts = split_image(image)
    for entry in reversed([*layer.root["images"].items, layer.root["imageTag"]]):
        fields = (
            (entry["newName"] or entry["name"], parts.name),
            (entry["newTag"], parts.tag),
            (entry["digest"], parts.digest),
        )
        if entry["name"] and all(not field or field.text == part for field, part in fields):
            return entry["newName"] or entry["digest"] or entry["newTag"] or None
    return None
