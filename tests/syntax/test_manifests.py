"""Which files and documents are objects, which are skipped, and which are broken."""

import pytest

from podfit.model.observation import Skipped
from podfit.syntax.resource import read_manifests
from podfit.syntax.text import TextFile

pytestmark = pytest.mark.usefixtures("either_parser")

POD = "apiVersion: v1\nkind: Pod\n"
ARGO = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\n"
TEMPLATE, UNRELATED = "a template", "not a Kubernetes manifest"
UNTYPED = "a document with no valid apiVersion or kind"


def read(text):
    """Return the kinds of the objects, then the reason of each skip and the line of each fault."""
    contents = read_manifests(TextFile("a.yaml", text))
    said = (note.reason if isinstance(note, Skipped) else note.span.line for note in contents.observations)
    return [*(resource.kind for resource in contents.resources), *said]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: A}, 1, null]", ["A"]),
        (
            "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: PodList, items: [{}, {}]}]",
            ["Pod"] * 2,
        ),
        ('[{"apiVersion": "v1", "kind": "A"}, {"apiVersion": "v1", "kind": "B"}]', ["A", "B"]),
        ('{"apiVersion"\n: "v1", "kind"\n: "A"}', ["A"]),
        ("apiVersion: a/v1\nkind: AllowList\nspec: {}", ["AllowList"]),
        (f"apiVersion: a/v1\nkind: CustomResourceDefinition\n---\n{POD}", ["Pod"]),
        (f"apiVersion: a/v1\nkind: CustomResourceDefinition\n{POD}", ["Pod"]),
        ("apiVersion: a/v1\nkind: CustomResourceDefinitionSet\n", ["CustomResourceDefinitionSet"]),
        (f"{POD}image: {{{{ image }}}}", ["Pod"]),
        (f"{POD}---\nkind: Job", ["Pod", UNTYPED]),
        ("apiVersion: v1\nkind: pod", ["pod", UNTYPED]),
        (f"{POD}---\n{POD}a: [", ["Pod", 6]),
        (f"{POD}---\n{POD}{{{{- end }}}}", ["Pod", TEMPLATE]),
        ("", [UNRELATED]),
        ("a: [", [UNRELATED]),
        ("- k8s: {apiVersion: v1, kind: Pod}", [UNRELATED]),
        ("# apiVersion: v1\n# kind: Pod\na: [", [UNRELATED]),
        ('{// snippets\n"body": ["apiVersion: v1", "kind: Pod"]\n"b": 1}', [UNRELATED]),
        ('{\n// Azure: x\n"apiVersion": "2023-01-01",\n"kind": "StorageV2"\n}', [UNRELATED]),
    ],
)
def test_what_a_file_holds(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "body",
    [
        "a: {{ .Values.a }}",
        'a: {{ include "a" . }}',
        "a:\n  {{- toYaml .a | nindent 2 }}\n  b: c",
        'a: "{{ .Values.a | default "{}" }}"',
        "{{ if .A }}\na: b\n{{ end }}",
        "a: |\n  b\n{{ .Script | indent 2 }}\nc: d",
        "a: {{ labels }}\n  b: c",
        "{% if a %}\na: b\n{% endif %}",
        "{# a: note #}\na: b",
        "<% if a %>\na: b\n<% end %>",
        "%{ if a }\na: b\n%{ endif }",
        "a: b\n${EXTRA}\n# one\n# two\n# three\n# four\nc: d",
        "a:\n  b: c\n  $EXTRA\nd: e",
        "a: b\n__EXTRA__\nc: d",
        "a: [${A}, b]",
        "a: @IMAGE@",
        "a: %IMAGE%",
        "a: %%IMAGE%%",
        '#@ load("@ytt:data", "data")\na: #@ data.values.a',
    ],
)
def test_a_template_is_skipped(body, line_end):
    assert read((POD + body).replace("\n", line_end)) == [TEMPLATE]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("head", "body", "line"),
    [
        (ARGO, 'a: "{{inputs.parameters.a}}"\n  b: "{{item}}"', 4),
        (ARGO, "a: '{{workflow.name}}\nb: c", 3),
        (ARGO, 'a: "{{workflow.name}}\nb: c', 3),
        (ARGO, "a:\n  - source: |\n      {{inputs.parameters.a}}\n      ${B}\n   c: d", 7),
        (ARGO, "a: echo {{inputs.parameters.a}}: b", 3),
        (ARGO, "a:\n  image: {{inputs.parameters.image}}", 4),
        (ARGO, "a: [b, {{workflow.name}}]", 3),
        (ARGO, "a: {{inputs.parameters.a}}:{{item}}", 3),
        (POD, "a:\n  - $(params.a)\n  - ${B}\n b: c", 6),
        (POD, "a: >-\n  {{ if $value }}{% x %}{{- end }}\nb: c: d", 5),
        (POD, "a: '{{ range $labels }}' # {% x %}\n\tb: c", 4),
        (POD, "a: Node {{ .a }} is\n  {{ $value }} full: b", 4),
        (POD, "a:\n\tb: Node {{ .a }}", 4),
        (POD, "<<<<<<< ours\na: b\n=======\na: c\n>>>>>>> theirs", 3),
    ],
)
def test_a_broken_manifest_is_reported(head, body, line, line_end):
    assert read((head + body).replace("\n", line_end)) == [line]


def test_a_limit_is_not_excused_by_template_syntax():
    assert read(POD + "a: " + "[" * 300 + "\n{{ .Values.a }}") == [3]
