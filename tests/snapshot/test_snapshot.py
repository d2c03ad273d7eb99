"""The stored format, look-ups in it, and writing it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from podfit.images.snapshot import SNAPSHOT_NAME, load_snapshot, parse_snapshot, update_snapshot
from podfit.images.snapshot_format import StoredSnapshot
from podfit.model.errors import InputError
from podfit.model.image import Entry, Executable, ImageRecord, Scan
from podfit.model.platform import Platform
from podfit.model.record import replace
from podfit.model.reference import parse_reference
from podfit.syntax.text import TextFile
from snapshot.agreement import assert_agreement

# Users have committed files like this one. Never edit it; a new format gets a new sample.
VERSION_1 = Path(__file__).with_name("version-1.json").read_text()


def digest(digit):
    return "sha256:" + digit * 64


def ref(suffix):
    return parse_reference(f"registry.example/{suffix}")


def parse(text):
    return parse_snapshot(TextFile(SNAPSHOT_NAME, text))


SAMPLE = parse(VERSION_1)
APP = SAMPLE.get(ref("app:1"))


def test_version_1_opens():
    tool = Executable("/usr/bin/tool", "amd64", ("/bin/tool",))
    scan = Scan((tool,), ("tool",), ("serve",), ("/opt", "/bin"), "/srv", ("/opt/tool",))
    assert APP.digest == digest("a")
    assert APP.entries == (
        Entry(Platform("linux", "amd64"), digest("1"), scan=Scan()),
        Entry(Platform("linux", "arm64", "v8"), digest("2"), scan=scan),
        Entry(Platform("windows", "amd64", "", "10.0.20348.1"), digest("3"), ("win32k",)),
        Entry(None, digest("4")),
    )
    assert SAMPLE.get(ref("imported:2")) == ImageRecord((Entry(Platform("linux", "s390x")),), is_index=False)


def test_equal_content_gives_equal_bytes_in_any_order(tmp_path):
    for key, record in reversed(SAMPLE.records().items()):
        assert update_snapshot(tmp_path, {key: record})
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [VERSION_1.encode()]


def test_a_file_with_nothing_new_is_not_touched(tmp_path):
    saved = VERSION_1.replace("\n", "\r\n").encode("utf-16")
    (tmp_path / SNAPSHOT_NAME).write_bytes(saved)
    assert not update_snapshot(tmp_path, SAMPLE.records())
    assert (tmp_path / SNAPSHOT_NAME).read_bytes() == saved


def test_a_digest_decides_over_the_tag():
    assert SAMPLE.get(ref(f"app:other@{digest('a')}")) == APP
    assert not SAMPLE.get(ref(f"app@{digest('1')}")).is_index
    assert SAMPLE.get(ref(f"app:1@{digest('b')}")) is None
    assert SAMPLE.get(ref(f"other@{digest('a')}")) is None
    assert SAMPLE.get(ref("app:2")) is None
    assert SAMPLE.tags("registry.example/app") == [ref("app:1")]


def test_the_holder_of_a_digest():
    assert SAMPLE.holder(ref(f"app@{digest('2')}")) == (ref("app:1"), APP, APP.entries[1])
    assert SAMPLE.holder(ref(f"other@{digest('2')}")) is None
    assert SAMPLE.holder(ref("app:1")) is None


def test_a_moved_tag_keeps_its_scans_and_the_index_of_a_pinned_manifest(tmp_path):
    update_snapshot(tmp_path, SAMPLE.records())
    moved = ImageRecord((replace(APP.entries[1], scan=None),), digest=digest("b"))
    update_snapshot(tmp_path, {ref("app:1"): moved})
    after = load_snapshot(tmp_path)
    assert after.get(ref("app:1")).entries == (APP.entries[1],)
    assert after.holder(ref(f"app@{digest('1')}"))[:2] == (ref(f"app:1@{digest('a')}"), APP)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ('"version": 1', '"version": 2', 2, "upgrade podfit"),
        ('"kind": "index"', '"kind": "list"', 5, "is not allowed here"),
        ('"variant"', '"varient"', 9, 'did you mean "variant"'),
        (digest("3"), "sha256:33", 10, "does not match"),
        ('example/app:1":', 'example/App:1":', 4, "must be lowercase"),
        ('  "images"', '<<<<<<< HEAD\n  "images"', 3, "merge conflict; run `podfit snapshot update`"),
        ('"variant"', '"\\udce9"', 9, "unknown key"),
        (VERSION_1, "", 1, "not valid JSON"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_line_and_is_not_overwritten(tmp_path, old, new, line, words):
    text = VERSION_1.replace(old, new)
    (tmp_path / SNAPSHOT_NAME).write_text(text)
    with pytest.raises(InputError, match=rf"^podfit.lock.json:{line}:\d+: .*{words}"):
        update_snapshot(tmp_path, {ref("new:1"): APP})
    assert (tmp_path / SNAPSHOT_NAME).read_text() == text


def test_msgspec_agrees_with_the_schema_and_what_passes_opens():
    for document in assert_agreement(StoredSnapshot, "snapshot", json.loads(VERSION_1)):
        assert len(parse(json.dumps(document)).records()) == len(document["images"])


def test_a_scanned_path_with_a_stray_byte_is_read_back(tmp_path):
    record = ImageRecord((Entry(None, scan=Scan((Executable("/bin/caf\udce9", "amd64"),))),))
    update_snapshot(tmp_path, {ref("app:1"): record})
    assert load_snapshot(tmp_path).get(ref("app:1")) == record


def test_of_several_records_with_a_digest_a_pin_and_then_the_own_tag_wins(tmp_path):
    pinned = ref(f"app:3@{digest('a')}")
    update_snapshot(tmp_path, dict.fromkeys((ref("app:1"), ref("app:2"), pinned), APP))
    snapshot = load_snapshot(tmp_path)
    assert snapshot.key_for(ref(f"app:1@{digest('a')}")) == pinned
    assert snapshot.holder(ref(f"app:2@{digest('2')}"))[0] == ref("app:2")
    assert snapshot.holder(ref(f"app:9@{digest('2')}"))[0] == ref("app:1")


WRITER = """
import sys
from pathlib import Path
from podfit.images.snapshot import Entry, ImageRecord, parse_reference, update_snapshot
for number in range(25):
    ref = parse_reference(f"registry.example/{sys.argv[2]}:{number}")
    update_snapshot(Path(sys.argv[1]), {ref: ImageRecord((Entry(None),))})
"""


def test_concurrent_writers_lose_nothing_and_a_reader_sees_no_damage(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name]) for name in "abc"]
    counts = []
    while any(writer.poll() is None for writer in writers):
        counts.append(len(load_snapshot(tmp_path).references()))
    assert counts == sorted(counts)
    assert len(load_snapshot(tmp_path).references()) == 75
