"""Follows `taskRef`, `pipelineRef` and a step's `ref`."""

import posixpath
import re
from collections.abc import Generator, Iterator, Mapping

from podfit.model.observation import Unresolved
from podfit.model.record import replace
from podfit.model.span import has_placeholder
from podfit.project.units import FileUnit
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.local_copies import in_file, local_copy
from podfit.workloads.tekton.variables import VariableScope

GROUP = "tekton.dev"

_AS_CODE_KEY = re.compile(r"pipelinesascode\.tekton\.dev/(task|pipeline)(?:-\d+)?")


def is_custom_task(task: Node) -> bool:
    """Another controller runs it, even if the kind is Tekton's own Task."""
    target = task["taskRef"] or task["taskSpec"]
    return bool(target["apiVersion"].text and target["kind"].text)


def definition_of(
    holder: Node, kind: str, scope: VariableScope, trail: TektonContext
) -> Generator[Unresolved, None, TektonDefinition]:
    """The Task or Pipeline that `holder` embeds or refers to."""
    prefix = kind.lower()
    if spec := holder[f"{prefix}Spec"]:
        return TektonDefinition(spec, spec["metadata"], trail, inline=True)
    if not holder[f"{prefix}Ref"]:
        yield trail.unresolved(holder.head.span, f"there is neither a {prefix}Ref nor a {prefix}Spec")
        return TektonDefinition(spec, spec, trail)
    return (yield from follow(holder[f"{prefix}Ref"], kind, scope, trail))


def follow(
    ref: Node, kind: str, scope: VariableScope, trail: TektonContext
) -> Generator[Unresolved, None, TektonDefinition]:
    at = ref["name"] or ref["resolver"] or ref
    found = _find(ref, kind, scope, trail)
    if isinstance(found, str):
        yield trail.unresolved(at.head.span, found)
        absent = build(None, at)
        return TektonDefinition(
            absent, absent, trail.through(at, f"refers to a {kind} that podfit cannot see")
        )
    onward = trail.through(at, f'refers to {found.kind} "{found.name}"', found)
    return TektonDefinition(found.node["spec"], found.node["metadata"], onward)


def _find(ref: Node, kind: str, scope: VariableScope, trail: TektonContext) -> Resource | str:
    """The object, or why there is none."""
    name = scope.fill(ref["name"])
    resolver = scope.fill(ref["resolver"]).text or ("" if name else trail.tekton.default_resolver)
    if ref["bundle"]:
        return _resolved("bundles", {"bundle": scope.fill(ref["bundle"]), "name": name}, kind, trail)
    if resolver:
        # `resource` is what `params` was called at first.
        params = scope.arguments(ref["params"] or ref["resource"])
        return _resolved(resolver, {"name": name, **params}, kind, trail)
    if ref["kind"].text == "ClusterTask":
        if trail.tekton.version and not trail.tekton.has("cluster-tasks"):
            return f"{trail.tekton.title} has no ClusterTasks"
        return _by_name("ClusterTask", name, trail.here, trail)
    return _as_code(kind, name.text, trail) or _by_name(kind, name, trail.here, trail)


def _by_name(kind: str, name: Node, near: Resource, trail: TektonContext) -> Resource | str:
    context = trail.context
    if near is not trail.owner and not near.namespace:
        near = replace(near, default_namespace=trail.owner.namespace)
    found = context.resolve(GROUP, [kind], name, near)
    if isinstance(found, Unresolved) and near.path not in trail.owner.owner_files and not near.trail:
        # The file that holds the reference breaks a tie, and may be a local copy that is in no index.
        found = replace(context, unit=FileUnit(context.files, near.path)).resolve(GROUP, [kind], name, near)
    return found.reason if isinstance(found, Unresolved) else found


def _resolved(resolver: str, params: Mapping[str, Node], kind: str, trail: TektonContext) -> Resource | str:
    texts = {name: value.text for name, value in params.items() if value}
    if (copy := local_copy(trail.context, resolver, texts, kind)) is not None:
        return copy
    if resolver != "cluster":
        return f"this {kind} comes from the {resolver} resolver; tekton.resolvers can name a local copy"
    near, namespace = trail.here, texts.get("namespace", "")
    if has_placeholder(namespace):
        return f"the namespace of this {kind} is only known at run time"
    if namespace:
        near = replace(near, node=updated(near.node, {"metadata": {"namespace": namespace}}))
    return _by_name(kind, params["name"], near, trail)


def _as_code(kind: str, name: str, trail: TektonContext) -> Resource | str | None:
    """What Pipelines-as-Code would inline for this name, going by annotations. None if they offer nothing."""
    context = trail.context
    for source in _as_code_sources(kind, trail):
        found: Resource | str | None
        if source.startswith(("http://", "https://")):
            found = local_copy(context, "http", {"url": source}, kind)
            # A URL does not say which name it defines, but the file is mostly called after it.
            if not isinstance(found, Resource) and posixpath.splitext(posixpath.basename(source))[0] == name:
                return found or _remote(kind, name, source)
        elif "://" not in source and ("/" in source or source.endswith((".yaml", ".yml"))):
            repository = f"/{trail.owner.path}".rpartition("/.tekton/")[0].lstrip("/")
            found = in_file(context, posixpath.join(repository, source), kind, name)
        else:
            catalog, _, entry = source.rpartition("://")
            entry, _, version = entry.partition(":")
            if entry != name:
                continue
            params = {"catalog": catalog, "name": name, "version": version, "kind": kind.lower()}
            return local_copy(context, "hub", params, kind) or _remote(kind, name, "a hub")
        if isinstance(found, Resource) and found.name == name:
            return found
    return None


def _as_code_sources(kind: str, trail: TektonContext) -> Iterator[str]:
    for resource in dict.fromkeys((trail.owner, trail.here)):
        for key, value in resource.node["metadata"]["annotations"].entries.items():
            if (match := _AS_CODE_KEY.fullmatch(key)) and match[1] == kind.lower():
                yield from (source.strip() for source in value.text.strip().strip("[]").split(","))


def _remote(kind: str, name: str, source: str) -> str:
    return f'Pipelines-as-Code fetches {kind} "{name}" from {source}; tekton.resolvers can name a local copy'
