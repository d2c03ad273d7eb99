"""An Argo version with no patch number will do only where the patch number changes nothing."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from podfit.data import table
from podfit.model.version import Version, format_version, in_range, parse_version

_HAS_PATCH = re.compile(r"v?\d+\.\d+\.\d")


def parse_argo_version(text: str) -> Version:
    """Raises ValueError."""
    version = parse_version(text)
    if version is None:
        raise ValueError(f'"{text}" is not a version such as v3.5.5')
    if not _HAS_PATCH.match(text.strip()) and (change := next(_changes_within(version), None)):
        later, what = change
        earlier = (*later[:2], later[2] - 1)
        raise ValueError(
            f'Argo "{text}" needs its patch number: '
            f"{format_version(earlier)} and {format_version(later)} differ in {what}"
        )
    return version


def _changes_within(line: Version) -> Iterator[tuple[Version, str]]:
    """Each patch release of this minor line that differs from the one before it, and in what."""
    for name, image in table("releases")["argo"]["images"].items():
        # The row of a single tag or of a suffixed one says nothing of a stock installation's line.
        rows = [row for row in image["releases"] if "from" in row and "suffix" not in row]
        for start in _starts(rows, line):
            if any(in_range((*start[:2], start[2] - 1), row) for row in rows):
                yield start, f"the platforms of the {name} image"
    for defect in (row for row in table("defects") if row["product"] == "argo"):
        for start in _starts([*defect["ranges"], {"from": defect.get("fixed", "")}], line):
            yield start, f"whether {defect['image']} for {defect['platform']} {defect['problem']}"


def _starts(rows: list[Mapping[str, Any]], line: Version) -> list[Version]:
    versions = (parse_version(row.get("from", "")) for row in rows)
    return [version for version in versions if version and version[:2] == line[:2] and version[2]]
