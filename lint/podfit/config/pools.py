"""Pools from their written form, in the config or on the command line. Each parser raises ValueError."""

import re

from podfit.data import table
from podfit.images.windows import os_version_of, release_tag
from podfit.model.platform import ARCHITECTURES, OPERATING_SYSTEMS, Platform
from podfit.model.pool import Taint
from podfit.model.version import Version, parse_version
from podfit.syntax.schema import suggest

TAINT_EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"]


def parse_platform(text: str) -> Platform:
    """Read `OS/ARCH[/VARIANT][:WINDOWS_RELEASE]`."""
    match = re.fullmatch(r"([\w-]+)/([\w-]+)(?:/([\w.]+))?(?::([\w.]+))?", text.strip(), re.ASCII)
    if not match:
        raise ValueError(f'"{text}" is not a platform such as linux/arm64 or windows/amd64:ltsc2022')
    platform, release = Platform(match[1], match[2], match[3] or "").normalised(), match[4] or ""
    if platform.os not in OPERATING_SYSTEMS:
        raise ValueError(f'no node runs "{match[1]}"; {suggest(match[1], list(OPERATING_SYSTEMS))}')
    if platform.architecture not in ARCHITECTURES:
        raise ValueError(f'"{match[2]}" is not an architecture; {suggest(match[2], list(ARCHITECTURES))}')
    if platform.variant and not re.fullmatch(r"v\d{1,2}(\.\d{1,2})?", platform.variant):
        raise ValueError(f'"{match[3]}" is not a CPU variant such as v7; a Windows release follows a colon')
    if release and platform.os != "windows":
        raise ValueError(f'only a Windows platform takes a release, so leave out ":{release}"')
    if release and not os_version_of(release):
        raise ValueError(f'"{release}" is not a Windows release such as ltsc2022, 1809 or 10.0.20348')
    return Platform(platform.os, platform.architecture, platform.variant, release and os_version_of(release))


def platform_text(platform: Platform) -> str:
    """As it is written in the config."""
    bare = Platform(platform.os, platform.architecture, platform.variant)
    is_build = platform.os_version and platform.os_version == platform.build
    return f"{bare}:{release_tag(platform.build)}" if is_build else str(platform)


def parse_taint(text: str) -> Taint:
    """Read `KEY[=VALUE]:EFFECT`, as `kubectl taint` does."""
    match = re.fullmatch(r"([^\s=:]+)(?:=([^\s=:]*))?:(\w+)", text.strip())
    if not match:
        raise ValueError(f'"{text}" is not a taint such as os=windows:NoSchedule')
    if match[3] not in TAINT_EFFECTS:
        raise ValueError(f'"{match[3]}" is not a taint effect; {suggest(match[3], TAINT_EFFECTS)}')
    return Taint(match[1], match[2] or "", match[3])


def parse_runtime(text: str) -> tuple[str, Version | None]:
    """Read `NAME[@VERSION]`."""
    name, at, written = text.strip().partition("@")
    names = [row["name"] for row in table("runtimes")["runtimes"]]
    if name not in names:
        raise ValueError(f'"{name}" is not a container runtime; {suggest(name, names)}')
    version = parse_version(written)
    if at and version is None:
        raise ValueError(f'"{written}" is not a version such as 1.7.5')
    if name == "containerd" and version and not re.match(r"v?\d+\.\d+\.\d", written):
        # Taking 1.7 for 1.7.0 would blame a pool for what a patch release has long since changed.
        first = (
            parse_version(row["from"])
            for one in table("containerd-behaviour").values()
            for row in one["ranges"]
        )
        version = max([version, *(one for one in first if one and one[:2] == version[:2])])
    return name, version
