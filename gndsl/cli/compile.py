"""`gndsl compile`: prints or writes a target."""

import json
from pathlib import Path

import click

from gndsl.cli.output import FORCE_OPTION, OUTPUT_PATH, spare_users_file, tell, write_output
from gndsl_compiler.formats import EXPORTS, export
from gndsl_compiler.model import load_net
from gndsl_compiler.targets import TARGETS, compile_net, model_class


@click.command()
@click.argument("spec", type=click.Path(), required=False)
@click.option(
    "--target",
    "-t",
    type=click.Choice(list(TARGETS)),
    help="What to compile to.  [default: gnet, or qrm with another --format]",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["json", *EXPORTS]),
    default="json",
    show_default=True,
    help="For qrm only: Toro Icarte's text, a module for pyrewardmachines, or a Büchi automaton.",
)
@click.option("--schema", is_flag=True, help="Give the target's JSON Schema, and take no SPEC.")
@click.option(
    "--output",
    "-o",
    type=OUTPUT_PATH,
    help="Write to this file instead of standard output.",
)
@FORCE_OPTION
def command(
    spec: str | None,
    target: str | None,
    format_name: str,
    schema: bool,
    output: Path | None,
    force: bool,
) -> None:
    """Compile SPEC to a target.

    \b
    gnet   the hierarchical agent's plan
    qrm    the minimal reward machine
    daqn   the abstract MDP
    haigo  the candidate space
    """
    target = target or ("gnet" if format_name == "json" else "qrm")
    if format_name != "json" and target != "qrm":
        raise click.UsageError(f"--format {format_name} needs --target qrm; {target} is only JSON.")
    if schema:
        if spec is not None or format_name != "json":
            raise click.UsageError("--schema takes only --target and --output.")
        spare_users_file(output, force)
        write_output(json.dumps(model_class(target).model_json_schema(), indent=2) + "\n", output)
        return
    if spec is None:
        raise click.UsageError("Missing argument 'SPEC'.")
    net = load_net(spec)
    model = compile_net(net, target)
    text = model.to_json() if format_name == "json" else export(model, format_name, tell)
    spare_users_file(output, force)
    write_output(text, output, inputs=map(Path, net.sources))
