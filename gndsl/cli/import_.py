"""`gndsl import`: turns another tool's file into a spec."""

from pathlib import Path

import click

from gndsl.cli.output import OUTPUT_PATH, write_output
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.importing import import_file
from gndsl_compiler.lint import lint_text


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--output",
    "-o",
    metavar="SPEC",
    type=OUTPUT_PATH,
    help="Write to this file instead of standard output.",
)
@click.option("--force", is_flag=True, help="Replace SPEC if it exists.")
def command(file: Path, output: Path | None, force: bool) -> None:
    """Turn FILE into a spec that behaves as it does.

    FILE is a reward machine in the text format of Toro Icarte et al., a Goal Net in the JSON of
    the GNet paper's authors, or gndsl's own qrm JSON. Nothing in it is run.
    """
    spec = import_file(file, lint_text)
    if output and output.is_file() and not force:
        raise GndslError(f"{output}: the file exists; choose another name, or pass --force.")
    write_output(spec, output, inputs=[file])
