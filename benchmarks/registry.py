"""`podfit snapshot update` against `crane manifest` for each image in turn, on a slow loopback registry.

It also updates through a relay that limits the rate of requests and sends no Retry-After. It needs
docker-registry and crane. It exits with 1 unless podfit is 5 times as fast, both see the same digests, and
the rate limit costs no image.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/registry"))
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import servers

from snapshot.made_up import Builder, pod

PLATFORMS = ("linux/amd64", "linux/arm64", "windows/amd64:10.0.20348.1")
REQUIRED_RATIO = 5
UPDATE = (sys.executable, "-m", "podfit", "snapshot", "update", "--plain-http")


def timed(commands, folder, front):
    front.requests.clear()
    started = time.perf_counter()
    outputs = [subprocess.check_output(command, cwd=folder) for command in commands]
    return time.perf_counter() - started, len(front.requests), outputs


def push_images(host, count):
    """Push each image to a repository of its own."""
    builder = Builder()
    for number in range(count):
        images = (builder.image(platform, Cmd=[str(number)]) for platform in PLATFORMS)
        servers.push(host, f"team/app{number}:1", builder, builder.index(*images))


def update_under_rate_limit(answer, count, per_second):
    """Print how an update fares under a rate limit, and return the number of images that failed."""
    with (
        tempfile.TemporaryDirectory() as project,
        servers.serve(servers.rate_limited(answer, per_second)) as front,
    ):
        write_project(project, front.host, count)
        started = time.perf_counter()
        subprocess.run([*UPDATE, front.host], cwd=project, capture_output=True, check=False)
        seconds = time.perf_counter() - started
        failed = count - len(recorded_images(project))
    title = f"update at {per_second} requests a second"
    print(f"{title:34} {seconds:6.2f} s {len(front.requests):5} requests; {failed} of {count} images failed")
    return failed


def write_project(folder, host, count):
    """Write a pod for each image, and return the images' names."""
    names = [f"{host}/team/app{number}:1" for number in range(count)]
    Path(folder, "podfit.yaml").touch()
    Path(folder, "app.yaml").write_text("---\n".join(pod(name) for name in names))
    return names


def recorded_images(folder):
    return json.loads(Path(folder, "podfit.lock.json").read_bytes())["images"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=300)
    parser.add_argument("--delay", type=float, default=0.05, help="seconds added to each reply")
    parser.add_argument("--rate", type=int, default=20, help="requests a second under the rate limit")
    options = parser.parse_args()

    def slowly(request):
        time.sleep(options.delay)
        return servers.relay(host, request)

    with (
        tempfile.TemporaryDirectory() as storage,
        tempfile.TemporaryDirectory() as project,
        servers.docker_registry(Path(storage)) as host,
        servers.serve(slowly) as front,
    ):
        push_images(host, options.images)
        names = write_project(project, front.host, options.images)
        update = [*UPDATE, front.host]
        runs = {
            "podfit snapshot update": timed([update], project, front),
            "podfit snapshot update --refresh": timed([[*update, "--refresh"]], project, front),
            "crane manifest, in turn": timed([["crane", "manifest", name] for name in names], project, front),
        }
        recorded = recorded_images(project)
        failed = update_under_rate_limit(slowly, options.images, options.rate)
    for title, (seconds, requests, _) in runs.items():
        print(f"{title:34} {seconds:6.2f} s {requests:5} requests")
    ours, _, cranes = runs.values()
    agree = all(
        [entry["digest"] for entry in recorded[name]["entries"]]
        == [entry["digest"] for entry in json.loads(output)["manifests"]]
        for name, output in zip(names, cranes[2], strict=True)
    )
    print(f"{cranes[0] / ours[0]:.1f} times as fast; the digests {'agree' if agree else 'DIFFER'}")
    return 0 if agree and not failed and cranes[0] >= REQUIRED_RATIO * ours[0] else 1


if __name__ == "__main__":
    sys.exit(main())
