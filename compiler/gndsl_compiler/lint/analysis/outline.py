"""Explores the flows as if any next goal could be achieved, alone, on any step.

Each real fault shows here too, so a clean outline is a proof. A fault here is only a suspicion.
"""

from dataclasses import replace
from typing import NamedTuple

from gndsl_compiler.lint.analysis.branches import one_branch_at_a_time
from gndsl_compiler.lint.analysis.record import Record
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.plan import Variant
from gndsl_compiler.semantics.rule import State

# In goals looked at, summed over the steps.
BUDGET = 250_000


class Outline(NamedTuple):
    """`joins` gives the synchronisation of each goal that stands for a group's other branches."""

    record: Record
    joins: dict[int, int]
    complete: bool

    @property
    def clean(self) -> bool:
        # Where all paths wait, a guard may close whatever other arcs they have.
        return self.complete and not self.record.faulty() and not self.record.waiting()


def outline(whole: Shape) -> Outline:
    merged, joins = one_branch_at_a_time(whole)
    plan = Variant.of(merged.plan)
    plan.goals = tuple(
        replace(goal, when=index, avoid=None, keep=None) for index, goal in enumerate(plan.goals)
    )
    scopes = tuple(replace(scope, avoid=None, keep=None) for scope in plan.flow.scopes)
    plan.flow = replace(plan.flow, scopes=scopes)
    shape = Shape(plan)
    record, budget = Record(shape), BUDGET + 40 * len(plan.goals)
    queue = [shape.rule.start]
    for state in queue:
        choices, trail = shape.choices(state), record.reached[state]
        for goal in choices:
            narrowed = shape.alone(state, goal)
            outcome = shape.rule.step(narrowed, goal.__eq__)
            paths = outcome.state.paths
            budget -= 4 + len(choices) // (1 if narrowed is state else 16)
            budget -= sum(len(shape.routes(place)) for place in paths) // 4
            if budget < 0:
                return Outline(record, joins, False)
            if paths:
                alike = (shape.kin[paths[0]],) if len(paths) == 1 else paths
                outcome = outcome._replace(state=State(alike))
                if outcome.state not in record.reached:
                    queue.append(outcome.state)
            record.note(state, outcome, trail)
    return Outline(record, joins, True)
