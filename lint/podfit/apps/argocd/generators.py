"""Evaluates an ApplicationSet's generators.

The second generator of a matrix is evaluated once for each result of the first. Each step here takes all
those outer results together, so that their Go templates need one run of helm.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from podfit.apps.argocd.clusters import Clusters, unknown_selection
from podfit.apps.argocd.git_generator import GitGenerator
from podfit.apps.argocd.parameters import (
    OTHER_KEYS,
    PIPE_ADVICE,
    UNFILLED,
    ParameterSet,
    Problem,
    combined,
    flattened,
    is_selected,
    overlaid,
    printed,
    unfilled_problem,
    unknown_set,
)
from podfit.apps.argocd.repository import Repository
from podfit.apps.argocd.templating import Templater
from podfit.model.record import replace
from podfit.render.layout import ProjectPaths
from podfit.syntax.embedded import embedded_documents
from podfit.syntax.transform import build, picked, updated
from podfit.syntax.tree import Node

MAX_APPLICATIONS = 2_000
# Argo CD allows a matrix or a merge inside another, and no deeper.
_MAX_DEPTH = 2
_SERVICES = ("scmProvider", "pullRequest", "plugin", "clusterDecisionResource")
_KINDS = ("list", "clusters", "git", "matrix", "merge", *_SERVICES)

# This holds the sets that a generator makes for each outer set.
_Groups = list[list[ParameterSet]]


class _TooManyError(Exception):
    """The generators make more than MAX_APPLICATIONS sets."""


def kinds_in(generator: Node) -> list[str]:
    return [kind for kind in _KINDS if generator[kind]]


class Generators:
    def __init__(
        self, templater: Templater, paths: ProjectPaths, repository: Repository, clusters: Clusters
    ) -> None:
        self._templater = templater
        self._paths = paths
        self._repository = repository
        self._clusters = clusters
        self._room = MAX_APPLICATIONS
        self._git_generators: list[GitGenerator] = []

    def parameter_sets(self, generator: Node) -> list[ParameterSet]:
        """Return the sets of an entry of `spec.generators`. A failure is one set with a problem."""
        self._git_generators = []
        try:
            (sets,) = self._generate(generator, [build({}, generator)], depth=0)
        except _TooManyError:
            problem = Problem(f"makes over {MAX_APPLICATIONS:,} Applications; split it up", "limit")
            return [unknown_set(problem, generator)]
        # Inside a matrix or a merge, a pattern may rightly match for only some of the Applications.
        no_matches = [git.no_match for git in self._git_generators]
        if not sets and (no_match := next(filter(None, no_matches), None)):
            return [unknown_set(no_match, generator)]
        self._room -= len(sets)
        return sets

    def _generate(self, generator: Node, outers: Sequence[Node], depth: int) -> _Groups:
        kinds = kinds_in(generator)
        if len(kinds) != 1:
            return _invalid("has a generator that is not of one known kind", generator, outers)
        kind, node = kinds[0], generator[kinds[0]]
        if kind in _SERVICES:
            problem = Problem(f"has a {kind} generator, which asks a service; {PIPE_ADVICE}", "generator")
            return [[unknown_set(problem, node)] for _ in outers]
        if kind not in ("matrix", "merge"):
            groups = self._simple(kind, node, outers)
        elif depth >= _MAX_DEPTH:
            return _invalid(f"has a {kind} generator that is nested too deeply", node, outers)
        else:
            groups = (self._matrix if kind == "matrix" else self._merge)(node, outers, depth + 1)
        return [list(_selected(sets, generator["selector"])) for sets in groups]

    def _bounded(self, groups: Iterable[Iterable[ParameterSet]]) -> _Groups:
        room, bounded = self._room, []
        for sets in groups:
            bounded.append(list(islice(sets, room + 1)))
            if (room := room - len(bounded[-1])) < 0:
                raise _TooManyError
        return bounded

    def _simple(self, kind: str, node: Node, outers: Sequence[Node]) -> _Groups:
        own = updated(node, {"values": None, "template": None})
        is_inner = any(outer.entries for outer in outers)
        filled = self._templater.fill([(own, outer) for outer in outers]) if is_inner else None
        groups = self._bounded(
            [unknown_set(problem, node)] if problem else self._evaluate(kind, generator)
            for generator, problem in filled or [(own, None)] * len(outers)
        )
        if node["values"].entries:
            groups = self._with_values(node["values"], groups, outers)
        if kind == "clusters" and node["flatList"].is_true:
            return [[_as_one_list(sets, node)] for sets in groups]
        return groups

    def _evaluate(self, kind: str, node: Node) -> Iterable[ParameterSet]:
        is_go = self._templater.is_go
        # An element may hold a placeholder, since that matters only where the template uses it.
        if problem := unfilled_problem(picked(node, ("elementsYaml", "directories", "files", "selector"))):
            return [unknown_set(problem, node)]
        if kind == "git":
            self._git_generators.append(GitGenerator(node, self._paths, self._repository, is_go=is_go))
            return self._git_generators[-1].parameter_sets()
        if kind == "clusters":
            return self._clusters.parameter_sets(node, is_go=is_go)
        return _list_elements(node, is_go=is_go)

    def _with_values(self, values: Node, groups: _Groups, outers: Sequence[Node]) -> _Groups:
        """Add a generator's `values`, which are templates themselves."""
        templates = [
            (values, overlaid(parameters.values, outer))
            for sets, outer in zip(groups, outers, strict=True)
            for parameters in sets
        ]
        results = iter(self._templater.fill(templates))

        def with_next(parameters: ParameterSet) -> ParameterSet:
            filled, problem = next(results)
            added = build({"values": filled}, values)
            changes = added.entries if self._templater.is_go else flattened(added)
            all_values = build({**parameters.values.entries, **changes}, values)
            return replace(parameters, values=all_values, problem=parameters.problem or problem)

        return [list(map(with_next, sets)) for sets in groups]

    def _matrix(self, node: Node, outers: Sequence[Node], depth: int) -> _Groups:
        if len(node["generators"].items) != 2:
            return _invalid("has a matrix of other than two generators", node, outers)
        first, second = node["generators"].items
        groups = self._generate(first, outers, depth)
        inner_outers = [
            overlaid(parameters.values, outer)
            for sets, outer in zip(groups, outers, strict=True)
            for parameters in sets
        ]
        seconds = iter(self._generate(second, inner_outers, depth))
        return self._bounded(
            [self._pair(left, right) for left in sets for right in next(seconds)] for sets in groups
        )

    def _pair(self, first: ParameterSet, second: ParameterSet) -> ParameterSet:
        pair = combined(second, first)
        if self._templater.is_go or pair.problem:
            return pair
        for key, value in first.values.entries.items():
            other = second.values[key]
            if other and value.text != other.text and not UNFILLED.search(value.text + other.text):
                text = f'has a matrix whose generators give "{key}" different values; rename one of them'
                return replace(pair, problem=Problem(text, "invalid"))
        return pair

    def _merge(self, node: Node, outers: Sequence[Node], depth: int) -> _Groups:
        keys = [key.text for key in node["mergeKeys"].items]
        if len(node["generators"].items) < 2 or not keys:
            return _invalid("has a merge without two generators and `mergeKeys`", node, outers)
        groups, *all_overrides = (self._generate(inner, outers, depth) for inner in node["generators"].items)
        for overrides in all_overrides:
            groups = self._bounded(_merged(*pair, keys) for pair in zip(groups, overrides, strict=True))
        return groups


