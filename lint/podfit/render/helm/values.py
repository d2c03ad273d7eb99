"""Which lines of a release's values a rendered image or selector came from."""

import re
from collections.abc import Sequence
from functools import cached_property

from podfit.model.span import Label
from podfit.render.helm.staging import StagedChart
from podfit.render.helm.templates import Line
from podfit.render.output import scalars
from podfit.syntax.transform import merge, updated
from podfit.syntax.tree import Node

Leaf = tuple[tuple[str, ...], Node]

_REFERENCE = re.compile(r"\.Values((?:\.\w+)+)")
_WORD = re.compile(r"[A-Za-z][a-z0-9]+")
_IMAGE_KEY = re.compile("image|repo|registry|tag|digest|sha|version", re.IGNORECASE)


class Values:
    def __init__(self, chart: StagedChart, layers: Sequence[Node], without_defaults: bool) -> None:
        self._chart = chart
        self._layers = layers
        self._without_defaults = without_defaults

    @cached_property
    def _leaves(self) -> list[Leaf]:
        merged = _defaults(self._chart, not self._without_defaults)
        for layer in self._layers:
            merged = merge(merged, layer, {})
        return [(way, node) for way, node in scalars(merged) if way and node.text]

    def named_in(self, code: str, scope: tuple[str, ...], image: str) -> list[Leaf]:
        """The parts of an image among the values that some template code names."""
        ways = _ways(code, scope)
        parts = self._parts_of(image) if ways else []
        return [leaf for leaf in parts if any(leaf[0][: len(way)] == way for way in ways)]

    def agreement(self, code: str, scope: tuple[str, ...], image: str) -> int:
        """Two for each value that the code names and the image holds, less one for each that it lacks."""
        ways = _ways(code, scope)
        absent = sum(node.text not in image for way, node in self._leaves if way in ways)
        return 2 * len(self.named_in(code, scope, image)) - absent

    def of_image(self, image: str, line: Line, scope: tuple[str, ...]) -> tuple[Label, ...]:
        named = self.named_in(line.code, scope, image)
        last = re.escape(re.split("[:@]", image.rpartition("/")[2])[0])
        has_name = re.compile(rf"(?<![\w-]){last}(?![\w-])").search
        if has_name(" ".join(line.pieces).partition(":")[2]):
            return _labels(named)
        # Through a variable or a named template, the code does not show the path, so go by the text.
        parts = self._parts_of(image)
        names = [leaf for leaf in named if has_name(leaf[1].text)]
        names = names or [
            leaf for leaf in parts if has_name(leaf[1].text) and _IMAGE_KEY.search(str(leaf[0]))
        ]
        if not names:
            return _labels(named)
        way, node = _likeliest(names, line, scope)
        parent = way[:-1]
        beside = [leaf for leaf in parts if leaf[0][:-1] == parent and leaf[0] != way]
        others = [leaf for leaf in (*beside, *named) if _IMAGE_KEY.search(leaf[0][-1])]
        return _labels([(way, node), *(leaf for leaf in others if leaf[1].text not in node.text)])

    def of_selector(self, key: str, text: str, line: Line, scope: tuple[str, ...]) -> tuple[Label, ...]:
        named = self.named_in(line.code, scope, text)
        same = named or [leaf for leaf in self._leaves if leaf[0][-1] == key and leaf[1].text == text]
        return _labels([_likeliest(same, line, scope)]) if same else ()

    def _parts_of(self, image: str) -> list[Leaf]:
        return [
            (way, node)
            for way, node in self._leaves
            if node.text in image
            and re.search(rf"(?:^|[/:@]v?|\b(?=[/:@])){re.escape(node.text)}(?!\w)", image)
        ]


def _ways(code: str, scope: tuple[str, ...]) -> set[tuple[str, ...]]:
    ways = (tuple(found[1:].split(".")) for found in _REFERENCE.findall(code))
    return {way if way[0] == "global" else (*scope, *way) for way in ways}


def _defaults(chart: StagedChart, with_own: bool = True) -> Node:
    # A chart out of an archive has no lines to point at.
    own = chart.parsed("values.yaml" if with_own and chart.folder is not None else "")
    return updated(own, {name: merge(_defaults(one), own[name], {}) for name, one in chart.subcharts.items()})


def _likeliest(leaves: Sequence[Leaf], line: Line, scope: tuple[str, ...]) -> Leaf:
    words = {word.lower() for word in _WORD.findall(f"{line.code} {line.context} {line.file.path}")}

    def likeness(leaf: Leaf) -> tuple[bool, int, int]:
        own = {word.lower() for word in _WORD.findall(" ".join(leaf[0]))}
        return leaf[0][: len(scope)] == scope, 2 * len(own & words) - len(own - words), len(leaf[1].text)

    return max(leaves, key=likeness)


def _labels(leaves: Sequence[Leaf]) -> tuple[Label, ...]:
    return tuple(dict.fromkeys(node.label(f"{'.'.join(way)} is set here") for way, node in leaves))[:4]
