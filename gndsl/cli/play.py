"""`gndsl play`."""

from pathlib import Path
from typing import Any, Literal

import click

from gndsl.cli.env_options import env_options
from gndsl.cli.output import OUTPUT_PATH, write_output
from gndsl.cli.spec_options import chosen_nets, spec_options
from gndsl.cli.terminal import one_line
from gndsl.startup import lasting_imports


@click.command("play", context_settings={"show_default": True})
@click.argument("run", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=OUTPUT_PATH, required=True, help="The GIF to write.")
@spec_options
@env_options
@click.option("--seed", type=click.IntRange(0), default=0, help="The episode's seed.")
@click.option("--weights", type=click.Choice(["best", "last"]), default="best")
def command(
    run: Path,
    output: Path,
    specs: tuple[Path, ...],
    formulas: tuple[str, ...],
    env: str | None,
    env_args: dict[str, Any],
    labeller: str | None,
    seed: int,
    weights: Literal["best", "last"],
) -> None:
    """Film one episode of the agent in RUN, beside its net with the next goals lit.

    With several of --spec and --ltl, it films an episode of each.
    """
    if output.suffix.lower() != ".gif":
        raise click.BadParameter("the name must end in .gif", param_hint="-o")
    nets = chosen_nets(specs, formulas)
    with lasting_imports():
        from gndsl.training.playback import play
        from gndsl.training.run import Run

    opened = Run(run)
    playback = play(opened, opened.source(env, env_args, labeller), seed, weights, nets)
    write_output(playback.gif, output, inputs=[*opened.folder.own_files(), *specs])
    endings = "; the next ".join(f"{ending} at step {steps}" for ending, steps in playback.episodes)
    news = f"Wrote {output}. The episode {endings}."
    click.echo(one_line(news), err=True)
