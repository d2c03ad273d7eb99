"""podfit impact"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from podfit.cli.common import (
    ConfigOption,
    NoCacheOption,
    OutputOption,
    PathsArgument,
    TargetsOption,
    deliver,
    echo_error,
    select,
)
from podfit.cli.findings import (
    ExitZeroOption,
    FailOnOption,
    Format,
    FormatOption,
    Level,
    finish,
    present,
    style_for,
)

_ADD_POOL = (
    "Add a pool: [NAME=]OS/ARCH[:RELEASE], then any of ,taint=KEY=VALUE:EFFECT ,label=KEY=VALUE "
    ",runtime=NAME ,distribution=NAME ,providerTaints=false. Repeatable."
)


def impact(
    paths: PathsArgument = None,
    add: Annotated[list[str] | None, typer.Option("--add-pool", metavar="PLATFORM", help=_ADD_POOL)] = None,
    remove: Annotated[
        list[str] | None, typer.Option("--remove-pool", metavar="NAME", help="Remove a pool. Repeatable.")
    ] = None,
    argo: Annotated[
        str | None, typer.Option("--argo", metavar="VERSION", help="Move to this Argo Workflows release.")
    ] = None,
    tekton: Annotated[
        str | None, typer.Option("--tekton", metavar="VERSION", help="Move to this Tekton Pipelines release.")
    ] = None,
    clusters: Annotated[
        list[str] | None,
        typer.Option("--cluster", metavar="NAME", help="Change only this cluster of the config. Repeatable."),
    ] = None,
    targets: TargetsOption = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.text,
    output: OutputOption = None,
    fail_on: FailOnOption = Level.error,
    exit_zero: ExitZeroOption = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Shorten no list.")] = False,
    no_cache: NoCacheOption = False,
) -> None:
    """Say what a change of pools, or of the Argo or Tekton release, would break and cure."""
    from podfit.impact.change import parse_change
    from podfit.impact.comparison import assess
    from podfit.impact.json_report import render_impact_json
    from podfit.impact.text import render_impact_text, verdict_line
    from podfit.report.combined import combine, path_from

    change = parse_change(add or (), remove or (), argo, tekton, clusters or ())
    selections = select(config, paths, targets, use_cache=not no_cache)
    result = assess(selections, change, partial(path_from, Path.cwd()))
    report = combine(result.parts, Path.cwd()).report
    if output_format is Format.text:
        deliver(render_impact_text(result, report, style_for(output), verbose), output)
    elif output_format is Format.json:
        deliver(render_impact_json(result, report), output)
    else:
        present(result.parts, output_format, output, verbose)
        echo_error(verdict_line(result))
    finish(report, fail_on, exit_zero)
