"""What the client reads from a real registry, compared with crane."""

import json
import subprocess

import pytest

from podfit.model.reference import parse_reference
from podfit.oci.content import ImageError, NotFoundError
from podfit.oci.manifests import record_from_json
from podfit.registry.client import Registries
from podfit.registry.mirrors import pulled_from
from podfit.registry.transport import Access
from podfit.snapshot.offline import Imports
from podfit.syntax.text import TextFile
from snapshot.made_up import DOCKER_LIST, DOCKER_MANIFEST, OCI_MANIFEST, without_platform
from support import require

PLATFORMS = ["linux/arm/v7", "windows/amd64:10.0.20348.1", "linux/amd64", "linux/amd64"]


def crane(*arguments):
    return subprocess.check_output([require("crane"), *arguments], text=True)


def platforms(record):
    return [str(entry.platform) for entry in record.entries]


@pytest.mark.parametrize("docker", [False, True])
def test_an_index_is_what_crane_sees(real, builder, push, resolve, docker):
    images = [
        builder.image(platform, kind=DOCKER_MANIFEST if docker else OCI_MANIFEST) for platform in PLATFORMS
    ]
    images.append(builder.image("unknown/unknown"))
    push("kinds:1", builder.index(*images, kind=DOCKER_LIST) if docker else builder.index(*images))
    name = f"{real.open}/kinds:1"
    record = resolve(name)
    assert platforms(record) == PLATFORMS
    assert record.digest == crane("digest", name).strip()
    assert record.entries[0].digest == crane("digest", "--platform", "linux/arm/v7", name).strip()
    assert record.entries == record_from_json(TextFile("", crane("manifest", name))).entries


def test_a_single_manifest_gets_its_platform_from_its_config(real, builder, push, resolve):
    push("single:1", builder.image("windows/amd64:10.0.17763.1"))
    name = f"{real.open}/single:1"
    record = resolve(name)
    assert (record.is_index, platforms(record)) == (False, ["windows/amd64:10.0.17763.1"])
    assert record.digest == record.entries[0].digest == crane("digest", name).strip()
    assert record.platforms == record_from_json(TextFile("", crane("config", name))).platforms


def test_a_layout_that_crane_pulled_gives_the_same_record(real, resolve, tmp_path):
    name = f"{real.open}/team/app:1"
    crane("pull", "--format", "oci", "--annotate-ref", name, tmp_path / "layout")
    imports = Imports()
    imports.add(str(tmp_path / "layout"))
    assert imports.records == {parse_reference(name): resolve(name)}


def test_nested_indexes_and_entries_without_a_platform_are_followed(real, builder, push, resolve):
    gated = {
        **builder.index("linux/s390x", "linux/386"),
        "platform": {"os": "linux", "architecture": "s390x"},
    }
    bare = [without_platform(builder.image(platform)) for platform in ("linux/riscv64", "unknown/unknown")]
    push("nested:1", builder.index(builder.index("linux/amd64", builder.index("linux/arm64")), gated, *bare))
    assert platforms(resolve(f"{real.open}/nested:1")) == [
        *("linux/amd64", "linux/arm64", "linux/s390x", "linux/riscv64")
    ]


def test_nesting_is_bounded(real, builder, push, resolve):
    index = builder.index("linux/amd64")
    for _ in range(6):
        index = builder.index(index)
    push("deep:1", index)
    with pytest.raises(ImageError, match="4 nested indexes"):
        resolve(f"{real.open}/deep:1")


def test_an_artifact_has_no_platform(real, builder, push, resolve):
    config = builder.blob("application/vnd.cncf.helm.config.v1+json", b"not JSON")
    manifest = {"schemaVersion": 2, "mediaType": OCI_MANIFEST, "config": config, "layers": []}
    push("chart:1", builder.blob(OCI_MANIFEST, manifest))
    assert platforms(resolve(f"{real.open}/chart:1")) == ["None"]


def test_a_missing_tag_is_named(real, resolve):
    with pytest.raises(NotFoundError, match=r'the tag "2" is not found in .*/team/app .*check the spelling'):
        resolve(f"{real.open}/team/app:2")


def test_head_spares_the_get_only_while_the_tag_stands_still(front, push, resolve):
    push("moving:1", "linux/amd64")
    known = resolve(f"{front.host}/moving:1")
    assert resolve(f"{front.host}/moving:1", known=known) == known
    push("moving:1", "linux/arm64")
    assert platforms(resolve(f"{front.host}/moving:1", known=known)) == ["linux/arm64"]
    assert [request.method for request in front.requests] == ["GET", "HEAD", "HEAD", "GET"]


@pytest.mark.parametrize("reply", [(405, {}, b""), (404, {}, b""), (200, {}, b"")])
def test_a_registry_that_does_not_answer_head_is_asked_with_get(front, resolve, reply):
    known = resolve(f"{front.host}/team/app:1")
    front.fault = lambda request: request.method == "HEAD" and reply
    assert resolve(f"{front.host}/team/app:1", known=known) == known
    assert front.requests[-1].method == "GET"


@pytest.mark.parametrize("by_digest", [False, True])
def test_content_that_is_not_the_digests_is_refused(real, front, builder, resolve, by_digest):
    other = builder.index("linux/s390x")
    stated = other["digest"] if by_digest else real.digest
    front.fault = lambda request: (200, {"Docker-Content-Digest": stated}, builder.blobs[other["digest"]])
    with pytest.raises(ImageError, match="does not match its digest"):
        resolve(f"{front.host}/team/app" + (f"@{real.digest}" if by_digest else ":1"))


def test_a_config_that_is_not_the_digests_is_refused(front, builder, push, resolve):
    push("swapped:1", builder.image("linux/amd64"))
    config = json.dumps({"os": "linux", "architecture": "arm64"}).encode()
    front.fault = lambda request: "/blobs/" in request.path and (200, {}, config)
    with pytest.raises(ImageError, match="does not match its digest"):
        resolve(f"{front.host}/swapped:1")


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("app", "https://registry-1.docker.io/v2/library/app/manifests/latest"),
        ("localhost/app:1", "https://localhost/v2/app/manifests/1"),
        ("[::1]:5000/a/b/c:1", "https://[::1]:5000/v2/a/b/c/manifests/1"),
        ("registry.example:80/a.b/c:1", "http://registry.example:80/v2/a.b/c/manifests/1"),
    ],
)
def test_addresses(name, url):
    ref = parse_reference(name)
    assert Registries(Access(plain_http=("registry.example",))).repository(ref)._url(ref.tag) == url


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("team/app:1", "registry.example/hub/team/app:1"),
        ("app:1", "registry.example/official/app:1"),
        ("registry.example/hub/team/app:1", "registry.example/hub/team/app:1"),
        ("registry.example/other:1", "cache.example/other:1"),
        ("docker.io.example/app:1", "docker.io.example/app:1"),
    ],
)
def test_the_mirror_that_is_asked(name, asked):
    mirrors = {
        "registry.example/hub": "index.docker.io",
        "registry.example/second": "docker.io",
        "registry.example/official": "docker.io/library",
        "cache.example": "registry.example",
    }
    assert str(pulled_from(parse_reference(name), mirrors)) == asked
