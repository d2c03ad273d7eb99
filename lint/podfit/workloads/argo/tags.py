"""Argo's `{{tags}}`.

Text is filled once, from the scope in which it is written, and what comes in is not read again. So a tag
that a caller could not fill stays unknown, even if the callee has an input or an item of that name.
"""

import re
from collections.abc import Mapping

from podfit.model.record import Record, field
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.limits import MAX_VALUE_CHARACTERS
from podfit.syntax.transform import build, filled, map_scalars
from podfit.syntax.tree import Node

GLOBAL = "workflow.parameters."
INPUT = "inputs.parameters."

_TAG = re.compile(r"\{\{((?:[^{}]++|\{\{[^{}]*+\}\}|(?!))++)\}\}")
# A variable of the expr language: inputs.parameters['go-version'].
_PATH = r"""[A-Za-z_]\w*+(?:\.\w+|\['[\w.-]+'\]|\["[\w.-]+"\]|(?!))*+"""
_VARIABLE = re.compile(rf"=\s*({_PATH})")
_EXPRESSION = re.compile(r"\s*\{\{=([^{}]{,1024})\}\}\s*")
_STRING_OR_VARIABLE = re.compile(rf"""'[^']*+'|"[^"]*+"|({_PATH})""")
_QUOTABLE = re.compile(r"[^'\\]{,1024}")
_WORD_OPERATORS = {"and": "&&", "or": "||", "true": "true", "false": "false"}
_SUBSCRIPT = re.compile(r"""\[["']([\w.-]+)["']\]""")


class TagScope(Record):
    """The values of tags. A null value is a name that is declared, but only known at run time."""

    globals: Mapping[str, Node]
    locals: Mapping[str, Node] = field(default_factory=dict)
    # Collects the local names that were asked for: a result depends on no others.
    asked: set[str] = field(default_factory=set)

    def with_locals(self, more: Mapping[str, Node]) -> "TagScope":
        """Names that are already there stay, as Argo fills the outer text first."""
        return TagScope(self.globals, {**more, **self.locals})

    def fill(self, node: Node) -> Node:
        return map_scalars(node, self._fill_scalar)

    def documents(self, string: Node) -> list[Node]:
        """The YAML in a string, once filled. A document that does not parse is a null node."""
        text = self.fill(string)
        roots = [document.root for document in embedded_documents(text)]
        if text is string:
            return roots
        # Where tags only stand for scalars, filling after parsing gives the same and keeps the origins.
        traced = [self.fill(document.root) for document in embedded_documents(string)]
        return traced if [one.plain() for one in traced] == [one.plain() for one in roots] else roots

    def condition(self, when: Node) -> str:
        """A filled `when`. One that is all expression is put into the plain form, which compares alike."""
        expression = _EXPRESSION.fullmatch(when.text)
        if expression is None or _VARIABLE.fullmatch(f"={expression[1].strip()}"):
            return self.fill(when).text

        def replacement(word: re.Match[str]) -> str:
            if not word[1] or word[1] in _WORD_OPERATORS:
                return _WORD_OPERATORS.get(word[0], word[0])
            value = self._value(_name(f"={word[1]}"), nested=False)
            return f"'{value.text}'" if value and _QUOTABLE.fullmatch(value.text) else "{{?}}"

        return _STRING_OR_VARIABLE.sub(replacement, expression[1])

    def _fill_scalar(self, scalar: Node, nested: bool = False) -> Node:
        if "{{" not in scalar.text:
            return scalar
        used: dict[str, Node] = {}
        size = len(scalar.text)

        def replacement(tag: re.Match[str]) -> str:
            nonlocal size
            name = _name(_TAG.sub(replacement, tag[1]))
            value = self._value(name, nested)
            if not value or (size := size + len(value.text)) > MAX_VALUE_CHARACTERS:
                return tag[0]
            used[short_name(name)] = value
            return value.text

        return filled(scalar, _TAG.sub(replacement, scalar.text), used)

    def _value(self, name: str, nested: bool) -> Node | None:
        if name not in self.globals:
            self.asked.add(name)
            return self.locals.get(name)
        # Argo fills globals in a pass of their own, so tags in their values are filled by the next.
        value = self.globals[name]
        return value if nested else self._fill_scalar(value, nested=True)


def _name(tag: str) -> str:
    variable = _VARIABLE.fullmatch(tag.strip())
    return _SUBSCRIPT.sub(r".\1", variable[1]) if variable else tag.strip()


def short_name(name: str) -> str:
    return name.removeprefix(INPUT).removeprefix(GLOBAL)


def has_tag(text: str) -> bool:
    return "{{" in text


def run_time_value(at: Node) -> Node:
    return build("{{run time}}", at)
