"""`gndsl compare`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

import gndsl
from gndsl.cli.terminal import command_line, printable
from gndsl.cli.training_options import read_settings, training_options
from gndsl.startup import lasting_imports
from gndsl_compiler.errors import GndslError


@click.command("compare", context_settings={"show_default": True})
@click.argument("spec", type=click.Path(path_type=Path))
@click.option("--agents", metavar="A,B", required=True, help="Which learners.")
@click.option("--seeds", type=click.IntRange(1), default=5, help="How many, from --seed on.")
@training_options
@click.option("--episodes", type=click.IntRange(1), default=200, help="For each run's final score.")
@click.option(
    "--ray", metavar="ADDRESS", help="Train on this Ray cluster: HOST:PORT, ray://... or auto."
)
@click.option("--jobs", type=click.IntRange(1), help="Runs at a time. [default: one for each core]")
@click.option("--out", type=click.Path(path_type=Path), help="[default: runs/NAME-compare]")
def command(spec: Path, **options: Any) -> None:
    """Train several agents on SPEC with several seeds. Run it again to finish what is missing."""
    net = gndsl.load(spec)
    with lasting_imports():
        from gndsl.training.comparing.comparison import compare

    settings = read_settings(options)
    try:
        # Environments print, and so does Ray when a node dies.
        with redirect_stdout(sys.stderr):
            comparison = compare(net, settings=settings, on_progress=_tell, **options)
    except KeyboardInterrupt:
        click.echo("Interrupted. The same command goes on from the finished runs.", err=True)
        raise SystemExit(130) from None
    click.echo(comparison.table())
    failures = comparison.failures
    if len(failures) < len(comparison.trials):
        click.echo(
            f"\nMeans over seeds with 95% intervals, on {options['episodes']:,} unseen episodes a "
            f"run. For the curves, run:\n\n    {command_line('report', comparison.path)}"
        )
    if failures:
        names = "; ".join(f"{trial.agent}, seed {trial.seed}" for trial in failures)
        raise GndslError(f"These runs failed: {names}. The same command tries them again.")


def _tell(news: str) -> None:
    click.echo(printable(news), err=True)
