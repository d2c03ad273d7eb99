"""Edits follow the style around them, and change nothing else."""

import json

import pytest

HEAD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
LINUX = "  containers: [{name: a, image: registry.example/linux:1}]\n"
ANY = LINUX.replace("linux", "any")
OS = "kubernetes.io/os"


def test_a_selector_goes_above_the_first_block_and_its_comment(bench):
    bench.assert_fix("""
         apiVersion: apps/v1
         kind: Deployment
         metadata: {name: shop}
         spec:
             template:
                 spec:
                     serviceAccountName: shop  # who
        +            nodeSelector:
        +                kubernetes.io/os: linux
                     # what
                     containers:
                       - name: shop
                         image: registry.example/linux:1
        """)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("nodeSelector:\n    a: b # c\n\n  # d", f"nodeSelector:\n    a: b # c\n    {OS}: linux\n\n  # d"),
        ("nodeSelector: {a: b} # c", f"nodeSelector: {{a: b, {OS}: linux}} # c"),
        ("nodeSelector: { a: b, }", f"nodeSelector: {{ a: b, {OS}: linux, }}"),
        ('nodeSelector: {"a": "b"}', f'nodeSelector: {{"a": "b", "{OS}": "linux"}}'),
        ("nodeSelector: {\n    a: b # c\n   }", f"nodeSelector: {{\n    {OS}: linux,\n    a: b # c\n   }}"),
        ("nodeSelector: {a: b # c\n   }", f"nodeSelector: {{{OS}: linux, a: b # c\n   }}"),
        ("nodeSelector: {} # c", f"nodeSelector: # c\n    {OS}: linux"),
        ("nodeSelector:", f"nodeSelector:\n    {OS}: linux"),
        ("nodeSelector: ~", f"nodeSelector:\n    {OS}: linux"),
        ("nodeSelector:\n    {}", f"nodeSelector:\n    {OS}: linux"),
        ("nodeSelector: &unused\n    a: b", f"nodeSelector: &unused\n    a: b\n    {OS}: linux"),
        ("nodeSelector:\n    a: >-\n      b", f"nodeSelector:\n    a: >-\n      b\n    {OS}: linux"),
        ("x: &x b\n  nodeSelector:\n    a: *x", f"x: &x b\n  nodeSelector:\n    a: *x\n    {OS}: linux"),
        (
            "x: &x {a: b}\n  nodeSelector:\n    <<: *x",
            f"x: &x {{a: b}}\n  nodeSelector:\n    <<: *x\n    {OS}: linux",
        ),
    ],
)
def test_an_existing_selector_is_extended(bench, before, after):
    assert bench.fixed(f"{HEAD}spec:\n  {before}\n{LINUX}") == f"{HEAD}spec:\n  {after}\n{LINUX}"


def test_a_file_with_no_last_line_end_gets_none(bench):
    text = f"{HEAD}spec:\n{LINUX}  nodeSelector:\n    a: b"
    assert bench.fixed(text) == f"{text}\n    {OS}: linux"


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_quoting_is_kept(bench, quote):
    text = f"{HEAD}spec:\n{ANY}  nodeSelector: {{{quote}beta.{OS}{quote}: linux}}  # c\n"
    assert bench.fixed(text) == text.replace("beta.", "")


