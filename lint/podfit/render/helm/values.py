"""Finds the lines of a release's values that a rendered image or selector comes from."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from podfit.model.span import Label
from podfit.render.helm.staging import KeyPath, StagedChart
from podfit.render.helm.templates import TemplateLine
from podfit.render.image_names import split_image
from podfit.render.output import scalars
from podfit.syntax.transform import merge, updated
from podfit.syntax.tree import Node

_VALUES_REFERENCE = re.compile(r"\.Values((?:\.\w+)+)")
_WORD = re.compile(r"[A-Za-z][a-z0-9]+")
_IMAGE_KEY = re.compile("image|repo|registry|tag|digest|sha|version", re.IGNORECASE)
_MAX_ORIGINS = 4


class _Leaf(NamedTuple):
    """Holds one scalar of the values, and the keys that lead to it."""

    keys: KeyPath
    node: Node


class ReleaseValues:
    """Holds the merged values of a release. A `scope` leads to the values of the template's subchart."""

    def __init__(self, chart: StagedChart, layers: Sequence[Node], without_defaults: bool) -> None:
        self._chart = chart
        self._layers = layers
        self._without_defaults = without_defaults

    def agreement(self, code: str, scope: KeyPath, image: str) -> int:
        """Score the values that the code names: two if the image holds one, and minus one if not."""
        paths = _referenced_paths(code, scope)
        lacking = sum(leaf.node.text not in image for leaf in self._leaves if leaf.keys in paths)
        return 2 * len(self._referenced_parts(code, scope, image)) - lacking

    def image_origins(self, image: str, line: TemplateLine, scope: KeyPath) -> tuple[Label, ...]:
        """Return a label for each value that `line` has put into the image."""
        referenced = self._referenced_parts(line.code, scope, image)
        base_name = split_image(image).name.rpartition("/")[2]
        has_base_name = re.compile(rf"(?<![\w-]){re.escape(base_name)}(?![\w-])").search
        if has_base_name(" ".join(line.pieces).partition(":")[2]):
            return _labels(referenced)
        # A variable or a named template hides the value's path, so the image's name is looked for instead.
        parts = self._parts_of(image)
        candidates = [leaf for leaf in referenced if has_base_name(leaf.node.text)] or [
            leaf for leaf in parts if has_base_name(leaf.node.text) and any(map(_IMAGE_KEY.search, leaf.keys))
        ]
        if not candidates:
            return _labels(referenced)
        name = _likeliest(candidates, line, scope)
        siblings = [leaf for leaf in parts if leaf.keys[:-1] == name.keys[:-1] and leaf.keys != name.keys]
        other_parts = (leaf for leaf in (*siblings, *referenced) if _IMAGE_KEY.search(leaf.keys[-1]))
        return _labels([name, *(leaf for leaf in other_parts if leaf.node.text not in name.node.text)])

    def selector_origins(self, key: str, text: str, line: TemplateLine, scope: KeyPath) -> tuple[Label, ...]:
        """Return a label for the value that `line` has written as the selector `key: text`, if one has."""
        candidates = self._referenced_parts(line.code, scope, text) or [
            leaf for leaf in self._leaves if leaf.keys[-1] == key and leaf.node.text == text
        ]
        return _labels([_likeliest(candidates, line, scope)]) if candidates else ()

    def holds(self, text: str) -> bool:
        return any(text in leaf.node.text for leaf in self._leaves)

    @cached_property
    def merged(self) -> Node:
        merged = _defaults(self._chart, with_own_values=not self._without_defaults)
        for layer in self._layers:
            merged = merge(merged, layer, {})
        return merged

    @cached_property
    def _leaves(self) -> list[_Leaf]:
        return [_Leaf(keys, node) for keys, node in scalars(self.merged) if keys and node.text]

    def _referenced_parts(self, code: str, scope: KeyPath, text: str) -> list[_Leaf]:
        """Return the values that are parts of `text`, and that some template code names."""
        paths = _referenced_paths(code, scope)
        if not paths:
            return []
        return [
            leaf for leaf in self._parts_of(text) if any(leaf.keys[: len(path)] == path for path in paths)
        ]

    def _parts_of(self, image: str) -> list[_Leaf]:
        """Return the values that stand in the image as a whole host, path, tag or digest."""
        return [
            leaf
            for leaf in self._leaves
            if leaf.node.text in image
            and re.search(rf"(?:^|[/:@]v?|\b(?=[/:@])){re.escape(leaf.node.text)}(?!\w)", image)
        ]


def _referenced_paths(code: str, scope: KeyPath) -> set[KeyPath]:
    paths = (tuple(dotted[1:].split(".")) for dotted in _VALUES_REFERENCE.findall(code))
    return {path if path[0] == "global" else (*scope, *path) for path in paths}


def _defaults(chart: StagedChart, with_own_values: bool = True) -> Node:
    # A chart out of an archive has no lines to point at, so its values are left out. No file is named "".
    own = chart.parsed("values.yaml" if with_own_values and chart.folder is not None else "")
    subchart_values = {
        name: merge(_defaults(subchart), own[name], {}) for name, subchart in chart.subcharts.items()
    }
    return updated(own, subchart_values)


def _likeliest(leaves: Sequence[_Leaf], line: TemplateLine, scope: KeyPath) -> _Leaf:
    """Return the value whose keys have the most words in common with the line and its file's name."""
    line_words = _words(f"{line.code} {line.context} {line.file.path}")

    def likeness(leaf: _Leaf) -> tuple[bool, int, int]:
        key_words = _words(" ".join(leaf.keys))
        word_score = 2 * len(key_words & line_words) - len(key_words - line_words)
        return leaf.keys[: len(scope)] == scope, word_score, len(leaf.node.text)

    return max(leaves, key=likeness)


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


def _labels(leaves: Sequence[_Leaf]) -> tuple[Label, ...]:
    labels = (leaf.node.label(f"{'.'.join(leaf.keys)} is set here") for leaf in leaves)
    return tuple(dict.fromkeys(labels))[:_MAX_ORIGINS]
