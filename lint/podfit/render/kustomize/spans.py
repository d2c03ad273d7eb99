"""Finds the line of a base, patch or kustomization that gave a built object one of its values."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from podfit.model.record import Record
from podfit.model.span import Label, Span
from podfit.render.kustomize.overlay import Layer, Overlay
from podfit.render.kustomize.patches import Patch, documents_of, generated_data, patches_of
from podfit.render.layout import select
from podfit.render.stage import Stage
from podfit.syntax.embedded import EmbeddedSource
from podfit.syntax.resource import resources_in
from podfit.syntax.transform import build
from podfit.syntax.tree import Node, Scalar

_ITEM_KEYS = ("name", "mountPath", "key")
_IMAGE = re.compile(r"(?P<name>.*?)(?::(?P<tag>[^:/@]*))?(?:@(?P<digest>.*))?", re.DOTALL)


class PathStep(Record):
    """One level of the way down to a built node: a key or an index, and the node there."""

    at: str | int
    node: Node


class History(Record):
    """Where an object starts, the layers that act on it, and each name that it has on the way."""

    base: Node
    layers: Sequence[Layer]
    names: Sequence[str]


class OverlayFiles:
    """What the objects of one build share."""

    def __init__(self, overlay: Overlay, stage: Stage) -> None:
        self.overlay = overlay
        self.stage = stage
        self._patches: dict[int, list[Patch]] = {}

    def patches(self, layer: Layer) -> list[Patch]:
        if id(layer) not in self._patches:
            self._patches[id(layer)] = list(patches_of(layer, self.stage))
        return self._patches[id(layer)]

    def history(self, built: Node, path: str) -> History:
        name, namespace = built["metadata"]["name"].text, built["metadata"]["namespace"].text

        def likeness(one: History) -> tuple[bool, bool, bool, int]:
            spaces = [one.base["metadata"], *(layer.root for layer in one.layers)]
            last = next((s["namespace"].text for s in reversed(spaces) if s["namespace"]), "")
            return one.names[-1] == name, one.names[0] in name, last == namespace, len(one.names[0])

        fallback = History(self.overlay.top.root, (), (name,))
        return max(self._histories(built["kind"].text, path), key=likeness, default=fallback)

    def _histories(self, kind: str, path: str) -> Iterator[History]:
        layers = self.overlay.layers
        for position in (n for n, base in enumerate(self.overlay.bases) if base == path):
            acting = [layer for layer in layers if position in layer.scope]
            for document in documents_of(self.stage, path):
                found = resources_in(document.root, path, frozenset())
                yield from (_history(one.node, acting) for one in found if one.kind == kind)
        if kind == "ConfigMap" and path in self.overlay.kustomizations:
            root = self.overlay.kustomizations[path].root
            for n, layer in enumerate(layers):
                for one in root["configMapGenerator"].items if layer.root is root else ():
                    data = generated_data(one, layer.folder, self.stage)
                    yield _history(build({"metadata": {"name": one["name"]}, "data": data}, one), layers[n:])


def _history(base: Node, layers: Sequence[Layer]) -> History:
    names = [base["metadata"]["name"].text]
    for layer in layers:
        names.append(layer.root["namePrefix"].text + names[-1] + layer.root["nameSuffix"].text)
    return History(base, layers, names)


class BuiltSource:
    """The source of one built object. `root` and `path`, its base's file, are set once it is parsed."""

    root: Node
    path: str

    def __init__(self, text: str, shared: OverlayFiles) -> None:
        self.text = text
        self._shared = shared

    @cached_property
    def history(self) -> History:
        return self._shared.history(self.root, self.path)

    def span(self, start: int, end: int) -> Span:
        way, is_key = _way_to(self.root, start, end)
        if not way:
            return self.history.base.head.span
        built = way[-1].node
        if isinstance(built, Scalar) and not is_key:
            written = self._setter(way)
            if (start, end) != (built.start, built.end):
                return self._within(built, written, start, end)
            return written.head.span
        key, value = self._nearest(way)
        return (key if is_key else value).head.span

    def image_origins(self, image: Node) -> tuple[Label, ...]:
        """Where an image that a patch or `images` sets was first written."""
        way, _ = _way_to(self.root, image.start, image.end)
        depth, _, first = _descend(self.history.base, way)
        replaced = depth == len(way) and first.text != image.text and first is not self._setter(way)
        return (first.label("which replaces this image"),) if replaced else ()

    def _setter(self, way: Sequence[PathStep]) -> Node:
        """The last place that gives the value its text."""
        text = way[-1].node.text
        for layer in reversed(self.history.layers):
            if way[-1].at == "image" and (entry := _image_entry(layer, text)):
                return entry
            for depth, _, node in reversed(list(self._in_patches(layer, way))):
                if depth == len(way) and node.text == text and way[-1].at not in _ITEM_KEYS:
                    return node
        nearest = self._nearest(way)[1]
        return nearest if nearest.text == text else self._replacement(way) or nearest

    def _nearest(self, way: Sequence[PathStep]) -> tuple[Node, Node]:
        """The key and value written deepest along the way; of several, the first."""
        found = [_descend(self.history.base, way)]
        found += (one for layer in self.history.layers for one in self._in_patches(layer, way))
        text = way[-1].node.text
        return max(found, key=lambda one: (one[0], one[2].text == text))[1:]

    def _in_patches(self, layer: Layer, way: Sequence[PathStep]) -> Iterator[tuple[int, Node, Node]]:
        for one in (
            select(layer.root, "configMapGenerator.*") if self.root["kind"].text == "ConfigMap" else ()
        ):
            if one["name"].text in self.history.names:
                data = generated_data(one, layer.folder, self._shared.stage)
                yield _descend(build({"data": data}, one), way)
        for patch in self._shared.patches(layer):
            if not patch.applies_to(self.root["kind"].text, self.history.names):
                continue
            if patch.body.entries:
                yield _descend(patch.body, way)
            for operation in patch.body.items:
                parts = [
                    p.replace("~1", "/").replace("~0", "~") for p in operation["path"].text.split("/")[1:]
                ]
                if operation["op"].text in ("add", "replace") and _leads_along(parts, way):
                    rest = way[len(parts) :]
                    depth, key, node = _descend(operation["value"], rest)
                    if not (rest and isinstance(way[len(parts) - 1].at, int) and depth == 0):
                        yield len(parts) + depth, key if depth else operation["path"], node

    def _replacement(self, way: Sequence[PathStep]) -> Node | None:
        for layer in reversed(self.history.layers):
            for target in select(layer.root, "replacements.*.targets.*"):
                if Patch(target, target["select"]).applies_to(self.root["kind"].text, self.history.names):
                    for field in target["fieldPaths"].items:
                        if field.text.rstrip("]").endswith(str(way[-1].at)):
                            return field
        return None

    def _within(self, built: Node, written: Node, start: int, end: int) -> Span:
        """A piece of a string that holds YAML of its own."""
        piece, found = self.text[start:end], -1
        for _ in range(self.text.count(piece, built.start, start) + 1):
            if (found := written.text.find(piece, found + 1)) < 0:
                return written.head.span
        return EmbeddedSource(written).span(found, found + len(piece))


