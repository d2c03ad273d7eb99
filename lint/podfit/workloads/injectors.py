"""Containers that mutating webhooks add to a pod, by the rows of data/injectors.json."""

import re
from collections.abc import Mapping
from typing import Any

from podfit.data import table
from podfit.model.pod import Injection
from podfit.model.record import Record, replace
from podfit.model.span import Label, has_placeholder
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build, updated
from podfit.syntax.tree import Node
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft
from podfit.workloads.paths import Place

_LISTS = ("containers", "initContainers")


class _Subject(Record):
    """What a webhook sees."""

    draft: Draft
    namespace: Node

    def read(self, setting: str) -> Node:
        """The value of a setting such as `pod.labels KEY`; the table's schema lists the forms."""
        where, _, key = setting.partition(" ")
        holder, _, field = where.partition(".")
        draft = self.draft
        if holder == "pod":
            return draft.metadata[field][key]
        if holder == "namespace":
            return self.namespace["metadata"][field][key]
        if holder == "either":
            own = draft.metadata[field][key]
            return own if own.text else self.namespace["metadata"][field][key]
        if holder == "container":
            return (draft.spec["containers"].named(key) or draft.spec["initContainers"].named(key))[field]
        facts = {"hostNetwork": draft.spec["hostNetwork"].is_true, "namespaceSeen": bool(self.namespace)}
        return build(facts.get(holder, draft.owner.namespace), draft.anchor)

    def test(self, conditions: Mapping[str, str]) -> "_Match | None":
        sources, assumed = [], False
        for setting, pattern in conditions.items():
            value, key = self.read(setting), setting.partition(" ")[2]
            if key and has_placeholder(value.text) and not setting.startswith("container"):
                assumed = True
            elif not re.fullmatch(pattern, value.text):
                return None
            if key and value.text:
                sources.append(value.label(f"{key} turns the injection on"))
        return _Match(tuple(sources), assumed)


class _Match(Record):
    sources: tuple[Label, ...]
    # It hangs on something that cannot be known here.
    assumed: bool


def inject(draft: Draft, namespace: Node, context: Context) -> Draft:
    """`namespace` is the pod's Namespace object, or null if that is not in the project."""
    subject = _Subject(draft, namespace)
    # Every switch has its injector's name in it, so most pods need no closer look.
    written = " ".join(
        key
        for metadata in (draft.metadata, namespace["metadata"])
        for key in (*metadata["labels"].entries, *metadata["annotations"].entries)
    )
    written += " ".join(container["name"].text for container in draft.spec["containers"].items)
    for row in table("injectors")["injectors"]:
        declared = context.config.tree["injectors"][row["name"]]
        if row["name"] not in written or (declared and not declared.is_true):
            continue
        switch = _switch(row, subject)
        if switch is None:
            continue
        for container in row["containers"]:
            if own := subject.test(container.get("if", {})):
                assumed = switch.assumed or own.assumed or container.get("assumed", False)
                match = _Match(switch.sources or own.sources, assumed and not declared)
                subject = _Subject(_with_container(row, container, match, subject, context), namespace)
    return subject.draft


def _switch(row: Any, subject: _Subject) -> _Match | None:
    """The first rule that holds decides. One that only may hold cannot turn the injection off."""
    assumed = False
    for rule in row["rules"]:
        match = subject.test(rule["if"])
        if match is None:
            continue
        assumed = assumed or match.assumed
        if rule["inject"]:
            return _Match(match.sources, assumed or rule.get("assumed", False))
        if not match.assumed:
            return None
    return None


def _with_container(row: Any, container: Any, match: _Match, subject: _Subject, context: Context) -> Draft:
    draft, name = subject.draft, container["name"]
    field = next((key for key in _LISTS if draft.spec[key].named(name)), None)
    present = draft.spec[field or "containers"].named(name)
    if present["image"].text not in ("", row.get("standInImage")):
        return draft
    image, overridden = _image(container, subject, context)
    field = field or ("initContainers" if container.get("init") else "containers")
    added = updated(present or build({"name": name}, draft.anchor), {"image": image})
    others = [one for one in draft.spec[field].items if one is not present]
    injection = Injection(
        title=container["title"],
        why=f"{row['product']} adds {name}{f' ({image.text})' if image else ''} to this pod",
        advice=container.get("advice") or row["advice"],
        only_os="" if overridden else container.get("onlyOs", ""),
        assumed=f"injectors.{row['name']}" if match.assumed else "",
        sources=match.sources,
    )
    return replace(
        draft,
        spec=updated(draft.spec, {field: [*others, added]}),
        injections={**draft.injections, name: injection},
    )


def _image(container: Any, subject: _Subject, context: Context) -> tuple[Node | None, bool]:
    """The image if all of it is written somewhere, and whether it is another than the injector's own."""
    if "instance" in container:
        instance = _instance(container["instance"], subject, context)
        found = Place(instance.node).first(container["instance"]["image"]) if instance else None
        return (found.node, True) if found and found.node.text else (None, False)
    rule = container["image"]
    image = subject.read(rule["from"])
    if not image.text or rule.get("mustContain", "") not in image.text:
        return None, False
    if "tag" not in rule:
        return image, True
    tag = subject.read(rule["tag"]).text
    return (build(f"{image.text}:{tag}", image) if tag else None), True


def _instance(rule: Any, subject: _Subject, context: Context) -> Resource | None:
    """The object that an OpenTelemetry annotation picks: by name, or the only one in the namespace."""
    texts = (
        subject.read(f"{holder}.annotations {rule['annotation']}").text for holder in ("pod", "namespace")
    )
    chosen = next((text for text in texts if text.lower() not in ("", "true", "false")), "")
    namespace, _, name = chosen.rpartition("/")
    namespace = namespace or subject.draft.owner.namespace
    found = [
        resource
        for resource in context.once(_instances)
        if resource.kind == rule["kind"]
        and name in ("", resource.name)
        and (not namespace or resource.namespace in ("", namespace))
        and resource.node["spec"]["mode"].text == rule.get("mode", "")
    ]
    return found[0] if len(found) == 1 else None


def _instances(context: Context) -> list[Resource]:
    rows = table("injectors")["injectors"]
    rules = (one["instance"] for row in rows for one in row["containers"] if "instance" in one)
    return [
        resource
        for group, kind in sorted({(rule["group"], rule["kind"]) for rule in rules})
        for resource in context.index.all(group, [kind])
        if resource.role != "patch"
    ]
