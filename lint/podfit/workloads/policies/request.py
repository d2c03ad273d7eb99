"""Describes what a policy sees of a pod or its controller, and matches names and labels against that.

A match is True, False, or None if only the cluster could tell.
"""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from podfit.model.record import Record
from podfit.model.span import has_placeholder
from podfit.syntax.tree import Node

Match = bool | None

# This stands for the part of a value that a controller makes up.
GENERATED = "{generated}"
_NAME_LABEL = "kubernetes.io/metadata.name"


class UndecidedError(Exception):
    """What a policy does to this object cannot be worked out."""


class Request(Record, kw_only=True):
    """One object, as the API server hands it to admission."""

    group: str
    kind: str
    node: Node
    namespace_name: str
    # This is null if the Namespace is not in the project.
    namespace: Node
    # The object's controller may add labels whose keys match this.
    added_labels: re.Pattern[str]
    is_daemon: bool

    @property
    def name(self) -> str:
        return self.node["metadata"]["name"].text

    def has_labels(self, selector: Node) -> Match:
        labels = self.node["metadata"]["labels"]

        def has(key: str, values: list[str]) -> Match:
            return None if key not in labels and self.added_labels.search(key) else _has(labels, key, values)

        return _selects(selector, has)

    def has_annotations(self, wanted: Node) -> Match:
        annotations = self.node["metadata"]["annotations"]
        return all_of(_has(annotations, key, [value.text]) for key, value in wanted.entries.items())

    def namespace_has_labels(self, selector: Node) -> Match:
        labels = self.namespace["metadata"]["labels"]

        def has(key: str, values: list[str]) -> Match:
            if key == _NAME_LABEL:
                return matches_any(values, self.namespace_name)
            return _has(labels, key, values) if self.namespace else None

        return _selects(selector, has)


def all_of(matches: Iterable[Match]) -> Match:
    return negated(any_of(map(negated, matches)))


def any_of(matches: Iterable[Match]) -> Match:
    answer: Match = False
    for match in matches:
        if match:
            return True
        if match is None:
            answer = None
    return answer


def negated(match: Match) -> Match:
    return None if match is None else not match


def decided(match: Match) -> bool:
    if match is None:
        raise UndecidedError
    return match


def texts(node: Node) -> list[str]:
    return [item.text for item in node.items]


def matches_any(patterns: Iterable[str], text: str) -> Match:
    return any_of(matches(pattern, text) for pattern in patterns)


def matches(pattern: str, text: str) -> Match:
    """Match the wildcards `*` and `?`. Of a text that ends in GENERATED, only the start is known."""
    start = text.removesuffix(GENERATED)
    if pattern == "*" or (pattern == "?*" and text):
        return True
    if has_placeholder(pattern) or has_placeholder(start):
        return None
    is_match = fnmatchcase(start, pattern.replace("[", "[[]"))
    if start == text:
        return is_match
    if is_match and pattern.endswith("*"):
        return True
    literal = re.split(r"[*?]", pattern)[0]
    return None if literal.startswith(start) or (literal != pattern and start.startswith(literal)) else False


def _selects(selector: Node, has: Callable[[str, list[str]], Match]) -> Match:
    """Evaluate a label selector. `has` tells whether a label has one of some values."""
    answers = [has(key, [value.text]) for key, value in selector["matchLabels"].entries.items()]
    for expression in selector["matchExpressions"].items:
        operator = expression["operator"].text
        values = texts(expression["values"]) if operator in ("In", "NotIn") else ["*"]
        answer = has(expression["key"].text, values)
        answers.append(answer if operator in ("In", "Exists") else negated(answer))
    return all_of(answers)


def _has(labels: Node, key: str, values: list[str]) -> Match:
    # Kyverno allows wildcards in keys and values. Elsewhere they are invalid, so one function serves all.
    if labels.text:
        return None
    return any_of(
        all_of((matches(key, name), matches_any(values, value.text)))
        for name, value in labels.entries.items()
    )
