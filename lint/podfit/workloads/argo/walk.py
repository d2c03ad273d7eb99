"""Follows steps, tasks and hooks from a workflow's entrypoint to the templates that make pods."""

from collections.abc import Hashable, Iterator

from podfit.model.observation import Unresolved
from podfit.model.record import Record, replace
from podfit.model.span import Label, Span
from podfit.syntax.limits import MAX_PODS
from podfit.syntax.transform import build, picked, updated
from podfit.syntax.tree import Node
from podfit.workloads.argo import conditions
from podfit.workloads.argo.loops import iterations
from podfit.workloads.argo.merging import overlaid
from podfit.workloads.argo.parameters import Parameters
from podfit.workloads.argo.run import Call, Library, Run
from podfit.workloads.argo.tags import TagScope, has_tag
from podfit.workloads.argo.templates import (
    AGENT_TYPES,
    BOUNDARY_TYPES,
    GROUP,
    POD_TYPES,
    SCHEDULING_FIELDS,
    by_name,
    called_names,
    library_kind,
    steps_of,
    type_of,
    written_spec,
)

# Argo's own limit on nested templates.
_MAX_NESTING = 100
# After so many rounds of a recursion, the inputs that still change count as unknown.
_MAX_ROUNDS = 8
# Calls, loop items included. One with long parameters counts as several.
_MAX_CALLS = 5 * MAX_PODS
_CHARACTERS_PER_CALL = 4096
_STATIC_NAMES = ("item", "inputs.", "workflow.parameters")


class _Caller(Record):
    """The place from which a call is made."""

    library: Library
    scope: TagScope
    boundary: Node
    trail: tuple[Label, ...]
    runtime_unknowns: tuple[Label, ...]
    stack: tuple[Call, ...] = ()


