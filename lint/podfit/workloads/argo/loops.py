"""`withItems`, `withParam` and `withSequence`."""

import json
import re
from collections.abc import Iterable, Iterator

from podfit.syntax.embedded import embedded
from podfit.syntax.transform import build
from podfit.syntax.tree import Node, Scalar
from podfit.workloads.argo.tags import TagScope, run_time_value

_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
# The printf formats that Go and Python share.
_FORMAT = re.compile(r"[^%]*%0?\d{0,2}[dxXo][^%]*")


def iterations(step: Node, scope: TagScope) -> Iterator[TagScope]:
    """The scope of each run of a step. A list that is only known at run time gives one, with no item."""
    items = _items(step, scope)
    if items is None:
        yield scope
        return
    for item in items:
        fields = {f"item.{key}": as_text(value) for key, value in item.entries.items()}
        yield scope.with_locals({"item": as_text(item), **fields})


def _items(step: Node, scope: TagScope) -> Iterable[Node] | None:
    if step["withItems"].items:
        return scope.fill(step["withItems"]).items
    if step["withParam"].text:
        return _json_list(scope.fill(step["withParam"]))
    if step["withSequence"]:
        return _sequence(scope.fill(step["withSequence"]))
    return None


def _json_list(string: Node) -> Iterable[Node] | None:
    try:
        json.loads(string.text)
    except (ValueError, RecursionError):
        return None
    found = embedded(string)
    return found.items if found.kind == "list" else None


def _sequence(sequence: Node) -> Iterable[Node] | None:
    start, bound = sequence["start"].text or "0", sequence["end"].text or sequence["count"].text
    if not (_INTEGER.fullmatch(start) and _INTEGER.fullmatch(bound)):
        return None
    first = int(start)
    last = int(bound) if sequence["end"].text else first + int(bound) - 1
    if not sequence["end"].text and int(bound) == 0:
        return ()
    pattern = sequence["format"].text or "%d"
    if not _FORMAT.fullmatch(pattern):
        return (run_time_value(sequence),)
    stride = 1 if first <= last else -1
    return (build(pattern % number, sequence) for number in range(first, last + stride, stride))


def as_text(value: Node) -> Node:
    """As Argo writes a value into a tag: lists and mappings become JSON."""
    if isinstance(value, Scalar) and value.kind != "boolean":
        return value
    text = json.dumps(value.plain(), separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return Scalar(value.source, value.start, value.end, text)
