"""Rewrites the calls of helmfile's own template functions into code that helm can run."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping

from podfit.apps.helmfile.gaps import placeholder
from podfit.render.helm.templates import rewritten

# A template asks the project through these functions. It fails with this word if it lacks an answer.
FILE_FUNCTIONS = ("readFile", "readDir", "readDirEntries", "isFile", "isDir")
_NEEDS = "podfit-needs"
# This gives the kind of placeholder for each function whose result cannot be known.
_UNKNOWN_RESULTS = {
    "env": "env",
    "requiredEnv": "env",
    "expandenv": "env",
    "exec": "exec",
    "envExec": "exec",
    "fetchSecretValue": "secret",
}
_DEFINED = ("get", "getOrNil", "setValueAtPath", "fromYaml", "tpl", *FILE_FUNCTIONS)
_NAMES = "|".join((*_UNKNOWN_RESULTS, *_DEFINED, "toYaml", "sprigGet", "expandSecretRefs"))
_TOKEN = re.compile(
    r""""(?:[^"\\\n]|\\.|(?!))*+"|`[^`]*+`|'(?:[^'\\]|\\.)'|[()|]|(?:\s-)?\}\}\Z"""
    rf"""|(?<![\w.$])(?P<function>{_NAMES})\b(?=\s+["`](?P<argument>[^"`\\\n]*)["`]|)"""
)
_WHOLE_ACTION = r"\A\{\{(?!-?\s*/\*)(?s:.*)"
# An action with one of these words expects that a variable may be unset.
_ALLOWS_UNSET = re.compile(r"(?<![\w.$\"])(?:default|coalesce|if|with|or|empty|eq|ne|ternary)\b")

# Each definition is given a dict with the `arguments` and the `folder`, and puts its `result` there.
_DEFINITIONS = """
{{- define "helmfile.lookup" }}
  {{- $value := list (last .arguments) }}
  {{- range compact (splitList "." (first .arguments)) }}
    {{- if and $value (kindIs "map" (first $value)) }}{{ $value = pluck . (first $value) }}
    {{- else }}{{ $value = list }}{{ end }}
  {{- end }}
  {{- $_ := set . "values" $value }}
{{- end }}
{{- define "helmfile.get" }}
  {{- include "helmfile.lookup" . }}
  {{- $values := concat .values (initial (rest .arguments)) }}
  {{- if not $values }}{{ fail (printf "%s has no value" (first .arguments)) }}{{ end }}
  {{- $_ := set . "result" (first $values) }}
{{- end }}
{{- define "helmfile.getOrNil" }}
  {{- include "helmfile.lookup" . }}{{ $_ := set . "result" (first .values) }}
{{- end }}
{{- define "helmfile.setValueAtPath" }}
  {{- $keys := splitList "." (first .arguments) }}{{ $parent := last .arguments }}
  {{- range initial $keys }}{{ $parent = get $parent . }}{{ end }}
  {{- $_ := set $parent (last $keys) (index .arguments 1) }}{{ $_ := set . "result" (last .arguments) }}
{{- end }}
{{- define "helmfile.fromYaml" }}
  {{- $result := fromYaml (first .arguments) }}
  {{- if hasKey $result "Error" }}
    {{- $result = fromYaml (printf "value:%s" (nindent 2 (first .arguments))) }}
    {{- if hasKey $result "Error" }}{{ fail $result.Error }}{{ end }}
    {{- $result = $result.value }}
  {{- end }}
  {{- $_ := set . "result" $result }}
{{- end }}
{{- define "helmfile.tpl" }}
  {{- $answers := include "helmfile.answers" . | b64dec | fromJson }}
  {{- $code := get $answers (printf "tpl\\n%s" (first .arguments)) }}
  {{- $_ := set . "result" (tpl ($code | default (first .arguments)) (last .arguments)) }}
{{- end }}
{{- define "helmfile.ask" }}
  {{- $answers := include "helmfile.answers" . | b64dec | fromJson }}
  {{- $question := printf "%s\\n%s\\n%s" .function .folder (first .arguments) }}
  {{- if not (hasKey $answers $question) }}{{ fail (printf "NEEDS %s" (b64enc $question)) }}{{ end }}
  {{- $_ := set . "result" (get $answers $question) }}
{{- end }}
""".replace("NEEDS", _NEEDS)

