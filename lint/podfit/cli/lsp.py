"""The command `podfit lsp`."""

import signal
from typing import Annotated

import typer

from podfit.cli.interrupts import exit_at_once


def lsp(
    stdio: Annotated[
        bool, typer.Option("--stdio", help="Changes nothing; some editors always pass it.")
    ] = False,
    client_process_id: Annotated[
        int | None, typer.Option("--clientProcessId", metavar="PID", help="Exit when this process ends.")
    ] = None,
) -> None:
    """Run the language server on standard input and output."""
    from podfit.cli.common import open_cache
    from podfit.lsp.server import serve

    # After KeyboardInterrupt, pygls would wait for the thread that is blocked on standard input.
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, lambda *_: exit_at_once())
    serve(open_cache(), client_process_id)
