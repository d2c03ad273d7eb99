"""Fills in Argo's template tags, such as `{{inputs.parameters.arch}}`.

Text is filled once, from the scope in which it is written, and the result is not scanned again. So a tag
that a caller could not fill stays unknown, even if the called template has a variable of that name.
"""

import json
import re
from collections.abc import Mapping

from podfit.model.record import Record, field
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.limits import MAX_VALUE_CHARACTERS
from podfit.syntax.transform import build, filled, map_scalars
from podfit.syntax.tree import Node, Scalar

GLOBAL_PREFIX = "workflow.parameters."
INPUT_PREFIX = "inputs.parameters."

# A tag may hold one more level of tags: {{inputs.parameters.{{item}}}}.
_TAG = re.compile(r"\{\{((?:[^{}]++|\{\{[^{}]*+\}\}|(?!))++)\}\}")
# An expression tag, {{=...}}, spells a variable like this: inputs.parameters['go-version'].
_VARIABLE = r"""[A-Za-z_]\w*+(?:\.\w+|\['[\w.-]+'\]|\["[\w.-]+"\]|(?!))*+"""
_SUBSCRIPT = re.compile(r"""\[["']([\w.-]+)["']\]""")
_VARIABLE_EXPRESSION = re.compile(rf"=\s*({_VARIABLE})")
_EXPRESSION_TAG = re.compile(r"\s*\{\{=([^{}]{,1024})\}\}\s*")
_STRING_OR_VARIABLE = re.compile(rf"""'[^']*+'|"[^"]*+"|({_VARIABLE})""")
_QUOTABLE = re.compile(r"[^'\\]{,1024}")
# This maps the keywords of an expression tag to their spelling in a plain `when`.
_KEYWORDS = {"and": "&&", "or": "||", "true": "true", "false": "false"}


class TagScope(Record):
    """The variables that tags can name. A null value is declared, but only known at run time."""

    # These are the workflow.* variables.
    globals: Mapping[str, Node]
    # These are a template's inputs and a loop's item.
    locals: Mapping[str, Node] = field(default_factory=dict)
    # Filling adds each local name that it looks up. Calls that agree on these names give the same pod.
    names_read: set[str] = field(default_factory=set)
    # If false, a tag in the value of a workflow.* variable stays unknown.
    fills_twice: bool = True

    def with_locals(self, variables: Mapping[str, Node]) -> "TagScope":
        """Return a scope with more variables. Existing names win, since Argo fills the outer text first."""
        return TagScope(self.globals, {**variables, **self.locals})

    def fill(self, node: Node) -> Node:
        """Fill the tags in every key and value of a tree. An unknown tag stays as written."""
        return map_scalars(node, self._fill_scalar)

    def fill_and_parse(self, string: Node) -> list[Node]:
        """Fill a string that holds YAML, and return its documents. One that does not parse is a null node."""
        filled_string = self.fill(string)
        roots = [document.root for document in embedded_documents(filled_string)]
        if filled_string is string:
            return roots
        # Parsing first keeps track of where each value was set. It is right if tags stand only for scalars.
        parsed_first = [self.fill(document.root) for document in embedded_documents(string)]
        is_same = [root.plain() for root in parsed_first] == [root.plain() for root in roots]
        return parsed_first if is_same else roots

    def fill_condition(self, when: Node) -> str:
        """Fill a `when`. If it is one expression tag, rewrite it as the plain condition that it equals."""
        expression = _EXPRESSION_TAG.fullmatch(when.text)
        if expression is None or _VARIABLE_EXPRESSION.fullmatch(f"={expression[1].strip()}"):
            return self.fill(when).text

        def replacement(word: re.Match[str]) -> str:
            variable = word[1]
            if not variable or variable in _KEYWORDS:
                return _KEYWORDS.get(word[0], word[0])
            value = self._look_up(_variable_name(f"={variable}"), inside_global=False)
            return f"'{value.text}'" if value and _QUOTABLE.fullmatch(value.text) else "{{?}}"

        return _STRING_OR_VARIABLE.sub(replacement, expression[1])

    def _fill_scalar(self, scalar: Node, inside_global: bool = False) -> Node:
        if "{{" not in scalar.text:
            return scalar
        values_used: dict[str, Node] = {}
        size = len(scalar.text)

        def replacement(tag: re.Match[str]) -> str:
            nonlocal size
            name = _variable_name(_TAG.sub(replacement, tag[1]))
            value = self._look_up(name, inside_global)
            if not value or (size := size + len(value.text)) > MAX_VALUE_CHARACTERS:
                return tag[0]
            values_used[short_name(name)] = value
            return value.text

        return filled(scalar, _TAG.sub(replacement, scalar.text), values_used)

    def _look_up(self, name: str, inside_global: bool) -> Node | None:
        if name not in self.globals:
            self.names_read.add(name)
            return self.locals.get(name)
        # Argo fills globals in a pass of their own, so its next pass fills the tags in their values.
        value = self.globals[name]
        return (
            value if inside_global or not self.fills_twice else self._fill_scalar(value, inside_global=True)
        )


def _variable_name(tag_body: str) -> str:
    """Return the dotted name that a tag reads: both `a.b` and `=a['b']` give "a.b"."""
    expression = _VARIABLE_EXPRESSION.fullmatch(tag_body.strip())
    return _SUBSCRIPT.sub(r".\1", expression[1]) if expression else tag_body.strip()


def short_name(variable: str) -> str:
    """Return a parameter's name without its prefix, as reports show it."""
    return variable.removeprefix(INPUT_PREFIX).removeprefix(GLOBAL_PREFIX)


def has_tag(text: str) -> bool:
    return "{{" in text


def run_time_value(at: Node) -> Node:
    """Return a tag that no scope fills, to stand for a value that is only known at run time."""
    return build("{{run time}}", at)


def as_tag_value(value: Node) -> Node:
    """Return the text that Argo puts in place of a tag. Lists, mappings and booleans become JSON."""
    if isinstance(value, Scalar) and value.kind != "boolean":
        return value
    text = json.dumps(value.plain(), separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return Scalar(value.source, value.start, value.end, text)
