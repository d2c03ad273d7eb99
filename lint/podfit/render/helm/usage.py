"""Tells which values and named templates a chart's templates use, without running them."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from podfit.data.kinds import bundled_kinds
from podfit.model.record import Record
from podfit.render.helm.staging import KeyPath, StagedChart
from podfit.render.helm.templates import actions, called_names

_OPENS_BLOCK = ("if", "range", "with", "define", "block")
_ASSIGNMENT = re.compile(r"(?:(?:if|with)\s+)?(\$\w+)\s*:?=\s*")
# The strings are the keys that follow in `index .Values "a" "b"`.
_REFERENCE = re.compile(
    r"""(?P<lookup>\b(?:index|get)\s+)?(?P<start>\$\w*|\)|(?<![\w"/-])(?=\.))"""
    r"""(?P<fields>(?:\.\w+)+|\.(?!\w))?(?(lookup)(?P<strings>(?:\s+"[^"]*")*))"""
)
# The parentheses in `(.Values.a).b` only guard against a missing key.
_GUARDED = re.compile(r"\(\s*([$\w.]+)\s*\)(?=\.)")
# A named template that gets the values under their own name reads them as any other template does.
_HANDED_ON = re.compile(r'"Values"\s+\$?\.Values(?![.\w])')
_STRING = re.compile(r'"([^"]*)"')
_KIND = re.compile(r"""^kind:\s*["']?(\w*)""", re.MULTILINE)
_CONTAINERS = re.compile(r"""^\s*containers:|"containers":""", re.MULTILINE)
_SEPARATOR = re.compile(r"^---", re.MULTILINE)
_RUN_KINDS = re.compile(r"(?:Cron|Cluster)?Workflow(?:Template)?|(?:Task|Pipeline)(?:Run)?")
# Kubernetes and many operators use these names for objects that have no pod.
_AMBIGUOUS_KINDS = ("Service", "Configuration", "Template")
_HOLDS_NO_POD = re.compile(r"ConfigMap|Secret|Definition|Policy|Application|HelmRelease|Kustomization")


def is_workload(document: str) -> bool:
    """Tell from the text of a document, or of its template, whether it causes pods."""
    kinds = _KIND.findall(document)
    if any(kind in _workload_kinds() or _RUN_KINDS.fullmatch(kind) for kind in kinds):
        return True
    return not any(map(_HOLDS_NO_POD.search, kinds)) and _CONTAINERS.search(document) is not None


@lru_cache(maxsize=1)
def _workload_kinds() -> frozenset[str]:
    return frozenset(kind for _, kind in bundled_kinds() if kind not in _AMBIGUOUS_KINDS)


class Usage(Record):
    """Says what some template code uses. Paths start at the values of the template's own chart."""

    text: str = ""
    paths: frozenset[KeyPath] = frozenset()
    # These of the paths are written or handed on, so anything below them may be read.
    whole_paths: frozenset[KeyPath] = frozenset()
    # These fields and strings may be keys of values, but it is not known of which.
    loose_keys: frozenset[str] = frozenset()

    def reads(self, path: KeyPath) -> bool:
        """Return whether the code names the path, or a path below it."""
        return any(named[: len(path)] == path for named in self.paths)

    def may_read(self, path: KeyPath) -> bool:
        if self.reads(path) or any(path[:length] in self.whole_paths for length in range(len(path))):
            return True
        return self.loose_keys.issuperset(path[-1:]) and (path[0] in self.loose_keys or self.reads(path[:1]))


def combined(usages: Sequence[Usage]) -> Usage:
    return Usage(
        "\n---\n".join(usage.text for usage in usages),
        frozenset[KeyPath]().union(*(usage.paths for usage in usages)),
        frozenset[KeyPath]().union(*(usage.whole_paths for usage in usages)),
        frozenset[str]().union(*(usage.loose_keys for usage in usages)),
    )


@lru_cache(maxsize=1024)
def bodies_of(text: str) -> Mapping[str, str]:
    """Return the text of each named template in a file, and under "" the rest of the file."""
    bodies, name, depth, position = {"": ""}, "", 0, 0
    for action in actions(text) if "define" in text else ():
        code = action[1].strip()
        keyword = _keyword(code)
        depth += (keyword in _OPENS_BLOCK) - (keyword == "end")
        if keyword == "define":
            bodies[""] += text[position : action.start()]
            name, depth, position = code.removeprefix("define").strip(' "`'), 1, action.end()
        elif name and depth == 0:
            bodies[name] = text[position : action.start()]
            name, position = "", action.end()
    bodies[""] += text[position:]
    return bodies


@lru_cache(maxsize=4096)
def usage_of(text: str) -> Usage:
    """Follow `with` blocks and variables. None stands for a value whose path is not known."""
    paths, whole_paths, loose_keys = set[KeyPath](), set[KeyPath](), set[str]()
    variables: dict[str, KeyPath | None] = {}
    dots: list[KeyPath | None] = [None]
    for action in actions(text):
        code = _HANDED_ON.sub("", action[1].strip())
        while guarded := _GUARDED.search(code):
            code = code.replace(guarded[0], guarded[1])
        keyword, assignment = _keyword(code), _ASSIGNMENT.match(code)
        if keyword in ("end", "else") and len(dots) > 1:
            dots.pop()
        expression = code[assignment.end() :] if assignment else code.removeprefix(keyword).strip()
        references = [] if code.startswith("/*") else list(_REFERENCE.finditer(expression))
        named = [_resolved(reference, dots[-1], variables, loose_keys) for reference in references]
        only = named[0] if len(named) == 1 and references[0][0] == expression else None
        paths.update(path for path in named if path is not None)
        is_only_bound = only is not None and (assignment or keyword == "with")
        if not is_only_bound and (assignment or keyword not in ("if", "else")):
            whole_paths.update(path for path in named if path is not None)
        loose_keys.update(key for string in _STRING.findall(code) for key in (string, *string.split(".")))
        if assignment:
            variables[assignment[1]] = only
        if keyword in (*_OPENS_BLOCK, "else"):
            dots.append(only if keyword == "with" else None if keyword == "range" else dots[-1])
    return Usage(text, frozenset(paths), frozenset(whole_paths), frozenset(loose_keys))


def _resolved(
    reference: re.Match[str], dot: KeyPath | None, variables: Mapping[str, KeyPath | None], loose: set[str]
) -> KeyPath | None:
    """Return the path that a reference names. If that is not known, add its keys to `loose`."""
    fields = filter(None, (reference["fields"] or "").split("."))
    keys = (*fields, *_STRING.findall(reference["strings"] or ""))
    if "Values" in keys and "Subcharts" not in keys:
        return tuple(key for key in keys[keys.index("Values") + 1 :] if key != "AsMap")
    start = variables.get(reference["start"]) if reference["start"] else dot
    if start is None:
        loose.update(keys)
        return None
    return (*start, *keys)


def _keyword(code: str) -> str:
    match = re.match(r"(?:if|else|end|range|with|define|block)\b", code)
    return match[0] if match else ""


class ChartTemplate(Record, eq=False, order=False):
    """One file of a release that may write objects."""

    chart: StagedChart
    # These keys lead to the values of its chart.
    scope: KeyPath
    name: str

    @property
    def key(self) -> tuple[KeyPath, str]:
        return self.scope, self.name

    @property
    def body(self) -> str:
        return bodies_of(self.chart.files[self.name].decode("utf-8", "replace"))[""]


class ReleaseTemplates:
    """Holds the templates of a chart and its subcharts, each with the named templates that it calls."""

    def __init__(self, chart: StagedChart) -> None:
        self._chart = chart
        self.templates = [
            ChartTemplate(member, scope, name)
            for scope, member in chart.scopes()
            for name in member.files
            if name.startswith("templates/") and _writes_objects(name) and not member.is_stub
        ]

    @cached_property
    def definitions(self) -> dict[str, str]:
        """Return the text of each named template. A parent's definition wins over a subchart's."""
        definitions: dict[str, str] = {}
        for chart in reversed(list(self._chart.family())):
            for name, data in chart.files.items():
                if name.startswith("templates/") and b"define" in data:
                    definitions.update(bodies_of(data.decode("utf-8", "replace")))
        return definitions

    def usage(self, text: str) -> Usage:
        return combined([usage_of(body) for body in self._with_called(text)])

    def count_workloads(self, template: ChartTemplate) -> int:
        """Return how many of the template's documents are workloads, whichever values it gets."""
        body = template.body
        if _KIND.search(body):
            return _count_workloads(body)
        return int(any(map(_count_workloads, self._with_called(body))))

    def _with_called(self, text: str) -> Iterator[str]:
        pending, seen = [text], set[str]()
        while pending:
            yield (body := pending.pop())
            names = sorted(called_names(body) - seen)
            seen.update(names)
            pending += (self.definitions[name] for name in names if name in self.definitions)


@lru_cache(maxsize=1024)
def _count_workloads(text: str) -> int:
    return sum(map(is_workload, _SEPARATOR.split(text)))


def _writes_objects(name: str) -> bool:
    return not (posixpath.basename(name).startswith("_") or name.endswith("NOTES.txt"))
