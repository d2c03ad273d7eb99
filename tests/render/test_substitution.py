"""Flux's envsubst. The expected values follow envsubst/funcs.go of fluxcd/pkg."""

import pytest

from podfit.model.span import Span
from podfit.render.substitution import Substitution
from podfit.syntax.transform import build
from podfit.syntax.tree import nothing

VALUES = {"a": "abc", "A": "ABC", "empty": "", "path": "x/y/z.tar.gz", "passed": "${far}", "hidden": None}


def nodes(values):
    return build(values, nothing(Span("vars.yaml"))).entries


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${a} $a $${a} $$$$ $", "abc $a ${a} $$ $"),
        ("${a:=d} ${empty:=d} ${unset:-d} ${unset=d} ${unset:+d} ${unset:=}", "abc d d d d "),
        ("${unset:=${a}-${unset:=d}}", "abc-d"),
        ("${a^} ${a^^} ${A,} ${A,,} ${#a}", "Abc ABC aBC abc 3"),
        ("${a:1} ${a:1:1} ${a: -1} ${a:9}", "bc b abc "),
        ("${path#*/} ${path##*/} ${path%.*} ${path%%.*}", "y/z.tar.gz z.tar.gz x/y/z.tar x/y/z"),
        (r"${path/\//-} ${path//\//-} ${a/#a/x} ${a/%c/x} ${a/b/}", "x-y/z.tar.gz x-y-z.tar.gz xbc abx ac"),
        ("${unset} ${hidden:=d} ${passed:=d} ${passed^^}", "${unset} ${hidden} ${far} ${passed}"),
        ("${} ${a.b} ${a} ${a:=", "${} ${a.b} abc ${a:="),
    ],
)
def test_an_expression(text, expected):
    assert Substitution(nodes(VALUES)).fill(text) == expected


def test_no_default_is_used_while_an_object_cannot_be_read():
    substitution = Substitution(nodes(VALUES), is_complete=False, fallbacks=nodes({"env": "prod", "a": "no"}))
    assert substitution.fill("${a} ${x:=d} ${env:=dev} ${empty:=d}") == "abc ${x} prod d"


def test_deep_nesting_ends():
    text = "${x:=" * 5_000 + "}" * 5_000
    assert Substitution(nodes(VALUES)).fill(text).startswith("${x:=")


@pytest.mark.parametrize("place", ["labels", "annotations"])
def test_an_object_may_switch_substitution_off(place):
    exempt = f"metadata:\n  {place}:\n    kustomize.toolkit.fluxcd.io/substitute: disabled\nkey: ${{a}}\n"
    assert Substitution(nodes(VALUES)).apply(f"{exempt}---\nkey: ${{a}}\n") == f"{exempt}---\nkey: abc\n"


def test_origins_name_the_variables_that_are_set():
    value = build("$${A}/${unset:=${a}}:${hidden}", nothing(Span("pod.yaml")))
    assert [label.message for label in Substitution(nodes(VALUES)).origins(value)] == ["a is set here"]
