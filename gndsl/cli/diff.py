"""`gndsl diff`: says whether two specs behave alike."""

import json

import click

from gndsl.cli.output import write_output
from gndsl_compiler.diff import Alike, Undecided, compare
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import load_net
from gndsl_compiler.semantics.progress import StepResult

_ENDINGS = {"running": "goes on", "succeeded": "succeeds", "failed": "fails"}
_GOALS_RECALLED = 10


@click.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path())
def command(old: str, new: str) -> None:
    """Say whether OLD and NEW pay the same rewards and end the same way on every trace.

    If so, the exit status is 0. If not, it is 1, and standard output is a shortest trace on which
    they differ, which `gndsl trace` can replay against either. Features are paired by their fact.
    Past a fixed budget the answer is "undecided", with status 1 and no trace.
    """
    old_net, new_net = load_net(old), load_net(new)
    result = compare(old_net, new_net)
    if isinstance(result, Alike):
        click.echo("alike: the same rewards and endings on every trace")
        return
    if isinstance(result, Undecided):
        raise GndslError(f"undecided: {result.reason}")
    write_output(
        "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in result.trace), None
    )
    raise GndslError(
        f"different: on step {len(result.old)} of this trace,\n"
        f"  {old} {_story(result.old)}\n"
        f"  {new} {_story(result.new)}"
    )


def _story(steps: list[StepResult]) -> str:
    *before, last = steps
    achieved = ", ".join(last.achieved) or "nothing"
    story = f"achieves {achieved}, pays {last.reward:.12g} and {_ENDINGS[last.status]}"
    earlier = [goal for step in before for goal in step.achieved]
    if len(earlier) > _GOALS_RECALLED:
        earlier = ["...", *earlier[-_GOALS_RECALLED:]]
    return f"{story} (after {', '.join(earlier)})" if earlier else story
