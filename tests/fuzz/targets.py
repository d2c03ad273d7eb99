"""Fuzz targets. Each takes bytes, and raises if the code crashes or breaks a promise."""

import json
from contextlib import suppress
from unittest.mock import patch

from podfit.config.pools import parse_platform, parse_runtime, parse_taint
from podfit.model.platform import ARCHITECTURES
from podfit.model.reference import parse_reference
from podfit.model.span import Span
from podfit.model.version import format_version, parse_version
from podfit.oci.headers import architecture_of
from podfit.syntax import parsers
from podfit.syntax.embedded import embedded
from podfit.syntax.limits import MAX_VALUE_CHARACTERS
from podfit.syntax.parse import parse_documents
from podfit.syntax.resource import read_manifests
from podfit.syntax.text import TextFile
from podfit.syntax.transform import build
from podfit.syntax.tree import Scalar, nothing
from podfit.workloads.argo import conditions, loops, tags
from podfit.workloads.tekton import matrix, variables, when

_PLACE = nothing(Span("a"))


def _text(data):
    return data.decode("utf-8", "replace")


def reference(data):
    try:
        ref = parse_reference(_text(data))
    except ValueError:
        return
    assert parse_reference(str(ref)) == ref
    assert ref.upstream({ref.host: ref.host}) == ref


def platform(data):
    text = _text(data)
    for parser in (parse_taint, parse_runtime):
        with suppress(ValueError):
            parser(text)
    if version := parse_version(text):
        assert parse_version(format_version(version)) == version
    try:
        found = parse_platform(text)
    except ValueError:
        return
    assert found.normalised() == found
    assert parse_platform(str(found)) == found


def argo(data):
    text, first, second, *_ = (build(part, _PLACE) for part in [*_text(data).split("\n"), "", ""])
    scope = tags.TagScope({"workflow.parameters.g": first}, {"inputs.parameters.a": second, "item": _PLACE})
    assert len(scope.fill(text).text) <= MAX_VALUE_CHARACTERS
    assert tags.TagScope({}).fill(text).text == text.text
    scope.fill_and_parse(text)
    sequence = {"withSequence": {"start": first, "count": "2", "format": second}}
    for step in ({"withParam": text}, sequence):
        list(loops.iterations(build(step, _PLACE), scope))
    condition = scope.fill_condition(text)
    with suppress(ValueError):
        assert conditions.evaluate(condition) in (True, False, None)


def tekton(data):
    text, first, second, *_ = (build(part, _PLACE) for part in [*_text(data).split("\n"), "", ""])
    given = build({"a": first, "list": [first, second], "map": {"k": second}, "late": None}, _PLACE)
    scope = variables.VariableScope(given.entries, {"workspaces.w.path": second})
    assert variables.VariableScope().fill(text).text == text.text
    for node in (text, build([text, [text]], _PLACE), build({text.text: text}, _PLACE)):
        json.dumps(scope.fill(node).plain())
    task = {"when": [{"input": text, "operator": "in", "values": [first, text]}, {"cel": text}]}
    for test in when.read_when(build(task, _PLACE), scope):
        assert test.outcome({}) in (True, False, None)
    axes = {
        "params": [{"name": "p", "value": text}],
        "include": [{"params": [{"name": "p", "value": first}]}],
    }
    assert len(matrix.matrix_combinations(build(axes, _PLACE), scope, 2)) <= 2


def header(data):
    assert architecture_of(data) in ("", "ppc", "s390", *ARCHITECTURES)


def tree(data):
    file = TextFile.decode("a", data)
    assert file.data == data
    read_manifests(TextFile("a", f"apiVersion: argoproj.io/v1\nkind: A\n{file.text}"))
    documents = list(parse_documents(file.text, file))
    for document in documents:
        if document.error:
            assert document.start <= document.error.offset <= document.end
        _check_spans(document.root, file.text)
    with suppress(ValueError, RecursionError):
        if file.text.startswith('{"') and isinstance(json.loads(file.text), dict):
            assert [document.error for document in documents] == [None]


def pure_tree(data):
    with patch.object(parsers, "CParser", None):
        tree(data)


def _check_spans(node, text):
    assert 0 <= node.start <= node.end <= len(text)
    if isinstance(node, Scalar):
        written = text[node.start : node.end]
        if not node.quoted and node.text.isalnum() and "!" not in text:
            assert written == node.text
        if ": " in node.text:
            assert all(one.span.path == "a" for one in embedded(node).entries.values())
    for child in (*node.items, *node.keys.values(), *node.entries.values()):
        _check_spans(child, text)


_TREES = [
    b"a: &x {b: c:d, <<: [{e: 'f'}]}\n---\n- !!str 1\n- |\n  g: h\n- \"\\u00e9\\'\"\n...\n",
    b"%YAML 1.2\n---\na: &a [1]\nb: *a\nc: {{ d }}\n? e\n: >-\n f\n",
    b'{"a": [1, null, "\\ud83d\\ude00"]}{"b": {}}',
    "\ufeffa: é\r\n".encode("utf-16-le"),
    b"{% if a %}\nb: {{inputs.parameters.c}} # d\n${E}\n",
]
# Each target, with inputs to start from.
TARGETS = {
    reference: [b"a", b"localhost:5000/a/b_c:1@sha256:" + b"0" * 64, b"[::1]:5/a", b"index.docker.io/a"],
    platform: [b"linux/arm64/v8", b"windows/amd64:10.0.17763.1", b"a=b:NoSchedule", b"k3s@v1.2.3-a"],
    argo: [
        b"{{inputs.parameters.a}} == 1 && !(b in (a, 'c')) || a =~ 'a.*'\n1\n%02d",
        b"{{=inputs.parameters['a'] != 'x' and true}}\n{{item}}\nb",
        b'[{"a": "{{workflow.parameters.{{inputs.parameters.a}}}}"}]\n-1\ng',
    ],
    tekton: [
        b"$(params.list[*])\n$(params.a)\nb",
        b"$(params['map'].k) $(params.map.k) $(params.list[1]) $(workspaces.w.path)\na\nb",
    ],
    header: [
        b"\x7fELF\2\1" + bytes(10) + b"\2\0\x3e\0",
        b"MZ" + bytes(58) + b"\x40\0\0\0PE\0\0\x64\x86" + bytes(18) + b"\x0b\1" + bytes(240),
    ],
    tree: _TREES,
    pure_tree: _TREES,
}
