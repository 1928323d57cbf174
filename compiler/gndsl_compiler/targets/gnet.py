"""The `gnet` target: the hierarchical agent's plan. It lists no progress states."""

from typing import Literal

from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import Flow
from gndsl_compiler.targets.base import Target, shared_fields


class GNetPlan(Target):
    """The goal space, the goals and their targets, and the net that says which are next."""

    target: Literal["gnet"] = "gnet"
    flow: Flow


def build(net: GoalNet) -> GNetPlan:
    return GNetPlan(**shared_fields(net), flow=net.flow)
