"""Holds the values of an environment, and tells which actions of a template rest on something unknown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from podfit.apps.helmfile.functions import actions, unknown_calls
from podfit.apps.helmfile.gaps import Gap, unknown
from podfit.apps.helmfile.trees import merged
from podfit.model.record import Record, replace
from podfit.model.span import Span
from podfit.syntax.text import TextFile
from podfit.syntax.tree import Node, nothing

DEFAULT = "default"

_NO_VALUES = nothing(Span(""))
# Such an action writes its value unchanged, so a placeholder shows in the output.
_COPIES = re.compile(
    r"\{\{-?\s*(?:(?:env|requiredEnv|exec|envExec|fetchSecretValue)\s[^|]*?|(?:toYaml\s+)?[$.][\w.]+)"
    r"(?:\s*\|\s*(?:s?quote|trim|toString|toYaml|toJson|fetchSecretValue|n?indent \d+))*\s*-?\}\}"
)
_CONTROLS = re.compile(r"\{\{-?\s*(?:(?:if|else|range|with)\b|\$\w*\s*:?=)")
_KEY_BEFORE = re.compile(r"""[ -]*["']?([\w./-]+)["']?:\s""")
_VALUES_PATH = re.compile(r"(?<![\w)])((?:\.Environment)?\.(?:State)?Values(?:\.\w+)+)")
# Such an action does without a value.
_TAKES_NULL = re.compile(r"\b(?:default|coalesce|ternary|toYaml|toJson|hasKey|get\w*|dig|index|merge\w*)\b")
_LAST_KEY = re.compile(r"""[."]([\w-]+)(?![\w.-])""")


class Environment(Record, eq=False, order=False, dict=True):
    name: str
    kube_context: str = ""
    # These come from a helmfile's top-level `values`, and the environment's own win over them.
    defaults: Node = _NO_VALUES
    values: Node = _NO_VALUES
    gaps: tuple[Gap, ...] = ()
    # The environment's own values come from these files.
    files: tuple[str, ...] = ()

    @cached_property
    def all_values(self) -> Node:
        return merged(self.defaults, self.values)

    @property
    def hidden(self) -> list[Gap]:
        """These gaps, such as a missing file, may hold any value."""
        return [gap for gap in self.gaps if not gap.keys]

    def overridden_by(self, other: "Environment | None") -> "Environment":
        if other is None:
            return self
        return replace(
            self,
            defaults=merged(self.defaults, other.defaults),
            values=merged(self.values, other.values),
            gaps=tuple(dict.fromkeys((*self.gaps, *other.gaps))),
            files=(*self.files, *other.files),
        )

    @cached_property
    def template_data(self) -> dict[str, object]:
        values = _plain(self.all_values)
        own = {"Name": self.name, "KubeContext": self.kube_context, "Values": _plain(self.values)}
        return {"Environment": own, "Namespace": "", "Values": values, "StateValues": values}

    def gaps_in(self, template: TextFile, variables: Mapping[str, str]) -> Iterator[Gap]:
        """Yield a gap for each action that rests on something unknown, unless a placeholder will show it."""
        for start, action in actions(template.text):
            unknowns = list(unknown_calls(action, variables))
            if not (unknowns or self.gaps):
                continue
            span, keys = place_of(action, start, template)
            is_copied = bool(_COPIES.fullmatch(action))
            if not is_copied:
                yield from (unknown(kind, name, span, keys) for kind, name in unknowns)
            named = set(_LAST_KEY.findall(action))
            for gap in self.gaps:
                is_read = not named.isdisjoint(gap.keys) if gap.keys else "Values" in action
                if is_read and not (is_copied and gap.has_placeholder):
                    yield replace(gap, span=span, keys=keys, has_placeholder=False)


def place_of(action: str, start: int, template: TextFile) -> tuple[Span, tuple[str, ...]]:
    """Return where an action stands, and the key whose value it writes, if that is all that it does."""
    span = template.span(start, start + len(action))
    key = _KEY_BEFORE.match(template.line(span.line)[: span.column])
    return span, (key[1],) if key and not _CONTROLS.match(action) else ()


@lru_cache(maxsize=64)
def _plain(values: Node) -> object:
    return values.plain() or {}


def with_printed_values(data: Mapping[str, object], template: str, text: str) -> Mapping[str, object]:
    """Return the data with `text` for each missing value that the template prints, since null may fail it."""
    printing = (
        action
        for _, action in actions(template)
        if not (_CONTROLS.match(action) or _TAKES_NULL.search(action))
    )
    # The longest go first, so that the mappings above a value are in place before they are asked for.
    for path in sorted(set(_VALUES_PATH.findall(" ".join(printing))), reverse=True):
        data = _with_default(data, path.split(".")[1:], text)
    return data


def _with_default(data: Mapping[str, object], keys: Sequence[str], text: str) -> Mapping[str, object]:
    inner = data.get(keys[0], {})
    if len(keys) == 1:
        return {keys[0]: text, **data}
    return {**data, keys[0]: _with_default(inner, keys[1:], text)} if isinstance(inner, Mapping) else data
