"""Applies the config's `podDefaults`, which say what admission adds to pods."""

from podfit.config.cluster import PodDefaults
from podfit.files.globs import matches
from podfit.model.record import replace
from podfit.syntax.transform import build, map_scalars, merge, updated
from podfit.syntax.tree import Node, Scalar
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft
from podfit.workloads.policies.containers import added_containers, containers_by_name


def with_pod_defaults(draft: Draft, context: Context) -> Draft:
    spec = draft.spec
    for defaults in context.cluster.pod_defaults:
        if not _applies(defaults, draft, context):
            continue
        changes: dict[str, object] = {
            "affinity": spec["affinity"] or defaults.affinity,
            "runtimeClassName": spec["runtimeClassName"] or defaults.runtime_class_name,
        }
        # A field that holds text is a placeholder, to which nothing can be added.
        if defaults.node_selector and not spec["nodeSelector"].text:
            changes["nodeSelector"] = merge(
                map_scalars(defaults.node_selector, _as_text), spec["nodeSelector"]
            )
        if defaults.tolerations and not spec["tolerations"].text:
            added = (
                updated(toleration, {"value": _as_text(toleration["value"])})
                for toleration in defaults.tolerations.items
            )
            changes["tolerations"] = [*spec["tolerations"].items, *added]
        names = containers_by_name(spec)
        for key, given in (("initContainers", defaults.init_containers), ("containers", defaults.containers)):
            if (new := [item for item in given.items if item["name"].text not in names]) and not spec[
                key
            ].text:
                changes[key] = [*spec[key].items, *new]
        spec = updated(spec, changes)
    injections = added_containers(draft.spec, spec, "the config's podDefaults")
    return replace(draft, spec=spec, injections={**draft.injections, **injections})


def _applies(defaults: PodDefaults, draft: Draft, context: Context) -> bool:
    owner, labels = draft.owner, draft.metadata["labels"]
    if any(
        key not in labels or labels[key].text != value.text for key, value in defaults.labels.entries.items()
    ):
        return False
    if defaults.namespaces and (owner.namespace or "default") not in defaults.namespaces:
        return False
    return not defaults.paths or any(
        matches(defaults.paths, path) for path in (owner.path, context.unit.path)
    )


def _as_text(node: Node) -> Node:
    """Quote a scalar. The config is never sent to the API server, so an unquoted `true` there is "true"."""
    return build(node.text, node) if isinstance(node, Scalar) else node
