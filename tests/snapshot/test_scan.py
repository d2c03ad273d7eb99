"""From layers to the programs that a container runs."""

import io
import struct
import tarfile

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from podfit.images.executables import foreign_programs
from podfit.oci.content import ImageError
from podfit.oci.documents import read_descriptor
from podfit.oci.headers import architecture_of
from podfit.oci.layers import read_layer
from podfit.oci.layout import OciLayout
from podfit.oci.scan import MAX_RECORDED_PROGRAMS, Scanner
from snapshot.made_up import COMPRESSORS, TAR, Builder, elf, pe, tar

FOREIGN, NATIVE, SCRIPT, EMPTY = elf("amd64"), elf("arm64"), b"#!/bin/sh\n", (b"", 0)


@pytest.fixture
def builder():
    return Builder()


@pytest.fixture
def scan(builder, tmp_path):
    def scan(*layers, platform="linux/arm64", **config):
        image = builder.image(platform, *layers, **config)
        layout = OciLayout(builder.write_layout(tmp_path / "layout", image))
        return Scanner().scan(layout, read_descriptor(image).entry())

    return scan


def verdict(scan, command=(), args=()):
    started, on_path = foreign_programs(scan, command, args)
    return started and started.path, [program.path for program in on_path]


def in_pieces(data, size):
    yield from (data[start : start + size] for start in range(0, len(data), size))


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_each_compression(builder, scan, compression):
    layer = builder.layer({"./bin/kubectl": FOREIGN, "./bin/sh": NATIVE}, compression)
    assert [(program.path, program.architecture) for program in scan(layer).foreign] == [
        ("/bin/kubectl", "amd64")
    ]


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_several_frames_that_arrive_byte_by_byte(compression):
    plain = tar({"a": SCRIPT, "b": FOREIGN})
    skippable = b"\x50\x2a\x4d\x18\x01\0\0\0x" if compression == "zstd" else b""
    data = b"".join(skippable + COMPRESSORS[compression](part) for part in in_pieces(plain, 700))
    assert list(read_layer(in_pieces(data, 1))) == [("program", "a", ""), ("program", "b", "amd64")]


@pytest.mark.parametrize(
    ("upper", "left"),
    [
        ({"opt/a/.wh.x": EMPTY}, ["/opt/a/y"]),
        ({"opt/.wh.a": EMPTY}, []),
        ({"opt/a/z": FOREIGN, "opt/.wh..wh..opq": EMPTY}, ["/opt/a/z"]),
        ({"opt/a/x": FOREIGN, "opt/a/.wh.x": EMPTY}, ["/opt/a/x", "/opt/a/y"]),
        ({".wh..wh..opq": EMPTY}, []),
        ({"opt/a/x": NATIVE, "opt/a/y": (FOREIGN, 0o644)}, []),
        ({"opt/a/x": None, "opt/a/y": "-> /nowhere"}, []),
        ({"opt/a": EMPTY}, []),
        ({"opt": None, "opt/a": None}, ["/opt/a/x", "/opt/a/y"]),
    ],
)
def test_an_upper_layer_hides_and_replaces(scan, upper, left):
    assert [program.path for program in scan({"opt/a/x": FOREIGN, "opt/a/y": FOREIGN}, upper).foreign] == left


def test_a_folder_that_replaces_a_link_leaves_its_old_target(scan):
    result = scan({"real/x": FOREIGN, "link": "-> real"}, {"link": None, "link/.wh..wh..opq": EMPTY})
    assert [(program.path, program.links) for program in result.foreign] == [("/real/x", ())]


def test_a_hard_link_outlives_its_original(scan):
    result = scan({"opt/x": FOREIGN, "bin/y": "=> opt/x"}, {"opt/x": NATIVE})
    assert verdict(result, ("y",)) == ("/bin/y", [])


TOOL = "/opt/tool-1/bin/tool"


@pytest.mark.parametrize(
    ("config", "command", "args", "runs"),
    [
        ({"Entrypoint": ["tool"]}, (), ("x",), True),
        ({"Entrypoint": ["tool"]}, ("sh",), (), False),
        ({"Entrypoint": ["sh"]}, (), ("tool",), False),
        ({"Entrypoint": [""], "Cmd": ["tool"]}, (), (), True),
        ({"Cmd": ["tool"]}, (), ("sh",), False),
        ({}, (), ("tool",), True),
        ({}, ("/bin/tool",), (), True),
        ({}, ("/srv/current/bin/../bin/tool",), (), True),
        ({"WorkingDir": "/opt/tool"}, ("./bin/tool",), (), True),
        ({"WorkingDir": "/opt/tool"}, ("sh", "-c", "tool"), (), False),
    ],
)
def test_what_the_container_runs(scan, config, command, args, runs):
    files = {TOOL: FOREIGN, "opt/tool": "-> tool-1", "srv/current": "-> /opt/tool", "bin": "-> usr/bin"}
    files |= {"usr/bin/tool": "-> ../../opt/tool/bin/tool", "usr/bin/sh": NATIVE, "usr/bin/X11": "-> ."}
    assert verdict(scan(files, **config), command, args) == ((TOOL, []) if runs else (None, [TOOL]))


