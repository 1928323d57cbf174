"""`gndsl eval`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Literal

import click

from gndsl.cli.env_options import env_options
from gndsl.cli.spec_options import chosen_nets, spec_options
from gndsl.startup import lasting_imports
from gndsl_compiler.errors import GndslError


@click.command("eval", context_settings={"show_default": True})
@click.argument("run", type=click.Path(path_type=Path))
@spec_options
@env_options
@click.option("--episodes", type=click.IntRange(1), default=1000, help="How many to play.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first episode's seed.")
@click.option("--weights", type=click.Choice(["best", "last"]), default="best")
@click.option("--greedy", is_flag=True, help="Act by the weights alone, with no loop-breaking.")
@click.option("--min-success", type=click.FloatRange(0, 1), help="Exit with 1 below this share.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    run: Path,
    specs: tuple[Path, ...],
    formulas: tuple[str, ...],
    env: str | None,
    env_args: dict[str, Any],
    labeller: str | None,
    episodes: int,
    seed: int,
    weights: Literal["best", "last"],
    greedy: bool,
    min_success: float | None,
    as_json: bool,
) -> None:
    """Score the agent in RUN on seeds that training never used."""
    if len(specs + formulas) > 1:
        raise click.UsageError("Give one --spec or one --ltl, not both and not several.")
    net = next(iter(chosen_nets(specs, formulas).values()), None)
    with lasting_imports():
        from gndsl.training.diagnosis import tell_endings
        from gndsl.training.run import Run

    opened = Run(run)
    plan = net or opened.folder.plan
    continuing = plan.continuing
    if continuing and min_success:
        raise GndslError(
            f"{plan.name} has no `end`, so it has no success for --min-success to "
            "judge. Read `return` from --json."
        )
    with redirect_stdout(sys.stderr):  # what an environment prints is not part of the result
        result = opened.evaluate(
            env,
            env_args=env_args,
            labeller=labeller,
            episodes=episodes,
            seed=seed,
            weights=weights,
            greedy=greedy,
            net=net,
        )
    if as_json:
        click.echo(result.model_dump_json())
    else:
        if not continuing:
            click.echo(f"success  {result.success:.1%}\nscore    {result.score:.3f}")
        click.echo(
            f"return   {result.mean_return:.4g}\n"
            f"steps    {result.steps:.1f}\n"
            f"Of {result.episodes:,} episodes, {tell_endings(result.model_dump())}."
        )
    if min_success is not None and not result.success >= min_success:  # NaN passes nothing
        raise GndslError(f"Success is {result.success:g}, below --min-success {min_success:g}.")
