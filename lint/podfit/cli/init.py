"""Defines the command `podfit init`."""

import os
import stat
import sys
from pathlib import Path
from typing import Annotated

import typer

from podfit.cli.common import echo, echo_error, open_cache
from podfit.files.storage import read_file, read_stream, write_atomically
from podfit.model.errors import InputError
from podfit.model.version import format_version
from podfit.syntax.text import TextFile

# A CI runner may leave a pipe open and never write to it, so only `--nodes -` waits longer than this.
STDIN_WAIT_SECONDS = 10


def init(
    nodes: Annotated[
        list[str] | None,
        typer.Option(
            "--nodes",
            metavar="FILE",
            help="The output of `kubectl get nodes,deployments -A -o yaml`; - is standard input.",
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the pools or releases of an existing config.")
    ] = False,
    stdout: Annotated[bool, typer.Option("--stdout", help="Print the config and write nothing.")] = False,
) -> None:
    """Write podfit.yaml from a dump of nodes and Deployments, or from Karpenter and eksctl files."""
    from podfit.config.pools import platform_text
    from podfit.init.proposal import config_location, propose
    from podfit.report.phrases import counted
    from podfit.report.safe import printable

    location = config_location(Path.cwd())
    shown_path = Path(os.path.relpath(location)).as_posix()
    is_protected = os.path.lexists(location) and not (force or stdout)
    refusal = InputError(f"{shown_path} exists; --stdout shows what would be written, and --force writes it")
    dumps = [_read_dump(name) for name in dict.fromkeys(nodes)] if nodes else _piped_dumps()
    # A release may be added to an existing config, since that loses nothing.
    if is_protected and not (dumps and location.is_file()):
        raise refusal
    proposal = propose(Path.cwd(), dumps, open_cache())
    if is_protected and proposal.replaces:
        raise refusal
    for remark in proposal.remarks:
        echo_error(printable(f"note: {remark}"))
    if stdout:
        echo(proposal.text.removesuffix("\n"))
        return
    write_atomically(location, proposal.text.encode("utf-8", "replace"))
    if pools := proposal.pools:
        source = "the node dump" if proposal.has_nodes else "the project's declarations"
        echo(f"Wrote {shown_path} with {counted(len(pools), 'pool')}, from {source}:")
        width = max(len(pool.name) for pool in pools)
        for pool in pools:
            echo(f"  {pool.name:{width}}  {platform_text(pool.platform)}")
    for product, version in proposal.releases.items():
        echo(f"Set {product}.version to {format_version(version)} in {shown_path}.")
    echo("\nNext, fetch the remote charts, record the platforms of the images, and check the project:")
    echo("  podfit update\n  podfit check")
    echo("Or ask what a change would break, as in:\n  podfit impact --add-pool linux/arm64")


def _piped_dumps() -> list[TextFile]:
    """Return the dump on standard input, if there is one."""
    from select import select

    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (AttributeError, OSError, ValueError):
        return []
    if not (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)):
        return []
    # Windows cannot wait on a pipe for a limited time, so there it is simply read.
    if sys.platform != "win32" and not select([sys.stdin], [], [], STDIN_WAIT_SECONDS)[0]:
        echo_error("note: Standard input stayed silent, so it was not read; --nodes - waits for it.")
        return []
    dump = _read_dump("-")
    return [dump] if dump.text.strip() else []


def _read_dump(name: str) -> TextFile:
    if name != "-":
        return read_file(Path(name), name)
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("nothing is piped in; try: kubectl get nodes -o yaml | podfit init --nodes -")
    return read_stream(sys.stdin.buffer, "<stdin>")