# This holds the function, the folder where its path starts, and the path. For `tpl` it holds the text.
Question = tuple[str, ...]


def definitions(answers: Mapping[Question, object]) -> str:
    """Return the named templates that rewritten code calls."""
    table = json.dumps({"\n".join(question): answer for question, answer in sorted(answers.items())})
    encoded = base64.b64encode(table.encode()).decode()
    return f'{_DEFINITIONS}{{{{ define "helmfile.answers" }}}}{encoded}{{{{ end }}}}'


def unanswered_question(failure: str) -> Question | None:
    """Return the question that a template has failed on, if that is why it failed."""
    match = re.search(rf"{_NEEDS} ((?:[A-Za-z0-9+/=]{{4}})+)", failure)
    parts = base64.b64decode(match[1]).decode("utf-8", "replace").split("\n", 2) if match else []
    return tuple(parts) if len(parts) == 3 and parts[0] in FILE_FUNCTIONS else None


def for_helm(text: str, folder: str, variables: Mapping[str, str]) -> str:
    """Return the template with helmfile's functions replaced. Its paths start at `folder`."""
    return map_actions(text, lambda action: _rewritten_action(action, folder, variables))


def map_actions(text: str, change: Callable[[str], str]) -> str:
    """Pass each action that is no comment, with its braces, through `change`."""
    return rewritten(text, _WHOLE_ACTION, change)


def actions(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of each action that is no comment."""
    texts: list[str] = []

    def note(action: str) -> str:
        texts.append(action)
        return action

    map_actions(text, note)
    end = 0
    for action in texts:
        start = text.index(action, end)
        end = start + len(action)
        yield start, action


def calls(action: str) -> list[tuple[str, str]]:
    """Return each of helmfile's functions that the action calls, with its first argument if that is text."""
    matches = (match for match in _TOKEN.finditer(action) if match["function"])
    return [(match["function"], match["argument"] or "") for match in matches]


def unknown_calls(action: str, variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the kind and the name of the placeholder for each call whose result cannot be known."""
    for function, argument in calls(action):
        kind = _UNKNOWN_RESULTS.get(function)
        if kind and not (kind == "env" and argument in variables):
            yield kind, argument if kind == "env" else ""


def _rewritten_action(action: str, folder: str, variables: Mapping[str, str]) -> str:
    """Make a `list` of each call's arguments, and pipe that into the code for the function.

    In this way it does not matter whether the last argument is written out or comes through a pipe.
    """
    # For each open parenthesis, this holds the code that is due where the current command ends.
    endings = [""]

    def rewritten_token(token: re.Match[str]) -> str:
        text = token[0]
        if token["function"] == "sprigGet":
            return "get"
        if token["function"]:
            endings[-1] = f" | {_code(text, token['argument'] or '', action, folder, variables)} "
            return "list"
        if text == "(":
            endings.append("")
        elif text[0] not in "\"`'":
            text, endings[-1] = endings[-1] + text, ""
            if token[0] == ")" and len(endings) > 1:
                endings.pop()
        return text

    return _TOKEN.sub(rewritten_token, action)


def _code(function: str, argument: str, action: str, folder: str, variables: Mapping[str, str]) -> str:
    if function == "toYaml":
        # helm's toYaml drops the last line break, and helmfile's keeps it.
        return 'first | toYaml | printf "%s\\n"'
    if function == "expandSecretRefs":
        return "first"
    if function in _DEFINED:
        # `include` can only return text, so the result is passed back in the dict.
        name = "ask" if function in FILE_FUNCTIONS else function
        call = f'($call := dict "function" "{function}" "folder" {json.dumps(folder, ensure_ascii=False)})'
        result = 'list $call | first | pluck "result" | first'
        return f'set {call} "arguments" | include "helmfile.{name}" | {result}'
    kind = _UNKNOWN_RESULTS[function]
    if kind == "env" and argument in variables:
        result = variables[argument]
    elif function == "env" and _ALLOWS_UNSET.search(action):
        result = ""
    else:
        result = placeholder(kind, argument if kind == "env" else "")
    return f"list {json.dumps(result, ensure_ascii=False)} | first"
