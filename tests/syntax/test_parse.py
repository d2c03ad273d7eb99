"""Text to trees: values, spans, documents and faults."""

import json
import socket
import subprocess

import pytest

from podfit.model.errors import InputError
from podfit.syntax.embedded import embedded
from podfit.syntax.parse import parse_documents, parse_file
from podfit.syntax.text import TextFile
from support import require

pytestmark = pytest.mark.usefixtures("either_parser")

# What follows `s: `, and its value.
AS_KUBECTL_READS = [
    ("{image: nginx:1.2, a: [--url=http://x, b:]}", {"image": "nginx:1.2", "a": ["--url=http://x", "b:"]}),
    ("[a':b]", ["a':b"]),
    ('{"a":1, b: c:d}', {"a": 1, "b": "c:d"}),
    ("\ta\t", "a"),
    ("|\n  a\tb\n  %YAML 1.2", "a\tb\n%YAML 1.2\n"),
    ("""["it\\'s", 'a\\', "\\\\'"]""", ["it's", "a\\", "\\'"]),
    ("[y, on, No, ~, '', 1809, 10.0, 1e3, 1_000]", [True, True, False, None, "", 1809, 10.0, 1000, 1000]),
    ("[10.0.17763, 12:30, 2024-01-01, '1', -.nan]", ["10.0.17763", "12:30", "2024-01-01", "1", "-.nan"]),
    ('[!!str 1, !foo 1, !!int "1", !!null "", !!bool "true"]', ["1", "1", 1, None, True]),
    ("{a: 1, a: 2}", {"a": 2}),
    ("[&a 1, *a, &a 2, *a]", [1, 1, 2, 2]),
    ("{a: 1, <<: {a: 2, b: 2}, b: 3}", {"a": 2, "b": 3}),
    ("{<<: [{a: 1}, {a: 2, b: 2}]}", {"a": 1, "b": 2}),
    ('{"<<": {a: 1}}', {"<<": {"a": 1}}),
    ("r/{{x}}:$(params.y)", "r/{{x}}:$(params.y)"),
]


def documents(text):
    return list(parse_documents(text, TextFile("a.yaml", text)))


def root(text):
    return parse_file(TextFile("a.yaml", text))


@pytest.mark.parametrize(("written", "value"), AS_KUBECTL_READS)
def test_values(written, value):
    assert root(f"s: {written}\n")["s"].plain() == value


@pytest.mark.parametrize("either_parser", ["C"], indirect=True)
def test_kubectl_reads_those_values_too(tmp_path):
    head = "---\napiVersion: v1\nkind: A\nmetadata: {name: a}\ns: "
    (tmp_path / "config").touch()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = [
            f"--kubeconfig={tmp_path / 'config'}",
            f"--server=http://127.0.0.1:{unused.getsockname()[1]}",
        ]
        printed = subprocess.run(
            [require("kubectl"), *nowhere, "label", "--local", "-f", "-", "a=b", "-o", "json"],
            input="".join(f"{head}{written}\n" for written, _ in AS_KUBECTL_READS),
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    assert [one.root["s"].plain() for one in documents(printed)] == [value for _, value in AS_KUBECTL_READS]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("a: b # c", (1, 4, 1, 5)),
        ("é😀: x\na:   'b c'", (2, 6, 2, 11)),
        ("{😀: x:y, a: b:c}", (1, 13, 1, 16)),
        ('x: "\u2028\x85"\na: b', (2, 4, 2, 5)),
        ("a: &x !!str b", (1, 13, 1, 14)),
        ("a: &x # why\n  b", (2, 3, 2, 4)),
        ("x: &x b\na: *x", (1, 7, 1, 8)),
        ("x: &x {a: b}\n<<: *x", (1, 11, 1, 12)),
        ("a: |\n  b\n  c\n\n# d\ne: f", (1, 4, 3, 4)),
        ("a:\n  - b\n  - c\n# d\ne: f", (2, 3, 3, 6)),
        ("a:\n  b: &x 1\n  c: *x\n# d\ne: f", (2, 3, 3, 8)),
        ("a: [b: c ] ", (1, 4, 1, 11)),
        ("a:\n\n# c\nb: c", (1, 3, 1, 3)),
        ("a: {{ b }}:{{ c }}", (1, 4, 1, 19)),
        ("%YAML 1.2\n# c\n---\na: b\n...\n", (4, 4, 4, 5)),
        ('{\n\t"x": "\\ud83d\\ude00",\n\t"a"\n\t:\t[1]\n}', (4, 4, 4, 7)),
    ],
)
def test_spans(text, place, line_end):
    span = root(text.replace("\n", line_end))["a"].span
    assert (span.line, span.column, span.end_line, span.end_column) == place


