"""Reads the ConfigMaps and Secrets that `substituteFrom` and `valuesFrom` name."""

from binascii import a2b_base64
from collections.abc import Mapping, Sequence

from podfit.apps.search import INCOMPLETE_KEY
from podfit.model.record import Record
from podfit.render.layout import with_text
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build
from podfit.syntax.tree import Node

# SOPS puts this before each value that it encrypts. The keys stay readable.
_ENCRYPTED = "ENC[AES256_GCM,"


class DataObject(Record, eq=False, order=False):
    """Holds as much of a ConfigMap or Secret as the project tells."""

    # A value that cannot be read is a null node.
    entries: Mapping[str, Node]
    # This is false if the object on the cluster may have further keys.
    is_complete: bool
    # These files define it. There are none if it is not in the project.
    paths: Sequence[str]


def read_data(namesakes: Sequence[Resource]) -> DataObject:
    """Read the result of a search. Of several objects that are equally near, none is read."""
    paths = [namesake.path for namesake in namesakes]
    if len(namesakes) != 1:
        return DataObject({}, is_complete=False, paths=paths)
    node = namesakes[0].node
    entries = dict(node["data"].entries)
    if namesakes[0].kind == "Secret":
        entries = {key: _decoded(value) for key, value in entries.items()} | dict(node["stringData"].entries)
    entries = {
        key: build(None, value) if _ENCRYPTED in value.text else value for key, value in entries.items()
    }
    # An overlay may have set some of the values in its own files.
    paths = list(dict.fromkeys((*paths, *(value.span.path for value in entries.values()))))
    # An object with no data at all is a stub, which a replicator or a person fills on the cluster.
    is_stub = not (node["data"] or node["stringData"])
    return DataObject(entries, is_complete=not (is_stub or INCOMPLETE_KEY in node), paths=paths)


def _decoded(value: Node) -> Node:
    try:
        return with_text(value, a2b_base64("".join(value.text.split()), strict_mode=True).decode())
    except ValueError:
        return build(None, value)
