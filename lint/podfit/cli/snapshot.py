"""The commands of `podfit snapshot`. Each imports its work when it runs, so that `--help` stays quick."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from podfit.cli.common import ConfigOption, PathsArgument, echo, echo_error, open_checker, open_config
from podfit.cli.interrupts import exit_at_once
from podfit.report.safe import printable

if TYPE_CHECKING:
    from podfit.registry.transport import Access
    from podfit.snapshot.output import CommandOutput

app = typer.Typer(
    help="Record the platforms of images in podfit.lock.json.", no_args_is_help=True, rich_markup_mode=None
)

_Scan = Annotated[
    bool, typer.Option("--scan", help="Also read the layers, to find programs for another CPU.")
]
_ScanPlatforms = Annotated[
    list[str] | None,
    typer.Option(
        "--scan-platform",
        metavar="PLATFORM",
        help="Scan this platform in place of the pools' and linux/arm64. Repeatable; implies --scan.",
    ),
]
_PlainHttp = Annotated[
    list[str] | None,
    typer.Option("--plain-http", metavar="HOST", help="Speak HTTP to this HOST[:PORT]. Repeatable."),
]
_CaFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--ca-file", metavar="FILE", help="Also trust the authorities in this PEM file. Repeatable."
    ),
]
_Timeout = Annotated[
    float,
    typer.Option("--timeout", metavar="SECONDS", min=0.1, max=3600, help="How long to wait for a reply."),
]
_Jobs = Annotated[int, typer.Option("--jobs", metavar="N", min=1, max=128, help="Requests at a time.")]


@app.command("import")
def import_(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="REF=FILE...",
            help="FILE is saved JSON, - for standard input, or an OCI layout (a folder or a tar archive). "
            "A layout that names its images needs no REF=.",
        ),
    ],
    scan: _Scan = False,
    scan_platforms: _ScanPlatforms = None,
    config: ConfigOption = None,
) -> None:
    """Record what crane, skopeo or docker printed about an image, or an OCI layout. Needs no network."""
    from podfit.snapshot import offline

    _finish(offline.import_images(open_config(config), sources, scan, scan_platforms or []))


@app.command()
def update(
    paths: PathsArgument = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Also ask again about recorded images.")] = False,
    images: Annotated[
        list[str] | None,
        typer.Option(
            "--image",
            metavar="REF",
            help="Add or refresh only this image; with no tag, all known tags of it. Repeatable.",
        ),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop images that the project does not use.")
    ] = False,
    scan: _Scan = False,
    scan_platforms: _ScanPlatforms = None,
    plain_http: _PlainHttp = None,
    ca_files: _CaFiles = None,
    timeout: _Timeout = 10,
    jobs: _Jobs = 16,
    config: ConfigOption = None,
) -> None:
    """Ask the registries about the project's images that the snapshot lacks, injected ones too."""
    from podfit.snapshot import online

    options = online.UpdateOptions(
        refresh=refresh, images=images or (), prune=prune, scan=scan, scan_platforms=scan_platforms or ()
    )
    access = _access(plain_http, ca_files, timeout, jobs)
    with _without_waiting_for_downloads():
        _finish(online.update(*open_checker(config, paths), options, access, _progress_bar))


@app.command()
def verify(
    paths: PathsArgument = None,
    platforms_only: Annotated[
        bool, typer.Option("--platforms-only", help="Pass a tag that has moved and kept its platforms.")
    ] = False,
    plain_http: _PlainHttp = None,
    ca_files: _CaFiles = None,
    timeout: _Timeout = 10,
    jobs: _Jobs = 16,
    config: ConfigOption = None,
) -> None:
    """Compare the snapshot with the registries, and exit with 1 if they differ. Writes nothing."""
    from podfit.snapshot import online

    access = _access(plain_http, ca_files, timeout, jobs)
    with _without_waiting_for_downloads():
        _finish(online.verify(*open_checker(config, paths), platforms_only, access, _progress_bar))


@app.command()
def show(paths: PathsArgument = None, config: ConfigOption = None) -> None:
    """Print a table of images against platforms. Needs no network."""
    from podfit.snapshot import offline

    _finish(offline.show(*open_checker(config, paths)))


def _access(plain_http: list[str] | None, ca_files: list[Path] | None, timeout: float, jobs: int) -> "Access":
    from podfit.registry.transport import Access

    if not timeout > 0:
        raise typer.BadParameter("--timeout takes a number of seconds")
    return Access(
        plain_http=tuple(plain_http or ()), ca_files=tuple(ca_files or ()), timeout=timeout, jobs=jobs
    )


@contextmanager
def _without_waiting_for_downloads() -> Iterator[None]:
    """End the process at once after an interrupt. By then the work has saved its results and cleaned up."""
    try:
        yield
    except KeyboardInterrupt:
        exit_at_once()


@contextmanager
def _progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(title, total=total)
        yield lambda: progress.advance(task)


def _finish(output: "CommandOutput") -> NoReturn:
    for write, lines in ((echo, output.events), (echo_error, output.notes), (echo, output.summary)):
        for line in lines:
            write(printable(line))
    raise typer.Exit(output.status)
