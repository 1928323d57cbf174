"""`gndsl refine`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gndsl.cli.output import OUTPUT_PATH, write_output
from gndsl.cli.terminal import one_line
from gndsl.startup import lasting_imports
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model.load import check_text

if TYPE_CHECKING:
    from gndsl.training.refining.verdicts import Verdict

STDOUT = Path("-")


@click.command("refine")
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="SPEC",
    type=OUTPUT_PATH,
    help="Write the spec with the surviving candidates here, or to standard output with -.",
)
@click.option(
    "--heat-map",
    type=click.Path(path_type=Path),
    help="Where to write the heat map, a PNG file.  [default: RUN/beliefs.png]",
)
@click.option("--force", is_flag=True, help="Replace files that exist.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
def command(
    run: Path, output: Path | None, heat_map: Path | None, force: bool, as_json: bool
) -> None:
    """Say which candidates helped in a run of the agent haigo, and drop the rest from its spec."""
    picture_file = heat_map or run / "beliefs.png"
    if picture_file.suffix.lower() != ".png":
        raise click.UsageError("--heat-map needs a name that ends in .png.")
    if output and os.path.realpath(output) == os.path.realpath(picture_file):
        raise click.UsageError("The spec and the heat map each need a file of their own.")
    with lasting_imports():
        from gndsl.runs.folder import RunFolder
        from gndsl.training.refining.heat_map import is_heat_map
        from gndsl.training.refining.verdicts import refine

    refined = refine(run)
    for path in (output, heat_map):
        if path and path != STDOUT and path.is_file() and not force:
            raise GndslError(f"{path} already exists. Choose another name, or add --force.")

    verdicts, inputs = refined.verdicts, RunFolder.open(run).own_files()
    listing = json.dumps([one._asdict() for one in verdicts]) if as_json else _table(verdicts)
    click.echo(listing, err=output == STDOUT)
    notes = list(refined.doubts)
    if not any(one.verdict in ("keep", "drop") for one in verdicts):
        notes.append("The spec declares no candidates.")
    elif not output:
        notes.append("Add -o SPEC to write the spec with the candidates that are kept.")
    if output:
        write_output(refined.spec, output, inputs=inputs)
    if output and output != STDOUT:
        notes.append(f"Wrote {output}.")
        if check_text(refined.spec, str(output)).net is None:
            notes.append(f"It needs the files that it imports. Copies are in {run / 'spec'}.")
    if not heat_map and os.path.lexists(picture_file) and not is_heat_map(picture_file):
        notes.append(f"{picture_file} is not gndsl's, so it stays. Name a file with --heat-map.")
    elif picture := refined.heat_map():
        write_output(picture, picture_file, inputs=inputs)
        notes.append(f"Wrote {picture_file}.")
    elif heat_map:
        notes.append("There is no heat map: no candidate has a position.")
    for note in notes:
        click.echo(one_line(note), err=True)


def _table(verdicts: Sequence["Verdict"]) -> str:
    lines = [f"rank  belief  prior  {'verdict':<11}  sub-goal"]
    for rank, one in enumerate(verdicts, 1):
        lines.append(
            f"{rank:>4}  {one.belief:6.3f}  {one.prior:5.2f}  {one.verdict:<11}  {one.name}"
        )
    return "\n".join(lines)
