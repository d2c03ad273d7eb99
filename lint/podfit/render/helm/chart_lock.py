"""Reads Chart.lock as `helm dependency build` does: it counts only while its digest fits Chart.yaml."""

import hashlib
import json
from collections.abc import Sequence

from podfit.syntax.transform import updated
from podfit.syntax.tree import Node

# helm hashes the JSON of its own records, so the order of the fields matters.
_FIELDS = ("name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias")
_ALWAYS_WRITTEN = ("name", "repository")
_ESCAPED_BY_GO = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def is_repository_name(repository: str) -> bool:
    """Return whether it names a repository that `helm repo add` has set up on some machine."""
    return repository.startswith(("@", "alias:"))


def as_locked(declared: Sequence[Node], lock: Node) -> Sequence[Node]:
    """Return the dependencies with the lock's versions and URLs, unless the lock is out of step."""
    locked = lock["dependencies"].items
    if not locked or len(locked) != len(declared):
        return declared
    # helm puts the URL in place of a repository's name before it takes the digest.
    with_urls = [
        updated(entry, {"repository": pinned["repository"]})
        if is_repository_name(entry["repository"].text)
        else entry
        for entry, pinned in zip(declared, locked, strict=True)
    ]
    of_helm_3 = _digest([_records(with_urls), _records(locked)])
    of_helm_2 = _digest({"dependencies": _records(declared)})
    if lock["digest"].text not in (of_helm_3, of_helm_2):
        return declared
    by_position = zip(with_urls, locked, strict=True)
    return [updated(entry, {"version": pinned["version"]}) for entry, pinned in by_position]


def _records(dependencies: Sequence[Node]) -> list[dict[str, object]]:
    return [
        {name: value for name in _FIELDS if (value := _field(entry, name)) or name in _ALWAYS_WRITTEN}
        for entry in dependencies
    ]


def _field(dependency: Node, name: str) -> object:
    node = dependency[name]
    if name == "enabled":
        return node.is_true
    if name == "tags":
        return [tag.text for tag in node.items]
    if name == "import-values":
        return [item.text or dict(sorted(_texts(item).items())) for item in node.items]
    return node.text


def _texts(mapping: Node) -> dict[str, str]:
    return {key: value.text for key, value in mapping.entries.items()}


def _digest(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).translate(_ESCAPED_BY_GO)
    return f"sha256:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()}"
