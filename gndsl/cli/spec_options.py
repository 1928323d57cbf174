"""The options by which a command gives a trained agent another task."""

from pathlib import Path

import click

from gndsl.cli.env_options import Command
from gndsl.cli.output import tell
from gndsl_compiler.model import GoalNet, load_net, parse_net


def spec_options(command: Command) -> Command:
    """Adds the parameters `specs` and `formulas`."""
    command = click.option(
        "--ltl", "formulas", metavar="FORMULA", multiple=True, help="Carry out this formula of LTL."
    )(command)
    return click.option(
        "--spec",
        "specs",
        type=click.Path(path_type=Path),
        multiple=True,
        help="Carry out this spec, and not the run's own.",
    )(command)


def chosen_nets(specs: tuple[Path, ...], formulas: tuple[str, ...]) -> dict[str, GoalNet]:
    """Each by what the user typed."""
    nets = {str(spec): load_net(spec) for spec in specs}
    for formula in formulas:
        from gndsl_compiler.formats.importing import import_formula

        nets[" ".join(formula.split())] = parse_net(import_formula(formula, tell=tell), "formula")
    return nets
