"""Works out whether Tekton finds the command of a step that names none.

The controller reads the image's commands from the registry, and files each under a key such as
`linux/arm64/v8`. On the node, the entrypoint looks for the key of its own platform. Both compare plain text,
so they miss entries that containerd pulls.
"""

from collections.abc import Sequence
from typing import Literal

from podfit.data import Behaviour
from podfit.data.step_lookup_behaviour import StepLookupFeature, step_lookup_behaviour
from podfit.images.evidence import Evidence
from podfit.model.platform import Platform
from podfit.model.record import Record, replace
from podfit.model.version import Version

_Behaviour = Behaviour[StepLookupFeature]


class Miss(Record):
    """The reason why a step does not get its command."""

    # "no entry" and "duplicate" stop the controller, and the other two stop the step on the node.
    kind: Literal["no entry", "duplicate", "other entry", "no key"]
    # This is the platform that is asked for, or that the index lists twice.
    wanted: str
    # These are the keys that there are, or the entry that the controller takes.
    found: tuple[str, ...] = ()


def missed_command(
    version: Version | None, evidence: Evidence | None, node: Platform, controller_architecture: str
) -> Miss | None:
    """Return why the step fails on this node, or None if it does not or that is not known.

    The controller's architecture is empty if it is not known.
    """
    # Only the snapshot has the platforms as the registry spells them.
    if evidence is None or evidence.basis != "snapshot":
        return None
    platforms = [entry.platform for entry in evidence.entries if entry.platform]
    if len(platforms) < len(evidence.entries):
        return None
    behaviour = step_lookup_behaviour(version)
    if not behaviour.has("command-map"):
        architecture = controller_architecture if behaviour.has("own-architecture") else "amd64"
        return _with_one_entry(platforms, node, architecture) if evidence.is_index else None
    if evidence.is_index:
        keys = [_index_key(platform, behaviour) for platform in platforms]
        if repeated := _repeated_key(keys, evidence, behaviour):
            return Miss("duplicate", repeated)
    else:
        variant = "v8" if behaviour.has("leaks-variant") and controller_architecture == "arm64" else ""
        keys = [str(Platform(platform.os, platform.architecture, variant)) for platform in platforms]
    asked = _asked_keys(node, behaviour)
    if not asked or any(key in keys for key in asked):
        return None
    return Miss("no key", asked[0], tuple(keys))


def _with_one_entry(platforms: Sequence[Platform], node: Platform, architecture: str) -> Miss | None:
    """Judge a release whose controller pins the step to the entry for its own platform."""
    own = Platform("linux", architecture)
    linux = {platform.architecture for platform in platforms if platform.os == own.os}
    if not linux or (architecture and architecture not in linux):
        return Miss("no entry", str(own))
    differs = architecture and node.architecture and architecture != node.architecture
    return Miss("other entry", str(node), (str(own),)) if node.os != own.os or differs else None


def _index_key(platform: Platform, behaviour: _Behaviour) -> str:
    return str(platform if behaviour.has("os-version-in-key") else replace(platform, os_version=""))


def _repeated_key(keys: Sequence[str], evidence: Evidence, behaviour: _Behaviour) -> str:
    """Return a key for which the controller refuses the whole index, or ""."""
    digests: dict[str, str] = {}
    for key, entry in zip(keys, evidence.entries, strict=True):
        if key in digests and (digests[key] != entry.digest or not behaviour.has("os-version-in-key")):
            return key
        digests[key] = entry.digest
    return ""


def _asked_keys(node: Platform, behaviour: _Behaviour) -> list[str]:
    """Return the keys that the entrypoint tries, in order. There are none if the node's CPU is open."""
    # Tekton builds its entrypoint for no other CPU on Windows.
    architecture = node.architecture or ("amd64" if node.os == "windows" else "")
    if not architecture:
        return []
    variant = ""
    if architecture == "arm64" and (behaviour.has("detects-variant") or behaviour.has("assumes-v8")):
        variant = "v8"
    elif architecture == "arm" and behaviour.has("detects-variant"):
        variant = node.normalised().variant
    elif architecture == "arm" and behaviour.has("assumes-v8"):
        variant = "unknown"
    variants = (variant, "") if behaviour.has("variant-optional") else (variant,)
    return [str(Platform(node.os, architecture, variant)) for variant in variants]
