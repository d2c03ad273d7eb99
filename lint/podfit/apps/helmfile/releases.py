"""Works out one entry of `releases`: what it inherits, the templates in its fields, and whether it is on."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import count

from podfit.apps.helmfile.gaps import Gap, Unreadable, placeholder_gaps
from podfit.apps.helmfile.shapes import require_shape
from podfit.apps.helmfile.state import State
from podfit.apps.helmfile.templates import Context
from podfit.apps.helmfile.trees import merged
from podfit.render.layout import with_text
from podfit.syntax.transform import build, map_scalars, updated
from podfit.syntax.tree import Node, Scalar

# helmfile evaluates these fields this many times, since each may use the others.
_ROUNDS = 6
_NAMING_FIELDS = ("name", "chart", "namespace", "version", "labels")
_MAX_INHERITED = 100


class Release:
    """Raises Unreadable if its entry is malformed, or the template of one of its fields fails."""

    def __init__(self, entry: Node, state: State) -> None:
        if entry.kind != "mapping":
            raise Unreadable(entry.head.span, "a release is a mapping with a `name` and a `chart`")
        self.state = state
        self.gaps = [*state.gaps, *state.release_gaps.get(entry, ())]
        written = _with_inherited(_with_default_inherit(entry, state.spec), state.spec["templates"], count())
        require_shape(written)
        written = updated(
            written,
            {
                "labels": merged(written["labels"], state.spec["commonLabels"]),
                "chart": state.spec["chart"] or written["chart"] or written["directory"],
            },
        )
        self.spec = written
        for _ in range(_ROUNDS):
            fields = {key: self._evaluated(written[key]) for key in _NAMING_FIELDS}
            if all(value.plain() == self.spec[key].plain() for key, value in fields.items()):
                break
            self.spec = updated(written, fields)
        self.spec = updated(self.spec, self._other_fields(written))
        if not (self.name and self.spec["chart"].text.strip()):
            raise Unreadable(entry.key("name").span, "a release needs a `name` and a `chart`; add them")

    @property
    def name(self) -> str:
        return self.spec["name"].text.strip()

    @property
    def namespace(self) -> Node:
        return self.spec["forceNamespace"] or self.state.spec["namespace"] or self.spec["namespace"]

    @property
    def kube_context(self) -> str:
        spec = self.state.spec
        declared = spec["environments"][self.state.environment.name]
        blocks = (spec, self.spec, spec["helmDefaults"], declared)
        return next((block["kubeContext"].text for block in blocks if block["kubeContext"].text), "")

    @property
    def missing_file_handler(self) -> str:
        return (self.spec["missingFileHandler"] or self.state.spec["missingFileHandler"]).text

    @property
    def context(self) -> Context:
        """Return what the release's templates are given."""
        spec, overrides = self.spec, self.state.spec
        release = {
            "Name": self.name,
            "Namespace": (overrides["namespace"] or spec["namespace"]).text.strip(),
            "Labels": {key: value.text for key, value in spec["labels"].entries.items()},
            "Chart": spec["chart"].text.strip(),
            "ChartVersion": spec["version"].text.strip(),
            "KubeContext": (spec["kubeContext"] or overrides["helmDefaults"]["kubeContext"]).text,
        }
        shared = {
            name: overrides[name[0].lower() + name[1:]].text for name in ("KubeContext", "Namespace", "Chart")
        }
        return Context(
            self.state.environment, {**self.state.environment.template_data, **shared, "Release": release}
        )

    def is_selected(self, selectors: Sequence[str]) -> bool:
        """Say whether all the conditions of any selector hold, as in `tier=web,name!=old`."""
        labels = {key: value.text for key, value in self.spec["labels"].entries.items()}
        labels |= {"name": self.name, "namespace": self.namespace.text}
        labels["chart"] = posixpath.basename(self.spec["chart"].text)

        def holds(condition: str) -> bool:
            key, _, value = condition.partition("=")
            return labels.get(key[:-1]) != value if key.endswith("!") else labels.get(key) == value

        return not selectors or any(all(map(holds, selector.split(","))) for selector in selectors)

    def is_on(self) -> bool:
        """Say whether helmfile may install it. What that hangs on joins the gaps."""
        switches = [self._switch("installed"), self._condition()]
        if any(not is_on and not doubts for is_on, doubts in switches):
            return False
        self.gaps += (gap for _, doubts in switches for gap in doubts)
        return True

    def _switch(self, key: str) -> tuple[bool, list[Gap]]:
        switch = self.spec[key]
        if not switch:
            return True, []
        span = switch.span
        doubts = [gap for gap in self.gaps if gap.keys == (key,) or gap.span == span]
        doubts += placeholder_gaps(switch)
        word = Scalar(switch.source, switch.start, switch.end, switch.text.strip(), quoted=False)
        if word.kind != "boolean" and not doubts:
            raise Unreadable(span, f'"{word.text}" does not say whether a release is on; write true or false')
        return word.is_true, doubts

    def _condition(self) -> tuple[bool, list[Gap]]:
        condition, environment = self.spec["condition"], self.state.environment
        if "." not in condition.text or "$" in condition.text:
            return self._switch("condition") if condition.text else (True, [])
        *keys, last = condition.text.split(".")
        if last != "enabled":
            raise Unreadable(condition.span, "helmfile refuses this condition; end it in `.enabled`")
        block = environment.all_values
        for key in keys:
            block = block[key]
        doubts = [gap for gap in environment.gaps if not gap.keys or {*keys, last} <= set(gap.keys)]
        if block.kind != "mapping" and not doubts:
            reason = f"the condition reads {'.'.join(keys)}, which is not set; set it in the environment"
            doubts = [Gap(condition.span, reason, "variable")]
        return block[last].kind == "boolean" and block[last].is_true, doubts

    def _other_fields(self, written: Node) -> dict[str, object]:
        """Return the fields that may use the name. A field that ends in "Template" joins its plain twin."""
        prefix = written["valuesPathPrefix"].text

        def path(entry: Node) -> Node:
            return with_text(entry, prefix + self._evaluated(entry).text) if entry.text else entry

        templated = (
            path(item) if item.text else self._evaluated(item) for item in written["valuesTemplate"].items
        )
        return {
            "values": [*templated, *map(path, written["values"].items)],
            "secrets": list(map(path, written["secrets"].items)),
            "set": [*self._evaluated(written["setTemplate"]).items, *written["set"].items],
            "installed": self._evaluated(written["installedTemplate"]) or written["installed"],
            "condition": self._evaluated(written["conditionTemplate"]) or written["condition"],
        }

    def _evaluated(self, node: Node) -> Node:
        def change(scalar: Scalar) -> Node:
            if "{{" not in scalar.text:
                return scalar
            result, gaps = self.state.templates.scalar(scalar, self.state.folder, self.context)
            self.gaps += gaps
            return result

        return map_scalars(node, change)


