"""Each limit lets the largest input through and refuses the next. benchmarks/limits.py shows the cost."""

from functools import partial
from io import BytesIO

import pytest

from podfit.files.files import Files
from podfit.files.storage import read_stream
from podfit.model.errors import InputError
from podfit.syntax import parse, parsers
from podfit.syntax.builder import ParseBudget
from podfit.syntax.limits import (
    MAX_DEPTH,
    MAX_DOCUMENTS,
    MAX_FILE_BYTES,
    MAX_LINES,
    MAX_SLOW_PARSE_CHARACTERS,
)
from podfit.syntax.text import TextFile


def faults(text):
    return [
        document.error and document.error.reason
        for document in parse.parse_documents(text, TextFile("a", text))
    ]


def nested(depth, inner="a"):
    return "[" * depth + inner + "]" * depth


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    "make",
    [
        nested,
        lambda depth: "- " * depth + "a",
        lambda depth: '{"a":' * depth + "1" + "}" * depth,
        lambda depth: f"- &a {nested(100)}\n- {nested(depth - 101, '*a')}",
    ],
)
def test_nesting(make):
    assert faults(make(MAX_DEPTH)) == [None]
    for depth in (MAX_DEPTH + 1, 100_000):
        assert faults(make(depth)) == ["nesting is over the limit of 200 levels"]


@pytest.mark.parametrize("level", ["[{}]", "{{<<: [{}]}}"])
def test_a_bomb_costs_only_its_own_document(level):
    levels = (f"a{n + 1}: &a{n + 1} {level.format(f'*a{n},' * 9)}\n" for n in range(20))
    bomb = "a0: &a0 {a: b}\n" + "".join(levels)
    assert faults(f"{bomb}---\na: b") == [
        "aliases expand the document past the limit of 100 times its size",
        None,
    ]


def test_heavy_but_honest_use_of_an_anchor_passes():
    defaults = "".join(f"  key{n}: value\n" for n in range(100))
    assert faults(f"a: &a\n{defaults}b:\n" + "- {name: a, <<: *a}\n" * 1000) == [None]


def test_aliases_to_long_text():
    text = f"a: &a [{'x' * (MAX_FILE_BYTES // 100)}]\nb: &b [{'*a,' * 9}]\nc: [{'*b,' * 9}]\n"
    assert faults(f"{text}---\n{text}") == [None, "aliases expand the file past the limit of 32 MiB"]


@pytest.mark.parametrize("document", ["[a, b, c]", "[a, b, c, "])
def test_values_are_counted_over_the_file_and_the_rest_is_not_read(monkeypatch, document):
    monkeypatch.setattr(parse, "ParseBudget", partial(ParseBudget, nodes=8))
    reasons = faults(f"--- {document}\n" * 9)
    assert ["over the limit" in (reason or "") for reason in reasons] == [False, False, True]


def test_documents():
    assert len(parse.split_documents("---\n" * MAX_DOCUMENTS)) == MAX_DOCUMENTS
    assert faults("--- a\n" * (MAX_DOCUMENTS + 1)) == ["the file is over the limit of 50,000 documents"]


def test_only_a_small_file_gets_the_pure_parser():
    padding = "#" * MAX_SLOW_PARSE_CHARACTERS
    assert faults("[a':b]") == [None]
    assert "this value needs quotes" in faults(f"[a':b]\n---\n{padding}")[0]


def test_common_forms_never_need_the_pure_parser(monkeypatch):
    monkeypatch.setattr(parsers, "YAML", None)
    assert faults('{image: a:1}\n---\n{"a": "\\ud83d\\ude00"}') == [None, None]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_lines(ending):
    assert read_stream(BytesIO(ending * MAX_LINES), "a").text
    with pytest.raises(InputError, match="2,000,000 lines"):
        read_stream(BytesIO(ending * (MAX_LINES + 1)), "a")


def test_the_search_for_kinds_gets_past_comments_with_windows_line_ends(project):
    comments = "  # a\r\n" * 40
    project.write("a.yaml", f"a:\r\n  kind:\r\n{comments}  - b\r\nkind:\r\n{comments}  Task\r\n".encode())
    assert Files(project.root).kinds("a.yaml") == {"Task"}
