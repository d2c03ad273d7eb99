"""Reads the flags and the environment variables with which a container starts."""

from collections.abc import Sequence

from podfit.syntax.transform import build
from podfit.syntax.tree import Node


def parse_flags(command_line: Sequence[Node]) -> dict[str, Node]:
    """Read `--name=value`, `--name value` and `--name`, which stands for true. One dash will do, as in Go."""
    flags = {}
    for position, word in enumerate(command_line, start=1):
        if not word.text.startswith("-"):
            continue
        name, equals, value = word.text.lstrip("-").partition("=")
        if equals:
            flags[name] = build(value, word)
        elif position < len(command_line) and not command_line[position].text.startswith("-"):
            flags[name] = command_line[position]
        else:
            flags[name] = build("true", word)
    return flags


def environment(container: Node) -> dict[str, Node]:
    """Return the container's variables. A value that the cluster supplies becomes a placeholder."""
    return {
        variable["name"].text: build("<valueFrom>", variable) if variable["valueFrom"] else variable["value"]
        for variable in container["env"].items
    }
