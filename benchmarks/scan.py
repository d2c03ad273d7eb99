"""Peak memory of `podfit snapshot update --scan` on a large layer from a loopback registry.

Needs docker-registry, Linux or macOS, and temporary space of twice the layer's size.
Exits with 1 unless every scan stays under 150 MB and finds the program at the layer's end.
"""

import argparse
import gzip
import hashlib
import io
import json
import random
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import zstandard

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/registry"))
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import servers

from snapshot.made_up import TAR, Builder, elf, pod

LIMIT_MB = 150
# Compression, and the number of files. Their content is random, so the download is as large as the layer.
CASES = (("plain", 1), ("gzip", 1), ("zstd", 1), ("gzip", 250_000))
WRITERS = {
    "plain": nullcontext,
    "gzip": lambda file: gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1),
    "zstd": lambda file: zstandard.ZstdCompressor().stream_writer(file, closefd=False),
}
# A small process stands in between, since Linux counts a parent's peak memory as its child's.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


class Noise:
    read = staticmethod(random.Random(0).randbytes)


def write_layer(file, compression, files, size):
    with WRITERS[compression](file) as stream, tarfile.open(fileobj=stream, mode="w|") as archive:
        for number in range(files):
            member = tarfile.TarInfo(f"srv/data/{number // 100}/file-{number}")
            member.size, member.mode = size // files, 0o755 if number % 10 == 0 else 0o644
            archive.addfile(member, Noise())
        member = tarfile.TarInfo("usr/bin/tool")
        member.size, member.mode = len(elf("amd64")), 0o755
        archive.addfile(member, io.BytesIO(elf("amd64")))


def push_image(host, compression, files, size):
    with tempfile.TemporaryFile() as file:
        write_layer(file, compression, files, size)
        length = file.tell()
        file.seek(0)
        digest = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        file.seek(0)
        servers.push_blob(host, "large", digest, iter(lambda: file.read(1 << 20), b""))
    kind = TAR if compression == "plain" else f"{TAR}+{compression}"
    builder = Builder()
    image = builder.image("linux/arm64", {"mediaType": kind, "digest": digest, "size": length})
    servers.push(host, "large:1", builder, image)


def measure(compression, files, size):
    with (
        tempfile.TemporaryDirectory() as storage,
        tempfile.TemporaryDirectory() as project,
        servers.docker_registry(Path(storage)) as host,
    ):
        push_image(host, compression, files, size)
        Path(project, "podfit.yaml").touch()
        Path(project, "app.yaml").write_text(pod(f"{host}/large:1"))
        update = [sys.executable, "-m", "podfit", "snapshot", "update", "--scan", "--plain-http", host]
        started = time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", MEASURE, *update], cwd=project))
        seconds = time.perf_counter() - started
        (image,) = json.loads(Path(project, "podfit.lock.json").read_bytes())["images"].values()
    foreign = [program["path"] for program in image["entries"][0]["scan"].get("foreign", ())]
    print(
        f"{compression:6} {files:8,} files {peak / 1e6:6.0f} MB {seconds:6.1f} s  foreign {foreign}",
        flush=True,
    )
    return peak < LIMIT_MB * 1e6 and foreign == ["/usr/bin/tool"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    size = parser.parse_args().megabytes * 10**6
    passed = [measure(compression, files, size) for compression, files in CASES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
