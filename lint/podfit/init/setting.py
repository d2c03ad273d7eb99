"""Sets a controller's version in the text of a config, and leaves the rest as it is written."""

from podfit.model.errors import InputError
from podfit.model.version import Version, format_version
from podfit.syntax.parse import parse_file
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node


def with_version(file: TextFile, product: str, version: Version) -> TextFile:
    """Return the config with `PRODUCT.version` set. Raise InputError if its layout does not allow that."""
    root, text = parse_file(file), format_version(version)
    edited = TextFile(file.path, _edited(file, root, product, text))
    expected = root.plain() or {}
    expected[product] = {**(expected.get(product) or {}), "version": text}
    try:
        # An alias or a merge key may carry the edit to other places.
        is_exact = parse_file(edited).plain() == expected
    except InputError:
        is_exact = False
    if not is_exact:
        message = f"{product}.version cannot be set here without changing more; set it to {text} yourself"
        raise InputError(message, root.key(product).span)
    return edited


def _edited(file: TextFile, root: Node, product: str, version: str) -> str:
    text, block = file.text, root[product]
    newline = "\r\n" if "\r\n" in text else "\n"
    if old := block["version"]:
        quote = '"' if text[old.start] == '"' else ""
        return f"{text[: old.start]}{quote}{version}{quote}{text[old.end :]}"
    mapping = block or root
    if mapping and text[mapping.start] == "{":
        # With quotes, a config that is written as JSON stays JSON.
        entry = f'"version": "{version}"' if block else f'"{product}": {{"version": "{version}"}}'
        start = mapping.start + 1
        return f"{text[:start]}{entry}{', ' if mapping.entries else ''}{text[start:]}"
    indent = " " * (mapping.head.span.column - 1) if mapping else ""
    if block:
        start = block.head.start
        return f"{text[:start]}version: {version}{newline}{indent}{text[start:]}"
    before = text.rstrip("\r\n") + newline * 2 if text.strip() else ""
    return f"{before}{indent}{product}:{newline}{indent}  version: {version}{newline}"
