"""podfit.sources.json opens for ever, and a faulty one is refused at its line."""

import json
from pathlib import Path

import pytest

from podfit.files.source_lock import LOCK_NAME, _StoredLock, encode_lock, parse_lock, read_lock
from podfit.files.source_store import SourceStore
from podfit.model.errors import InputError
from podfit.model.source import Pin, chart_at
from podfit.syntax.text import TextFile
from snapshot.agreement import assert_agreement

# Users have committed files like this one. Never edit it; a new format gets a new sample.
VERSION_1 = Path(__file__).with_name("version-1.json").read_text()
LINES = VERSION_1.splitlines(keepends=True)
DIGEST = f'"digest": "sha256:{"2" * 64}", '


def parse(text):
    return parse_lock(TextFile(LOCK_NAME, text))


def test_version_1_opens_and_is_written_as_it_was():
    lock = parse(VERSION_1)
    assert lock[chart_at("https://charts.example", "web", "^2.0.0")].pin == Pin("2.1.0", f"sha256:{'2' * 64}")
    assert encode_lock(dict(reversed(lock.items()))).decode() == VERSION_1


def test_the_content_digest_of_version_1_stays_the_same(tmp_path):
    content = SourceStore(tmp_path).put("1" * 40, [("b/\u00e9.yaml", b"two"), ("a.yaml", b"one")])
    assert content == "sha256:a426a9d3407b7e81c1f2f92825cae688d9a0e889e1a9bfb5fcee3f499a5eac90"


def test_msgspec_agrees_with_the_schema_and_what_passes_opens_or_is_refused():
    for document in assert_agreement(_StoredLock, "sources", json.loads(VERSION_1)):
        try:
            assert len(parse(json.dumps(document))) == len(document["sources"])
        except InputError as error:
            assert "delete this entry" in error.message


def test_a_byte_order_mark_and_crlf_make_no_difference(project):
    project.write(LOCK_NAME, b"\xef\xbb\xbf" + VERSION_1.replace("\n", "\r\n").encode())
    assert read_lock(project.root) == parse(VERSION_1)


def test_a_line_that_a_merge_has_doubled_is_no_fault():
    assert parse(VERSION_1.replace(LINES[4], LINES[4] * 2)) == parse(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        (DIGEST, "", 5, 'needs a "digest"'),
        (DIGEST, f'{DIGEST}"commit": "{"1" * 40}", ', 5, 'has no "commit"'),
        (f'"commit": "{"1" * 40}", ', DIGEST, 4, 'needs a "commit"'),
        ('"helm", "by": "version"', '"helm", "by": "branch"', 5, 'cannot be chosen by "branch"'),
        (LINES[4], LINES[4] + LINES[4].replace("2.1.0", "2.2.0"), 6, "is locked twice"),
        ("https://charts", "https://me:hunter2@charts", 5, "has a login"),
        ("sha256:bbbb", "sha256:../b", 5, "content"),
        ("1" * 40, "1" * 40 + "\\n", 4, "line break"),
        ("b" * 64, "b" * 64 + "\\n", 5, "line break"),
        ('"kind": "file"', '"kind": "bucket"', 6, "bucket"),
        ('"version": 1', '"version": 2', 2, "upgrade podfit"),
        (LINES[4], f"<<<<<<< ours\n{LINES[4]}=======\n>>>>>>> theirs\n", 5, "run `podfit update`"),
    ],
)
def test_a_fault_is_reported_at_its_line(old, new, line, words):
    with pytest.raises(InputError) as raised:
        parse(VERSION_1.replace(old, new))
    assert (raised.value.span.line, words in raised.value.message) == (line, True)
    assert "hunter2" not in str(raised.value)
