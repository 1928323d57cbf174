"""The linter's model checker: lists everything that a plan can do.

The search is `semantics/symbolic_search.py`, and the steps come from the step rule, run on guards.
This adds the meaning of the propositions, in the manner of lazy SMT (Sebastiani, 2007): a step
counts only if its comparisons can hold together. In `(A when x > 5) & (B when x < 3)` the rule has
four cases, and the one that achieves both is dropped.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from gndsl_compiler.lint.analysis.heuristic_solver import Wish
from gndsl_compiler.lint.analysis.logic import Logic, unchanged
from gndsl_compiler.lint.analysis.record import Record, Trail, arrivals
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.lint.analysis.work import CASE_COST, MOST_PATHS, SOLVER_COST
from gndsl_compiler.plan import Expr, features_read
from gndsl_compiler.semantics.rule import Outcome, State
from gndsl_compiler.semantics.symbolic import Explorer
from gndsl_compiler.semantics.symbolic_budget import Budget, TooLarge
from gndsl_compiler.semantics.symbolic_clock import Clock, reads_history
from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions, node_limit
from gndsl_compiler.semantics.symbolic_search import Edge, Search

if TYPE_CHECKING:
    from gndsl_compiler.semantics.solver import Solver

_WAYS_GUESSED = 3


def model_check(shape: Shape, logic: Logic, budget: Budget) -> Record | None:
    """None past the budget. Unless the record is `exact`, it may also hold impossible steps."""
    try:
        with node_limit():
            return _Checker(shape, logic, budget).run()
    except TooLarge:
        return None


class _Checker:
    def __init__(self, shape: Shape, logic: Logic, budget: Budget) -> None:
        self._shape, self._plan, self._logic, self._budget = shape, shape.plan, logic, budget
        predicates = shape.plan.predicates
        self._whens = [predicates[goal.when] for goal in shape.plan.goals]
        self._ahead = [unchanged(when) for when in self._whens]
        changed = (new for new, old in zip(self._ahead, self._whens, strict=True) if new is not old)
        self._propositions = propositions = Propositions([*predicates, *changed])
        propositions.add_pasts()
        self._explorer, self._clock = Explorer(shape.plan, propositions), Clock(propositions)
        self._record = Record(shape)
        # Only these may clash with other propositions in ways that the search does not follow.
        self._sums = {
            index: expr
            for index, expr in enumerate(propositions.exprs)
            if expr.op not in ("feature", "prev") and index not in self._clock.followed
        }
        self._timed = {index for index, expr in self._sums.items() if reads_history(expr)}
        self._record.exact = not self._timed
        self._flags = propositions.flags() if self._sums else propositions.true
        self._solver: Solver | None = None
        self._verdicts: dict[Guard, bool] = {}
        self._guesses: dict[tuple[tuple[int, bool], ...], bool] = {}
        self._cases: dict[tuple[State, Guard], list[tuple[Outcome, Guard]]] = {}

    def run(self) -> Record:
        record, start = self._record, self._shape.rule.start
        search = Search(self, self._propositions, self._possible, self._clock, self._budget)
        # An environment shows `prev` its state at reset, and a trace shows it nothing.
        starts = [*search.unreset(start), *search.resets(start)]
        trails = dict.fromkeys(starts, Trail())
        for visit in search.run(starts):
            before, edge = visit.before, visit.edge
            assert before and before.state and edge
            trail = record.note(before.state, edge.label, trails[before], visit.step, visit.until)
            trails[visit] = trail
        return record

    def edges(self, state: State, given: Guard) -> Iterator[Edge[State, Outcome]]:
        # The places after the alternatives of a choice mostly share their ways on.
        alike = state
        if len(state.paths) == 1:
            alike = state._replace(paths=(self._shape.kin[state.paths[0]],))
        if (alike, given) not in self._cases:
            self._cases[alike, given] = list(self._find_cases(alike, given))
        for outcome, guard in self._cases[alike, given]:
            running = outcome.state.status == "running"
            if running and not outcome.achieved and outcome.state.paths and alike != state:
                outcome = outcome._replace(state=outcome.state._replace(paths=state.paths))
            yield Edge(outcome, guard, outcome.state if running else None, len(outcome.achieved))

    def _find_cases(self, state: State, given: Guard) -> Iterator[tuple[Outcome, Guard]]:
        shape, fresh = self._shape, self._record.fresh
        choices = shape.choices(state)
        for case in self._explorer.cases(state, given & self._exclusions(state, choices)):
            outcome, guard = case.outcome, case.guard
            self._budget.spend(len(choices) + CASE_COST)
            if len(outcome.state.paths) > MOST_PATHS:
                raise TooLarge("too many paths run at once")
            for goal in arrivals(shape, state, outcome) - fresh:
                ahead, index = self._ahead[goal], self._plan.goals[goal].when
                same = ahead is self._whens[goal]
                then = self._explorer.predicate(index) if same else self._propositions.guard(ahead)
                if self._possible(guard & ~then):
                    fresh.add(goal)
                    self._verdicts[guard.exists(self._flags)] = True
            yield outcome, guard

    def reads(self, state: State) -> Iterator[Expr]:
        return (self._plan.predicates[one] for one in sorted(self._shape.rule.may_ask(state)))

    def _exclusions(self, state: State, choices: dict[int, int]) -> Guard:
        """That no two comparisons of concurrent goals hold together, where they cannot.

        These theory lemmas spare the rule all the cases in which the agent is in two places.
        """
        propositions, lemmas = self._propositions, self._propositions.true
        if self._sums and sum(map(self._shape.width, state.paths)) > 2:
            read = {index for goal in choices for index in propositions.read_by(self._whens[goal])}
            sums = {index: features_read(self._sums[index]) for index in read & self._sums.keys()}
            self._budget.spend(len(sums) ** 2 // 8)
            for one, other in combinations(sorted(sums), 2):
                both = propositions.variables[one] & propositions.variables[other]
                if sums[one] & sums[other] and not self._possible(both):
                    lemmas &= ~both
        return lemmas

    def _possible(self, guard: Guard) -> bool:
        if not self._sums or not guard.satisfiable():
            return guard.satisfiable()
        # Flags are free, so all the cases that differ only in them have one verdict.
        guard = guard.exists(self._flags)
        if guard not in self._verdicts:
            self._verdicts[guard] = self._guessed(guard) or self._solved(guard)
        return self._verdicts[guard]

    def _guessed(self, guard: Guard) -> bool:
        """Whether the heuristic solver meets one of the first few ways for the guard to hold."""
        propositions = self._propositions
        for _ in range(_WAYS_GUESSED):
            example = propositions.example(guard).items()
            values = tuple((index, value) for index, value in example if index in self._sums)
            if values not in self._guesses:
                wishes: list[Wish] = [(self._sums[index], value) for index, value in values]
                wishes.sort(key=lambda wish: not wish[1])
                self._budget.spend(2 * len(wishes))
                # A guess knows nothing of the clock and the memory, which these might contradict.
                timeless = self._timed.isdisjoint(index for index, _ in values)
                self._guesses[values] = timeless and self._logic.guessed(wishes)
            if self._guesses[values]:
                return True
            way = propositions.true
            for index, value in values:
                way &= propositions.variables[index] if value else ~propositions.variables[index]
            if not (guard := guard & ~way).satisfiable():
                break
        return False

    def _solved(self, guard: Guard) -> bool:
        self._budget.spend(SOLVER_COST)
        if self._solver is None:
            from gndsl_compiler.semantics.solver import Solver

            self._solver = Solver(self._plan.space, self._propositions)
        verdict = self._solver.possible(guard)
        self._record.exact &= verdict != "unknown"
        return verdict != "impossible"
