"""`gndsl lint`: finds the mistakes in specs."""

from collections import Counter
from typing import Any

import click

from gndsl.cli.env_options import env_options
from gndsl.cli.terminal import one_line
from gndsl.extras import needing_train
from gndsl_compiler.diagnostics import Diagnostic
from gndsl_compiler.lint import lint_checked
from gndsl_compiler.lint.output import FORMATS
from gndsl_compiler.model import check_file
from gndsl_compiler.model.files import find_specs


@click.command("lint")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="text")
@click.option("--strict", is_flag=True, help="Fail on warnings as well as on errors.")
@click.option("--play", is_flag=True, help="Also check each spec in the environment that it names.")
@env_options
def command(
    paths: tuple[str, ...],
    form: str,
    strict: bool,
    play: bool,
    env: str | None,
    env_args: dict[str, Any],
    labeller: str | None,
) -> None:
    """Check each spec, and each .gnet file under each folder.

    With --play or --env, also play short random episodes, to check the facts and goals.
    """
    files = find_specs(paths)
    # A library that several specs import is reported once.
    found: dict[Diagnostic, None] = {}
    for file in files:
        checked, played = check_file(file), []
        if checked.net and (env or env_args or labeller or (play and checked.net.env)):
            with needing_train():
                from gndsl.worlds.checking import check_in
                from gndsl.worlds.registry import Source

                played = check_in(Source.of(checked.net, env, env_args, labeller), checked.net)
        elif checked.net and play:
            click.echo(one_line(f"{file} names no environment, so it was not played."), err=True)
        found |= dict.fromkeys(lint_checked(checked, played))
    click.echo(FORMATS[form](list(found)).encode(errors="replace"), nl=False)
    counts = Counter(one.severity for one in found)
    if form == "text":
        totals = ", ".join(_counted(count, word) for word, count in sorted(counts.items()))
        click.echo(f"{_counted(len(files), 'file')} checked: {totals or 'no findings'}", err=True)
    if counts["error"] or (strict and counts["warning"]):
        raise click.exceptions.Exit(1)


def _counted(count: int, word: str) -> str:
    return f"{count} {word}{'s' * (count != 1)}"