def _with_default_inherit(entry: Node, spec: Node) -> Node:
    own = _inherit_entries(entry)
    named = {item["template"].text for item in own}
    defaults = (name for name in spec["defaultInherit"].items or [spec["defaultInherit"]] if name.text)
    added = [build({"template": name}, name) for name in defaults if name.text not in named]
    return updated(entry, {"inherit": [*added, *own]}) if added else entry


def _inherit_entries(release: Node) -> Sequence[Node]:
    return [release["inherit"]] if release["inherit"].kind == "mapping" else release["inherit"].items


def _with_inherited(release: Node, templates: Node, counter: Iterator[int]) -> Node:
    """Return the release on top of its templates. Lists are joined, with the templates' items first."""
    result = build(None, release)
    for entry in _inherit_entries(release):
        name = entry["template"]
        if name.text not in templates:
            raise Unreadable(name.span, f'there is no template "{name.text}"; add it under `templates`')
        if next(counter) > _MAX_INHERITED:
            reason = (
                f"a release inherits over {_MAX_INHERITED} templates; look for ones that inherit each other"
            )
            raise Unreadable(name.span, reason)
        template = _with_inherited(templates[name.text], templates, counter)
        template = updated(template, dict.fromkeys(item.text for item in entry["except"].items))
        result = _on_top(result, template)
    return _on_top(result, release)


def _on_top(inherited: Node, own: Node) -> Node:
    """helmfile takes false for unset, so a release cannot switch off what its template has switched on."""
    result = merged(inherited, own, append=True)
    return (
        updated(result, {"installed": inherited["installed"]}) if inherited["installed"].is_true else result
    )
