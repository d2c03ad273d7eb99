"""Joins certificate authorities for a program that reads only one file of them."""

import ssl
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import requests


def with_usual_authorities(added: Iterable[str | Path | None]) -> bytes:
    """Return the certificates of these files and folders and of the system. Unreadable ones are left out."""
    usual = (ssl.get_default_verify_paths().cafile, requests.utils.DEFAULT_CA_BUNDLE_PATH)
    certificates: list[bytes] = []
    for place in (Path(name) for name in (*added, *usual) if name):
        for file in sorted(place.glob("*")) if place.is_dir() else [place]:
            with suppress(OSError):
                certificates.append(file.read_bytes())
    return b"\n".join(certificates)
