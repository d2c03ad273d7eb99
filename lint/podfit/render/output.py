"""Helpers for the objects that helm and kustomize put out."""

from collections.abc import Iterator

from podfit.model.observation import Skipped
from podfit.model.skip_cause import SkipCause
from podfit.syntax.resource import Contents
from podfit.syntax.tree import Node, Scalar


def skipped(path: str, reason: str, cause: SkipCause | None = None) -> Contents:
    """Return no objects, and why. With no cause, there was nothing to judge."""
    return Contents(observations=[Skipped(path, reason, render=cause is not None, cause=cause)])


def scalars(node: Node, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Scalar]]:
    """Yield every scalar value, with the keys that lead to it."""
    if isinstance(node, Scalar):
        yield keys, node
    for key, value in node.entries.items():
        yield from scalars(value, (*keys, key))
    for item in node.items:
        yield from scalars(item, keys)
