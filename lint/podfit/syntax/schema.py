"""Validates a value against one of podfit's JSON Schemas, and says on which line it is wrong."""

import json
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from podfit.model.errors import InputError
from podfit.syntax.tree import Node

_PACKAGE = Path(__file__).parent.parent
# A large damaged file can have very many errors, and only one is shown.
_ERRORS_COMPARED = 100
_MAX_MESSAGE_LENGTH = 300
_TYPE_NAMES = {"object": "a mapping", "array": "a list", "boolean": "true or false", "integer": "an integer"}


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
    # jsonschema is slow to import, and most runs have nothing to validate.
    from jsonschema import Draft202012Validator, FormatChecker
    from jsonschema.exceptions import best_match

    validator = Draft202012Validator(load_schema(name), format_checker=FormatChecker(["regex"]))
    errors = islice(validator.iter_errors(value), _ERRORS_COMPARED)
    # A misspelt key also leaves a required one missing, and the spelling is the cause.
    error = best_match(errors, key=lambda error: (error.validator == "additionalProperties", len(error.path)))
    if error is None:
        return
    node, path = _follow(tree(), error.absolute_path)
    message, place = _message_and_place(error, node)
    raise InputError(f"{path}: {message}" if path else message, place.head.span)


def _follow(node: Node, steps: Iterable[str | int]) -> tuple[Node, str]:
    """Return the node that the steps lead to, and their written form, such as `helm[0].chart`."""
    path = ""
    for step in steps:
        if isinstance(step, int):
            node = node.items[step] if step < len(node.items) else node
            path += f"[{step}]"
        else:
            node = node[step]
            path = f"{path}.{step}" if path else step
    return node, path


def _message_and_place(error: Any, node: Node) -> tuple[str, Node]:
    """Word jsonschema's error about `node` for a person, and choose the node to point at."""
    if error.validator == "additionalProperties":
        known = list(error.schema.get("properties", ()))
        key = next(key for key in error.instance if key not in known)
        return f'unknown key "{key}"; {suggest(key, known)}', node.key(key)
    if error.validator == "enum":
        choices = [choice for choice in error.validator_value if isinstance(choice, str)]
        return f'"{node.text}" is not allowed here; {suggest(node.text, choices)}', node
    if error.validator == "type":
        actual = f"a {node.kind}" if node else "nothing"
        return f"expected {_describe_types(error.validator_value)}, found {actual}", node
    return str(error.message)[:_MAX_MESSAGE_LENGTH], node


def _describe_types(allowed: str | list[str]) -> str:
    names = [allowed] if isinstance(allowed, str) else allowed
    # Beside a string, a schema allows numbers and booleans only so that text needs no quotes.
    left_out = ("null", "number", "boolean") if "string" in names else ("null",)
    return " or ".join(_TYPE_NAMES.get(name, f"a {name}") for name in names if name not in left_out)


def suggest(word: str, choices: list[str]) -> str:
    """Return the end of an error message, which names the nearest valid word or else all of them."""
    lowered = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), list(lowered), n=1)
    return f'did you mean "{lowered[nearest[0]]}"?' if nearest else f"expected one of: {', '.join(choices)}"