@pytest.mark.parametrize("value", ["true", "2022", "1.10", "no"])
def test_a_value_that_must_be_a_string_gets_quotes(bench, value):
    text = f"{HEAD}spec:\n{ANY}  nodeSelector:\n    team: {value}\n"
    assert bench.fixed(text, unsafe=True) == text.replace(f"team: {value}", f'team: "{value}"')


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"\n    beta.{OS}: linux\n    {OS}: linux", f"\n    {OS}: linux"),
        (f"\n    {OS}: linux # a\n    beta.{OS}: linux", f"\n    {OS}: linux # a"),
        (f"\n    {OS}: linux\n    beta.{OS}: linux # a", f"\n    {OS}: linux\n    # a"),
        (f" {{beta.{OS}: linux, {OS}: linux}}", f" {{{OS}: linux}}"),
        (f" {{{OS}: linux, beta.{OS}: linux}}", f" {{{OS}: linux}}"),
        (f" {{\n    beta.{OS}: linux,\n    {OS}: linux\n   }}", f" {{\n    {OS}: linux\n   }}"),
        (f" {{\n    {OS}: linux,\n    beta.{OS}: linux\n   }}", f" {{\n    {OS}: linux\n   }}"),
    ],
)
def test_an_entry_is_removed(bench, before, after):
    start = f"{HEAD}spec:\n{ANY}  nodeSelector:"
    assert bench.fixed(f"{start}{before}\n") == f"{start}{after}\n"


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
@pytest.mark.parametrize("selector", [{}, {"nodeSelector": {}}, {"nodeSelector": {"a": "b"}}])
def test_json_stays_json(bench, indent, selector):
    spec = {**selector, "containers": [{"name": "a", "image": "registry.example/linux:1"}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec}
    text = bench.fixed(json.dumps(pod, indent=indent), path="app.json")
    spec["nodeSelector"] = {**spec.get("nodeSelector", {}), OS: "linux"}
    assert json.loads(text) == pod
    assert text == json.dumps(json.loads(text), indent=indent)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_line_ends_mark_and_encoding_are_kept(bench, ending, mark, encoding):
    def encoded(selector):
        return f"{mark}# café\n{HEAD}spec:\n{selector}{LINUX}".replace("\n", ending).encode(encoding)

    bench.write("app.yaml", encoded(""))
    assert bench.fix().rewrites["app.yaml"].new.data == encoded(f"  nodeSelector:\n    {OS}: linux\n")


def test_characters_beyond_the_basic_plane_do_not_shift_an_edit(bench):
    text = f"# \U0001f680\n{HEAD}spec:\n{ANY}  nodeSelector: {{a\U0001f680: b, beta.{OS}: linux}}\n"
    assert bench.fixed(text) == text.replace("beta.", "")


def test_bytes_that_could_not_be_decoded_are_not_lost(bench):
    def encoded(selector):
        text = f"\ufeff# \ud800\n{HEAD}spec:\n{selector}{LINUX}"
        return text.encode("utf-16-le", "surrogatepass")

    bench.write("app.yaml", encoded(""))
    assert bench.fix().rewrites["app.yaml"].new.data == encoded(f"  nodeSelector:\n    {OS}: linux\n")


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        (f"  x: &x {{a: b}}\n  nodeSelector: *x\n{LINUX}", "missing-node-selector"),
        (f"  nodeSelector: &x {{a: b}}\n  x: *x\n{LINUX}", "missing-node-selector"),
        (f"  x: &x {{nodeSelector: {{a: b}}}}\n  <<: *x\n{LINUX}", "missing-node-selector"),
        (f"  x: &x {{beta.{OS}: linux}}\n  nodeSelector: {{<<: *x}}\n{ANY}", "deprecated-label"),
        (f"  x: &x Linux\n  nodeSelector: {{{OS}: *x}}\n{ANY}", "node-label"),
    ],
)
def test_nothing_is_edited_through_a_shared_anchor(bench, spec, rule):
    bench.assert_left_alone(f"{HEAD}spec:\n{spec}", rule)


def test_an_edit_that_would_change_a_block_scalar_is_not_made(bench):
    text = f"{HEAD}spec:\n{LINUX}  nodeSelector:\n    a: |\n      b"
    bench.assert_left_alone(text, "missing-node-selector")


def test_an_edit_that_would_uncover_a_duplicate_key_is_not_made(bench):
    text = f"{HEAD}spec:\n{ANY}  nodeSelector: {{beta.{OS}: windows, {OS}: linux, beta.{OS}: linux}}\n"
    bench.assert_left_alone(text, "deprecated-label")


def test_a_broken_document_does_not_hold_up_its_neighbours(bench):
    broken = "---\napiVersion: v1\nkind: Pod\nspec: [\n---\n"
    fixed = bench.fixed(f"{broken}{HEAD}spec:\n{LINUX}")
    assert fixed == f"{broken}{HEAD}spec:\n  nodeSelector:\n    {OS}: linux\n{LINUX}"
