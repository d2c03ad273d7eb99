"""What an image's name makes certain: its OS and its Windows build, but never a Linux architecture."""

import re
from functools import cache

from podfit.data.image_names import image_names
from podfit.images.evidence import Evidence, only_for
from podfit.images.windows import os_version_of
from podfit.model.reference import ImageRef

_RELEASE = r"(10\.0\.\d{5}(?:\.\d+)?|(?:ltsc|sac)?\d{4}|\d\dh\d)(?![\d.])"


@cache
def public_mirrors() -> dict[str, str]:
    """Return the well-known mirrors, in the form of the config's `mirrors`."""
    return {mirror.prefix: mirror.of for mirror in image_names().mirrors}


def name_evidence(ref: ImageRef) -> Evidence | None:
    """Return what the repository's name or the tag proves, if anything."""
    names, tag = image_names(), ref.tag.lower()
    prefix, _, name = ref.repository.rpartition("/")
    for linux in names.linux_only:
        if prefix == linux.prefix and name in linux.names:
            return only_for("linux", "name", f"its name ({linux.why})")
    for word in (row.word for row in names.windows_tags):
        if word in tag and "linux" not in tag:
            # A bare year counts only right after the word: in 2019-nanoserver it is the product's version.
            releases = re.findall(rf"{word}[-_]?{_RELEASE}", tag) + re.findall(r"ltsc\d{4}", tag)
            return only_for("windows", "name", f"its tag ({word})", _common_version(releases))
    for windows in names.windows_only:
        is_below = windows.below and ref.repository.startswith(f"{windows.repository}/")
        if is_below or ref.repository == windows.repository:
            releases = re.findall(rf"^{_RELEASE}", tag) if windows.tag_is_release else []
            return only_for("windows", "name", f"its name ({windows.why})", _common_version(releases))
    return None


def _common_version(releases: list[str]) -> str:
    """Return the Windows version that all these releases name, or "" if they disagree."""
    versions = set(map(os_version_of, releases))
    return versions.pop() if len(versions) == 1 else ""
