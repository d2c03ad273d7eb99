"""Marks what a chart's defaults leave blank for whoever installs it, so that it is unknown, not invalid."""

import re
from collections.abc import Callable

from podfit.model.platform import PLATFORM_LABELS, stable_label
from podfit.model.reference import parse_reference
from podfit.render.helm.spans import TemplateSource
from podfit.syntax.transform import updated
from podfit.syntax.tree import Map, Node, Scalar

_UNSET = "<unset>"
_IMAGE_KEY = re.compile(r"(?:image|imageName|reference)$", re.IGNORECASE)
# The host, a part of the path, the tag or the digest is missing.
_BLANK_PART = re.compile(r"^(?=[/:@])|(?<=[/:@])(?=[:@]|$)|(?<=[^:]/)(?=/)")
# A separator has no word on one of its sides.
_BLANK_WORD = re.compile(r"(?:^|(?<=[/:@._]))(?=[._-])|(?<=[._-])(?=[/:@._]|$)")
_WORDS_AROUND_GAP = re.compile(r"\w*.\0.\w*")


def mark_blanks(node: Node, source: TemplateSource) -> None:
    """Change the tree in place. It was just parsed, so nothing shares it yet."""
    for key, value in node.entries.items():
        if isinstance(value, Scalar) and _IMAGE_KEY.search(key):
            value.text = _with_blanks_marked(value, source.is_written_out)
        elif key == "nodeSelector" and isinstance(value, Map):
            marked = updated(value, dict.fromkeys(_blank_labels(value, source), _UNSET))
            value.entries = marked.entries
        else:
            mark_blanks(value, source)
    for item in node.items:
        mark_blanks(item, source)


def _with_blanks_marked(image: Scalar, is_written_out: Callable[[str, Node], bool]) -> str:
    text = _BLANK_PART.sub(_UNSET, image.text)
    if text != image.text or _is_valid(text) or is_written_out(text, image):
        return text

    def marked(gap: re.Match[str]) -> str:
        words = _WORDS_AROUND_GAP.search(f"{text[: gap.start()]}\0{text[gap.start() :]}")
        # If one value or one piece of the template spans the gap, then someone wrote it so.
        return "" if words and is_written_out(words[0].replace("\0", ""), image) else _UNSET

    return _BLANK_WORD.sub(marked, text)


def _is_valid(image: str) -> bool:
    try:
        parse_reference(image)
    except ValueError:
        return False
    return True


def _blank_labels(selector: Node, source: TemplateSource) -> list[str]:
    """Return the platform labels whose value an action has left blank. Other labels may well be empty."""
    return [
        label
        for label, value in selector.entries.items()
        if not value.text
        and stable_label(label) in PLATFORM_LABELS
        and source.has_action(selector.key(label))
    ]
