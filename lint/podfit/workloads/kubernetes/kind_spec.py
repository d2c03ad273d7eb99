"""Puts a pod's spec together from the places that its kind's row names."""

from typing import Any

from podfit.model.pod import Injection, SelectorSite
from podfit.model.record import Record
from podfit.syntax.transform import build, merge, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import REQUIRED_AFFINITY
from podfit.workloads.paths import Place

# What an operator's own spec shares with a PodSpec. Its other keys, such as `image`, mean something else.
_POD_FIELDS = (
    *("nodeSelector", "affinity", "tolerations", "nodeName", "runtimeClassName", "os"),
    *("containers", "initContainers", "volumes", "hostNetwork", "hostPID", "hostIPC", "hostUsers"),
)


class Parts(Record):
    spec: Node
    metadata: Node
    injections: dict[str, Injection]
    site: SelectorSite | None
    # The mappings, as written, that take placement fields.
    holders: tuple[Place, ...]


def assemble(form: Any, item: Place, anchor: Node) -> Parts:
    """Later layers win: the template, the controller's containers, `spec`, `fields`, `term`."""
    template, own = item.first(form.get("template", ())), item.first(form.get("spec", ()))
    in_template = template.first("spec") if template else None
    spec = in_template.node if in_template else build({}, anchor)
    added = [row for row in form.get("containers", ()) if item.first(row.get("if", "."))]
    if added:
        spec = _over(spec, build({"containers": [_container(row, item) for row in added]}, anchor))
    if own:
        spec = _over(spec, picked(own.node, _POD_FIELDS))
    fields = {name: found for name, paths in form.get("fields", {}).items() if (found := item.first(paths))}
    for name, found in fields.items():
        spec = _over(spec, build({name: found.node}, found.key))
    if (term := item.first(form.get("term", ()))) and term.node["matchExpressions"].items:
        spec = _narrowed(spec, term.node["matchExpressions"])
    metadata = template.node["metadata"] if template else build(None, anchor)
    if more := item.first(form.get("metadata", ())):
        metadata = merge(metadata, picked(more.node, ("labels", "annotations")))
    holders = tuple(place for place in (own, in_template) if place and place.node.kind == "mapping")
    injections = {row["name"]: _injection(row, spec) for row in added if {"title", "onlyOs"} & set(row)}
    return Parts(spec, metadata, injections, _site(fields.get("nodeSelector"), holders), holders)


def _container(row: Any, item: Place) -> dict[str, Any]:
    found = {key: item.first(row.get(key, ())) for key in ("image", "volumeMounts", "resources")}
    return {"name": row["name"], **{key: place.node for key, place in found.items() if place}}


def _injection(row: Any, spec: Node) -> Injection:
    image = spec["containers"].named(row["name"])["image"].text
    return Injection(
        title=row.get("title", f"the container {row['name']}"),
        why=f"the controller adds {image or 'the container ' + row['name']} to this pod",
        only_os="" if image else row.get("onlyOs", ""),
    )


def _over(base: Node, top: Node) -> Node:
    spec = merge(base, top)
    if base["tolerations"].items and top["tolerations"].items:
        return updated(spec, {"tolerations": [*base["tolerations"].items, *top["tolerations"].items]})
    return spec


def _narrowed(spec: Node, expressions: Node) -> Node:
    """With `expressions` joined to each term of the required node affinity."""
    old_terms = spec["affinity"]["nodeAffinity"][REQUIRED_AFFINITY]["nodeSelectorTerms"].items
    terms = [
        updated(old, {"matchExpressions": [*old["matchExpressions"].items, *expressions.items]})
        for old in old_terms or (build({}, expressions),)
    ]
    required = {REQUIRED_AFFINITY: {"nodeSelectorTerms": terms}}
    return merge(spec, build({"affinity": {"nodeAffinity": required}}, expressions))


def _site(selector: Place | None, holders: tuple[Place, ...]) -> SelectorSite | None:
    if selector and selector.parent:
        return SelectorSite(selector.parent.node.span, (selector.step,))
    return SelectorSite(holders[0].node.span, ("nodeSelector",)) if holders else None
