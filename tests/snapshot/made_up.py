"""Builds made-up images, byte by byte, as an OCI layout."""

import gzip
import hashlib
import io
import json
import struct
import tarfile

import zstandard

OCI_INDEX = "application/vnd.oci.image.index.v1+json"
OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
DOCKER_LIST = "application/vnd.docker.distribution.manifest.list.v2+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
TAR = "application/vnd.oci.image.layer.v1.tar"

_ELF = {"amd64": (2, 62), "arm64": (2, 183), "386": (1, 3), "arm": (1, 40), "riscv64": (2, 243)}
_PE = {"amd64": 0x8664, "arm64": 0xAA64, "386": 0x14C}
COMPRESSORS = {"gzip": lambda data: gzip.compress(data, mtime=0), "zstd": zstandard.compress, "plain": bytes}


def elf(architecture, kind=2):
    width, machine = _ELF[architecture]
    return (b"\x7fELF" + struct.pack("<BBB9xHH", width, 1, 1, kind, machine)).ljust(64, b"\0")


def pe(architecture, flags=0x22):
    header = struct.pack("<4sH16xH", b"PE\0\0", _PE[architecture], flags)
    return b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40) + header


def tar(files):
    """A value is a program's bytes, (bytes, mode), "-> SYMLINK", "=> HARD LINK", or None for a folder."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, value in files.items():
            member, body = tarfile.TarInfo(name), b""
            if value is None:
                member.type = tarfile.DIRTYPE
            elif isinstance(value, str):
                member.type = tarfile.SYMTYPE if value.startswith("->") else tarfile.LNKTYPE
                member.linkname = value[3:]
            else:
                body, member.mode = value if isinstance(value, tuple) else (value, 0o755)
            member.size = len(body)
            archive.addfile(member, io.BytesIO(body))
    return data.getvalue()


def platform_fields(text):
    name, _, version = text.partition(":")
    fields = dict(zip(("os", "architecture", "variant"), name.split("/"), strict=False))
    return {**fields, "os.version": version} if version else fields


class Builder:
    """Each method stores a blob and gives its descriptor."""

    def __init__(self):
        self.blobs = {}

    def blob(self, media_type, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = "sha256:" + hashlib.sha256(data).hexdigest()
        self.blobs[digest] = data
        return {"mediaType": media_type, "digest": digest, "size": len(data)}

    def layer(self, files, compression="gzip"):
        suffix = "" if compression == "plain" else f"+{compression}"
        return self.blob(TAR + suffix, COMPRESSORS[compression](tar(files)))

    def image(self, platform, *layers, kind=OCI_MANIFEST, **config):
        """A layer is a descriptor or a mapping of files. `config` has keys such as Entrypoint."""
        fields = platform_fields(platform)
        settings = self.blob("application/vnd.oci.image.config.v1+json", {**fields, "config": config})
        layers = [layer if "digest" in layer else self.layer(layer) for layer in layers]
        manifest = {"schemaVersion": 2, "mediaType": kind, "config": settings, "layers": layers}
        return {**self.blob(kind, manifest), "platform": fields}

    def index(self, *members, kind=OCI_INDEX):
        """A member is a descriptor or a platform."""
        manifests = [self.image(member) if isinstance(member, str) else member for member in members]
        return self.blob(kind, {"schemaVersion": 2, "mediaType": kind, "manifests": manifests})

    def write_layout(self, folder, *descriptors):
        (folder / "blobs/sha256").mkdir(parents=True)
        (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
        (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": descriptors}))
        for digest, data in self.blobs.items():
            (folder / "blobs" / digest.replace(":", "/")).write_bytes(data)
        return folder


def without_platform(descriptor):
    return {key: value for key, value in descriptor.items() if key != "platform"}


def pod(*images, name="app", extra=""):
    containers = "".join(f"  - {{name: c{n}, image: '{image}'{extra}}}\n" for n, image in enumerate(images))
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n{containers}"
