"""Takes the steps of the witness search, on made-up feature values. What it records is real."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from gndsl_compiler.lint.analysis.heuristic_solver import Row, Wish
from gndsl_compiler.lint.analysis.logic import Logic, unchanged
from gndsl_compiler.lint.analysis.pay import Pay
from gndsl_compiler.lint.analysis.record import Record, Trail, arrivals
from gndsl_compiler.lint.analysis.work import allowance
from gndsl_compiler.plan import walk
from gndsl_compiler.semantics.rule import Outcome, State
from gndsl_compiler.semantics.symbolic_clock import is_tracked, reads_history, turning_points

# The work here is in conditions evaluated, of which this many make a unit of the allowance.
_CONDITIONS_PER_UNIT = 3.5
_SOLVER_COST = 400
_MANY_ALTERNATIVES = 16
_LONGEST_WAIT = 300
_STATES_WAITED_IN = 20
# A run-up is some steps that the solver plans together, and it may begin with a wait.
_RUN_UP_LENGTHS = (1, 2, 3, 4, 8, 16)
_LONGEST_RUN_UP_WAIT = 10_000


class Position(NamedTuple):
    """`row` holds plain features, and the history that the coming step sees."""

    state: State
    row: Row
    trail: Trail
    reward: float = 0.0


class Player:
    def __init__(self, record: Record, logic: Logic, pay: Pay) -> None:
        self.record, self.shape, self._logic = record, record.shape, logic
        self.pay = pay
        plan, self._guesser = record.shape.plan, logic.guesser
        self._goals, self._predicates = plan.goals, plan.predicates
        self._tests = [self._guesser.reader(predicate) for predicate in plan.predicates]
        self._whens = [plan.predicates[goal.when] for goal in plan.goals]
        self._history = self._guesser.evaluator.history()
        self._turns = turning_points(plan.predicates)
        self._may_skip = all(map(is_tracked, plan.predicates))
        self._unchanged = cache(lambda goal: unchanged(self._whens[goal]))
        self._guards, self._calm = self.shape.guards, self.shape.calm
        self._budget = _CONDITIONS_PER_UNIT * allowance(self.shape).limit + self._guesser.work
        self.start = Position(self.shape.rule.start, self._guesser.plain, Trail())
        self._paid: dict[State, Position] = {}
        # The least that the best success so far was paid.
        self.best_success: float | None = None

    @property
    def tired(self) -> bool:
        return self._guesser.work >= self._budget

    def spend(self, work: int) -> None:
        self._budget -= work

    def take(self, position: Position, goals: Sequence[int], hard: bool = False) -> Position | None:
        """A step that achieves as many of `goals` as it can. With `hard`, the solver may help."""
        if self.tired:
            return None
        if len(goals) == 1 and (found := self._among_many(position, goals[0])):
            return found
        if hard and not self._may_skip and (found := self._run_up(position, goals[0])):
            return found
        wanted, fallback = set(goals), None
        for ready in self._preparations(position, goals):
            choices = self.shape.choices(ready.state)
            for row in self._rows(
                ready, [goal for goal in goals if goal in choices], choices, hard
            ):
                self._budget -= len(choices) + 4
                if self.tired:
                    return None
                outcome = self._step(ready.state, row)
                if wanted.intersection(outcome.achieved):
                    after = self._advance(ready, row, outcome)
                    if outcome.state.status != "failed" or outcome.faults:
                        return after
                    fallback = after
        return fallback

    def start_from_reset(self) -> bool:
        """From now on `prev` sees a state at reset, as in an environment. Says if that matters."""
        at_reset, first = self._guesser.plain.copy(), self._guesser.plain.copy()
        for column, initial, _ in self._history:
            at_reset[column] = initial(at_reset)
        for column, _, read in self._history:
            first[column] = read(at_reset)
        self.start = self.start._replace(row=first)
        return len(self._history) > 1

    def linger(self) -> None:
        """Lets two steps pass wherever that pays, so that the record shows whether it is a loop."""
        for position in [self.start, *self._paid.values()]:
            calm = self._calm(self.shape.choices(position.state))
            if self._pays(position.state) and (later := self._idle(position, calm)):
                self._idle(later, calm)

    def _pays(self, state: State) -> bool:
        return state.status == "running" and self.pay.waiting(state)[0] + self.pay.step[0] > 0

    def give_up(self) -> None:
        """Breaks guards on the first step, so that the record shows whether that fails."""
        choices = self.shape.choices(self.start.state)
        broken = [(guard, not wanted) for guard, wanted in self._calm(choices)]
        quiet = [(self._whens[goal], False) for goal in choices]
        row = self._guesser.grant([*broken, *quiet], self.start.row)
        self._advance(self.start, row, self._step(self.start.state, row))

    def _among_many(self, position: Position, goal: int) -> Position | None:
        """Takes one of very many alternatives, without the rule going through all the rest."""
        state, shape = position.state, self.shape
        routes = shape.routes(state.paths[0]) if len(state.paths) == 1 else {}
        if len(routes) < _MANY_ALTERNATIVES or state.closed:
            return None
        # The others lapse with the step, and so do not matter, unless it leads back to them.
        if routes[goal] or not routes.keys().isdisjoint(shape.followers(self._goals[goal].after)):
            return None
        wishes = [(self._whens[goal], True), *self._calm([goal]), *self._not_yet([goal])]
        row, tests, goals = self._guesser.grant(wishes, position.row), self._tests, self._goals
        self._budget -= len(routes) // 16
        if any(tests[goals[other].when](row) for other in routes if other < goal):
            return None
        outcome = self._step(shape.alone(state, goal), row)
        if outcome.achieved and outcome.state.status != "failed":
            return self._advance(position, row, outcome)
        return None

    def _run_up(self, position: Position, goal: int) -> Position | None:
        """Takes a goal that compares one step with another, or that calculates with `steps`."""
        choices, logic, clock = self.shape.choices(position.state), self._logic, self._guesser.clock
        calm = self._calm(choices)
        quiet = self.shape.quiet(position.state)
        needs = self._needs(goal, choices[goal])
        if all(is_tracked(expr) for expr, _ in (*needs, *calm)):
            return None
        now = int(position.row[clock])
        self._budget -= _SOLVER_COST
        due = logic.soonest(needs, range(now, now + _LONGEST_RUN_UP_WAIT))
        if due is None:
            return None
        while position.row[clock] < due - 3:
            later = self._idle(position, calm)
            if later is None or self.tired or later.state != position.state:
                return None
            position = later
        for length in _RUN_UP_LENGTHS:
            self._budget -= length * (_SOLVER_COST + 20 * len(quiet))
            if self.tired:
                return None
            here = position
            for values in logic.run([*[quiet] * (length - 1), needs], position.row):
                row = logic.written(values, here.row)
                if self._guesser.meets(needs, row):
                    row = self._guesser.grant([*needs, *calm, *self._not_yet([goal])], row)
                outcome = self._step(here.state, row)
                here = self._advance(here, row, outcome)
                if outcome.state.status == "failed":
                    break
                if goal in outcome.achieved:
                    return here
                if outcome.achieved:
                    break
        return None

    def _needs(self, goal: int, place: int) -> list[Wish]:
        """That the goal holds, that no `avoid` closes it, and that no rival takes its path."""
        own = [(self._predicates[guard], False) for guard in self._guards(goal)[0]]
        rivals = [(self._whens[one], False) for one in self.shape.rivals(place, goal)]
        return [(self._whens[goal], True), *own, *rivals]

    def _rows(
        self, position: Position, goals: list[int], choices: dict[int, int], hard: bool
    ) -> Iterator[Row]:
        """Features to try: first with every guard content, then with one goal put before all."""
        grant, chosen = self._guesser.grant, set(goals)
        calm = self._calm(choices)
        aims = [(self._whens[goal], True) for goal in goals]
        rest = [(self._whens[goal], False) for goal in choices if goal not in chosen]
        later = self._not_yet(goals)
        yield grant([*calm, *aims, *rest, *later], position.row)
        for goal in goals:
            aim, *clear = self._needs(goal, choices[goal])
            yield grant([aim, *clear, *calm, *later, *rest], position.row)
            if hard:
                yield grant([*clear, *later, aim, *calm, *rest], position.row)
                others = self._calm(one for one, place in choices.items() if place != choices[goal])
                for needs in ([aim, *clear, *calm], [aim, *clear, *others]):
                    self._budget -= _SOLVER_COST + 20 * len(needs)
                    if row := self._logic.solved(needs, position.row):
                        yield grant([*needs, *calm, *later, *rest], row)

    def _preparations(self, position: Position, goals: Sequence[int]) -> Iterator[Position]:
        """The position, then those after steps that achieve nothing but may clear the way."""
        yield position
        choices = self.shape.choices(position.state)
        timed = [self._whens[goal] for goal in goals if reads_history(self._whens[goal])]
        for goal in goals[:1]:
            trip: list[Wish] = []
            for rival in self.shape.rivals(choices[goal], goal):
                avoids, keeps = self._guards(rival)
                trip += [(self._predicates[guard], True) for guard in avoids]
                trip += [(self._predicates[guard], False) for guard in keeps]
            if trip and (tripped := self._idle(position, [*self._calm([goal]), *trip])):
                yield tripped
        if not timed:
            return
        past = [part.args[0] for when in timed for part in walk(when) if part.op == "prev"]
        flags = [(expr, True) for expr in past if expr.type == "bool"]
        for wishes in [[], flags, *([flag] for flag in flags[:4])] if flags else [[]]:
            if ready := self._idle(position, [*self._calm(choices), *wishes]):
                yield ready
        counts = any(part.op == "steps" for when in timed for part in walk(when))
        yield from islice(
            self._waits(position, self._calm(choices)), _LONGEST_WAIT if counts else 3
        )

    def _waits(self, position: Position, calm: list[Wish]) -> Iterator[Position]:
        clock = self._guesser.clock
        while later := self._idle(position, calm):
            now = later.row[clock]
            past = [(later.row[at], position.row[at]) for at, _, _ in self._history if at != clock]
            settled = self._may_skip and later.state == position.state
            if settled and all(new == old for new, old in past) and now not in self._turns:
                # Until the next turning point, each step would be the same as this one.
                turn = next((turn for turn in self._turns if turn > now), None)
                if turn is None:
                    return
                later.row[clock] = turn
            yield (position := later)

    def _idle(self, position: Position, wishes: list[Wish]) -> Position | None:
        choices = self.shape.choices(position.state)
        self._budget -= len(choices) + 4
        quiet = [(self._whens[goal], False) for goal in choices]
        for ordered in ([*quiet, *wishes], [*wishes, *quiet]):
            row = self._guesser.grant(ordered, position.row)
            outcome = self._step(position.state, row)
            if not outcome.achieved and outcome.state.status == "running":
                return self._advance(position, row, outcome)
        return None

    def _not_yet(self, goals: Iterable[int]) -> list[Wish]:
        """That the goals which come after these are not true already."""
        later = {one for goal in goals for one in self.shape.followers(self._goals[goal].after)}
        return [(self._unchanged(goal), False) for goal in sorted(later - self.record.fresh)]

    def _step(self, state: State, row: Row) -> Outcome:
        return self.shape.rule.step(state, lambda predicate: self._tests[predicate](row))

    def _advance(self, position: Position, row: Row, outcome: Outcome) -> Position:
        record, step = self.record, row[self._guesser.clock]
        trail = record.note(position.state, outcome, position.trail, step)
        for goal in arrivals(self.shape, position.state, outcome) - record.fresh:
            if not self._guesser.reader(self._unchanged(goal))(row):
                record.fresh.add(goal)
        following = self._guesser.plain.copy()
        for column, _, read in self._history:
            following[column] = read(row)
        after = Position(outcome.state, following, trail, position.reward + self.pay.least(outcome))
        may_pay = self.pay.step[0] > 0 or self.shape.pays_by_step
        if may_pay and len(self._paid) < _STATES_WAITED_IN and self._pays(after.state):
            self._paid.setdefault(after.state, after)
        best = self.best_success
        if outcome.state.status == "succeeded" and (best is None or after.reward > best):
            self.best_success = after.reward
        return after
