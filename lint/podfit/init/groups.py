"""What the readers of node dumps and pool declarations have in common."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from podfit.config.pools import parse_platform, parse_taint
from podfit.data import table
from podfit.model.errors import InputError
from podfit.model.platform import Platform
from podfit.model.pool import Taint
from podfit.model.record import Record, field
from podfit.model.span import has_placeholder
from podfit.model.version import Version
from podfit.syntax.tree import Node

_ON_EVERY_CLOUD_NODE = (
    "topology.*",
    "failure-domain.*",
    "*kubernetes.io/instance-type",
    "kubernetes.io/hostname",
)


class NodeGroup(Record):
    """One node of a dump, or the nodes of one platform that a declaration allows."""

    # Empty for a node that is in no named pool.
    name: str
    platform: Platform
    labels: Mapping[str, tuple[str, ...]]
    taints: tuple[Taint, ...] = ()
    runtime: str = ""
    runtime_version: Version | None = None
    kubernetes: Version | None = None
    provider: str = ""
    # The file that declares it. Empty for a node, whose labels are all known.
    origin: str = ""
    # Patterns for keys that its nodes may have, with values that the declaration does not tell.
    open_labels: frozenset[str] = frozenset()
    # What had to be assumed.
    remarks: tuple[str, ...] = ()

    def leaves_open(self, key: str) -> bool:
        if key in self.labels or not self.origin:
            return False
        return any(fnmatchcase(key, pattern) for pattern in (*self.open_labels, *_ON_EVERY_CLOUD_NODE))


class NodeGroups(Struct):
    groups: list[NodeGroup] = field(default_factory=list)
    # Nodes and declarations that could not be read.
    left_out: list[InputError] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def add(self, title: str, read: Callable[[], Iterable[NodeGroup]]) -> None:
        """One odd node or file should not keep the rest from being written."""
        try:
            self.groups += list(read())
        except InputError as error:
            self.left_out.append(InputError(f"{title} is left out: {error.message}", error.span))


@cache
def pool_labels() -> tuple[str, ...]:
    return tuple(key for row in table("node-pools")["poolLabels"] for key in row["keys"])


@cache
def is_machine_label(key: str) -> bool:
    """Set by Kubernetes or a provider, as opposed to one that the cluster's owner chose."""
    return any(re.fullmatch(row["pattern"], key) for row in table("node-pools")["machineLabels"])


def platform_at(node: Node, os: str, architecture: str, release: str = "") -> Platform:
    try:
        return parse_platform(f"{os}/{architecture}:{release}" if release else f"{os}/{architecture}")
    except ValueError as error:
        raise InputError(str(error), node.head.span) from None


def taint_at(node: Node, key: str, value: str, effect: str) -> Taint:
    text = f"{key}={value}:{effect}" if value else f"{key}:{effect}"
    if has_placeholder(text):
        raise InputError(f"the taint {text} is not filled in", node.head.span)
    try:
        return parse_taint(text)
    except ValueError as error:
        raise InputError(str(error), node.head.span) from None


def lasting_taints(taints: Node) -> Iterator[Taint]:
    """Of a list as in a Node, those that do not come and go with the node's state."""
    passing = table("node-pools")["passingTaints"]
    for taint in taints.items:
        if not any(re.fullmatch(row["pattern"], taint["key"].text) for row in passing):
            yield taint_at(taint, taint["key"].text, taint["value"].text, taint["effect"].text)


def declared_labels(labels: Node) -> tuple[dict[str, tuple[str, ...]], set[str]]:
    """Those with a value, and the keys whose value is not filled in."""
    texts = {key: value.text for key, value in labels.entries.items() if not has_placeholder(key)}
    unfilled = {key for key, text in texts.items() if has_placeholder(text)}
    return {key: (text,) for key, text in texts.items() if key not in unfilled}, unfilled


def instance_architecture(instance: str) -> str:
    """Of an EC2 instance type or family."""
    return "arm64" if re.fullmatch(table("node-pools")["armInstances"]["pattern"], instance) else "amd64"


def windows_release(family: str) -> str | None:
    """`2022` for an image family such as Windows2022 or WindowsServer2022FullContainer; None for Linux."""
    match = re.match(r"(?i)windows(?:server)?(\d\d[\dH]\d)?", family)
    return match[1] or "" if match else None
