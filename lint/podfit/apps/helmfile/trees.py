"""Parses and merges YAML as helmfile does. Every value keeps the place where it was written."""

from functools import lru_cache

from podfit.apps.helmfile.gaps import Unreadable
from podfit.render.layout import with_text
from podfit.syntax.parse import parse_documents
from podfit.syntax.transform import map_scalars
from podfit.syntax.tree import Map, Node, Scalar, Seq, Source


def mappings_in(text: str, source: Source) -> list[Node]:
    """Return the documents of the text. Raise Unreadable unless each is a mapping."""
    roots = []
    for document in parse_documents(text, source):
        if error := document.error or document.placeholder_error:
            span = source.span(error.offset, error.offset)
            raise Unreadable(span, f"{span.path} is not valid YAML: {error.reason}")
        if document.root.kind != "mapping":
            span = document.root.head.span
            raise Unreadable(span, f"{span.path} holds a {document.root.kind}; write a mapping there")
        roots.append(document.root)
    return roots


def merged(base: Node, change: Node, *, append: bool = False) -> Node:
    """Merge mappings key by key. Otherwise `change` wins unless it is null, or lists are to be joined."""
    if isinstance(base, Map) and isinstance(change, Map):
        changed = {
            key: merged(base[key], value, append=append) if key in base else value
            for key, value in change.entries.items()
        }
        entries, keys = {**base.entries, **changed}, {**base.keys, **change.keys}
        return Map(change.source, change.start, change.end, entries, keys)
    if append and isinstance(base, Seq) and isinstance(change, Seq):
        return Seq(change.source, change.start, change.end, [*base.items, *change.items])
    return change or base


@lru_cache(maxsize=256)
def as_helmfile_reads(values: Node) -> Node:
    """Make strings of words such as `on` and `no`, which are booleans to helm but not to helmfile."""

    def change(scalar: Scalar) -> Node:
        is_word = scalar.kind == "boolean" and scalar.text.lower() not in ("true", "false")
        return with_text(scalar, scalar.text) if is_word else scalar

    return map_scalars(values, change)
