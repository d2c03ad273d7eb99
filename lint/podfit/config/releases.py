"""Reads the releases that `--argo` and `--tekton` name."""

from podfit.config.argo_version import parse_argo_version
from podfit.model.errors import InputError
from podfit.model.span import COMMAND_LINE
from podfit.model.version import Version, format_version, parse_version
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node, Scalar


def parse_release_flags(argo: str | None, tekton: str | None) -> dict[str, Version]:
    """Return the version of each product whose flag is given. Raise InputError for a bad one."""
    releases = {}
    for product, text, parse in (("argo", argo, parse_argo_version), ("tekton", tekton, _parse_any_version)):
        if text is not None:
            try:
                releases[product] = parse(text)
            except ValueError as error:
                raise InputError(f"--{product}: {error}") from None
    return releases


def flag_node(version: Version) -> Node:
    """Return the version as a value that stands in no file."""
    text = format_version(version)
    return Scalar(TextFile(COMMAND_LINE, text), 0, len(text), text)


def _parse_any_version(text: str) -> Version:
    if version := parse_version(text):
        return version
    raise ValueError(f'"{text}" is not a version such as v1.2.3')
