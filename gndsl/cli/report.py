"""`gndsl report`."""

from pathlib import Path

import click

from gndsl.cli.output import OUTPUT_PATH, write_output
from gndsl.cli.terminal import one_line
from gndsl.startup import lasting_imports
from gndsl_compiler.errors import GndslError

USUAL = Path("report.html")


@click.command("report")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=OUTPUT_PATH,
    help=f"The file to write, or - for standard output.  [default: {USUAL}]",
)
@click.option(
    "--show-arg",
    "shown",
    metavar="KEY",
    multiple=True,
    help="Show this argument of the environment. Any that might be a secret is otherwise hidden.",
)
def command(runs: tuple[Path, ...], output: Path | None, shown: tuple[str, ...]) -> None:
    """Write one HTML page about runs. A RUN may also be the folder of a comparison."""
    with lasting_imports():
        from gndsl.training.reporting.page import is_report, report

    if output is None and USUAL.exists() and not is_report(USUAL):
        raise GndslError(f"{USUAL} already exists and is not gndsl's. Name a file with -o.")
    if output == Path("-"):
        write_output(report(*runs, show_args=shown), None)
    else:
        report(*runs, out=output or USUAL, show_args=shown)
        click.echo(one_line(f"Wrote {output or USUAL}."), err=True)
