"""Which images and pods a place in a file is about."""

import re
from collections.abc import Iterator, Sequence

from podfit.lsp.view import Point, View
from podfit.model.pod import Pod
from podfit.model.span import Span, Value
from podfit.syntax.tree import Node
from podfit.verdicts.model import ContainerImage, PodVerdicts

# Anywhere in the value of one of these keys stands for the pods that it places.
_PLACING = frozenset(("nodeSelector", "affinity", "tolerations", "nodeName", "runtimeClassName", "os"))
# Only the key itself, and a value on its line, stand for the pods.
_HEADING = frozenset(
    ("kind", "template", "templates", "jobTemplate", "podTemplate", "taskRunTemplate", "taskSpec")
)
_IMAGE_ENTRY = re.compile(r"""[ -]*(?P<key>image): +(["']?)(?P<name>\w[\w./:@-]*)\2(?: +#.*| *)""")


def images_at(
    view: View, point: Point, pods: Sequence[PodVerdicts]
) -> list[tuple[PodVerdicts, ContainerImage]]:
    return [
        (judged, use)
        for judged in pods
        for use in judged.uses
        for span in _places(use.container.image)
        if covers(view, span, point, "image") and _is_written_at(view, span, use)
    ]


def written_image(view: View, point: Point) -> str:
    """The value, if the point is on a line that is an `image` entry and nothing else."""
    entry = _IMAGE_ENTRY.fullmatch(view.file(view.path).line(point[0]))
    return entry["name"] if entry and entry.start("key") < point[1] <= entry.end("name") + 1 else ""


def pods_at(view: View, point: Point, pods: Sequence[PodVerdicts]) -> list[PodVerdicts]:
    on_line = [
        judged for judged in pods if any(covers(view, span, point, "name") for span in _handles(judged.pod))
    ]
    if on_line or view.project.files.contents(view.path).resources:
        return on_line or _by_structure(view, point, pods)
    # A chart's template has no tree, so the line's key stands for every pod that the file makes.
    key = view.file(view.path).line(point[0]).partition(":")[0].strip()
    return [judged for judged in pods if key in _PLACING | _HEADING and view.path in judged.pod.owner_files]


def covers(view: View, span: Span, point: Point, key: str = "") -> bool:
    """Whether the point is in the span, or on `key:` just before it."""
    if span.path != view.path or not span.line <= point[0] <= span.end_line:
        return False
    before = view.file(view.path).line(span.line)[: span.column - 1].rstrip()
    start = len(before) - len(key) if key and before.endswith(f"{key}:") else span.column
    return (span.line, start) <= point <= (span.end_line, span.end_column)


def _is_written_at(view: View, span: Span, use: ContainerImage) -> bool:
    """An injected image may stand on the line that brings it in, which is about something else."""
    text = use.container.image.text
    return bool(text) and (not use.container.injection or text in view.file(view.path).line(span.line))


def _places(value: Value) -> list[Span]:
    return [value.span, *(origin.span for origin in value.origins)]


def _handles(pod: Pod) -> Iterator[Span]:
    """The pod's name, the references that lead to it, and the values that place it."""
    yield pod.anchor
    yield from (step.span for step in pod.trail)
    placement = pod.placement
    values = [
        value for one in (*placement.required, *placement.preferred) for value in (one.key, *one.values)
    ]
    for value in (*values, placement.node_name, pod.os):
        yield from _places(value) if value else ()


def _by_structure(view: View, point: Point, pods: Sequence[PodVerdicts]) -> list[PodVerdicts]:
    """The pods of the smallest part of the object, around a placing key, that has any."""
    file = view.file(view.path)
    offset = file.offset(*point)
    for resource in view.project.files.contents(view.path).resources:
        way = list(_way_to(resource.node, offset))
        names = [name for name, _ in way]
        is_heading = bool(names) and names[-1] in _HEADING and _is_on_line(way[-1][1], offset, file.text)
        if not (is_heading or _PLACING.intersection(names)):
            continue
        for node in (*(node for _, node in reversed(way)), resource.node):
            if found := [judged for judged in pods if _lies_in(judged.pod, node.span)]:
                return found
    return []


def _way_to(node: Node, offset: int) -> Iterator[tuple[str, Node]]:
    """Each key and its value, from the root down. A list item has no key."""
    while True:
        children = [
            *((node.key(name).start, name, value) for name, value in node.entries.items()),
            *((item.start, "", item) for item in node.items),
        ]
        # A block's end is where the next key starts, so the last match is the right one.
        inside = [
            (name, one) for start, name, one in children if start <= offset <= max(one.end, start + len(name))
        ]
        if not inside:
            return
        yield inside[-1]
        node = inside[-1][1]


def _is_on_line(value: Node, offset: int, text: str) -> bool:
    return offset < value.start or "\n" not in text[value.start : offset]


def _lies_in(pod: Pod, outer: Span) -> bool:
    start, end = (outer.line, outer.column), (outer.end_line, outer.end_column)
    spans = (*_handles(pod), *(container.span for container in pod.containers))
    return any(span.path == outer.path and start <= (span.line, span.column) < end for span in spans)
