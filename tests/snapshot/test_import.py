"""Saved JSON and OCI layouts."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podfit.images.matching import Host
from podfit.model.errors import InputError
from podfit.model.image import Entry
from podfit.model.platform import Platform
from podfit.oci.content import ImageError
from podfit.oci.layout import OciLayout
from podfit.oci.scan import Scanner
from podfit.snapshot.offline import Imports
from snapshot.made_up import OCI_INDEX, Builder, elf, without_platform

NAME = "registry.example/app:1"
BUILDER = Builder()
AMD64, WINDOWS = BUILDER.image("linux/amd64"), BUILDER.image("windows/amd64:10.0.20348.1")
INDEX = BUILDER.index(AMD64, BUILDER.image("unknown/unknown"), WINDOWS, AMD64)
RAW = BUILDER.blobs[INDEX["digest"]]
PLATFORMS = ["linux/amd64", "windows/amd64:10.0.20348.1", "linux/amd64"]


def imported(argument, **options):
    imports = Imports(**options)
    imports.add(str(argument))
    return imports


def only_record(argument):
    (record,) = imported(argument).records.values()
    return record


def platforms(record):
    return [str(entry.platform) for entry in record.entries]


def verbose(descriptor):
    return {"Ref": NAME, "Descriptor": descriptor, "Raw": "", "OCIManifest": {}}


def named(descriptor, name, key="org.opencontainers.image.ref.name"):
    return {**descriptor, "annotations": {key: name}}


@pytest.fixture
def from_json(tmp_path):
    def from_json(content, name=NAME):
        file = tmp_path / "saved=1.json"
        file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return only_record(f"{name}={file}")

    return from_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_an_index_keeps_order_and_duplicates_and_drops_attestations(from_json, encoding):
    record = from_json(json.dumps(json.loads(RAW), indent=3).replace("\n", "\r\n").encode(encoding))
    assert (platforms(record), record.is_index, record.digest) == (PLATFORMS, True, "")
    assert record.entries[1].digest == WINDOWS["digest"]


def test_the_index_digest_is_recorded_only_when_it_is_certain(from_json):
    pinned = f"{NAME}@{INDEX['digest']}"
    assert from_json(RAW, pinned).digest == INDEX["digest"]
    assert from_json(RAW + b"\n", pinned).digest == ""
    assert from_json({**json.loads(RAW), "digest": INDEX["digest"]}).digest == INDEX["digest"]


def test_a_digest_that_is_not_the_files_is_refused(from_json):
    with pytest.raises(InputError, match="is one entry of this index"):
        from_json(RAW, f"{NAME}@{AMD64['digest']}")
    with pytest.raises(InputError, match="this describes"):
        from_json(verbose(AMD64), f"{NAME}@{WINDOWS['digest']}")


def test_docker_manifest_inspect_verbose(from_json):
    assert from_json([verbose(descriptor) for descriptor in json.loads(RAW)["manifests"]]) == from_json(RAW)
    assert from_json([verbose(AMD64)]).is_index
    single = from_json(verbose(WINDOWS))
    assert (platforms(single), single.is_index, single.digest) == ([PLATFORMS[1]], False, WINDOWS["digest"])


def test_a_config_describes_a_single_manifest(from_json):
    record = from_json({"os": "linux", "architecture": "arm64", "config": {}, "rootfs": {}})
    assert (platforms(record), record.is_index, record.digest) == (["linux/arm64"], False, "")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "the file is empty"),
        (b'{\n"manifests": [,', r"json:2:15: not valid JSON"),
        (b"[" * 100_000, "nesting is over the limit"),
        (BUILDER.blobs[AMD64["digest"]], "does not state its platform; .*crane config"),
        ({"Os": "linux", "Architecture": "arm64", "Layers": []}, "one platform even of an index; add --raw"),
        ({"errors": [{"code": "UNAUTHORIZED"}]}, "not an image index"),
        ([{"Descriptor": AMD64, "RootFS": {}}], "not an image index"),
        ({"manifests": []}, "lists no image"),
        ({"manifests": [{"digest": "x"}]}, "is not a digest"),
        ({"manifests": [{"platform": {"os": 1}}]}, '"os" is not a string'),
    ],
    ids=range(10),
)
def test_what_cannot_be_imported_says_why(from_json, content, words):
    with pytest.raises(InputError, match=words):
        from_json(content)


KEYS = st.sampled_from(["manifests", "platform", "os", "architecture", "digest", "Descriptor", "annotations"])
JSON = st.recursive(
    st.sampled_from([None, 1, True, "linux", AMD64["digest"]]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(content=JSON)
def test_any_json_is_imported_or_refused(from_json, content):
    try:
        assert from_json(content).entries
    except InputError as error:
        assert error.span.path.endswith(".json")


def test_a_layout_as_a_folder_by_its_index_file_and_as_an_archive(tmp_path):
    folder = BUILDER.write_layout(tmp_path / "layout", INDEX)
    for location in (folder, folder / "index.json", shutil.make_archive(tmp_path / "saved", "tar", folder)):
        record = only_record(f"{NAME}={location}")
        assert (platforms(record), record.digest) == (PLATFORMS, INDEX["digest"])


def test_a_layout_of_several_images(tmp_path):
    whole = named(AMD64, "registry.example/other:1", "io.containerd.image.name")
    folder = BUILDER.write_layout(tmp_path / "layout", whole, named(INDEX, "1"), named(WINDOWS, "2"))
    assert only_record(f"{NAME}={folder}").digest == INDEX["digest"]
    assert only_record(f"registry.example/app@{WINDOWS['digest']}={folder}").digest == WINDOWS["digest"]
    assert [str(ref) for ref in imported(folder).records] == ["registry.example/other:1"]
    with pytest.raises(InputError, match=r"no image named .*; it has 1, 2, registry.example/other:1"):
        imported(f"registry.example/app:3={folder}")


def test_a_layout_whose_index_file_is_the_index(tmp_path):
    record = only_record(f"{NAME}={BUILDER.write_layout(tmp_path / 'layout', AMD64, WINDOWS)}")
    assert (platforms(record), record.is_index, record.digest) == (PLATFORMS[:2], True, "")


@pytest.mark.parametrize(
    ("descriptors", "words"),
    [
        ([INDEX, without_platform(AMD64)], "several images with no names"),
        ([{"mediaType": OCI_INDEX, "digest": "sha256:" + "0" * 64}], "is missing"),
        ([{"digest": "sha256:../../index.json"}], "is not a digest"),
        ([], "lists no image"),
    ],
)
def test_a_bad_layout(tmp_path, descriptors, words):
    with pytest.raises(InputError, match=words):
        imported(f"{NAME}={BUILDER.write_layout(tmp_path / 'layout', *descriptors)}")


def test_a_nested_index_does_not_pass_for_a_clean_scan(tmp_path):
    layout = OciLayout(BUILDER.write_layout(tmp_path, INDEX))
    with pytest.raises(ImageError, match="nested index"):
        Scanner().scan(layout, Entry(Platform("linux", "amd64"), INDEX["digest"]))


def test_a_layout_is_scanned_as_far_as_it_has_the_layers(tmp_path):
    builder = Builder()
    absent = builder.image("linux/amd64")
    index = builder.index(absent, builder.image("linux/arm64", {"bin/x": elf("amd64")}))
    del builder.blobs[absent["digest"]]
    hosts = [Host(Platform("linux", cpu)) for cpu in ("amd64", "arm64")]
    imports = imported(f"{NAME}={builder.write_layout(tmp_path / 'layout', index)}", scan_for=hosts)
    (record,), (failure,) = imports.records.values(), imports.failures.values()
    assert [entry.scan and entry.scan.foreign[0].path for entry in record.entries] == [None, "/bin/x"]
    assert failure.startswith("cannot scan linux/amd64: blobs/")
