"""The parameters that an ApplicationSet's generators make, and the ways in which they are combined."""

import re
from collections.abc import Iterator, Mapping

from podfit.model.record import Record, field
from podfit.model.skip_cause import SkipCause
from podfit.model.source import Source
from podfit.model.span import Span
from podfit.render.layout import with_text
from podfit.syntax.transform import build
from podfit.syntax.tree import Map, Node

# This stands for a value that podfit does not have. It also matches what Go prints for a missing key.
UNFILLED = re.compile(r"<no value(?: for ([^>]*))?>")
# A mapping with this key may have entries that podfit does not know.
OTHER_KEYS = ""
PIPE_ADVICE = "pipe `argocd appset generate -o yaml` into `podfit check -`"


class Problem(Record):
    # This follows the title of the Application or ApplicationSet, and ends with the next step.
    text: str
    cause: SkipCause
    # This is the line to look at, if it is not that of the source.
    span: Span | None = None
    # The problem would go if this source were on the machine.
    source: Source | None = None


class ParameterSet(Record, eq=False, order=False):
    """Holds what one Application is made from."""

    # This is a mapping. Without `goTemplate` it is flat, with dots in its keys.
    values: Node
    # The Application cannot be judged, because of this.
    problem: Problem | None = None
    # The Application can be judged, but for this reason Argo CD may not make it.
    doubt: Problem | None = None
    # This maps the `server` parameter to the name of its cluster.
    clusters: Mapping[str, str] = field(default_factory=dict)
    # The values were read from these files.
    files: tuple[str, ...] = ()


def unfilled(name: str, at: Node) -> Node:
    return with_text(at.head, f"<no value for {name}>")


def unknown_set(problem: Problem, at: Node) -> ParameterSet:
    """Return a set that stands for all those which a generator would make."""
    return ParameterSet(build({OTHER_KEYS: unfilled("a parameter", at)}, at), problem)


def first_unfilled(node: Node) -> re.Match[str] | None:
    texts = (text for key, value in _leaves(node, "") for text in (key, value.text))
    return next(filter(None, map(UNFILLED.search, texts)), None)


def unfilled_problem(node: Node) -> Problem | None:
    """Return the problem of a tree that holds a placeholder."""
    if (placeholder := first_unfilled(node)) is None:
        return None
    return Problem(f"has no value for {placeholder[1] or 'a parameter'} here; {PIPE_ADVICE}", "variable")


def flattened(values: Node) -> dict[str, Node]:
    """Return each scalar under its keys and list positions, joined with dots."""
    return {key.removeprefix("."): value for key, value in _leaves(values, "") if value}


def _leaves(node: Node, prefix: str) -> Iterator[tuple[str, Node]]:
    if node.kind not in ("mapping", "list"):
        yield prefix, node
    for key, value in (*node.entries.items(), *enumerate(node.items)):
        yield from _leaves(value, f"{prefix}.{key}")


def printed(scalar: Node) -> str:
    """Return the scalar as Go prints it. Argo CD reads every number as a float, so 1.10 becomes 1.1."""
    value = scalar.plain()
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if value == 0 or 1e-4 <= abs(value) < 1e6:
        return repr(value).removesuffix(".0")
    return next(text for digits in range(17) if float(text := f"{value:.{digits}e}") == float(value))


def overlaid(base: Node, top: Node) -> Node:
    """Merge two mappings at every depth. `top` wins, and unlike in a patch, its nulls are kept."""
    if not (isinstance(base, Map) and isinstance(top, Map)):
        return top
    entries = {**base.entries, **{key: overlaid(base[key], value) for key, value in top.entries.items()}}
    return Map(top.source, top.start, top.end, entries, {**base.keys, **top.keys})


def combined(base: ParameterSet, top: ParameterSet) -> ParameterSet:
    return ParameterSet(
        values=overlaid(base.values, top.values),
        problem=top.problem or base.problem,
        doubt=top.doubt or base.doubt,
        clusters={**base.clusters, **top.clusters},
        files=(*base.files, *top.files),
    )


def normalized(name: str) -> str:
    """Return the name as Argo CD's `normalize` makes it fit for DNS."""
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def is_selected(selector: Node, labels: Mapping[str, Node]) -> bool | None:
    """Say whether a label selector matches. Return None if that depends on something unknown."""
    requirements = [(key, "In", [value.text]) for key, value in selector["matchLabels"].entries.items()]
    requirements += (
        (entry["key"].text, entry["operator"].text, [value.text for value in entry["values"].items])
        for entry in selector["matchExpressions"].items
    )
    answers = [_meets(labels, *requirement) for requirement in requirements]
    return False if False in answers else None if None in answers else True


def _meets(labels: Mapping[str, Node], key: str, operator: str, values: list[str]) -> bool | None:
    label = labels.get(key)
    # In flat parameters, OTHER_KEYS leaves a key that is empty or ends in a dot.
    if label is None and any(key.startswith(other) for other in labels if other[-1:] in ("", ".")):
        return None
    if operator in ("Exists", "DoesNotExist"):
        return (label is not None) == (operator == "Exists")
    if operator not in ("In", "NotIn") or (label is not None and UNFILLED.search(label.text)):
        return None
    return (label is not None and printed(label) in values) == (operator == "In")
