import gzip
import io
import random
import subprocess
import tarfile
import tracemalloc
from contextlib import suppress

import pytest

from podfit.oci.content import ImageError, digest_of, verified
from podfit.sources import archives_bounds
from podfit.sources.archives import Link, bounded, files_in_archive, files_in_chart
from podfit.sources.fetcher import SourceError
from support import require


def header(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def tar(*entries):
    """Each entry is (name, content) or a header with no content."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for entry in entries:
            if isinstance(entry, tuple):
                archive.addfile(header(entry[0], size=len(entry[1])), io.BytesIO(entry[1]))
            else:
                archive.addfile(entry)
    return buffer.getvalue()


def read(data, strip_top=False):
    return dict(files_in_archive([data], strip_top=strip_top))


@pytest.mark.parametrize("flags", ["-c", "-cz"])
def test_what_the_real_tar_packs_is_read_with_its_links(tmp_path, flags):
    require("tar")
    long = "ü" * 120
    (tmp_path / "web/sub").mkdir(parents=True)
    (tmp_path / "web/sub" / long).write_text("a")
    (tmp_path / "web/hard").hardlink_to(tmp_path / "web/sub" / long)
    (tmp_path / "web/folder").symlink_to("sub")
    (tmp_path / "outside").write_text("private")
    (tmp_path / "web/stray").symlink_to("../outside")
    data = subprocess.check_output(["tar", flags, "-f", "-", "web"], cwd=tmp_path)
    expected = dict.fromkeys((f"sub/{long}", f"folder/{long}", "hard"), b"a")
    assert read(data, strip_top=True) == expected
    assert dict(files_in_archive((bytes([byte]) for byte in data), strip_top=True)) == expected
    assert set(dict(files_in_archive(io.BytesIO(data), strip_top=False))) == {
        f"web/{name}" for name in expected
    }


@pytest.mark.parametrize("strip_top", [False, True])
@pytest.mark.parametrize("name", ["../x", "/x", "a/../../x", "a/b/../../../x", "a\\..\\..\\x", "a/../../a/x"])
def test_an_entry_outside_the_folder_refuses_the_source(name, strip_top):
    with pytest.raises(SourceError, match="lies outside its folder"):
        read(tar((name, b"")), strip_top)


def test_names_are_made_normal_and_devices_are_left_out():
    data = tar(("./a//b", b"1"), header("pipe", type=tarfile.FIFOTYPE), ("a/b", b"2"))
    assert read(data) == {"a/b": b"2"}
    assert read(tar(("web\\templates\\a.yaml", b"1"), ("._web", b"")), True) == {"templates/a.yaml": b"1"}


def test_a_name_cannot_be_both_file_and_folder():
    with pytest.raises(SourceError, match="both a file and a folder"):
        read(tar(("a", b""), ("a/b", b"")))


@pytest.mark.parametrize("target", ["/a/f", "../a/f", "gone", "link", ".", "", "a/../../a/f", "up/../a/f"])
def test_a_link_that_leaves_dangles_or_loops_is_left_out(target):
    assert dict(bounded([("a/f", b"1"), Link("up", "a/.."), Link("link", target)])) == {"a/f": b"1"}


def test_a_hard_link_to_the_outside_is_left_out():
    links = (header(f"a/{n}", type=tarfile.LNKTYPE, linkname=to) for n, to in enumerate(("/f", "../f", "f")))
    assert read(tar(("f", b"1"), *links)) == {"f": b"1", "a/2": b"1"}


def test_links_lead_through_links():
    entries = [Link("x", "y/../g"), Link("y", "a/b"), ("a/b/f", b"1"), ("a/g", b"2"), Link("a/b/h", "../g")]
    assert dict(bounded(entries)) == {
        **dict.fromkeys(("a/b/f", "y/f"), b"1"),
        **dict.fromkeys(("a/g", "x", "a/b/h", "y/h"), b"2"),
    }


def test_folders_that_link_to_each_other_end():
    entries = [("a/f", b"1"), ("b/g", b"2"), Link("a/b", "../b"), Link("b/a", "../a"), Link("a/top", "..")]
    assert set(dict(bounded(entries))) == {"a/f", "b/g", "a/b/g", "b/a/f"}


def test_links_that_multiply_count_towards_the_limits(monkeypatch):
    monkeypatch.setattr(archives_bounds, "MAX_SOURCE_FILES", 1000)
    links = [Link(f"d{level}/{side}", f"../d{level + 1}") for level in range(30) for side in "lr"]
    with pytest.raises(SourceError, match="more than 1,000 files"):
        list(bounded([*links, ("d30/f", b"")]))
    monkeypatch.setattr(archives_bounds, "MAX_SOURCE_BYTES", 1000)
    with pytest.raises(SourceError, match="is larger than"):
        list(bounded([("f", bytes(600)), Link("g", "f")]))


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_SOURCE_FILES", 3, "more than 3 files"),
        ("MAX_SOURCE_BYTES", 1 << 20, "larger than 1 MiB"),
        ("MAX_SECONDS", -1, "took more than"),
    ],
)
def test_each_limit_refuses_the_source(monkeypatch, limit, value, message):
    monkeypatch.setattr(archives_bounds, limit, value)
    with pytest.raises(SourceError, match=message):
        read(gzip.compress(tar(*((f"f{number}", bytes(300_000)) for number in range(4)))))


@pytest.mark.parametrize(
    "kind", [tarfile.REGTYPE, tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, b"Z"]
)
def test_a_bomb_is_refused_in_little_memory(kind):
    start = tar(("first", b""))[:512] + header("big", type=kind, size=1 << 30).tobuf()
    chunks = [gzip.compress(start), *[gzip.compress(bytes(1 << 20))] * 1024]
    tracemalloc.start()
    try:
        with pytest.raises(SourceError, match=r"a file of more than 128 MiB|header is too large"):
            list(files_in_archive(chunks, strip_top=False))
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


WHOLE = tar(("web/Chart.yaml", b"name: web"), ("web/" + "v" * 200, bytes(range(256)) * 8))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<html>Sign in</html>",
        WHOLE[:3000],
        gzip.compress(WHOLE)[:200],
        WHOLE[:1024] + b"x" + WHOLE[1025:],
    ],
    ids=["empty", "page", "cut", "cut gzip", "bad header"],
)
def test_a_damaged_archive_is_refused(data):
    with pytest.raises(SourceError, match="not a whole tar archive"):
        read(data)


def test_any_damage_gives_files_or_a_plain_error():
    chance = random.Random(1)
    for _ in range(500):
        data = bytearray(chance.choice((WHOLE, gzip.compress(WHOLE, mtime=0))))
        data[chance.randrange(min(len(data), 2600))] = chance.randrange(256)
        with suppress(SourceError):
            assert "web/Chart.yaml" in read(bytes(data))


@pytest.mark.parametrize("data", [WHOLE, b"no archive"], ids=["whole", "damaged"])
def test_the_input_is_read_to_its_end_so_that_its_digest_is_checked(data):
    chunks = verified((chunk for chunk in (data, bytes(100_000))), digest_of(data), 1 << 20)
    with pytest.raises(ImageError, match="does not match its digest"):
        list(files_in_archive(chunks, strip_top=True))


def test_a_chart_needs_its_chart_yaml():
    assert "Chart.yaml" in dict(files_in_chart([WHOLE]))
    with pytest.raises(SourceError, match=r"no Chart\.yaml"):
        list(files_in_chart([tar(("repo/web/Chart.yaml", b""))]))