class Walk:
    """Yields each call of a pod or agent template. A steps or dag template is entered once for each input."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._parameters = Parameters(run.owner, run.context)
        self._top = _Caller(run.library, run.scope, build(None, run.spec), run.trail, run.runtime_unknowns)
        self._libraries: dict[tuple[str, str], Library | Unresolved] = {}
        self._defaulted: dict[Node, Node] = {}
        self._entered: set[Hashable] = set()
        self._budget = _MAX_CALLS
        # The names of the templates that were called, by where they are written.
        self.reached: set[Span] = set()

    def from_entrypoint(self) -> Iterator[Call | Unresolved]:
        spec = self._run.spec
        if not spec["entrypoint"].text:
            yield self._unresolved(self._run.owner.name_node, self._top, "the workflow names no entrypoint")
        for name in (spec["entrypoint"], spec["onExit"]):
            if name.text:
                yield from self._call(
                    build({"template": name, "arguments": spec["arguments"]}, name), self._top
                )
        for hook in spec["hooks"].entries.values():
            yield from self._call(hook, self._top)

    def from_template(self, template: Node) -> Iterator[Call | Unresolved]:
        yield from self._call(build({"template": template["name"]}, template), self._top)

    def _call(self, step: Node, caller: _Caller) -> Iterator[Call | Unresolved]:
        found = self._target(step, caller)
        if not isinstance(found, tuple):
            yield from (found,) if found else ()
            return
        call = self._bind(step, caller, *found)
        if call.type in POD_TYPES or call.type in AGENT_TYPES:
            yield call
        elif call.type in BOUNDARY_TYPES:
            yield from self._enter(call, caller, inline=bool(step["inline"]))
        elif not call.type:
            reason = f'template "{call.anchor.text}" is of no type that podfit knows'
            yield self._unresolved(call.anchor, caller, reason)

    def _target(self, step: Node, caller: _Caller) -> tuple[Node, Library, Node] | Unresolved | None:
        """The template, its library and the node that names it. None if it is not this walk's business."""
        if step["inline"]:
            return step["inline"], caller.library, step.key("inline")
        reference, library = step["templateRef"], caller.library
        written = (reference or step)["template"]
        name = caller.scope.fill(written).text
        if reference:
            if self._run.is_definition:
                return None
            found = self._library(caller.scope.fill(reference))
            if isinstance(found, Unresolved):
                return self._unresolved(reference["name"], caller, found.reason)
            library = found
        if name in library.templates:
            return library.templates[name], library, written
        if has_tag(name):
            return self._unresolved(written, caller, "the name of this template is only known at run time")
        return self._unresolved(written, caller, f'{library.title} has no template "{name}"')

    def _library(self, reference: Node) -> Library | Unresolved:
        key = kind, _ = library_kind(reference), reference["name"].text
        if key not in self._libraries:
            found = self._run.context.resolve(GROUP, (kind,), reference["name"], self._run.owner)
            if isinstance(found, Unresolved):
                self._libraries[key] = found
            else:
                spec = written_spec(found)
                self._libraries[key] = Library(found.title, by_name(spec), spec["podMetadata"])
        return self._libraries[key]

    def _bind(self, step: Node, caller: _Caller, written: Node, library: Library, name: Node) -> Call:
        inline, home = bool(step["inline"]), self._run.scope
        anchor = (step["name"] or name) if inline else written["name"]
        if written not in self._defaulted:
            self._defaulted[written] = self._with_defaults(written)
            self.reached.add(anchor.span)
        template = self._defaulted[written]
        inputs = self._parameters.inputs(
            template, step["arguments"], caller.scope, caller.scope if inline else home
        )
        self._budget -= sum(len(value.text) for value in inputs.values()) // _CHARACTERS_PER_CALL
        own = home.with_locals(_widened(inputs, written, caller.stack))
        trail = caller.trail
        if step["templateRef"]:
            trail += (name.label(f'runs "{anchor.text}" of {library.title}'),)
        elif caller.stack and not inline:
            trail += (name.label(f'runs "{anchor.text}"'),)
        scope = TagScope(own.globals, {**own.locals, **caller.scope.locals}, own.asked) if inline else own
        return Call(
            written,
            template,
            type_of(written),
            anchor,
            library,
            scope,
            own,
            caller.boundary,
            trail,
            caller.runtime_unknowns,
        )

    def _with_defaults(self, template: Node) -> Node:
        """The template keeps its type, so the defaults for other types fall away."""
        defaults = self._run.spec["templateDefaults"]
        if not defaults.entries:
            return template
        other_types = {*POD_TYPES, *AGENT_TYPES, *BOUNDARY_TYPES} - {type_of(template)}
        return overlaid(updated(defaults, dict.fromkeys(other_types)), template)

    def _enter(self, call: Call, caller: _Caller, inline: bool) -> Iterator[Call | Unresolved]:
        values = tuple((name, value.text if value else None) for name, value in call.scope.locals.items())
        key = (call.written, call.library, values, bool(call.runtime_unknowns))
        if key in self._entered:
            return
        self._entered.add(key)
        if len(caller.stack) >= _MAX_NESTING:
            yield self._unresolved(call.anchor, caller, f"templates nest more than {_MAX_NESTING} deep")
            return
        boundary, runtime_unknowns = self._boundary(call, inline)
        inside = _Caller(
            call.library, call.scope, boundary, call.trail, runtime_unknowns, (*caller.stack, call)
        )
        for step in steps_of(call.template):
            for scope in iterations(step, call.scope):
                self._budget -= 1
                if self._budget < 0:
                    reason = f"the workflow makes more than {_MAX_CALLS} calls; the rest were not followed"
                    yield self._unresolved(self._run.owner.name_node, self._top, reason)
                    return
                yield from self._step(step, replace(inside, scope=scope))

    def _boundary(self, call: Call, inline: bool) -> tuple[Node, tuple[Label, ...]]:
        argo, placement = self._run.argo, picked(call.written, SCHEDULING_FIELDS)
        if argo.has("boundary") and not inline:
            return call.written, call.runtime_unknowns
        runtime_unknowns = call.runtime_unknowns
        if argo.has("boundary") and not argo.has("no-inline-boundary") and placement.entries:
            runtime_unknowns += (
                placement.label(f"{argo.title} may or may not pass an inline template's placement on"),
            )
        return self._top.boundary, runtime_unknowns

    def _step(self, step: Node, caller: _Caller) -> Iterator[Call | Unresolved]:
        runs, runtime_unknowns = _condition(step["when"], caller.scope)
        if not runs:
            return
        if runtime_unknowns:
            caller = replace(caller, runtime_unknowns=caller.runtime_unknowns + runtime_unknowns)
        yield from self._call(step, caller)
        if step["onExit"].text:
            yield from self._call(build({"template": step["onExit"]}, step), caller)
        for hook in step["hooks"].entries.values():
            yield from self._call(hook, caller)

    def _unresolved(self, node: Node, caller: _Caller, reason: str) -> Unresolved:
        return Unresolved(self._run.span_at_home(node, caller.trail), reason)


def named_from_entrypoint(spec: Node) -> set[str]:
    """The templates that the entrypoint and the handlers lead to by name, were every condition true."""
    templates = by_name(spec)
    hooks = (hook["template"] for hook in spec["hooks"].entries.values())
    pending = [name.text for name in (spec["entrypoint"], spec["onExit"], *hooks)]
    named = set()
    while pending:
        if (name := pending.pop()) in templates and name not in named:
            named.add(name)
            pending += called_names(templates[name])
    return named


def _widened(inputs: dict[str, Node], template: Node, stack: tuple[Call, ...]) -> dict[str, Node]:
    rounds = [call.pod_scope.locals for call in stack if call.written is template]
    if len(rounds) < _MAX_ROUNDS:
        return inputs
    return {
        name: value if value.text == rounds[-1].get(name, value).text else build(None, value)
        for name, value in inputs.items()
    }


def _condition(when: Node, scope: TagScope) -> tuple[bool, tuple[Label, ...]]:
    """Whether the step may run, with a doubt if Argo can tell from static values and podfit cannot."""
    if not when.text:
        return True, ()
    text = scope.condition(when)
    try:
        runs = conditions.evaluate(text)
    except ValueError:
        runs, beyond_us = None, True
    else:
        beyond_us = runs is None and "{{=" in text
    static = not has_tag(text) or any(name in when.text for name in _STATIC_NAMES)
    if beyond_us and static:
        return True, (when.label("podfit cannot evaluate this condition, so the pod may never exist"),)
    return runs is not False, ()
