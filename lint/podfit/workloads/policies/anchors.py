"""Resolves the anchors of a Kyverno `patchStrategicMerge` against an object, which leaves a plain patch.

This follows pkg/engine/mutate/patch/strategicPreprocessing.go and pkg/engine/pattern in kyverno/kyverno.
"""

import re

from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Map, Node
from podfit.workloads.policies.effects import ANCHOR, adds_below
from podfit.workloads.policies.request import (
    Match,
    Request,
    UndecidedError,
    all_of,
    any_of,
    decided,
    matches,
    negated,
)

_RANGE = re.compile(r"[-+]?\d[\w.]*!?-[-+]?\d[\w.]*")


class _ConditionError(Exception):
    """A conditional anchor does not hold. In a list this skips the item, and elsewhere the rule."""


class _GlobalConditionError(Exception):
    """A global anchor does not hold, so the rule is skipped."""


def plain_patch(pattern: Node, request: Request) -> Node:
    """Return the patch without anchors. It is null if a condition fails or nothing is left."""
    try:
        return _resolve(pattern, request.node, "", request)
    except (_ConditionError, _GlobalConditionError):
        return build(None, pattern)


def _resolve(pattern: Node, current: Node, field: str, request: Request) -> Node:
    if not _has_anchor(pattern):
        return pattern
    if current.text:
        raise UndecidedError
    if pattern.items:
        items = [patch for item in pattern.items for patch in _resolve_item(item, current, request)]
        return build(items or None, pattern)
    entries, keys = {}, {}
    for key, value in pattern.entries.items():
        anchor = ANCHOR.fullmatch(key)
        sign, name = anchor.groups() if anchor else (None, key)
        if sign == "+" and name in current:
            continue
        if sign in ("", "<"):
            if field == "labels" and name not in current and request.added_labels.search(name):
                raise UndecidedError
            if not (name in current and (adds_below(value) or decided(_satisfies(current[name], value)))):
                raise _GlobalConditionError if sign else _ConditionError
            if not adds_below(value):
                continue
        elif sign not in (None, "+"):
            raise UndecidedError
        patch = _resolve(value, current[name], name, request)
        # A null that the policy itself writes removes the key.
        if patch or not value:
            entries[name], keys[name] = patch, build(name, pattern.keys[key])
    return Map(pattern.source, pattern.start, pattern.end, entries, keys) if entries else build(None, pattern)


def _resolve_item(item: Node, current: Node, request: Request) -> list[Node]:
    """Return an item's patches. One with anchors gives a patch for each named item that it matches."""
    if not _has_anchor(item):
        return [item]
    patches, is_met = [], False
    for existing in current.items:
        try:
            patch = _resolve(item, existing, "", request)
        except (_ConditionError, _GlobalConditionError):
            continue
        is_met = True
        if patch and existing["name"]:
            patches.append(updated(patch, {"name": existing["name"]}))
    if not _has_anchor(item, "<("):
        return patches
    if not is_met:
        raise _GlobalConditionError
    return []


def _has_anchor(node: Node, start: str = "") -> bool:
    if any(key.startswith(start) and ANCHOR.fullmatch(key) for key in node.entries):
        return True
    return any(_has_anchor(child, start) for child in (*node.entries.values(), *node.items))


def _satisfies(value: Node, pattern: Node) -> Match:
    if pattern.kind == "mapping":
        if value.text or _has_anchor(pattern):
            return None
        return all_of(key in value and _satisfies(value[key], part) for key, part in pattern.entries.items())
    if pattern.kind in ("list", "null") or value.kind in ("mapping", "list"):
        return True if pattern.text == "*" else None
    if pattern.kind != "string":
        return bool(value.plain() == pattern.plain())
    return any_of(
        all_of(_compares(value.text, term.strip()) for term in alternative.split("&"))
        for alternative in pattern.text.split("|")
    )


def _compares(text: str, term: str) -> Match:
    if term.startswith(("<", ">")) or _RANGE.fullmatch(term):
        return None
    return negated(matches(term[1:].strip(), text)) if term.startswith("!") else matches(term, text)