def _invalid(text: str, at: Node, outers: Sequence[Node]) -> _Groups:
    return [[unknown_set(Problem(f"{text}; correct it", "invalid"), at)] for _ in outers]


def _list_elements(node: Node, *, is_go: bool) -> Iterator[ParameterSet]:
    problem = Problem("has a list generator whose elements are not a list of mappings; correct it", "invalid")
    written = embedded_documents(node["elementsYaml"])[:1]
    lists = [node["elements"], *(document.root for document in written)]
    if any(document.error for document in written) or any(part and part.kind != "list" for part in lists):
        yield unknown_set(problem, node)
    for element in (element for part in lists for element in part.items):
        if element.kind != "mapping":
            yield unknown_set(problem, element)
        else:
            yield ParameterSet(element if is_go else build(flattened(element), element))


def _as_one_list(sets: Sequence[ParameterSet], at: Node) -> ParameterSet:
    return ParameterSet(
        values=build({"clusters": [parameters.values for parameters in sets]}, at),
        problem=next((parameters.problem for parameters in sets if parameters.problem), None),
        doubt=next((parameters.doubt for parameters in sets if parameters.doubt), None),
    )


def _selected(sets: Iterable[ParameterSet], selector: Node) -> Iterator[ParameterSet]:
    for parameters in sets:
        selected = is_selected(selector, flattened(parameters.values)) if selector else True
        if selected is None:
            yield replace(parameters, doubt=parameters.doubt or unknown_selection("this cluster"))
        elif selected:
            yield parameters


def _merged(
    bases: list[ParameterSet], overrides: list[ParameterSet], keys: list[str]
) -> Iterator[ParameterSet]:
    """Yield each base with its override. If the override may not exist, yield the base both ways."""

    def key_of(parameters: ParameterSet) -> str:
        values = (parameters.values[key] or parameters.values[OTHER_KEYS] for key in keys)
        return json.dumps([printed(value) if value.text else value.plain() for value in values])

    by_key: dict[str, list[ParameterSet]] = {}
    for override in overrides:
        by_key.setdefault(key_of(override), []).append(override)
    unmatched = sorted(by_key.keys() - map(key_of, bases))
    unknown = [key for key in unmatched if UNFILLED.search(key)]
    for base in bases:
        key = key_of(base)
        matches = by_key.get(key, [])
        yield from (combined(base, override) for override in matches)
        if matches and all(override.doubt for override in matches):
            yield replace(base, doubt=matches[0].doubt)
        elif not matches and (candidates := unmatched if UNFILLED.search(key) else unknown):
            # A key that podfit does not know may be equal to any other.
            override = by_key[candidates[0]][0]
            doubt = unknown_selection("the values to merge for this cluster")
            yield replace(base, problem=base.problem or override.problem, doubt=doubt)
        elif not matches:
            yield base