def _way_to(root: Node, start: int, end: int) -> tuple[list[PathStep], bool]:
    """The steps down to the node at these offsets, and whether that is the last step's key."""
    way: list[PathStep] = []
    node = root
    while (node.start, node.end) != (start, end) or not way:
        for name, key in node.keys.items():
            if (key.start, key.end) == (start, end):
                return [*way, PathStep(name, node[name])], True
        children: list[tuple[str | int, Node]] = [*node.entries.items(), *enumerate(node.items)]
        step = next(
            (PathStep(at, one) for at, one in children if one.start <= start and end <= one.end), None
        )
        if step is None:
            break
        way.append(step)
        node = step.node
    return way, False


def _descend(node: Node, way: Sequence[PathStep]) -> tuple[int, Node, Node]:
    """How many of the steps a written tree has, and its key and value at the last of these."""
    key = node
    for depth, step in enumerate(way):
        child = _item(node, step.at, step.node) if isinstance(step.at, int) else node.entries.get(step.at)
        if child is None:
            return depth, key, key
        key, node = node.keys.get(str(step.at), child), child
    return len(way), key, node


def _item(written: Node, index: int, built: Node) -> Node | None:
    """Patches reorder lists, so an item is known by its name where it has one."""
    same = written.items
    if built.text:
        same = [item for item in same if item.text == built.text] or same
    elif key := next((key for key in _ITEM_KEYS if built[key]), None):
        same = [item for item in same if item[key].text == built[key].text]
    at_index = written.items[index] if index < len(written.items) else None
    return at_index if at_index in same else next(iter(same), None)


def _leads_along(parts: Sequence[str], way: Sequence[PathStep]) -> bool:
    pairs = zip(parts, way, strict=False)
    return 0 < len(parts) <= len(way) and all(isinstance(s.at, int) or s.at == part for part, s in pairs)


def _image_entry(layer: Layer, image: str) -> Node | None:
    parts = _IMAGE.fullmatch(image)
    assert parts is not None
    for entry in reversed([*layer.root["images"].items, layer.root["imageTag"]]):
        wanted = {
            "name": entry["newName"] or entry["name"],
            "tag": entry["newTag"],
            "digest": entry["digest"],
        }
        if entry["name"] and all(not node or node.text == parts[part] for part, node in wanted.items()):
            return entry["newName"] or entry["digest"] or entry["newTag"] or None
    return None
