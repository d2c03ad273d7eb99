"""Checks a config, snapshot or baseline against its JSON Schema, and says on which line it is wrong."""

import json
import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from podfit.model.errors import InputError
from podfit.syntax.json_text import load_json
from podfit.syntax.parse import parse_file
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node

_PACKAGE = Path(__file__).parent.parent
_ERRORS_COMPARED = 100
_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "null": (type(None),),
}
_TYPE_NAMES = {"object": "a mapping", "array": "a list", "boolean": "true or false", "integer": "an integer"}
_ANNOTATIONS = frozenset(
    ("$schema", "$id", "$defs", "$comment", "title", "description", "default", "examples")
)


@cache
def schema_bytes(name: str) -> bytes:
    # A wheel holds the schemas inside the package; a checkout keeps them at its top.
    folder = _PACKAGE / "schemas" if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parent.parent / "schemas"
    return (folder / f"{name}.schema.json").read_bytes()


@cache
def load_schema(name: str) -> Any:
    return json.loads(schema_bytes(name))


def validate(name: str, value: Any, tree: Callable[[], Node]) -> None:
    """Raise InputError unless `value` fits the schema. `tree` is only called to find the line."""
    _explain(load_schema(name), value, tree)


def read_json(file: TextFile, schema_name: str) -> Any:
    """A JSON file that podfit wrote, and that a person or a merge may have changed since."""
    value, schema = load_json(file), load_schema(schema_name)
    if not surely_conforms(schema, value, schema):
        validate(schema_name, value, lambda: parse_file(file))
    return value


def surely_conforms(schema: Any, value: Any, root: Any) -> bool:
    """Accept good input without importing jsonschema, which would double the run time of a hook.

    False only means "ask jsonschema", and is also the answer for any keyword that this does not know.
    """
    if isinstance(schema, bool):
        return schema
    for keyword, rule in schema.items():
        test = _KEYWORDS.get(keyword)
        if not (test(rule, value, schema, root) if test else keyword in _ANNOTATIONS):
            return False
    return True


def _properties(rule: Any, value: Any, schema: Any, root: Any) -> bool:
    return not isinstance(value, dict) or all(
        surely_conforms(rule[key], item, root) for key, item in value.items() if key in rule
    )


def _additional(rule: Any, value: Any, schema: Any, root: Any) -> bool:
    named = schema.get("properties", ())
    return not isinstance(value, dict) or all(
        surely_conforms(rule, item, root) for key, item in value.items() if key not in named
    )


def _is_same_scalar(one: Any, other: Any) -> bool:
    """Python takes true for 1, also inside a list."""
    return type(one) is type(other) and not isinstance(one, list | dict) and one == other


def _type_names(rule: str | list[str]) -> list[str]:
    return [rule] if isinstance(rule, str) else rule


_KEYWORDS: dict[str, Callable[[Any, Any, Any, Any], bool]] = {
    "$ref": lambda rule, value, _, root: surely_conforms(root["$defs"][rule.rpartition("/")[2]], value, root),
    "type": lambda rule, value, *_: any(type(value) in _TYPES[name] for name in _type_names(rule)),
    "const": lambda rule, value, *_: _is_same_scalar(value, rule),
    "enum": lambda rule, value, *_: any(_is_same_scalar(value, one) for one in rule),
    "pattern": lambda rule, value, *_: not isinstance(value, str) or re.search(rule, value) is not None,
    "minLength": lambda rule, value, *_: not isinstance(value, str) or len(value) >= rule,
    "minItems": lambda rule, value, *_: not isinstance(value, list) or len(value) >= rule,
    "minimum": lambda rule, value, *_: not isinstance(value, int | float) or value >= rule,
    "required": lambda rule, value, *_: not isinstance(value, dict) or all(key in value for key in rule),
    "items": lambda rule, value, _, root: (
        not isinstance(value, list) or all(surely_conforms(rule, item, root) for item in value)
    ),
    "anyOf": lambda rule, value, _, root: any(surely_conforms(one, value, root) for one in rule),
    "properties": _properties,
    "additionalProperties": _additional,
}


def _explain(schema: Any, value: Any, tree: Callable[[], Node]) -> None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    errors = islice(Draft202012Validator(schema).iter_errors(value), _ERRORS_COMPARED)
    # A misspelt key also leaves a required one missing, and the spelling is the cause.
    error = best_match(errors, key=lambda one: (one.validator == "additionalProperties", len(one.path)))
    if error is None:
        return
    node, where = tree(), ""
    for step in error.absolute_path:
        if isinstance(step, int):
            node, where = node.items[step] if step < len(node.items) else node, f"{where}[{step}]"
        else:
            node, where = node[step], f"{where}.{step}" if where else step
    message, place = _wording(error, node)
    raise InputError(f"{where}: {message}" if where else message, place.head.span)


def _wording(error: Any, node: Node) -> tuple[str, Node]:
    if error.validator == "additionalProperties":
        known = list(error.schema.get("properties", ()))
        key = next(key for key in error.instance if key not in known)
        return f'unknown key "{key}"; {suggest(key, known)}', node.key(key)
    if error.validator == "enum":
        choices = [choice for choice in error.validator_value if isinstance(choice, str)]
        return f'"{node.text}" is not allowed here; {suggest(node.text, choices)}', node
    if error.validator == "type":
        names = [name for name in _type_names(error.validator_value) if name != "null"]
        names = [name for name in names if "string" not in names or name not in ("number", "boolean")]
        expected = " or ".join(_TYPE_NAMES.get(name, f"a {name}") for name in names)
        return f"expected {expected}, found {f'a {node.kind}' if node else 'nothing'}", node
    return str(error.message)[:300], node


def suggest(word: str, choices: list[str]) -> str:
    """The end of an error message: the nearest right word, else all of them."""
    lowered = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), list(lowered), n=1)
    return f'did you mean "{lowered[nearest[0]]}"?' if nearest else f"expected one of: {', '.join(choices)}"
