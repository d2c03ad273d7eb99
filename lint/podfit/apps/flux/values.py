"""Composes a HelmRelease's values and name, as helm-controller does."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from hashlib import sha256
from typing import Literal, TypeVar

from podfit.apps.flux.data_objects import DataObject
from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.model.skip_cause import SkipCause
from podfit.model.span import has_placeholder
from podfit.render.layout import with_text
from podfit.render.requests import Parameter, ReleaseSettings
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.resource import Resource
from podfit.syntax.transform import updated
from podfit.syntax.tree import Node

_Release = TypeVar("_Release", bound=ReleaseSettings)

# This takes the kind and the name of a ConfigMap or Secret in the release's namespace.
DataReader = Callable[[str, str], DataObject]

_MAX_NAME_LENGTH = 53
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_KEY_SEPARATOR = re.compile(r"(?<!\\)\.")


def with_settings(request: _Release, release: Resource, read: DataReader) -> tuple[_Release, list[Skipped]]:
    """Return the request with the release's name and values, and the values that cannot be read."""
    spec, sources, missing = release.node["spec"], [*request.sources], []
    layers: list[Node] = []
    parameters: list[Parameter] = []
    is_first_target = True
    for reference in spec["valuesFrom"].items:
        name, key = reference["name"].text, reference["valuesKey"].text or "values.yaml"
        data = read(reference["kind"].text, name)
        sources += data.paths
        value = data.entries.get(key)
        is_absent = value is None and (data.is_complete or not (data.paths or has_placeholder(name)))
        if is_absent and reference["optional"].is_true:
            continue
        if target := reference["targetPath"].text:
            if not _yields_to_inline_values(target, spec["values"], layers, is_first_target):
                parameters.append(_parameter(reference, value))
            is_first_target = False
        elif value and (layer := _parsed(value)) is not None:
            parameters = [earlier for earlier in parameters if not _at(layer, _keys(earlier.name))]
            layers.append(layer)
        else:
            missing.append(_unread(release, reference, is_malformed=bool(value)))
    target_namespace = spec["targetNamespace"].text
    name = spec["releaseName"].text or "-".join(filter(None, (target_namespace, release.name)))
    request = replace(
        request,
        name=_shortened(name),
        namespace=target_namespace or release.namespace,
        values=[*request.values, *layers, spec["values"]],
        parameters=parameters,
        sources=sources,
    )
    return request, missing


def without_unknown_switches(values: Node, defaults: Node) -> tuple[Node, list[Node]]:
    """Take out and return each variable that stands for a boolean, a mapping or a list.

    The chart would take its placeholder for true, or fail on it. In place of a string it does no harm.
    """
    changes: dict[str, Node | None] = {}
    removed = []
    for key, value in values.entries.items():
        is_switch = key == "enabled" or defaults[key].kind in ("boolean", "mapping", "list")
        if is_switch and _VARIABLE.fullmatch(value.text):
            changes[key] = None
            removed.append(value)
        elif value.entries:
            inner, inner_removed = without_unknown_switches(value, defaults[key])
            if inner_removed:
                changes[key] = inner
                removed += inner_removed
    return updated(values, changes) if changes else values, removed


def _parsed(value: Node) -> Node | None:
    """Return the values in a string, or None if it holds no mapping."""
    # The braces of a variable that is not filled in would break a flow mapping.
    for scalar in (value, with_text(value, _VARIABLE.sub(r"$(\1)", value.text))):
        documents = embedded_documents(scalar)
        if not documents:
            return updated(value, {})
        if not documents[0].error and documents[0].root.kind in ("mapping", "null"):
            return documents[0].root
    return None


def _parameter(reference: Node, value: Node | None) -> Parameter:
    # One value that only the cluster knows becomes a placeholder, so the rest can still be judged.
    target, text = reference["targetPath"], value.text if value else "$unknown"
    flag: Literal["--set", "--set-string"] = "--set"
    if reference["literal"].is_true:
        flag, text = "--set-string", re.sub(r"[\\{}]", r"\\\g<0>", text)
    elif text.startswith(("'", '"')) and text.endswith(text[0]):
        flag, text = "--set-string", text.strip("'\"")
    return Parameter(flag, target.text, text, name_node=target, value_node=value or reference)


def _yields_to_inline_values(
    target: str, inline: Node, layers: Sequence[Node], is_first_target: bool
) -> bool:
    """Flux merges the inline values in again at the end, which undoes a targetPath that they set too.

    The target stays only if it was written into a mapping of the inline values themselves. That happens for
    the first target, where no earlier entry has that mapping.
    """
    keys = _keys(target)
    is_shared = is_first_target and len(keys) > 1 and not any(_at(layer, keys[:-1]) for layer in layers)
    return bool(_at(inline, keys)) and not is_shared


def _keys(target: str) -> list[str]:
    return [key.replace("\\.", ".") for key in _KEY_SEPARATOR.split(target)]


def _at(values: Node, keys: Sequence[str]) -> Node:
    return reduce(lambda node, key: node[key], keys, values)


def _unread(release: Resource, reference: Node, *, is_malformed: bool) -> Skipped:
    kind, name, span = reference["kind"].text, reference["name"].text, reference.head.span
    cause: SkipCause = "secret" if kind == "Secret" else "missing-values"
    problem = "which podfit cannot read"
    if is_malformed:
        cause, problem = "invalid", "whose values are not a YAML mapping; correct them"
    reason = f"{release.title} takes values from {kind}/{name}, {problem}"
    return Skipped(span.path, reason, render=True, cause=cause, span=span, may_cure=True)


def _shortened(name: str) -> str:
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    digest = sha256(name.encode("utf-8", "replace")).hexdigest()[:12]
    return f"{name[: _MAX_NAME_LENGTH - len(digest) - 1]}-{digest}"


def values_file_entries(chart: Node) -> list[Node]:
    return [entry for entry in (chart["valuesFile"], *chart["valuesFiles"].items) if entry.text]
