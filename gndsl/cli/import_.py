"""`gndsl import`: turns another tool's file into a spec."""

from pathlib import Path
from typing import get_args

import click

from gndsl.cli.output import OUTPUT_PATH, tell, write_output
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.importing import import_file, import_formula
from gndsl_compiler.formats.machine import Unmatched
from gndsl_compiler.lint import lint_text


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--ltl", "formula", metavar="FORMULA", help="Import this formula, and take no FILE.")
@click.option(
    "--unmatched",
    type=click.Choice(get_args(Unmatched)),
    help="What a reward machine's text does on a step that matches no transition."
    "  [default: fail, unless it has no self-loops]",
)
@click.option(
    "--output",
    "-o",
    metavar="SPEC",
    type=OUTPUT_PATH,
    help="Write to this file instead of standard output.",
)
@click.option("--force", is_flag=True, help="Replace SPEC if it exists.")
def command(
    file: Path | None,
    formula: str | None,
    unmatched: Unmatched | None,
    output: Path | None,
    force: bool,
) -> None:
    """Turn FILE into a spec that behaves as it does.

    FILE is a formula of LTL in a .ltl file, an automaton in HOA, a reward machine in the text
    format of Toro Icarte et al., a Goal Net in the JSON of the GNet paper's authors, or gndsl's own
    qrm JSON. Nothing in it is run.
    """
    if formula is not None and unmatched:
        raise click.UsageError("--unmatched is only for a reward machine's text.")
    if file is not None and formula is None:
        spec = import_file(file, lint_text, tell, unmatched)
    elif formula is not None and file is None:
        spec = import_formula(formula, tell=tell)
    else:
        raise click.UsageError("Give either FILE or --ltl 'FORMULA'.")
    if output and output.is_file() and not force:
        raise GndslError(f"{output}: the file exists; choose another name, or pass --force.")
    write_output(spec, output, inputs=[file] if file else [])
