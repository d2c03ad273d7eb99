"""An edit changes the bytes that it names and no others."""

from hypothesis import given
from hypothesis import strategies as st

from podfit.fixes.edits import TextEdit, with_edits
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
