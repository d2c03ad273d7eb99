#!/usr/bin/env python3
"""Times `podfit check` side by side with trivy and with a bare parse of the same files, and after an edit.

    python benchmarks/check.py CORPUS [--runs N] [--only one-file|corpus|cache|scale] [--trivy-corpus]

CORPUS is a folder of real manifests; docs/performance.md lists the one behind its figures. It is copied, not
changed. Commands take turns, so that a busy machine slows each alike. Needs a POSIX system.
"""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import PODFIT, Bench, Command, made_up_index

from podfit.images.snapshot import update_snapshot
from podfit.model.reference import parse_reference

CHECK = [PODFIT, "check", "--exit-zero"]
TRIVY = ["config", "--quiet", "--skip-check-update", "--skip-version-check", "--disable-telemetry"]
FLOOR = """
import os, sys
from ruamel.yaml.cyaml import CParser
paths = [os.path.join(folder, name) for folder, _, names in os.walk(sys.argv[1]) for name in names]
for path in paths or sys.argv[1:]:
    if path.endswith((".yaml", ".yml", ".json")):
        parser = CParser(open(path, "rb").read())
        try:
            while parser.get_event() is not None:
                pass
        except Exception:
            pass
"""
CONFIG = "pools:\n  general: linux/amd64\n  arm: linux/arm64\n  win: windows/amd64:ltsc2022\n"
EXAMPLE = Path(__file__).resolve().parent.parent / "examples/incidents/3-no-selector.yaml"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: edited}
spec:
  template:
    spec:
      containers:
        - name: main
          image: registry.example/app%d:1
"""


def write_project(folder: Path, corpus: Path, copies: int, images: int) -> Path:
    for number in range(copies):
        shutil.copytree(corpus, folder / f"copy{number}", copy_function=shutil.copyfile)
    for inner, _, _ in os.walk(folder):
        Path(inner).chmod(0o755)
    (folder / "podfit.yaml").write_text(CONFIG)
    architectures = ("amd64", "arm64", "s390x", "ppc64le")
    records = {
        parse_reference(f"registry.example/app{number}:1"): made_up_index(number, *architectures)
        for number in range(images)
    }
    update_snapshot(folder, records)
    return folder


def floor(path: str) -> list[str]:
    return [sys.executable, "-c", FLOOR, path]


def time_single_file(bench: Bench, scratch: Path, corpus: Path, trivy: str | None) -> None:
    alone = scratch / "alone"
    alone.mkdir()
    (alone / "podfit.yaml").write_text(CONFIG)
    for folder in (alone, corpus):
        shutil.copyfile(EXAMPLE, folder / "app.yaml")
    commands = {
        "floor": Command(floor("app.yaml"), alone),
        "podfit --no-cache": Command([*CHECK, "--no-cache", "app.yaml"], alone),
        "podfit, the file alone": Command([*CHECK, "app.yaml"], alone),
        "podfit, the file in the corpus": Command([*CHECK, "app.yaml"], corpus),
    }
    if trivy:
        commands["trivy"] = Command([trivy, *TRIVY, "app.yaml"], alone)
    usages = bench.compare("One file with a config", commands)
    if trivy:
        ratio = usages["trivy"].wall_seconds / usages["podfit --no-cache"].wall_seconds
        print(f"  trivy / podfit: {ratio:.1f}")


def time_corpus(bench: Bench, corpus: Path, trivy: str | None) -> None:
    commands = {
        "floor": Command(floor("."), corpus),
        "podfit --no-cache": Command([*CHECK, "--no-cache"], corpus),
        "podfit, repeated": Command(CHECK, corpus),
    }
    usages = bench.compare("The corpus", commands)
    for name in ("podfit --no-cache", "podfit, repeated"):
        print(f"  {name} / floor: {usages[name].wall_seconds / usages['floor'].wall_seconds:.2f}")
    if trivy:
        bench.compare("The corpus in trivy", {"trivy": Command([trivy, *TRIVY, "."], corpus)}, runs=1)


def time_cache(bench: Bench, corpus: Path) -> None:
    edit_numbers = itertools.count()

    def change_image() -> None:
        # Each edit is new, so the cache has never seen the file's text.
        (corpus / "edited.yaml").write_text(DEPLOYMENT % next(edit_numbers))

    commands = {
        "check after a one-line edit": Command(CHECK, corpus, prepare=change_image),
        "check, repeated": Command(CHECK, corpus),
        "explain after check": Command([PODFIT, "explain"], corpus),
        "explain, repeated": Command([PODFIT, "explain"], corpus),
    }
    usages = bench.compare("The corpus with a warm cache", commands)
    unchanged = usages.pop("check, repeated")
    for name, usage in usages.items():
        print(f"  {name} / check, repeated: {usage.cpu_seconds / unchanged.cpu_seconds:.2f} in CPU time")


def time_tenfold(bench: Bench, corpus: Path, tenfold: Path) -> None:
    arguments = [*CHECK, "--no-cache"]
    commands = {"the corpus": Command(arguments, corpus), "ten times": Command(arguments, tenfold)}
    bench.watches_memory = True
    usages = bench.compare("Scale", commands, runs=min(3, bench.runs))
    print(f"  ratio: {usages['ten times'].wall_seconds / usages['the corpus'].wall_seconds:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--only", choices=["one-file", "corpus", "cache", "scale"])
    parser.add_argument(
        "--trivy-corpus", action="store_true", help="also run trivy on the corpus, which is slow"
    )
    options, trivy = parser.parse_args(), shutil.which("trivy")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        bench = Bench(scratch, options.runs)
        corpus = write_project(scratch / "corpus", options.corpus, copies=1, images=200)
        if options.only in (None, "one-file"):
            time_single_file(bench, scratch, corpus, trivy)
        if options.only in (None, "corpus"):
            time_corpus(bench, corpus, trivy if options.trivy_corpus else None)
        if options.only in (None, "cache"):
            time_cache(bench, corpus)
        if options.only in (None, "scale"):
            tenfold = write_project(scratch / "tenfold", options.corpus, copies=10, images=2000)
            time_tenfold(bench, corpus, tenfold)


if __name__ == "__main__":
    main()