@pytest.mark.parametrize(
    "text",
    [
        "---\na: 1\n---\n---\n# empty\n--- # c\na: 2\n---",
        "a: 1\r---\ra: 2",
        "a: 1\n---#c\na: 2",
        "--- {a: 1}\n--- {a: 2}",
        "a: 1\n...\na: 2\n...",
        "...\na: 1\n... # c\n...\n%YAML 1.1\n---\na: 2",
        "a: 1\n\ufeff---\na: 2",
        "a: 1\r\n---\r\n\ufeffa: 2",
        "a: 1\nb: |\n  ---\n  ...\n---\na: 2",
        '{"a": 1, "b": "}{"}\n{"a": 2}',
        '{"a": 1}\n---\n{"a": 2}',
    ],
)
def test_several_documents(text):
    assert [(one.error, one.root["a"].plain()) for one in documents(text)] == [(None, 1), (None, 2)]


@pytest.mark.parametrize("value", ["😀", "\x7f\u2028", "a/b", {"k" * 2000: None}])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_that_is_not_yaml(value, ensure_ascii):
    text = json.dumps({"a": value}, ensure_ascii=ensure_ascii, indent="\t").replace("/", "\\/")
    assert root(text)["a"].plain() == value


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a:\n\tb: c", 2, "a tab cannot indent"),
        ('a: b\nc: "d\ne: f\n', 2, "quoted scalar"),
        ("a: b\nc\n\n# d\ne: f", 2, "expected ':'"),
        ("é: b\nc: \x01", 2, "U+0001"),
        ("a:\n  b:\xa0c\n  d: e", 2, "a no-break space"),
        ("```yaml\na: b\n```", 1, "code fence"),
        ("a: b\n// c\nd: e", 2, "a // comment"),
        ("a: b\n<<<<<<< ours\nc: d\n=======", 2, "merge conflict"),
        ("a: b\nc: *d", 2, "*d"),
        ("a: &a [*a]", 1, "*a"),
        ("a: b\n<<: c", 2, "<< takes a mapping"),
        ("a: b\n[c]: d", 2, "a key must be a string"),
        ('a: "\\UFFFFFFFF"', 1, "escape"),
        ('{"a": "\\ud83d\\ude00",\n"b": 1\n"c": 2}', 3, "','"),
    ],
)
def test_a_fault_has_its_line_and_hides_no_other_document(text, line, words):
    whole = f"x: &d 1\n---\n{text}\n---\nx: 2\n"
    first, broken, last = documents(whole)
    assert (first.root["x"].text, last.root["x"].text) == ("1", "2")
    assert TextFile("", whole).span(broken.error.offset, broken.error.offset).line == line + 2
    assert words in broken.error.reason


def test_a_broken_object_in_a_json_stream_hides_no_other():
    found = documents('{"a": 1}{"a": 2 "b": 3}{"a": 4}')
    assert [(bool(one.error), one.root["a"].text) for one in found] == [
        (False, "1"),
        (True, ""),
        (False, "4"),
    ]


def test_a_config_is_one_document():
    with pytest.raises(InputError, match=r"a\.yaml:3:1: expected one document"):
        root("a: 1\n---\nb: 2")


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("p: |\n  x: 1\n  a: bb\n", (3, 6)),
        ("p: |\r\n  x: 1\r\n  a: bb\r\n", (3, 6)),
        ("""p: '{"x": "bb", "a": "bb"}'""", (1, 22)),
    ],
)
def test_yaml_in_a_string_points_into_the_file(text, place):
    span = embedded(root(text)["p"])["a"].span
    assert (span.line, span.column) == place


@pytest.mark.parametrize("length", [4, 40])
def test_the_first_item_of_a_name_is_found_in_a_list_of_any_length(length):
    text = "".join(f"- {{name: n{number // 2}, id: i{number}}}\n" for number in range(length))
    (document,) = parse_documents(text, TextFile("a", text))
    assert document.root.named("n1")["id"].text == "i2"
    assert document.root.named("i3", key="id")["name"].text == "n1"
    assert not document.root.named("missing")
