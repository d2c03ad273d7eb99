import pytest

from podfit.syntax.text import TextFile


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_is_decoded_and_can_be_written_back_unchanged(encoding):
    text = "a: b # déjà vu \u2013 5 €\r\n"
    file = TextFile.decode("a", text.encode(encoding))
    assert file.text == text
    assert file.encode(text) == text.encode(encoding)


@pytest.mark.parametrize(
    ("data", "start"),
    [("é: ".encode() + b"\xe9", "é: "), (b"\xef\xbb\xbfa: \xe9", "a: "), (b"\xe9\x81", "é")],
)
def test_a_stray_byte_spoils_nothing_else(data, start):
    file = TextFile.decode("a", data)
    assert file.text[:-1] == start
    assert file.encode(file.text) == data


def test_lines_end_in_any_way():
    file = TextFile("a", "a\rb\r\nc\u2028d\n")
    assert [file.line(number) for number in range(6)] == ["", "a", "b", "c\u2028d", "", ""]
    assert file.offset(3, 3) == file.text.index("d")
