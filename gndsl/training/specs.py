"""Reads the spec that a user names. One that only declares what skills to learn needs no flow."""

import os
from pathlib import Path

from gndsl_compiler.diagnostics import SpecError
from gndsl_compiler.model import GoalNet, load_net
from gndsl_compiler.model.load import check_file
from gndsl_compiler.targets.base import Target

Spec = GoalNet | str | os.PathLike[str]

_NOTHING = "NoFlow_"
_STAND_IN = f"""
# gndsl added this to its copy, since a net must have a flow.
event {_NOTHING} when false
start -> {_NOTHING} -> end
"""


def as_net(spec: Spec, needs_flow: bool = True) -> GoalNet:
    if isinstance(spec, GoalNet):
        return spec
    try:
        return load_net(Path(spec))
    except SpecError as error:
        if needs_flow or not any("no flow leaves" in one.message for one in error.diagnostics):
            raise
    file, text = next(iter(check_file(Path(spec)).sources.items()))
    return load_net(file, {file: text + _STAND_IN})


def has_flow(plan: Target) -> bool:
    return all(goal.name != _NOTHING for goal in plan.goals)
