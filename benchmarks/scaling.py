#!/usr/bin/env python3
"""Shows how CPU time grows when one thing in a generated project grows tenfold.

    python benchmarks/scaling.py [--runs N] [--scale FACTOR] [CASE...]

Linear growth gives a ratio of at most 10. The last column leaves out start-up, which is the time for the same
case at size 1. benchmarks/fixes.py does the same for `check --diff`. Needs a POSIX system.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from timing import PODFIT, Bench, Command, made_up_index, median_usage

from podfit.images.snapshot import update_snapshot
from podfit.model.reference import parse_reference

REPOSITORY = "registry.example/app"
TWO_POOLS = {"general": "linux/amd64", "arm": "linux/arm64"}
FILES_PER_CLUSTER = 10
FAILING_PODS = 100


def pod(number: int, image: str, comment: str = "") -> str:
    head = f"---\napiVersion: v1\nkind: Pod\nmetadata: {{name: pod-{number}}}\n"
    return f"{head}spec:\n  containers:\n    - name: main\n      image: {image}{comment}\n"


def write_project(root: Path, config: object, manifests: dict[str, str]) -> None:
    for path, text in {"podfit.yaml": json.dumps(config), **manifests}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def record_amd64_image(root: Path) -> str:
    """Add an image that fails on arm64 to the snapshot, and return its name."""
    name = f"{REPOSITORY}:1"
    update_snapshot(root, {parse_reference(name): made_up_index(0, "amd64")})
    return name


def write_clusters(root: Path, count: int) -> None:
    image = record_amd64_image(root)
    clusters = {f"site-{site}": {"paths": [f"site-{site}/"], "pools": TWO_POOLS} for site in range(count)}
    manifests = {
        f"{name}/{number}.yaml": pod(number, image)
        for name in clusters
        for number in range(FILES_PER_CLUSTER)
    }
    write_project(root, {"clusters": clusters}, manifests)


def write_pools(root: Path, count: int) -> None:
    image = record_amd64_image(root)
    pools = {f"pool-{number}": "linux/arm64" for number in range(count)}
    manifests = {f"{number}.yaml": pod(number, image) for number in range(FAILING_PODS)}
    write_project(root, {"pools": pools}, manifests)


def write_tags(root: Path, count: int) -> None:
    """Write a pod for each tag. Every other tag lacks arm64, so `impact` looks for a tag that has it."""
    records = {
        parse_reference(f"{REPOSITORY}:1.{number}"): (
            made_up_index(number, "amd64", "arm64") if number % 2 else made_up_index(number, "amd64")
        )
        for number in range(count)
    }
    update_snapshot(root, records)
    manifests = {f"{number}.yaml": pod(number, str(ref)) for number, ref in enumerate(records)}
    write_project(root, {"pools": {"general": "linux/amd64"}}, manifests)


def write_ignore_comments(root: Path, count: int) -> None:
    image = record_amd64_image(root)
    comment = "  # podfit: ignore[missing-node-selector] the arm64 build is due"
    text = "".join(pod(number, image, comment) for number in range(count))
    write_project(root, {"pools": TWO_POOLS}, {"all.yaml": text})


def write_pinned_digests(root: Path, count: int) -> None:
    """Write a pod for each index, pinned to its amd64 manifest."""
    records = {
        parse_reference(f"{REPOSITORY}:1.{number}"): made_up_index(number, "amd64", "arm64")
        for number in range(count)
    }
    update_snapshot(root, records)
    manifests = {
        f"{number}.yaml": pod(number, f"{REPOSITORY}@{record.entries[0].digest}")
        for number, record in enumerate(records.values())
    }
    write_project(root, {"pools": TWO_POOLS}, manifests)


class Case(NamedTuple):
    write: Callable[[Path, int], None]
    size: int
    arguments: tuple[str, ...] = ("check",)


CASES = {
    "clusters": Case(write_clusters, size=40),
    "pools": Case(write_pools, size=30),
    "tags": Case(write_tags, size=300, arguments=("impact", "--add-pool", "linux/arm64")),
    "ignore-comments": Case(write_ignore_comments, size=400),
    "pinned-digests": Case(write_pinned_digests, size=400),
}


def cpu_seconds(bench: Bench, folder: Path, case: Case, sizes: list[int]) -> list[float]:
    """Return the median CPU time of the case at each size."""
    commands = []
    for size in sizes:
        root = Path(tempfile.mkdtemp(dir=folder))
        case.write(root, size)
        commands.append(Command([PODFIT, *case.arguments, "--no-cache", "--exit-zero"], root))
    # The first run compiles the bytecode.
    bench.run(commands[0])
    rounds = [[bench.run(command) for command in commands] for _ in range(bench.runs)]
    return [median_usage(usages).cpu_seconds for usages in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    print(f"{'CPU time':<18}{'size':>6}{'start-up':>11}{'at size':>11}{'tenfold':>11}{'ratio':>8}{'net':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.runs)
        for name in options.cases or CASES:
            size = max(2, round(CASES[name].size * options.scale))
            start_up, small, large = cpu_seconds(bench, Path(scratch), CASES[name], [1, size, 10 * size])
            net = f"{(large - start_up) / (small - start_up):.1f}" if small > start_up else "-"
            times = "".join(f"{seconds:9.2f} s" for seconds in (start_up, small, large))
            print(f"{name:<18}{size:6}{times}{large / small:8.1f}{net:>8}", flush=True)


if __name__ == "__main__":
    main()
