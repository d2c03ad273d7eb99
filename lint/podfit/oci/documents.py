"""The JSON documents of the OCI image specification, and Docker's equivalents.

They come from files and registries, so any field may have any type. A bad one raises ValueError.
"""

from typing import Any

from podfit.model.image import Entry
from podfit.model.platform import Platform
from podfit.model.record import Record
from podfit.model.reference import is_digest

INDEX_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
MANIFEST_TYPES = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
CONFIG_TYPES = ("application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json")
_SCHEMA_1_TYPE = "application/vnd.docker.distribution.manifest.v1+"

SCHEMA_1_REFUSAL = "this is a schema 1 manifest, which current runtimes refuse; push the image again"


class Descriptor(Record):
    """An index's pointer to a manifest or to a nested index."""

    digest: str
    media_type: str = ""
    platform: Platform | None = None
    os_features: tuple[str, ...] = ()
    # This is False for an attestation, a signature or another artifact, which no node runs.
    runnable: bool = True

    def entry(self) -> Entry:
        return Entry(self.platform, self.digest, self.os_features)


def mapping_at(value: Any, key: str) -> dict[str, Any]:
    return dict(_field(value, key, dict, "a mapping"))


def list_at(value: Any, key: str) -> list[Any]:
    return list(_field(value, key, list, "a list"))


def text_at(value: Any, key: str) -> str:
    return str(_field(value, key, str, "a string"))


def texts_at(value: Any, key: str) -> tuple[str, ...]:
    items = list_at(value, key)
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f'"{key}" is not a list of strings')
    return tuple(items)


def digest_at(value: Any, key: str) -> str:
    digest = text_at(value, key)
    if digest and not is_digest(digest):
        raise ValueError(f'"{digest[:150]}" is not a digest')
    return digest


def _field(value: Any, key: str, kind: type, kind_name: str) -> Any:
    """Return a field of this type. Go writes null for an empty list or map, so null counts as empty."""
    if not isinstance(value, dict):
        raise ValueError(f'expected a mapping with the key "{key}"')
    content = value.get(key)
    if content is not None and not isinstance(content, kind):
        raise ValueError(f'"{key}" is not {kind_name}')
    return kind() if content is None else content


def read_platform(fields: Any) -> Platform | None:
    """Read an index entry's `platform` or an image config, which use the same keys."""
    platform = Platform(*(text_at(fields, key) for key in ("os", "architecture", "variant", "os.version")))
    return platform if platform.os or platform.architecture else None


def is_placeholder(platform: Platform | None) -> bool:
    """Return whether this is unknown/unknown, which BuildKit states for an attestation."""
    return platform is not None and platform.os == platform.architecture == "unknown"


def read_descriptor(value: Any) -> Descriptor:
    fields = mapping_at(value, "platform")
    platform = read_platform(fields)
    artifact = (
        is_placeholder(platform) if platform else text_at(value, "artifactType") not in ("", *CONFIG_TYPES)
    )
    attestation = mapping_at(value, "annotations").get("vnd.docker.reference.type") == "attestation-manifest"
    media_type = text_at(value, "mediaType")
    understood = media_type in ("", *INDEX_TYPES, *MANIFEST_TYPES) or media_type.startswith(_SCHEMA_1_TYPE)
    return Descriptor(
        digest=digest_at(value, "digest"),
        media_type=media_type,
        platform=platform,
        os_features=texts_at(fields, "os.features"),
        runnable=understood and not (artifact or attestation),
    )


def is_index(document: Any) -> bool:
    """Tell an index by its keys, since `mediaType` is optional in an OCI document."""
    return isinstance(document, dict) and "manifests" in document and "layers" not in document


def runnable_descriptors(descriptors: list[Any]) -> list[Descriptor]:
    return [descriptor for descriptor in map(read_descriptor, descriptors) if descriptor.runnable]


def config_entry(config: Any, digest: str = "") -> Entry:
    """Return the entry of a single manifest, whose platform is stated only in its config."""
    return Entry(read_platform(config), digest, texts_at(config, "os.features"))
