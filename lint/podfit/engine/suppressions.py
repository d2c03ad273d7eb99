"""Suppression by comment and by annotation."""

import re
from collections.abc import Iterator

from podfit.model.finding import Finding
from podfit.model.record import Record
from podfit.model.span import Span
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

ANNOTATION = "podfit/ignore"

_COMMENT = re.compile(r"(?<![^\s])#[ \t]*podfit:[ \t]*ignore\b(?:[ \t]*\[([^\]\r\n]*)\])?")
# A group holds the closing quote, if there is one.
_STRING_OR_COMMENT = re.compile(
    r"""(?<![^\s\[{,:])(?:"(?:[^"\\]|\\.|(?!))*+(")?|'(?:[^']|''|(?!))*+(')?)|(?<!\S)#"""
)
_TEMPLATE_PATHS = (("spec", "template"), ("spec", "jobTemplate", "spec", "template"))


class Suppression(Record):
    rule: str
    span: Span
    # The line that a comment covers. An annotation, which covers its whole object, has 0.
    line: int = 0

    def covers(self, finding: Finding) -> bool:
        here = not self.line or (finding.span.path, finding.span.line) == (self.span.path, self.line)
        return here and (self.rule == finding.rule or self.rule in finding.folded_rules)


def comment_suppressions(file: TextFile) -> Iterator[Suppression]:
    if "podfit:" not in file.text:
        return
    for match in _COMMENT.finditer(file.text):
        span = file.span(match.start(), match.end())
        before = file.line(span.line)[: span.column - 1]
        if "#" in before.lstrip()[:1] or _inside_quotes(before):
            continue
        line = span.line
        if not before.strip():
            while line < len(file.line_starts) and file.line(line).lstrip()[:1] in ("", "#"):
                line += 1
        yield from (Suppression(rule, span, line) for rule in _rule_ids(match[1] or ""))


def annotation_suppressions(root: Node) -> Iterator[Suppression]:
    """On the object itself, or on its pod template."""
    holders = [root]
    for path in _TEMPLATE_PATHS:
        node = root
        for key in path:
            node = node[key]
        holders.append(node)
    for holder in holders:
        if annotation := holder["metadata"]["annotations"][ANNOTATION]:
            yield from (Suppression(rule, annotation.head.span) for rule in _rule_ids(annotation.text))


def _rule_ids(text: str) -> list[str]:
    return [rule.strip() for rule in text.split(",") if rule.strip()] or [""]


def _inside_quotes(before: str) -> bool:
    for token in _STRING_OR_COMMENT.finditer(before):
        if token[0] == "#":
            return False
        if not (token[1] or token[2]):
            return True
    return False
