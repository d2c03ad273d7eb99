"""What check.py and scaling.py share: running commands in turns, and making up snapshot records."""

import hashlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from podfit.model.image import Entry, ImageRecord
from podfit.model.platform import Platform

PODFIT = str(Path(sys.executable).with_name("podfit"))


class Command(NamedTuple):
    arguments: list[str]
    folder: Path
    # This is called before each run, and is not timed.
    prepare: Callable[[], None] = lambda: None


class Usage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


class Bench:
    """Runs commands in turns, so that a busy machine slows each alike."""

    def __init__(self, scratch: Path, runs: int) -> None:
        self.runs = runs
        # Polling adds up to 50 ms, so short runs go without.
        self.watches_memory = False
        # With an empty PATH there is no helm or kustomize, so nothing is rendered.
        self.environment = {
            "HOME": str(scratch),
            "PATH": "",
            "PODFIT_CACHE_DIR": str(scratch / "cache"),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        }

    def compare(self, title: str, commands: Mapping[str, Command], runs: int = 0) -> dict[str, Usage]:
        """Print and return each command's medians, after one round that warms the caches."""
        rounds = [
            {name: self.run(command) for name, command in commands.items()}
            for _ in range((runs or self.runs) + 1)
        ]
        print(f"\n{title}")
        medians = {}
        for name in commands:
            wall, cpu, memory = medians[name] = median_usage(usages[name] for usages in rounds[1:])
            print(f"  {name:<34}{wall:8.3f} s wall {cpu:8.3f} s CPU {memory:6.0f} MB", flush=True)
        return medians

    def run(self, command: Command) -> Usage:
        """Run the command, and stop the benchmark if it fails."""
        command.prepare()
        with tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(
                command.arguments,
                cwd=command.folder,
                env=self.environment,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            peak = 0
            while not (ended := os.wait4(process.pid, os.WNOHANG if self.watches_memory else 0))[0]:
                peak = max(peak, _tree_memory(process.pid))
                time.sleep(0.05)
            wall, (_, status, usage) = time.perf_counter() - start, ended
            process.returncode = status
            if status:
                errors.seek(0)
                sys.exit(f"{command.arguments} failed\n{errors.read()}")
        return Usage(wall, usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss) / 1024)


def median_usage(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(statistics.median, zip(*usages, strict=True)))


def _tree_memory(pid: int) -> int:
    """Return the kB that a process and its workers use together, with shared pages counted once."""
    try:
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = [
            int(child)
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]
    except OSError:
        return 0
    return (int(own[1]) if own else 0) + sum(map(_tree_memory, children))


def made_up_index(seed: int, *architectures: str) -> ImageRecord:
    """Return an index of Linux images whose digests differ from those of every other seed."""

    def digest(name: str) -> str:
        return "sha256:" + hashlib.sha256(f"{seed} {name}".encode()).hexdigest()

    entries = tuple(Entry(Platform("linux", name), digest(name)) for name in architectures)
    return ImageRecord(entries, digest=digest("index"))
