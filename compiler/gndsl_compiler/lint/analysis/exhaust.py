"""Lists everything that a plan can do, with arithmetic, `steps` and `prev` taken into account."""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count, pairwise
from typing import TYPE_CHECKING, NamedTuple

from gndsl_compiler.lint.analysis.guess import Wish, reads_history
from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.analysis.record import Record, Trail, arrivals
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.lint.analysis.timing import (
    deadline,
    is_tracked,
    period,
    turning_points,
    unchanged,
)
from gndsl_compiler.plan import Expr, walk
from gndsl_compiler.semantics.rule import Outcome, State
from gndsl_compiler.semantics.symbolic import Explorer
from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions, TooLarge, node_limit

if TYPE_CHECKING:
    from gndsl_compiler.semantics.solver import Solver

# More paths than this have more states together than any budget allows.
_MOST_PATHS = 9
_SOLVER_COST = 60
# To follow `steps % k`, each step up to the last deadline and through one period is listed apart.
_MOST_STEPS_APART = 300


class _Node(NamedTuple):
    state: State
    # What the last step left for the `prev` propositions of the coming one.
    memory: Guard


class Exhaustion:
    """`run` fills `record`. If `exact` is then false, it may also hold steps that cannot happen.

    The budget is in goals looked at, summed over the steps.
    """

    def __init__(self, shape: Shape, budget: int) -> None:
        self._shape, self._plan, self.budget = shape, shape.plan, budget
        predicates = shape.plan.predicates
        self.record, self._logic = Record(shape), Logic(shape.plan)
        remembered = [part for predicate in predicates for part in _memories(predicate)]
        ahead = [unchanged(expr) for expr in (*predicates, *remembered)]
        self._propositions = Propositions([*predicates, *ahead])
        self._turns = [1, *turning_points(predicates)]
        self._period = math.lcm(*(period(expr) or 1 for expr in self._propositions.exprs))
        if self._turns[-1] + self._period > _MOST_STEPS_APART:
            self._period = 1
        cycles = self._period > 1
        self.exact = all(is_tracked(predicate, cycles) for predicate in predicates)
        # The propositions that the number of the step decides.
        self._timers = {
            index: expr
            for index, expr in enumerate(self._propositions.exprs)
            if deadline(expr) is not None or (cycles and period(expr))
        }
        self._nested = [inner for part in remembered for inner in _memories(part.args[0])]
        self._explorer = Explorer(shape.plan, self._propositions)
        self._solver: Solver | None = None
        self._clock = cache(self._find_clock)
        self._possible = cache(self._find_possible)
        self._guessed = cache(self._find_guessed)
        self._edges = cache(self._find_edges)
        self._needed = cache(self._find_needed)
        self._not_yet = cache(self._find_not_yet)

    def run(self) -> bool:
        """Whether it finished within the budget."""
        try:
            with node_limit():
                self._search()
        except TooLarge:
            return False
        return True

    def _search(self) -> None:
        start, guards = self._shape.rule.start, self._propositions
        # An environment shows `prev` its state at reset, and a trace shows it nothing.
        nothing = guards.true
        for part in self._needed(start):
            nothing &= ~guards.guard(part)
        memories = [nothing, *self._remember(self._clock(0), start, self._possible_at_reset)]
        layer = {_Node(start, memory): Trail() for memory in memories}
        last = self._turns[-1]
        turns = self._turns if self._period == 1 else range(1, last + 1)
        for first, following in pairwise(turns):
            layer = self._count_steps(layer, first, following - 1)
        # From here on, a step stands for all those that are whole periods later.
        order = count()
        heap = sorted((way.length, next(order), node, last, way) for node, way in layer.items())
        seen: set[tuple[_Node, int]] = set()
        while heap:
            _, _, node, step, trail = heapq.heappop(heap)
            if (node, step) not in seen:
                seen.add((node, step))
                then = last + (step + 1 - last) % self._period
                for after, longer in self._moves(node, trail, self._clock(step), step, math.inf):
                    heapq.heappush(heap, (longer.length, next(order), after, then, longer))

    def _count_steps(self, layer: dict[_Node, Trail], first: int, last: int) -> dict[_Node, Trail]:
        """Where episodes can be after step `last`. Once that stops changing, it skips ahead."""
        clock = self._clock(first)
        for _ in range(first, last + 1):
            following: dict[_Node, Trail] = {}
            for node, trail in layer.items():
                for after, longer in self._moves(node, trail, clock, first, last):
                    if longer.length < following.setdefault(after, longer).length:
                        following[after] = longer
            if _lengths(following) == _lengths(layer):
                break
            layer = following
        return layer

    def _moves(
        self, node: _Node, trail: Trail, clock: Guard, since: float, until: float
    ) -> Iterator[tuple[_Node, Trail]]:
        for outcome, memory in self._edges(node, clock):
            self._spend(1)
            longer = self.record.note(node.state, outcome, trail, since, until)
            if outcome.state.status == "running":
                yield _Node(outcome.state, memory), longer

    def _find_edges(self, node: _Node, clock: Guard) -> list[tuple[Outcome, Guard]]:
        found: dict[tuple[Outcome, Guard], None] = {}
        state, fresh = node.state, self.record.fresh
        width = len(self._shape.choices(state))
        for case in self._explorer.cases(state, node.memory & clock):
            outcome = case.outcome
            self._spend(width + 4 if len(outcome.state.paths) <= _MOST_PATHS else math.inf)
            if self._possible(case.guard):
                for goal in arrivals(self._shape, state, outcome) - fresh:
                    if self._possible(case.guard & self._not_yet(goal)):
                        fresh.add(goal)
                for memory in self._remember(case.guard, outcome.state, self._possible):
                    found[outcome, memory] = None
        return list(found)

    def _find_not_yet(self, goal: int) -> Guard:
        return ~self._propositions.guard(
            unchanged(self._plan.predicates[self._plan.goals[goal].when])
        )

    def _remember(
        self, guard: Guard, state: State, possible: Callable[[Guard], bool]
    ) -> list[Guard]:
        """Each memory that a step on which `guard` holds can leave for `state` to read."""
        guards = self._propositions
        cases = [(guard, guards.true)]
        for part in self._needed(state):
            now, later = guards.guard(part.args[0]), guards.guard(part)
            self._spend(2 * len(cases))
            cases = [
                (step & value, memory & kept)
                for step, memory in cases
                for value, kept in ((~now, ~later), (now, later))
                if possible(step & value)
            ]
        return [memory for _, memory in cases]

    def _find_needed(self, state: State) -> list[Expr]:
        read: list[int] = []
        for goal in self._shape.choices(state):
            avoids, keeps = self._shape.guards(goal)
            read += [self._plan.goals[goal].when, *avoids, *keeps]
        parts = (
            part for one in dict.fromkeys(read) for part in _memories(self._plan.predicates[one])
        )
        return list(dict.fromkeys([*parts, *self._nested])) if state.paths else []

    def _find_clock(self, step: int) -> Guard:
        """The answer of each timer on this step."""
        guesser, guards = self._logic.guesser, self._propositions
        row, clock = guesser.plain.copy(), guards.true
        row[guesser.clock] = step
        self._spend(len(guards.exprs) // 8)
        for index, expr in self._timers.items():
            variable = guards.variables[index]
            clock &= variable if guesser.reader(expr)(row) else ~variable
        return clock

    def _possible_at_reset(self, guard: Guard) -> bool:
        """The solver knows no step 0, so it is asked about everything but the clock."""
        for index in self._timers:
            guard = guard.exists(self._propositions.variables[index])
        return self._possible(guard)

    def _find_possible(self, guard: Guard) -> bool:
        if not guard.satisfiable():
            return False
        exprs = self._propositions.exprs
        values = self._propositions.example(guard).items()
        # Only these may clash with other propositions in ways that the search does not follow.
        sums = tuple(
            (index, value)
            for index, value in values
            if exprs[index].op not in ("feature", "prev") and index not in self._timers
        )
        # A guess knows nothing of the clock and the memory, which these might contradict.
        if not any(reads_history(exprs[index]) for index, _ in sums) and self._guessed(sums):
            return True
        self._spend(_SOLVER_COST)
        if self._solver is None:
            from gndsl_compiler.semantics.solver import Solver

            self._solver = Solver(self._plan.space, self._propositions)
        verdict = self._solver.possible(guard)
        self.exact &= verdict != "unknown"
        return verdict != "impossible"

    def _find_guessed(self, values: tuple[tuple[int, bool], ...]) -> bool:
        wishes: list[Wish] = [(self._propositions.exprs[index], value) for index, value in values]
        self._spend(2 * len(wishes))
        return self._logic.guessed(sorted(wishes, key=lambda wish: not wish[1]))

    def _spend(self, work: float) -> None:
        if work > self.budget:
            raise TooLarge("the budget is spent")
        self.budget -= int(work)


def _memories(expr: Expr) -> list[Expr]:
    return [part for part in walk(expr) if part.op == "prev" and part.type == "bool"]


def _lengths(layer: dict[_Node, Trail]) -> dict[_Node, int]:
    return {node: trail.length for node, trail in layer.items()}
