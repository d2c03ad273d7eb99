"""An edit changes the bytes that it names and no others, and the diff says the same."""

import re

from hypothesis import given
from hypothesis import strategies as st

from podfit.fixes.edits import Rewrite, TextEdit, with_edits
from podfit.fixes.output import file_diff
from podfit.syntax.text import TextFile

INVALID = {
    "utf-8": [b"\xe9", b"\xe9\x85", b"\xf0\x9f\x9a", b"\xff\xfe", b"\xed\xa0\x80", b"\x81"],
    "utf-16-le": [b"\x00\xd8", b"\x00\xdc", b"\x00\xd8\x00\xd8"],
    "utf-16-be": [b"\xd8\x00", b"\xdc\x00"],
    "utf-32-le": [b"\x00\xd8\x00\x00", b"\xff\xff\xff\xff"],
    "utf-32-be": [b"\x00\x11\x00\x00"],
}


@given(st.data(), st.sampled_from(sorted(INVALID)), st.sampled_from(["", "\ufeff"]))
def test_every_other_byte_is_kept(data, codec, mark):
    valid = [character.encode(codec) for character in "aé\ufffd\U0001f680\r\n\ufeff"]
    filler = st.lists(st.sampled_from(valid + INVALID[codec])).map(b"".join)
    parts = [f"{mark}a: ".encode(codec) + data.draw(filler), *data.draw(st.lists(filler, min_size=1))]
    file = TextFile.decode("a", "<>".encode(codec).join(parts))
    edits = [TextEdit(at, at + 2, "new é") for at, character in enumerate(file.text) if character == "<"]
    assert with_edits(file, edits).data == "new é".encode(codec).join(parts)


def patched(old, diff):
    """Apply a unified diff, and check its context and its line numbers."""
    old_lines, new_lines, done = old.splitlines(keepends=True), [], 0
    for header, body in re.findall(rb"@@ (.*) @@\n([^@]*)", diff):
        lines = re.findall(rb"([-+ ])([^\n]*(?:\n(?!\\))?)(?:\n\\.*\n)?", body)
        before, after = ([line for mark, line in lines if mark != other] for other in (b"+", b"-"))
        (old_start, old_count), (new_start, new_count) = re.findall(rb"(\d+)(?:,(\d+))?", header)
        assert (int(old_count or 1), int(new_count or 1)) == (len(before), len(after))
        start = int(old_start) - bool(before)
        assert old_lines[start : start + len(before)] == before
        new_lines += old_lines[done:start]
        assert int(new_start) - bool(after) == len(new_lines)
        new_lines += after
        done = start + len(before)
    return b"".join(new_lines + old_lines[done:])


@given(st.data(), st.lists(st.sampled_from(["a\n", "b\n", "\n", "é"]), max_size=60).map("".join))
def test_the_diff_of_several_rounds_leads_to_the_new_bytes(data, text):
    file = TextFile.decode("a", text.encode())
    rewrite = Rewrite(old=file, new=file)
    for _ in range(data.draw(st.integers(1, 3))):
        offsets = sorted(data.draw(st.lists(st.integers(0, len(rewrite.new.text)), max_size=6)))
        bounds = zip(offsets[::2], offsets[1::2], strict=False)
        rewrite = rewrite.with_edits([TextEdit(*pair, data.draw(st.text("ab\n"))) for pair in bounds])
    assert patched(file.data, file_diff("a", rewrite)) == rewrite.new.data