@pytest.mark.parametrize(
    ("earlier", "shadowed"), [(NATIVE, True), (SCRIPT, True), ((NATIVE, 0o644), False), ("-> /gone", False)]
)
def test_a_program_earlier_on_path_wins(scan, earlier, shadowed):
    result = scan({"a/tool": earlier, "b/tool": FOREIGN, "c/tool": NATIVE}, Env=["PATH=/a:/b/:/c"])
    assert verdict(result, ("tool",)) == (None if shadowed else "/b/tool", [])
    assert verdict(result, ("/b/tool",)) == ("/b/tool", [])


def test_what_is_foreign_by_design_is_silent(scan):
    files = {
        "usr/bin/qemu-aarch64-static": FOREIGN,
        "usr/bin/x86_64-linux-gnu-gcc-12": FOREIGN,
        "usr/bin/x86_64-unknown-linux-musl-ld": FOREIGN,
        "usr/bin/legacy": elf("arm"),
        "usr/bin/libtool.so.1": elf("amd64", kind=3),
        "usr/bin/start.o": elf("amd64", kind=1),
        "usr/x86_64-linux-gnu/bin/ldd": FOREIGN,
        "lib/firmware/gpu.elf": elf("riscv64"),
        "loop": "-> loop",
    }
    result = scan(files, Entrypoint=["legacy"], Cmd=["/loop/x"])
    assert verdict(result) == (None, [])
    assert verdict(result, ("qemu-aarch64-static",))[0] == "/usr/bin/qemu-aarch64-static"


def test_a_windows_image(scan):
    files = {"Files/App/Run.EXE": (pe("arm64"), 0), "Files/App/old.exe": (pe("386"), 0)}
    files |= {"UtilityVM/Files/x.exe": pe("arm64"), "Files/App/lib.dll": pe("arm64", 0x2022)}
    result = scan(files, platform="windows/amd64", Env=["Path=C:\\Windows;C:\\App\\"])
    assert [program.path for program in result.foreign] == ["/app/run.exe"]
    for command in ("run", "C:\\APP\\run.exe", "c:/app/Run"):
        assert verdict(result, (command,)) == ("/app/run.exe", [])
    assert verdict(result, ("old",)) == (None, ["/app/run.exe"])


def test_no_argument_or_variable_is_recorded(scan):
    result = scan({"bin/x": FOREIGN}, Entrypoint=["x", "--key=secret"], Cmd=["y", "secret"], Env=["A=secret"])
    assert (result.entrypoint, result.cmd) == (("x",), ("y",))
    assert "secret" not in repr(result)


def test_what_runs_survives_the_limit(scan):
    files = {f"a/{number}": FOREIGN for number in range(MAX_RECORDED_PROGRAMS + 1)}
    result = scan({**files, "z/start": FOREIGN, "usr/bin/tool": FOREIGN}, Entrypoint=["/z/start"])
    assert len(result.foreign) == MAX_RECORDED_PROGRAMS
    assert verdict(result) == ("/z/start", ["/usr/bin/tool"])


def test_empty_layers_and_those_kept_elsewhere_are_passed_over(builder, scan):
    kind = "application/vnd.docker.image.rootfs.foreign.diff.tar.gzip"
    elsewhere = {"mediaType": kind, "digest": "sha256:" + "0" * 64, "size": 1}
    assert len(scan(elsewhere, builder.blob(TAR, b""), {}, {"bin/x": FOREIGN}).foreign) == 1


def test_a_layer_that_is_not_its_digests_is_refused(builder, scan):
    layer = builder.layer({"bin/x": FOREIGN}, "plain")
    builder.blobs[layer["digest"]] = tar({"bin/x": NATIVE})
    with pytest.raises(ImageError, match="does not match its digest"):
        scan(layer)


def test_a_huge_extended_header_is_not_read():
    header = tarfile.TarInfo("x")
    header.type, header.size = tarfile.XHDTYPE, 2**32
    with pytest.raises(ImageError, match="a header claims"):
        read_layer(in_pieces(zstandard.compress(header.tobuf(tarfile.GNU_FORMAT)), 99))


@given(st.sampled_from(list(COMPRESSORS)), st.integers(0, 2000), st.binary(max_size=4), st.booleans())
def test_a_damaged_layer_is_read_or_refused(compression, position, junk, cut):
    data = io.BytesIO(COMPRESSORS[compression](tar({"x" * 120: FOREIGN, "y": "-> z"})))
    data.seek(position % len(data.getvalue()))
    data.write(junk)
    if cut:
        data.truncate()
    try:
        assert len(list(read_layer(in_pieces(data.getvalue(), 512)))) <= 2
    except ImageError as error:
        assert "push the image again" in str(error)


def test_headers():
    big_endian = b"\x7fELF\x02\x02".ljust(16, b"\0")
    any_cpu = (pe("386") + b"\x0b\x01").ljust(0x40 + 232, b"\0") + b"\x08\x20\0\0\x48\0\0\0"
    assert architecture_of(big_endian + struct.pack(">HH", 2, 22)) == "s390x"
    assert architecture_of(big_endian + struct.pack(">HH", 3, 21)) == "ppc64"
    assert architecture_of(any_cpu) == ""
    assert architecture_of(any_cpu[:-8] + bytes(8)) == "386"


@pytest.mark.parametrize("whole", [FOREIGN, pe("amd64")], ids=["elf", "pe"])
def test_a_header_cut_anywhere_is_no_other_cpu(whole):
    assert {architecture_of(whole[:end]) for end in range(len(whole) + 1)} == {"", "amd64"}
