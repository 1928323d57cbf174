"""A net, stepped by labels in place of rows."""

from functools import partial

import numpy as np

from gndsl.agents.skills.vocabulary import Vocabulary
from gndsl.mdp.literals import Formula, as_sets, formula, is_clock, union
from gndsl.mdp.product import Bools, Floats
from gndsl.mdp.task import Task
from gndsl_compiler.plan import STEPS, Expr, Goal, Scope
from gndsl_compiler.semantics.rule import Outcome, State

CAPACITY = 1 << 16
MOST_STEPS = 20_000


class Reading:
    """It refuses a net with a predicate that the vocabulary lacks.

    An atom that reads nothing but `steps` needs no skill. These *clocks* get higher bits.
    A goal is patient: its clock counts as true if it ever will be, so the agent goes and waits.
    """

    def __init__(self, task: Task, vocabulary: Vocabulary) -> None:
        self.task, self.vocabulary, self.rule = task, vocabulary, task.rule.rule
        self._clocks: dict[tuple[Expr, bool, bool], int] = {}
        parts: tuple[Goal | Scope, ...] = (*self.rule.goals, *self.rule.flow.scopes)
        guards = {guard for part in parts for guard in (part.avoid, part.keep) if guard is not None}
        guards |= {goal.when for goal in self.rule.goals if goal.event}
        self.true, self.false = dict[int, Formula](), dict[int, Formula]()
        for index in sorted(guards | {goal.when for goal in self.rule.goals}):
            literal = partial(self._literal, patient=index not in guards)
            self.true[index] = formula(task.plan.predicates[index], literal)
            self.false[index] = formula(task.plan.predicates[index], literal, False)
        literals = {index: one.literals() for index, one in self.true.items()}
        self._known = known = (1 << vocabulary.size) - 1
        self.wants = {index: (now | past) & known for index, (now, past) in literals.items()}
        """For each predicate, the literals that help it to hold."""
        avoids = {part.avoid for part in parts}
        spoilt = (self.vocabulary.opposite(self.wants[one]) for one in avoids if one is not None)
        self.needed = union(self.wants.values()) | union(spoilt)
        """The literals whose loss may stand in a goal's way."""
        self.read = vocabulary.both_ways(union(self.wants.values()))
        self.remembered = vocabulary.both_ways(union(past for _, past in literals.values()) & known)
        """The literals under a `prev`."""
        self.clocks = ((1 << len(self._clocks)) - 1) << vocabulary.size
        self._timetable = self._tabulate_clocks() if self._clocks else None
        self._reads: dict[State, int] = {}
        self._outcomes: dict[tuple[State, int, int], Outcome] = {}

    def _literal(self, atom: Expr, value: bool, patient: bool) -> int:
        if not is_clock(atom):
            return self.vocabulary.literal(atom, value, self.task.plan.name)
        number = self._clocks.setdefault((atom, value, patient), len(self._clocks))
        return 1 << self.vocabulary.size + number

    def _tabulate_clocks(self) -> Bools:
        """[steps so far, clocks]: how each will be on the next step."""
        rule = self.task.rule
        features = np.zeros((1, rule.layout.width))
        rows = [rule.first_rows(features)]
        for _ in range(min(self.task.time_limit, MOST_STEPS)):
            rows.append(rule.next_rows(rows[-1], features))
        columns = []
        for atom, value, patient in self._clocks:
            holds = rule.function(atom)(np.concatenate(rows[1:])) == value
            columns.append(np.logical_or.accumulate(holds[::-1])[::-1] if patient else holds)
        return np.column_stack(columns)

    def labels(self, rows: Floats) -> list[int]:
        labels = self.vocabulary.labels(rows)
        if self._timetable is not None:
            steps = rows[:, self.task.row_layout.history[STEPS].start].astype(np.intp)
            labels = np.hstack([labels, self._timetable.take(steps, axis=0, mode="clip")])
        return as_sets(labels)

    def reads(self, state: State) -> int:
        """The literals on which a step from this state may depend."""
        if state not in self._reads:
            wanted = union(self.wants[predicate] for predicate in self.rule.may_ask(state))
            self._reads[state] = self.vocabulary.both_ways(wanted) | self.clocks
        return self._reads[state]

    def step(self, state: State, before: int, after: int) -> Outcome:
        key = state, before & self.remembered, after & self.reads(state)
        if key not in self._outcomes:
            if len(self._outcomes) > CAPACITY:
                self._outcomes.clear()
                self._reads.clear()
            true = self.true
            self._outcomes[key] = self.rule.step(state, lambda one: true[one].holds(before, after))
        return self._outcomes[key]
