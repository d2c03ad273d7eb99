"""podfit.yaml: finding it, checking it, and the clusters that it describes."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeVar, cast

import msgspec

from podfit.config.argo_version import parse_argo_version
from podfit.config.cluster import ArgoSettings, Cluster, PodDefaults, ResolverCopy, TektonSettings
from podfit.config.pools import parse_platform, parse_runtime, parse_taint
from podfit.data.kinds import KindRow
from podfit.files.discovery import git_root
from podfit.files.globs import matches
from podfit.files.names import CONFIG_NAMES
from podfit.files.storage import read_file
from podfit.images.windows import os_version_of
from podfit.model.errors import InputError
from podfit.model.platform import ARCH_LABEL, BUILD_LABEL, OS_LABEL, Platform, stable_label
from podfit.model.pool import Pool
from podfit.model.record import Record, replace
from podfit.model.span import Span
from podfit.model.version import Version, parse_version
from podfit.syntax.parse import parse_file
from podfit.syntax.schema import validate
from podfit.syntax.text import TextFile
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node

_T = TypeVar("_T")


RuleLevel = Literal["off", "note", "warning", "error"]


class HelmEntry(Record, eq=False, order=False):
    """An entry of `helm` says with which values a chart is deployed."""

    chart: Node
    # This is the list of values files, or null.
    values: Node
    release: str
    namespace: str


class Config(Record, eq=False, order=False):
    root: Path
    # With empty text if there is no config.
    file: TextFile
    tree: Node
    default: Cluster
    clusters: tuple[Cluster, ...]
    exclude: tuple[str, ...]
    helm: tuple[HelmEntry, ...]
    kinds: tuple[KindRow, ...]
    # An injector is listed only if the config turns it on or off.
    injectors: Mapping[str, bool]
    # These hold the `rules` block by rule id: the level, and where the id is written.
    severities: Mapping[str, RuleLevel]
    rule_spans: Mapping[str, Span]

    @property
    def all_clusters(self) -> tuple[Cluster, ...]:
        """Return the cluster of the top-level keys, and then the named ones."""
        return (self.default, *self.clusters)

    def clusters_for(self, path: str) -> tuple[Cluster, ...]:
        return tuple(cluster for cluster in self.clusters if matches(cluster.paths, path)) or (self.default,)

    def with_clusters(self, change: Callable[[Cluster], Cluster]) -> "Config":
        return replace(self, default=change(self.default), clusters=tuple(map(change, self.clusters)))

    def with_targets(self, targets: Sequence[str]) -> "Config":
        """With these platforms in place of every cluster's pools, each named as it is written."""
        try:
            pools = tuple(Pool(target, parse_platform(target)) for target in dict.fromkeys(targets))
        except ValueError as error:
            raise InputError(f"--target: {error}") from None
        return self.with_clusters(lambda old: replace(old, pools=pools, complete=False)) if pools else self


def find_config(folder: Path) -> Path | None:
    candidates = (parent / name for parent in (folder, *folder.parents) for name in CONFIG_NAMES)
    return next((candidate for candidate in candidates if os.path.isfile(candidate)), None)  # noqa: PTH113


def load_config(start: Path, chosen: Path | None = None) -> Config:
    """Read `chosen`, or the nearest config from the folder `start` upward. Both paths are absolute."""
    location = chosen or find_config(start)
    if location is None:
        return parse_config(git_root(start) or start, TextFile(CONFIG_NAMES[0], ""))
    return parse_config(location.parent, read_file(location, location.name))


def parse_config(root: Path, file: TextFile) -> Config:
    tree = parse_file(file)
    validate("config", tree.plain(), lambda: tree)
    return Config(
        root=root,
        file=file,
        tree=tree,
        default=_cluster("", tree),
        clusters=tuple(
            _cluster(name, updated(tree, own.entries)) for name, own in tree["clusters"].entries.items()
        ),
        exclude=_texts(tree["exclude"]),
        helm=tuple(map(_helm_entry, tree["helm"].items)),
        kinds=msgspec.convert(tree["kinds"].plain(), tuple[KindRow, ...]) if tree["kinds"] else (),
        injectors={name: switch.is_true for name, switch in tree["injectors"].entries.items()},
        severities={rule: _rule_level(level) for rule, level in tree["rules"].entries.items()},
        rule_spans={rule: key.span for rule, key in tree["rules"].keys.items()},
    )


def _helm_entry(entry: Node) -> HelmEntry:
    return HelmEntry(
        chart=entry["chart"],
        values=entry["values"],
        release=entry["release"].text,
        namespace=entry["namespace"].text,
    )


