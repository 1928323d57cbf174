"""The one allowance of work that each of the linter's searches gets, and what counts against it.

The unit is roughly one goal looked at on one step.
"""

from gndsl_compiler.lint.analysis.branches import extent
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.semantics.symbolic_budget import Budget

ALLOWANCE = 120_000
CASE_COST = 4
SOLVER_COST = 60
# More paths than this have more states together than the allowance.
MOST_PATHS = 9
_PER_ARC = 20


def allowance(shape: Shape) -> Budget:
    """A long net gets more, so that a search which is linear in its arcs always ends."""
    arcs = sum(len(shape.routes(place)) for place in set(shape.kin))
    return Budget(ALLOWANCE + _PER_ARC * arcs)


def is_listable(shape: Shape) -> bool:
    """Whether the model checker can hope to list the whole net, were its predicates independent.

    Each goal of a branch is next and holds, is next and does not, or the branch is done. The cases
    of concurrent branches multiply.
    """
    flow, work = shape.plan.flow, 0
    for place in shape.connected:
        width, goals = shape.width(place), len(shape.routes(place))
        if width > MOST_PATHS:
            return False
        cases = max(3**width - 1, goals + 1)
        for way in flow.places[place].ways:
            if way.kind == "split":
                together = 1
                for branch in flow.splits[way.index].branches:
                    together *= 2 * len(extent(shape, branch)[0]) - 1
                cases = max(cases, together)
        work += cases * (goals // width + CASE_COST + 1 + width // 3) if width else 0
        if work > ALLOWANCE:
            return False
    return True
