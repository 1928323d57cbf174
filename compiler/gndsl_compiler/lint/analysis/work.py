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
    flow, work, beside = shape.plan.flow, 0, _cases_of_lists(shape)
    if beside * (CASE_COST + 1 + len(shape.rule.start.paths) // 2) > ALLOWANCE:
        return False
    for place in shape.connected.keys() - shape.rule.gates.entries:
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
        if work * beside > ALLOWANCE:
            return False
    return True


def _cases_of_lists(shape: Shape) -> int:
    """The cases of the goals with `after`, were each to wait only for the last that it names."""
    flow, cases = shape.plan.flow, dict[int | None, int]()
    order = {place: index for index, place in enumerate(shape.connected)}
    gates = [gate for gate in flow.gates if gate.place in order]
    for gate in sorted(gates, key=lambda gate: -order[gate.place]):
        if (way := flow.places[gate.place].ways[0]).kind != "end":
            at = order[gate.place]
            earlier = (n for n in gate.needs if n in shape.needs and order.get(n, 0) < at)
            parent = max(earlier, key=lambda need: order.get(need, 0), default=None)
            own = 2 + cases.get(shape.place_after(way), 1)
            cases[parent] = min(cases.get(parent, 1) * own, ALLOWANCE)
    return cases.get(None, 1)
