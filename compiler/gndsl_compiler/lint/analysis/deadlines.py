"""Proves by counting that a deadline is too short, where the states are too many to list.

Some goals lie on every way to a target: its dominators, with the union taken at a synchronisation
or an `after` list (a must analysis, as in Kildall, 1973). Two of them need different steps if one
comes before the other, or if their predicates exclude one another. By the pigeonhole principle, a
clique of n such goals needs n steps. So thirty concurrent goals `agent == (i, 0)` cannot meet
`avoid steps > 29`.
"""

from collections import deque
from functools import cached_property, reduce
from itertools import combinations
from operator import and_, or_

from gndsl_compiler.lint.analysis.heuristic_solver import Wish
from gndsl_compiler.lint.analysis.logic import Logic, number
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.plan import STEPS, Expr, features_read
from gndsl_compiler.semantics.symbolic_clock import reads_history, turning_points

_MOST_PAIRS = 1_000_000
_MOST_QUESTIONS = 5_000


def necessary_goals(shape: Shape) -> dict[int, int]:
    """For each place that the flows lead to, the goals on every way there, as a set of bits."""
    flow, owners = shape.plan.flow, {g.after: 1 << i for i, g in enumerate(shape.plan.goals)}
    joins = {sync.after: sync.branches for sync in flow.syncs}
    joins |= {gate.place: tuple((need,) for need in gate.needs) for gate in flow.gates}
    found, queue = {shape.start: 0}, deque([shape.start])
    while queue:
        for place in shape.onward[queue.popleft()]:
            branches = joins.get(place) or [tuple(shape.back[place])]
            known = [[found[one] for one in branch if one in found] for branch in branches]
            if all(known):
                goals = reduce(or_, (reduce(and_, some) for some in known), owners.get(place, 0))
                if found.get(place) != goals:
                    found[place] = goals
                    queue.append(place)
    return found


class Deadlines:
    def __init__(self, shape: Shape, logic: Logic) -> None:
        self._shape, self._plan, self._logic = shape, shape.plan, logic
        self._apart: dict[tuple[int, int], bool] = {}
        self._pairs, self._timed = 0, bool(turning_points(shape.plan.predicates))

    def rule_out(self, target: int | None) -> bool:
        """Whether a goal, or with None `end`, would have to come later than it can."""
        plan = self._plan
        place = self._shape.end if target is None else plan.goals[target].after
        if not self._timed or place not in self._necessary:
            return False
        goals = [goal for goal in range(len(plan.goals)) if self._necessary[place] >> goal & 1]
        # Each goal of a clique must be late if it is the last, so try those with a deadline alone.
        timed = [goal for goal in goals if turning_points(e for e, _ in self._wishes(goal))]
        for members in (goals, timed) if 0 < len(timed) < len(goals) else (goals,):
            clique = self._clique(members)
            lasts = clique if target not in clique else [target]
            if lasts and all(self._misses(goal, len(clique)) for goal in lasts):
                return True
        return False

    def precedes(self, place: int, other: int) -> bool:
        """Whether a path comes to one place after a goal before any can come to the other."""
        ours, theirs = (self._necessary.get(one, 0) for one in (place, other))
        return ours != theirs and ours & theirs == ours != 0

    @cached_property
    def _necessary(self) -> dict[int, int]:
        return necessary_goals(self._shape)

    @cached_property
    def _reads(self) -> list[set[str]]:
        wishes = map(self._wishes, range(len(self._plan.goals)))
        return [{name for expr, _ in some for name in features_read(expr)} for some in wishes]

    def _wishes(self, goal: int) -> list[Wish]:
        predicates, avoids = self._plan.predicates, self._shape.guards(goal)[0]
        when = predicates[self._plan.goals[goal].when]
        return [(when, True), *((predicates[guard], False) for guard in avoids)]

    def _misses(self, goal: int, step: int) -> bool:
        """Whether the goal cannot be achieved on this step or any later one."""

        def since(first: int) -> Wish:
            return Expr("ge", "bool", (STEPS, number(first))), True

        if self._logic.possible([*self._wishes(goal), since(step)]) == "impossible":
            return True
        # The net's own `keep` has held on the step before.
        keep = self._plan.flow.scopes[0].keep
        if keep is None or step < 2 or not reads_history(self._plan.predicates[keep]):
            return False
        kept = (self._plan.predicates[keep], True)
        return self._logic.possible([kept, since(step - 1)]) == "impossible"

    def _clique(self, goals: list[int]) -> list[int]:
        """Goals of which no two can be first achieved on one step. The best connected go first."""
        self._pairs += len(goals) ** 2 // 2
        apart = dict.fromkeys(goals, 0)
        for one, other in combinations(goals, 2) if self._pairs < _MOST_PAIRS else ():
            if self._are_apart(one, other):
                apart[one] |= 1 << other
                apart[other] |= 1 << one
        clique, left = [], sum(1 << goal for goal in goals)
        while candidates := [goal for goal in goals if left >> goal & 1]:
            clique.append(max(candidates, key=lambda goal: (apart[goal] & left).bit_count()))
            left &= apart[clique[-1]]
        return clique

    def _are_apart(self, one: int, other: int) -> bool:
        necessary, goals = self._necessary, self._plan.goals
        if necessary[goals[one].after] >> other & 1 or necessary[goals[other].after] >> one & 1:
            return True
        if self._reads[one].isdisjoint(self._reads[other]):
            return False
        if (one, other) not in self._apart and len(self._apart) < _MOST_QUESTIONS:
            both = [*self._wishes(one), *self._wishes(other)]
            self._apart[one, other] = self._logic.possible(both) == "impossible"
        return self._apart.get((one, other), False)
