#!/usr/bin/env python3
"""Times `podfit check` on a GitOps repository: with an empty cache, repeated, and after an edit to one file.

    python benchmarks/apps.py REPOSITORY FILE... [--runs N]

Each FILE, from the repository's root, holds a `values:` block, into which each run writes a new value. The
repository is copied, not changed. CPU time includes helm's and kustomize's. Needs a POSIX system.
"""

import argparse
import itertools
import os
import re
import shutil
import tempfile
from functools import partial
from pathlib import Path

from timing import PODFIT, Bench, Command

CHECK = [PODFIT, "check", "--exit-zero"]
VALUES_BLOCK = re.compile(r"^ *values:\n( +)", re.MULTILINE)

edit_numbers = itertools.count()


def add_value(location: Path) -> None:
    line = f"edit{next(edit_numbers)}: 1\n"
    text, count = VALUES_BLOCK.subn(lambda block: block[0] + line + block[1], location.read_text(), count=1)
    if not count:
        raise SystemExit(f"{location.name} has no `values:` block")
    location.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(options.repository, Path(scratch, "repository"), symlinks=True))
        bench = Bench(Path(scratch), options.runs)
        bench.environment["PATH"] = os.environ["PATH"]
        bench.watches_memory = True
        wall, cpu, memory = bench.run(Command(CHECK, root))
        print(f"With an empty cache: {wall:.1f} s wall, {cpu:.1f} s CPU, {memory:.0f} MB")
        commands = {"repeated": Command(CHECK, root)}
        for path in options.files:
            commands[f"edit to {Path(path).name}"] = Command(CHECK, root, partial(add_value, root / path))
        bench.compare("With a warm cache", commands)


if __name__ == "__main__":
    main()
