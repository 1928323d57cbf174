"""The options by which a command gives a trained agent another task."""

from pathlib import Path

import click

from gndsl.cli.env_options import Command
from gndsl.cli.output import tell
from gndsl_compiler.model import GoalNet, load_net, parse_net


def spec_options(command: Command) -> Command:
    """Adds the parameters `spec` and `formula`."""
    command = click.option(
        "--ltl", "formula", metavar="FORMULA", help="Carry out this formula of LTL."
    )(command)
    return click.option(
        "--spec", type=click.Path(path_type=Path), help="Carry out this spec, not the run's own."
    )(command)


def chosen_net(spec: Path | None, formula: str | None) -> GoalNet | None:
    if formula is None:
        return None if spec is None else load_net(spec)
    if spec is not None:
        raise click.UsageError("Give either --spec or --ltl, not both.")
    from gndsl_compiler.formats.importing import import_formula

    return parse_net(import_formula(formula, tell=tell), "formula")
