"""Finds the definition that a `taskRef`, a `pipelineRef` or a step's `ref` refers to.

A reference is a plain name, a resolver with parameters, or a name that Pipelines-as-Code resolves.
`remote_definitions` finds those that lie outside the project.
"""

import posixpath
import re
from collections.abc import Generator, Iterator

from podfit.model.observation import Unresolved
from podfit.model.record import replace
from podfit.model.source_paths import is_in_source
from podfit.model.span import has_placeholder
from podfit.project.units import FileUnit
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.tekton.context import TektonContext, TektonDefinition
from podfit.workloads.tekton.remote_definitions import (
    GROUP,
    NotFound,
    definition_in_file,
    fetched_definition,
    local_copy,
)
from podfit.workloads.tekton.resolvers import FETCHED_RESOLVERS
from podfit.workloads.tekton.variables import Values, VariableScope

_AS_CODE_ANNOTATION = re.compile(r"pipelinesascode\.tekton\.dev/(task|pipeline)(?:-\d+)?")


def is_custom_task(pipeline_task: Node) -> bool:
    """Whether another controller runs the task. A kind with an apiVersion says so, even the kind Task."""
    target = pipeline_task["taskRef"] or pipeline_task["taskSpec"]
    return bool(target["apiVersion"].text and target["kind"].text)


def find_definition(
    caller: Node, kind: str, scope: VariableScope, context: TektonContext
) -> Generator[Unresolved, None, TektonDefinition]:
    """Return the Task or Pipeline that `caller`, a run's spec or a pipeline task, embeds or refers to.

    If there is none, yield the reason and return a definition whose spec is null.
    """
    spec_key, ref_key = f"{kind.lower()}Spec", f"{kind.lower()}Ref"
    spec = caller[spec_key]
    if spec:
        return TektonDefinition(spec, spec["metadata"], context, is_embedded=True)
    if not caller[ref_key]:
        yield context.unresolved(caller.head.span, f"there is neither a {ref_key} nor a {spec_key}")
        return TektonDefinition(spec, spec["metadata"], context)
    return (yield from follow_reference(caller[ref_key], kind, scope, context))


def follow_reference(
    ref: Node, kind: str, scope: VariableScope, context: TektonContext
) -> Generator[Unresolved, None, TektonDefinition]:
    """Return the definition that `ref` refers to, or yield the reason and return one whose spec is null."""
    anchor = ref["name"] or ref["resolver"] or ref
    target = _find_target(ref, kind, scope, context)
    if isinstance(target, NotFound):
        yield context.unresolved(anchor.head.span, target.reason, target.source)
        null = build(None, anchor)
        message = f"refers to a {kind} that podfit cannot see"
        return TektonDefinition(null, null, context.through(anchor, message))
    target_context = context.through(anchor, f'refers to {target.kind} "{target.name}"', target)
    return TektonDefinition(target.node["spec"], target.node["metadata"], target_context)


def _find_target(ref: Node, kind: str, scope: VariableScope, context: TektonContext) -> Resource | NotFound:
    tekton = context.tekton
    name = scope.fill(ref["name"])
    resolver = scope.fill(ref["resolver"]).text or ("" if name else tekton.default_resolver)
    if ref["bundle"]:
        return _by_resolver("bundles", {"bundle": scope.fill(ref["bundle"]), "name": name}, kind, context)
    if resolver:
        # The first releases with resolvers had `resource` in place of `params`.
        params = scope.fill_params(ref["params"] or ref["resource"])
        return _by_resolver(resolver, {"name": name, **params}, kind, context)
    if ref["kind"].text == "ClusterTask":
        if tekton.version and not tekton.has("cluster-tasks"):
            return NotFound(f"{tekton.title} has no ClusterTasks")
        return _by_name("ClusterTask", name, context.current, context)
    return _by_pipelines_as_code(kind, name.text, context) or _by_name(kind, name, context.current, context)


