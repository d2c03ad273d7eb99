"""Fills parameters into the strings of an ApplicationSet. Only a Go template with logic in it needs helm."""

import json
import re
from collections.abc import Sequence

from podfit.apps.argocd.parameters import OTHER_KEYS, Problem, first_unfilled, printed, unfilled
from podfit.render.layout import NotRendered, with_text
from podfit.render.programs import Programs
from podfit.syntax.limits import MAX_VALUE_CHARACTERS
from podfit.syntax.transform import map_scalars
from podfit.syntax.tree import Node, Scalar

_TAG = re.compile(r"\{\{((?:(?!\{\{|\}\}).|(?!))*+)\}\}", re.DOTALL)
# Other tags, such as `{{ .Release.Name }}` and `{{ end }}`, are meant for the chart.
_PARAMETER_NAME = re.compile(r"(?!(?:end|else|break|continue|now)$)[A-Za-z_][\w./\[\]-]*")
_FIELDS = r"\$?((?:\.[^\W\d]\w*)+)"
_LOOKUP = re.compile(rf'(?:index\s+)?{_FIELDS}((?:\s+(?:"[^"\\]*"|\d{{1,9}}))*)')
_WHOLE_DATA = re.compile(r"(?<![\w)])\$?\.(?!\w)|\$(?![\w.])")
_SLUGIFY = r"(?<![\w.$])slugify\b(?:\s+\d{1,9})?(?:\s+(?:true|false))?"
_NORMALIZE = """{{ define "normalize" -}}
{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}
{{- end }}"""
_SLUG = """{{ define "NAME" -}}
{{ $slug := include "normalize" . -}}
{{ $slug = regexReplaceAll "[-.]+" (ternary $slug (trunc SIZE $slug) WORDS) "-" | trimAll "-" -}}
{{ if gt (len $slug) SIZE -}}
{{ $slug = regexReplaceAll "-[^-]*$" (trunc (int (add1 SIZE)) $slug) "" -}}
{{ end -}}
{{ trunc SIZE $slug }}
{{- end }}"""
# helm stops at the first template that fails. Finding those that do not may take this many runs.
_MAX_RUNS = 16

# This holds a template's text and its parameters.
_Job = tuple[str, Node]


