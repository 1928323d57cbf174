"""`gndsl facts`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from gndsl.cli.env_options import env_options
from gndsl.extras import needing_train


@click.command("facts")
@env_options
@click.option("--seed", type=click.IntRange(0), default=0, help="Which episode to show.")
def command(env: str | None, env_args: dict[str, Any], labeller: str | None, seed: int) -> None:
    """List what `from "..."` can read in an environment, with types and live values."""
    if env is None:
        raise click.UsageError("Missing option '--env'.")
    with needing_train(), redirect_stdout(sys.stderr):  # an environment may print
        from gndsl.worlds.listing import list_facts
        from gndsl.worlds.registry import Source

        facts = list_facts(Source(env, env_args, labeller), seed, sets=True)
    width = max(len(fact.name) for fact in facts)
    for name, kind, value in [("fact", "type", "value"), *facts]:
        click.echo(f"{name:<{width}}  {kind:<7}  {value}")
