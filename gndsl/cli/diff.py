"""`gndsl diff`: says whether two specs, or a spec and a formula, behave alike."""

import json
import os
from dataclasses import replace
from pathlib import Path

import click

from gndsl.cli.output import tell, write_output
from gndsl_compiler.diagnostics import did_you_mean, one_line
from gndsl_compiler.diff import Alike, Undecided, compare
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet, load_net, parse_net
from gndsl_compiler.semantics.progress import StepResult

_ENDINGS = {"running": "goes on", "succeeded": "succeeds", "failed": "fails"}
_GOALS_RECALLED = 10
_FORMULA_FILES = (".ltl", ".hoa")


@click.command()
@click.argument("old")
@click.argument("new")
def command(old: str, new: str) -> None:
    """Say whether OLD and NEW pay the same rewards and end the same way on every trace.

    Each is a spec, a .ltl or .hoa file, or a formula such as 'F(a & F b)'. If they are alike, the
    exit status is 0. If not, it is 1, and standard output is a trace on which they differ, which
    `gndsl trace` can replay against either. Features are paired by their fact. Past a fixed budget
    the answer is "undecided", with status 1 and no trace.
    """
    specs = {side: load_net(side) for side in (old, new) if not _is_formula(side)}
    nets = [
        specs.get(side) or _formula_net(side, specs.get(other))
        for side, other in ((old, new), (new, old))
    ]
    result = compare(*nets, single_flags_first=not {old, new} <= specs.keys())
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
        f"  {one_line(old)} {_story(result.old)}\n"
        f"  {one_line(new)} {_story(result.new)}"
    )


def _is_formula(side: str) -> bool:
    """What names no file is a formula, unless it looks like the name of one."""
    if Path(side).suffix.lower() in _FORMULA_FILES:
        return True
    # `Path.exists` raises on a name as long as a formula can be.
    if os.path.exists(side) or side.lower().endswith(".gnet"):  # noqa: PTH110
        return False
    return any(sign in side for sign in " (!&|>")


def _formula_net(side: str, spec: GoalNet | None) -> GoalNet:
    """A proposition is the flag of that name in the other side's spec, or else a fact."""
    from gndsl_compiler.formats.importing import import_file, import_formula

    is_file = Path(side).suffix.lower() in _FORMULA_FILES
    net = parse_net(import_file(side, tell=tell) if is_file else import_formula(side, tell=tell))
    if spec is None:
        return net
    known = {one.fact: one for one in spec.space} | {one.name: one for one in spec.space}
    for name in (one.fact for one in net.space):
        if name not in known:
            hint = did_you_mean(name, known)
            tell(f"the spec has no feature `{one_line(name)}`" + (f"; {hint}" if hint else ""))
        elif known[name].type != "bool":
            raise GndslError(
                f"the formula reads `{one_line(name)}`, which is no `bool` in the spec"
            )
    return replace(net, space=tuple(replace(f, fact=known.get(f.fact, f).fact) for f in net.space))


def _story(steps: list[StepResult]) -> str:
    *before, last = steps
    achieved = ", ".join(last.achieved) or "nothing"
    story = f"achieves {achieved}, pays {last.reward:.12g} and {_ENDINGS[last.status]}"
    earlier = [goal for step in before for goal in step.achieved]
    if len(earlier) > _GOALS_RECALLED:
        earlier = ["...", *earlier[-_GOALS_RECALLED:]]
    return f"{story} (after {', '.join(earlier)})" if earlier else story