class Templater:
    def __init__(self, spec: Node, programs: Programs) -> None:
        self.is_go = spec["goTemplate"].is_true
        options = [option.text for option in spec["goTemplateOptions"].items]
        self._missing_key_error = options[-1:] == ["missingkey=error"]
        self._programs = programs

    def fill(self, templates: Sequence[tuple[Node, Node]]) -> list[tuple[Node, Problem | None]]:
        """Return each tree with its parameters filled in, and the problem if one of its strings failed."""
        jobs: dict[_Job, None] = {}
        results: dict[_Job, str | Problem] = {}

        def fill_tree(tree: Node, parameters: Node) -> tuple[Node, Problem | None]:
            problems: list[Problem] = []

            def fill_scalar(scalar: Scalar) -> Node:
                if (simple := self._without_helm(scalar, parameters)) is not None:
                    return simple
                jobs[scalar.text, parameters] = None
                result = results.get((scalar.text, parameters), "")
                if isinstance(result, str):
                    return with_text(scalar, result)
                problems.append(result)
                return unfilled("a template", scalar)

            return map_scalars(tree, fill_scalar), next(iter(problems), None)

        # The first pass also finds the strings that need helm, so that one run serves them all.
        filled = [fill_tree(*template) for template in templates]
        if not jobs:
            return filled
        results.update(self._evaluate_all(list(jobs)))
        return [fill_tree(*template) for template in templates]

    def _without_helm(self, scalar: Scalar, parameters: Node) -> Node | None:
        """Return the filled string, or None if it needs helm. One whole parameter keeps its own line."""
        if "{{" not in scalar.text:
            return scalar
        texts_and_tags = _TAG.split(scalar.text)
        texts, tags = texts_and_tags[::2], texts_and_tags[1::2]
        look_up = _go_value if self.is_go else _flat_value
        values = [look_up(tag.strip(), parameters, scalar) for tag in tags]
        if self.is_go and (None in values or any("{{" in text for text in texts)):
            unknown = _unknown_field(" ".join(tags), parameters)
            return unfilled(unknown, scalar) if unknown else None
        if texts == ["", ""] and values[0]:
            return with_text(values[0], printed(values[0]))
        texts_and_tags[1::2] = (
            printed(value) if value else f"{{{{{tag}}}}}" for tag, value in zip(tags, values, strict=True)
        )
        if sum(map(len, texts_and_tags)) > MAX_VALUE_CHARACTERS:
            return unfilled("a text that grows too long", scalar)
        return with_text(scalar, "".join(texts_and_tags))

    def _evaluate_all(self, jobs: list[_Job]) -> dict[_Job, str | Problem]:
        results: dict[_Job, str | Problem] = {}
        batches = [jobs]
        for batch in batches:
            try:
                results.update(zip(batch, self._evaluate(batch), strict=True))
            except NotRendered as error:
                if error.cause == "render-failed" and len(batch) > 1 and len(batches) < _MAX_RUNS:
                    batches += (batch[: len(batch) // 2], batch[len(batch) // 2 :])
                else:
                    results.update(dict.fromkeys(batch, _failure(error)))
        return results

    def _evaluate(self, jobs: list[_Job]) -> list[str]:
        from podfit.render.go_template import evaluate
        from podfit.render.helm.templates import rewritten

        definitions = {"normalize": _NORMALIZE}

        def slugify(call: str) -> str:
            size = re.sub(r"\D", "", call).lstrip("0") or "50"
            keeps_words = "false" if call.endswith("false") else "true"
            name = f"slug-{size}-{keeps_words}"
            definitions[name] = (
                _SLUG.replace("NAME", name).replace("SIZE", size).replace("WORDS", keeps_words)
            )
            return f'include "{name}"'

        # Argo CD reads its parameters as JSON, in which every number is a float.
        nodes = {parameters for _, parameters in jobs}
        data = {node: json.loads(json.dumps(node.plain()), parse_int=float) for node in nodes}
        templates = [(rewritten(text, _SLUGIFY, slugify), data[parameters]) for text, parameters in jobs]
        return evaluate(
            templates,
            self._programs,
            missing_key_error=self._missing_key_error,
            definitions="".join(definitions.values()),
            functions={"normalize": 'include "normalize"'},
        )


def _failure(error: NotRendered) -> Problem:
    if error.cause == "render-failed":
        return Problem(f"has a Go template that fails: {error}; correct it", "invalid")
    return Problem(f"has a Go template that needs helm: {error}", error.cause)


def _flat_value(tag: str, parameters: Node, at: Node) -> Node | None:
    if parameters[tag]:
        return parameters[tag]
    is_meant = _PARAMETER_NAME.fullmatch(tag) or tag.removeprefix(".") in parameters
    return unfilled(tag, at) if is_meant else None


def _go_value(tag: str, parameters: Node, at: Node) -> Node | None:
    """Return the scalar that `.a.b` or `index .a "b" 0` names, or None for anything else."""
    lookup = _LOOKUP.fullmatch(tag)
    if not lookup or bool(lookup[2]) != tag.startswith("index"):
        return None
    keys: list[str | int] = [*lookup[1].split(".")[1:]]
    keys += (int(number) if number else key for key, number in re.findall(r'"([^"]*)"|(\d+)', lookup[2]))
    value = _walk(parameters, keys)
    if value is None:
        return unfilled(".".join(map(str, keys)), at)
    return value if isinstance(value, Scalar) else None


def _walk(node: Node, keys: Sequence[str | int]) -> Node | None:
    """Return the node under these keys, or None if podfit cannot know whether there is one."""
    for key in keys:
        if isinstance(key, int):
            node = node.items[key] if key < len(node.items) else node[OTHER_KEYS]
        elif key not in node and OTHER_KEYS in node:
            return None
        else:
            node = node[key]
    return node


def _unknown_field(code: str, parameters: Node) -> str:
    """Return a field that the code reads and podfit does not know. Logic would hide that it is unknown."""
    fields = [written[1:] for written in re.findall(rf"(?<![\w)]){_FIELDS}", code)]
    if _WHOLE_DATA.search(code):
        fields += re.findall(r'"(\w+)"', code)
    values = ((name, _walk(parameters, name.split("."))) for name in fields)
    return next((name for name, value in values if value is None or first_unfilled(value)), "")