def _rule_level(level: Node) -> RuleLevel:
    # YAML reads an unquoted `off` as false.
    return "off" if level.kind == "boolean" else cast(RuleLevel, level.text)


def _argo_settings(block: Node) -> ArgoSettings:
    if _version(block["version"]):
        _read(parse_argo_version, block["version"])
    return ArgoSettings(
        settings=block,
        anchor=build(None, block),
        declared_version=block["version"],
        executor=block["executor"],
        executor_image=block["executorImage"],
        docker_sock_path=block["dockerSockPath"],
        images=block["images"],
        workflow_defaults=block["workflowDefaults"],
        config=block["config"],
    )


def _tekton_settings(block: Node) -> TektonSettings:
    _version(block["version"])
    return TektonSettings(
        settings=block,
        anchor=build(None, block),
        declared_version=block["version"],
        feature_flags=block["featureFlags"],
        default_pod_template=block["defaultPodTemplate"],
        default_affinity_assistant_pod_template=block["defaultAffinityAssistantPodTemplate"],
        images=block["images"],
        resolvers=tuple(map(_resolver_copy, block["resolvers"].items)),
    )


def _resolver_copy(entry: Node) -> ResolverCopy:
    return ResolverCopy(
        resolver=entry["resolver"].text,
        params={name: value.text for name, value in entry["params"].entries.items()},
        path=posixpath.normpath(entry["path"].text),
    )


def _pod_defaults(entry: Node) -> PodDefaults:
    return PodDefaults(
        namespaces=_texts(entry["namespaces"]),
        paths=_texts(entry["paths"]),
        node_selector=entry["nodeSelector"],
        tolerations=entry["tolerations"],
        affinity=entry["affinity"],
        runtime_class_name=entry["runtimeClassName"],
    )


def _cluster(name: str, keys: Node) -> Cluster:
    return Cluster(
        name=name,
        tekton=_tekton_settings(keys["tekton"]),
        argo=_argo_settings(keys["argo"]),
        pod_defaults=tuple(map(_pod_defaults, keys["podDefaults"].items)),
        paths=_texts(keys["paths"]),
        pools=tuple(_pool(pool_name, pool) for pool_name, pool in keys["pools"].entries.items()),
        complete=not keys["complete"] or keys["complete"].is_true,
        kubernetes=_version(keys["kubernetes"]),
        provider=keys["provider"].text,
        require_selector=_texts(keys["requireSelector"]),
        mirrors={key.rstrip("/"): value.text.rstrip("/") for key, value in keys["mirrors"].entries.items()},
    )


def _pool(name: str, node: Node) -> Pool:
    platform = _read(parse_platform, node["platform"] or node)
    labels = {}
    for key, value in node["labels"].entries.items():
        values = _texts(value) if value.kind == "list" else (value.text,)
        if stable_label(key) in (OS_LABEL, ARCH_LABEL, BUILD_LABEL):
            platform = _agreeing(platform, stable_label(key), value)
        else:
            labels[key] = values
    taints = (
        taint
        if taint.text
        else build(f"{taint['key'].text}={taint['value'].text}:{taint['effect'].text}", taint)
        for taint in node["taints"].items
    )
    runtime, runtime_version = _read(parse_runtime, node["runtime"]) if node["runtime"] else ("", None)
    return Pool(
        name,
        platform,
        labels,
        tuple(_read(parse_taint, taint) for taint in taints),
        runtime,
        runtime_version,
        provider_taints=not node["providerTaints"] or node["providerTaints"].is_true,
    )


def _agreeing(platform: Platform, key: str, value: Node) -> Platform:
    """Platform labels follow from the platform. Written out, they may add the build but not contradict it."""
    if key == BUILD_LABEL and platform.os == "windows" and not platform.os_version:
        platform = replace(platform, os_version=os_version_of(value.text))
    implied = {OS_LABEL: platform.os, ARCH_LABEL: platform.architecture, BUILD_LABEL: platform.build}[key]
    if (_texts(value) or (value.text,)) != (implied,):
        raise InputError(
            f"{key} contradicts the platform {platform}; a pool has one platform", value.head.span
        )
    return platform


def _version(node: Node) -> Version | None:
    # Read from the text, so that an unquoted 1.30 is not 1.3.
    version = parse_version(node.text)
    if node and version is None:
        raise InputError(f'"{node.text}" is not a version such as v1.30.2', node.span)
    return version


def _read(parser: Callable[[str], _T], node: Node) -> _T:
    try:
        return parser(node.text)
    except ValueError as error:
        raise InputError(str(error), node.head.span) from None


def _texts(node: Node) -> tuple[str, ...]:
    return tuple(item.text for item in node.items)
