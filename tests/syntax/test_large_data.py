"""A data file that is over a limit is skipped. A manifest that is over one is an error."""

from functools import partial
from io import BytesIO

import pytest

from podfit.files import storage
from podfit.model.errors import InputError
from podfit.model.observation import Skipped, Unparsable
from podfit.syntax import parse
from podfit.syntax.builder import ParseBudget
from podfit.syntax.limits import MAX_DEPTH, MAX_FILE_BYTES
from podfit.syntax.resource import NotAManifestError, read_manifests
from podfit.syntax.text import TextFile

# BULK stands for the value that takes the file over a limit.
DATA = [
    '{"definitions": {"Pod": {"apiVersion": {"type": "string"}, "kind": {"type": "string"}}}, "a": BULK}',
    '[{"note": "} \\" }", "object": {"apiVersion": "v1", "kind": "Pod"}, "a": BULK}]',
    '{"a": BULK}\n{"object": {"apiVersion": "v1", "kind": "Pod"}}',
    '{"apiVersion": "v1", "a": BULK, "b": {"kind": "Pod"}}',
    "{a: BULK, b: '}', c: {apiVersion: v1, kind: Pod}}",
    "objects:\n- apiVersion: v1\n  kind: Pod\na: BULK",
    "- object:\n    apiVersion: v1\n    kind: Pod\n  a: BULK",
    "apiVersion: v1\nentries:\n  chart:\n  - kind: Pod\n    a: BULK",
]
MANIFESTS = [
    '{"apiVersion": "v1", "items": BULK, "kind": "List"}',
    '{"a": BULK, "note": "{", "kind"\n: "Pod", "apiVersion": "v1"}',
    '[\n{"a": BULK},\n{"apiVersion": "v1", "kind": "Pod"}]',
    "--- {a: BULK, b: it's, apiVersion: v1, kind: Pod}",
    "a: BULK\napiVersion: v1\nkind: Pod",
    "# A comment\r---\r  a: BULK\r  'apiVersion': v1\r  kind: Pod",
    "--- !!map\n\napiVersion: v1\nkind: Pod\na: BULK",
    "- a: BULK\n- apiVersion: v1\n  kind: Pod",
    "a: BULK\n\ufeffapiVersion: v1\nkind: Pod",
]


@pytest.fixture(params=["depth", "values", "documents"])
def observe(request, monkeypatch):
    """Return a function that reads a text once it is over one of the limits."""
    bulk = "[" * MAX_DEPTH + "]" * MAX_DEPTH if request.param == "depth" else "[]"
    if request.param == "values":
        monkeypatch.setattr(parse, "ParseBudget", partial(ParseBudget, nodes=2))
    if request.param == "documents":
        monkeypatch.setattr(parse, "MAX_DOCUMENTS", 0)
    return lambda text: read_manifests(TextFile("a", text.replace("BULK", bulk))).observations


@pytest.mark.parametrize("text", DATA)
def test_data_is_skipped(observe, text):
    assert observe(text) == [Skipped("a", "not a Kubernetes manifest", unrelated=True)]


@pytest.mark.parametrize("text", MANIFESTS)
def test_a_manifest_is_an_error(observe, text):
    assert [type(observation) for observation in observe(text)] == [Unparsable]


def error_class(text, encoding="utf-8"):
    with pytest.raises(InputError, match="over the limit") as raised:
        storage.read_stream(BytesIO(text.encode(encoding)), "a")
    return raised.type


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", DATA + MANIFESTS)
def test_too_many_lines(monkeypatch, text, encoding):
    monkeypatch.setattr(storage, "MAX_LINES", 10)
    expected = NotAManifestError if text in DATA else InputError
    assert error_class(text.replace("BULK", "[" + "\n" * 11 + "]"), encoding) is expected


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ('{"apiVersion": "v1", "items": ["', InputError),
        ("apiVersion: v1\ndata:\n  a: ", InputError),
        ('{"rows": [{"apiVersion": "v1", "kind": "Pod", "a": "', NotAManifestError),
        ('{"apiVersion": "2.0", "data": ["', NotAManifestError),
        ('["', NotAManifestError),
    ],
)
def test_too_many_bytes_where_the_kind_may_come_last(start, expected):
    assert error_class(start + "x" * MAX_FILE_BYTES) is expected