def _by_name(kind: str, name: Node, referrer: Resource, context: TektonContext) -> Resource | NotFound:
    project, owner = context.project, context.owner
    if referrer is not owner and not referrer.namespace:
        referrer = replace(referrer, default_namespace=owner.namespace)
    # A fetched definition is near nothing, so the object that led to it stands in.
    near = replace(referrer, path=owner.path) if is_in_source(referrer.path) else referrer
    target = project.resolve(GROUP, [kind], name, near)
    if isinstance(target, Unresolved) and referrer.path not in owner.owner_files and not referrer.trail:
        # The referrer's own file decides between equally near definitions. It may also be a local copy,
        # which the index does not cover.
        referrers_file = replace(project, unit=FileUnit(project.files, referrer.path))
        target = referrers_file.resolve(GROUP, [kind], name, referrer)
    return NotFound(target.reason) if isinstance(target, Unresolved) else target


def _by_resolver(resolver: str, params: Values, kind: str, context: TektonContext) -> Resource | NotFound:
    param_texts = {name: value.text for name, value in params.items() if value}
    if copy := local_copy(context.project, resolver, param_texts, kind):
        return copy
    if resolver in FETCHED_RESOLVERS:
        return fetched_definition(context.project, resolver, param_texts, kind)
    if resolver != "cluster":
        return NotFound(
            f"this {kind} comes from the {resolver} resolver; tekton.resolvers can name a local copy"
        )
    referrer, namespace = context.current, param_texts.get("namespace", "")
    if has_placeholder(namespace):
        return NotFound(f"the namespace of this {kind} is only known at run time")
    if namespace:
        referrer = replace(referrer, node=updated(referrer.node, {"metadata": {"namespace": namespace}}))
    return _by_name(kind, params["name"], referrer, context)


def _by_pipelines_as_code(kind: str, name: str, context: TektonContext) -> Resource | NotFound | None:
    """Return what Pipelines-as-Code would embed for this name, or None if no annotation offers it."""
    for location in _as_code_locations(kind, context):
        if location.startswith(("http://", "https://")):
            target = _as_code_url(location, kind, name, context.project)
        elif "://" not in location and ("/" in location or location.endswith((".yaml", ".yml"))):
            target = _as_code_file(location, kind, name, context)
        else:
            target = _as_code_hub_entry(location, kind, name, context.project)
        if target:
            return target
    return None


def _as_code_locations(kind: str, context: TektonContext) -> Iterator[str]:
    """Yield the URLs, paths and hub entries that Pipelines-as-Code annotations list for this kind."""
    for resource in dict.fromkeys((context.owner, context.current)):
        for key, value in resource.node["metadata"]["annotations"].entries.items():
            if (match := _AS_CODE_ANNOTATION.fullmatch(key)) and match[1] == kind.lower():
                yield from (location.strip() for location in value.text.strip().strip("[]").split(","))


def _as_code_url(url: str, kind: str, name: str, project: Context) -> Resource | NotFound | None:
    copy = local_copy(project, "http", {"url": url}, kind)
    if isinstance(copy, Resource):
        return copy if copy.name == name else None
    # A URL does not say which name it defines, but its file is usually named after the definition.
    if posixpath.splitext(posixpath.basename(url))[0] == name:
        return copy or _fetched_by_as_code(kind, name, url)
    return None


def _as_code_file(path: str, kind: str, name: str, context: TektonContext) -> Resource | None:
    # The path starts at the root of the repository, which is the folder that holds .tekton/.
    repository = f"/{context.owner.path}".rpartition("/.tekton/")[0].lstrip("/")
    definition = definition_in_file(context.project, posixpath.join(repository, path), kind, name)
    return definition if definition and definition.name == name else None


def _as_code_hub_entry(entry: str, kind: str, name: str, project: Context) -> Resource | NotFound | None:
    """Resolve an entry of the form `[CATALOG://]NAME[:VERSION]`."""
    catalog, _, name_and_version = entry.rpartition("://")
    entry_name, _, version = name_and_version.partition(":")
    if entry_name != name:
        return None
    params = {"catalog": catalog, "name": name, "version": version, "kind": kind.lower()}
    return local_copy(project, "hub", params, kind) or _fetched_by_as_code(kind, name, "a hub")


def _fetched_by_as_code(kind: str, name: str, origin: str) -> NotFound:
    return NotFound(
        f'Pipelines-as-Code fetches {kind} "{name}" from {origin}; tekton.resolvers can name a local copy'
    )
