"""Tells the foreign programs that a container starts from those that are merely on its PATH.

A foreign program is one that is built for another CPU than the image's own.
"""

import posixpath
import re
from collections.abc import Iterator

from podfit.model.image import Executable, Scan

# Emulators are built for the machine that ran the build, and the tools of a cross-toolchain carry
# a target triple. Neither is a mistake.
_FOREIGN_BY_DESIGN = re.compile(
    r"(buildkit-)?qemu-.*|box(64|86)|fex(interpreter|loader)?|rosetta"
    r"|(x86_64|i[3-6]86|aarch64|arm|mips|powerpc|ppc|riscv|s390|loongarch|sparc)\w*"
    r"(-\w+)?-(linux|none|elf|w64|apple)-.+",
    re.IGNORECASE,
)


def foreign_programs(
    scan: Scan, command: tuple[str, ...], args: tuple[str, ...]
) -> tuple[Executable | None, tuple[Executable, ...]]:
    """Return the foreign program that the container starts, if any, and the others that are on its PATH."""
    by_path = {
        path: executable for executable in scan.foreign for path in (executable.path, *executable.links)
    }

    def find(program: str) -> Executable | None:
        known = (path for path in candidates(scan, program) if path in by_path or path in scan.shadows)
        return by_path.get(next(known, ""))

    # In Kubernetes, a command replaces the entrypoint, and args replace the image's cmd.
    words = command or scan.entrypoint or args or scan.cmd
    started = find(words[0]) if words else None
    on_path = tuple(
        executable
        for executable in scan.foreign
        if executable is not started
        and not _FOREIGN_BY_DESIGN.fullmatch(posixpath.basename(executable.path))
        and any(
            find(name) is executable and not _FOREIGN_BY_DESIGN.fullmatch(name)
            for name in names_of(executable)
        )
    )
    return started, on_path


def names_of(executable: Executable) -> set[str]:
    return {posixpath.basename(path) for path in (executable.path, *executable.links)}


def candidates(scan: Scan, program: str) -> Iterator[str]:
    """Yield the absolute paths at which the runtime looks for a program, in order."""
    if scan.windows:
        program = windows_path(program)
        program += "" if program.endswith(".exe") else ".exe"
    folders = scan.search_path
    if "/" in program:
        folders = (".",)
    elif scan.windows:
        folders = (".", *folders)
    for folder in folders:
        path = posixpath.normpath(posixpath.join("/", scan.working_dir, folder, program))
        yield "/" + path.lstrip("/")


def windows_path(path: str) -> str:
    """Return a path as a scan keeps it: `C:\\App\\Run.exe` becomes `/app/run.exe`."""
    return path.strip('"').lower().replace("\\", "/").removeprefix("c:")
