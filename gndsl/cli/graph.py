"""`gndsl graph`: draws a spec or one of its targets."""

from pathlib import Path

import click

from gndsl.cli.output import FORCE_OPTION, OUTPUT_PATH, spare_users_file, write_output
from gndsl_compiler.formats.diagrams import FORMATS, draw_target
from gndsl_compiler.model import load_net
from gndsl_compiler.targets import TARGETS


@click.command()
@click.argument("spec", type=click.Path())
@click.option("--target", "-t", type=click.Choice(list(TARGETS)), default="gnet", show_default=True)
@click.option(
    "--output",
    "-o",
    type=OUTPUT_PATH,
    help="Write to this .svg, .png, .dot or .mmd file instead of standard output.",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(FORMATS),
    help="[default: the file's ending, or dot on standard output]",
)
@FORCE_OPTION
def command(
    spec: str, target: str, output: Path | None, format_name: str | None, force: bool
) -> None:
    """Draw SPEC.

    \b
    gnet   the Goal Net
    qrm    the reward machine
    daqn   the abstract MDP
    haigo  the Goal Net and its candidates
    """
    if format_name is None:
        format_name = "dot" if output is None or output == Path("-") else output.suffix[1:].lower()
    if format_name not in FORMATS:
        raise click.UsageError(f"{output} must end in .svg, .png, .dot or .mmd, or give --format.")
    net = load_net(spec)
    spare_users_file(output, force)
    write_output(draw_target(net, target, format_name), output, inputs=map(Path, net.sources))
