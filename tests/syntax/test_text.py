import pytest

from podfit.syntax.text import TextFile

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize("text", ["a: b # déjà vu \u2013 5 €\r\n", "a: b\n", "a", ""])
def test_text_is_decoded_and_its_bytes_are_kept(text, encoding, mark):
    data = (mark + text).encode(encoding)
    file = TextFile.decode("a", data)
    assert (file.text, file.data, file.with_path("b").data) == (text, data, data)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("é: ".encode() + b"\xe9", "é: \ufffd"),
        (b"\xef\xbb\xbfa: \xe9", "a: \ufffd"),
        ("# déjà vu\na: b".encode("cp1252"), "# d\ufffdj\ufffd vu\na: b"),
        ("a: b".encode("utf-16") + b"\n", "a: b\ufffd"),
        ("a\ud800: b".encode("utf-16-be", "surrogatepass"), "a\ufffd: b"),
        ("a: b".encode("utf-32-le")[:-1], "a: \ufffd"),
        (b"\xff", "\ufffd"),
    ],
)
def test_a_stray_byte_spoils_nothing_else(data, text):
    file = TextFile.decode("a", data)
    assert (file.text, file.data) == (text, data)


def test_lines_end_in_any_way():
    file = TextFile("a", "a\rb\r\nc\u2028d\n")
    assert [file.line(number) for number in range(6)] == ["", "a", "b", "c\u2028d", "", ""]
    assert file.offset(3, 3) == file.text.index("d")
