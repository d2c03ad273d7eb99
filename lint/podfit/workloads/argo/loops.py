"""Expands a step's `withItems`, `withParam` or `withSequence`."""

import json
import re
from collections.abc import Iterable, Iterator

from podfit.syntax.embedded import embedded
from podfit.syntax.transform import build
from podfit.syntax.tree import Node
from podfit.workloads.argo.tags import TagScope, as_tag_value, run_time_value

_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
# This matches the printf formats that mean the same in Go and Python.
_PORTABLE_FORMAT = re.compile(r"[^%]*%0?\d{0,2}[dxXo][^%]*")


def iterations(step: Node, scope: TagScope) -> Iterator[TagScope]:
    """Yield a scope for each item of the step's loop, or `scope` itself if it has no static loop."""
    items = _loop_items(step, scope)
    if items is None:
        yield scope
        return
    for item in items:
        fields = {f"item.{key}": as_tag_value(value) for key, value in item.entries.items()}
        yield scope.with_locals({"item": as_tag_value(item), **fields})


def has_loop(step: Node) -> bool:
    return bool(step["withItems"].items or step["withParam"].text or step["withSequence"])


def _loop_items(step: Node, scope: TagScope) -> Iterable[Node] | None:
    """Return None if the step has no loop, or its items are only known at run time."""
    if step["withItems"].items:
        return scope.fill(step["withItems"]).items
    if step["withParam"].text:
        return _json_items(scope.fill(step["withParam"]))
    if step["withSequence"]:
        return _sequence_items(scope.fill(step["withSequence"]))
    return None


def _json_items(string: Node) -> Iterable[Node] | None:
    # Argo takes only JSON here. The YAML parser takes more, but it is the one that keeps positions.
    try:
        json.loads(string.text)
    except (ValueError, RecursionError):
        return None
    parsed = embedded(string)
    return parsed.items if parsed.kind == "list" else None


def _sequence_items(sequence: Node) -> Iterable[Node] | None:
    start, end, count = sequence["start"].text or "0", sequence["end"].text, sequence["count"].text
    if not (_INTEGER.fullmatch(start) and _INTEGER.fullmatch(end or count)):
        return None
    if not end and int(count) == 0:
        return ()
    first = int(start)
    last = int(end) if end else first + int(count) - 1
    number_format = sequence["format"].text or "%d"
    if not _PORTABLE_FORMAT.fullmatch(number_format):
        return (run_time_value(sequence),)
    stride = 1 if first <= last else -1
    return (build(number_format % number, sequence) for number in range(first, last + stride, stride))
