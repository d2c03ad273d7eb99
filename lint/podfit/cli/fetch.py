"""Defines the command `podfit fetch`."""

from typing import Annotated

import typer

from podfit.cli.common import ConfigOption, select
from podfit.cli.online import (
    CaFilesOption,
    JobsOption,
    PlainHttpOption,
    TimeoutOption,
    connect,
    finish,
    progress_bar,
    without_waiting_for_downloads,
)


def fetch(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Fetch for the projects that `check` would open for these. Default: this folder.",
            show_default=False,
        ),
    ] = None,
    plain_http: PlainHttpOption = None,
    ca_files: CaFilesOption = None,
    timeout: TimeoutOption = 10,
    jobs: JobsOption = 16,
    config: ConfigOption = None,
) -> None:
    """Put exactly the sources that podfit.sources.json locks into the store. Changes no lock."""
    from podfit.sources.restoring import restore

    registries = connect(plain_http, ca_files, timeout, jobs)
    with without_waiting_for_downloads():
        finish(restore([selection.project for selection in select(config, paths)], registries, progress_bar))
