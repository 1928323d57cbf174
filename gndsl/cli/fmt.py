"""`gndsl fmt`: formats specs in place."""

from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path

import click

from gndsl.cli.output import write_output
from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Abandoned, Report, SpecError
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model.files import find_specs, read_spec
from gndsl_compiler.syntax.formatter import format_text


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@click.option("--check", is_flag=True, help="Change nothing; exit with 1 if a file would change.")
def command(paths: tuple[str, ...], check: bool) -> None:
    """Format each spec, and each .gnet file under each folder.

    A file with a syntax error is reported and left as it is.
    """
    files = find_specs(paths)
    changed = broken = 0
    verb = "would reformat" if check else "reformatted"
    for file in files:
        try:
            if _reformat(file, write=not check):
                click.echo(f"{verb} {file}")
                changed += 1
        except GndslError as error:
            click.echo(str(error), err=True)
            broken += 1
    errors = f", {broken} with errors" if broken else ""
    click.echo(f"{verb} {changed} of {len(files)} file{'s' * (len(files) > 1)}{errors}", err=True)
    if broken or (check and changed):
        raise click.exceptions.Exit(1)


def _reformat(file: str, write: bool) -> bool:
    """Whether formatting changes the file."""
    path, report = Path(file), Report(limits.ERRORS)
    if path.exists() and not path.is_file():
        raise GndslError(f"{file}: only a plain file can be formatted")
    text = None
    with suppress(Abandoned):
        text = read_spec(file, report)
    if text is None:
        raise SpecError(report.diagnostics)
    # The file keeps the way in which its editor saved it.
    saved = path.read_bytes()
    line_end = "\r\n" if saved.partition(b"\n")[0].endswith(b"\r") else "\n"
    encoding = "utf-8-sig" if saved.startswith(BOM_UTF8) else "utf-8"
    formatted = format_text(text, file).replace("\n", line_end).encode(encoding)
    if len(formatted) > limits.FILE_BYTES:
        raise GndslError(f"{file}: formatted, it passes the limit of {limits.FILE_BYTES:,} bytes")
    differs = formatted != saved
    if differs and write:
        write_output(formatted, path)
    return differs
