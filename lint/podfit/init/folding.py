"""Folds nodes and declarations into few pools with readable names, and chooses the labels worth keeping."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence, Set

from podfit.images.windows import release_tag
from podfit.init.groups import NodeGroup, is_machine_label, pool_labels
from podfit.model.platform import PLATFORM_LABELS, stable_label
from podfit.model.pool import Pool
from podfit.model.record import Record, replace
from podfit.scheduling.providers import default_taints

_ROLE = "node-role.kubernetes.io/"
_ORDINARY_ROLES = ("worker", "agent", "node")


class Folded(Record):
    pool: Pool
    members: Sequence[NodeGroup]


class Folding(Record):
    pools: list[Folded]
    provider: str
    # Keys that manifests select on and that no pool has, because its values are unknown or no node has it.
    unknown_keys: list[str]
    absent_keys: list[str]


def fold(groups: Sequence[NodeGroup], selected: Set[str]) -> Folding:
    """`selected` holds the label keys that the project's manifests select on."""
    selected = {key for key in selected if stable_label(key) not in PLATFORM_LABELS}
    # A key that one pool has counts as absent from the rest, which would be false of one that leaves it open.
    unknown = {key for key in selected if any(group.leaves_open(key) for group in groups)}
    needed = selected - unknown
    by_identity: dict[Hashable, list[NodeGroup]] = defaultdict(list)
    for group in groups:
        by_identity[_identity(group, needed)].append(group)
    bundles = list(by_identity.values())
    present = {key for group in groups for key in group.labels}
    keys = sorted(key for key in present if key in needed or _is_worth_keeping(key, bundles))
    providers = {group.provider for group in groups} - {""}
    provider = providers.pop() if len(providers) == 1 else ""
    pools = _named_apart([_pool(members, keys, provider) for members in bundles])
    folded = sorted(map(Folded, pools, bundles), key=lambda one: one.pool.name)
    return Folding(folded, provider, sorted(unknown), sorted(needed - present))


def _identity(group: NodeGroup, needed: Set[str]) -> Hashable:
    """A pool's label can have several values, but cannot be missing from some of its nodes."""
    declared = frozenset(group.labels.items()) if group.origin else None
    has = frozenset(key for key in group.labels if key in needed)
    return _name(group), group.platform, frozenset(group.taints), group.runtime, has, declared


def _is_worth_keeping(key: str, bundles: list[list[NodeGroup]]) -> bool:
    """For a label that nothing selects on yet: it says something of whole pools, and is known on each."""
    if stable_label(key) in PLATFORM_LABELS or (is_machine_label(key) and key not in pool_labels()):
        return False
    for members in bundles:
        if len({member.labels.get(key) for member in members}) > 1 or members[0].leaves_open(key):
            return False
    return True


def _pool(members: list[NodeGroup], keys: list[str], provider: str) -> Pool:
    first = members[0]
    labels = {
        key: tuple(sorted({value for member in members for value in member.labels[key]}))
        for key in keys
        if key in first.labels
    }
    versions = [member.runtime_version for member in members if member.runtime_version]
    taints = tuple(sorted(set(first.taints), key=str))
    pool = Pool(_name(first), first.platform, labels, taints, first.runtime, min(versions, default=None))
    return replace(pool, provider_taints=set(default_taints(provider, pool)) <= set(taints))


def _name(group: NodeGroup) -> str:
    roles = sorted(key.removeprefix(_ROLE) for key in group.labels if key.startswith(_ROLE))
    role = next((role for role in roles if role not in _ORDINARY_ROLES), "")
    platform = group.platform
    detail = release_tag(platform.build) if platform.build else platform.architecture
    return _word(group.name) or _word(role) or f"{platform.os}-{detail}"


def _word(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text, flags=re.ASCII).strip("-")[:63]


def _taint_word(pool: Pool, alike: list[Pool]) -> str:
    own = [taint for taint in pool.taints if not all(taint in other.taints for other in alike)]
    if not own:
        return ""
    return own[0].value if own[0].value not in ("", "true") else own[0].key.rpartition("/")[2]


def _label_word(pool: Pool, alike: list[Pool]) -> str:
    own = (key for key in pool.labels if not all(key in other.labels for other in alike))
    return next(own, "").rpartition("/")[2]


_DISTINCTIONS: tuple[Callable[[Pool, list[Pool]], str], ...] = (
    lambda pool, _: pool.platform.os,
    lambda pool, _: pool.platform.architecture,
    lambda pool, _: release_tag(pool.platform.build),
    _taint_word,
    _label_word,
    lambda pool, _: pool.runtime,
)


def _named_apart(pools: list[Pool]) -> list[Pool]:
    """Pools of one name each get a word for how they differ, and failing that a number."""
    for distinction in _DISTINCTIONS:
        by_name: dict[str, list[Pool]] = defaultdict(list)
        for pool in pools:
            by_name[pool.name].append(pool)
        words = [_word(distinction(pool, by_name[pool.name])) for pool in pools]
        variety = Counter(
            name for name, _ in {(pool.name, word) for pool, word in zip(pools, words, strict=True)}
        )
        pools = [
            replace(pool, name=f"{pool.name}-{word}") if word and variety[pool.name] > 1 else pool
            for pool, word in zip(pools, words, strict=True)
        ]
    named: dict[str, Pool] = {}
    for pool in pools:
        name, number = pool.name, 1
        while name in named:
            number += 1
            name = f"{pool.name}-{number}"
        named[name] = replace(pool, name=name)
    return list(named.values())
