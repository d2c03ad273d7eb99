"""Small pieces of text that the summaries share."""

import re
from collections.abc import Iterator, Sequence

from podfit.report.safe import printable, without_command

_WIDTH = 80
_MAX_SHARING = 3


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 pod" or "1,200 pods"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_more(count: int) -> str:
    """Return the last entry of a list that was shortened by `count` entries."""
    return f"and {count:,} more, which --verbose lists"


def shared_error(message: str, noun: str, names: Sequence[str], lister: str) -> list[str]:
    """Return the lines of an error that these things share. The command `lister` names them all."""
    if len(names) == 1:
        return [f"error: {names[0]}: {message}"]
    shown = list(names)
    if len(names) > _MAX_SHARING + 1:
        shown[_MAX_SHARING:] = [f"and {len(names) - _MAX_SHARING:,} more; `{lister}` lists what is missing"]
    return [f"error: {counted(len(names), noun)}: {message}", *(f"  {name}" for name in shown)]


def wrapped(text: str, indent: str) -> Iterator[str]:
    """Yield the text in lines that are safe to print. A path, a URL or a command is never broken."""
    # A clean run wraps nothing, and does not pay for this import.
    from textwrap import wrap

    # Printable text holds no NUL, so that can stand for the spaces between backticks.
    lines = wrap(
        re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), printable(text)),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return (without_command(line.replace("\0", " ")) for line in lines)
