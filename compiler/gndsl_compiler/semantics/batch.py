"""The step rule on many rows at once.

A step's outcome depends only on the state and on the predicates that the rule may ask about there.
So each outcome is worked out when first met, and kept in a hash table under those.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl_compiler.plan import Expr, Plan, features_read
from gndsl_compiler.semantics.evaluate import Evaluator, Operators, Reader, fold
from gndsl_compiler.semantics.layout import RowLayout
from gndsl_compiler.semantics.rule import Rule, State

RUNNING, SUCCEEDED, FAILED = 0, 1, 2
_STATUS = {"running": RUNNING, "succeeded": SUCCEEDED, "failed": FAILED}

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

ARRAYS = Operators(
    every=partial(fold, np.logical_and),
    some=partial(fold, np.logical_or),
    negate=np.logical_not,
    sqrt=np.sqrt,
    minimum=np.minimum,
    maximum=np.maximum,
)

# Up to this many predicates, evaluating them all costs less than finding which are needed.
_EAGER_PREDICATES = 16
# How many outcomes are kept, at about 150 bytes each. Past that, all are forgotten.
CAPACITY = 1 << 19
# A key's bit for each predicate, above those that number the state.
_BITS = 1 << np.arange(31, 63, dtype=np.int64)


class BatchStep(NamedTuple):
    state: Ints  # [n]
    achieved: Bools  # [n, goals]
    reward: Floats  # [n]
    status: Ints  # [n]


class _Table:
    """A growing array of rows."""

    def __init__(self, dtype: type, *shape: int) -> None:
        self.rows: NDArray[Any] = np.zeros((16, *shape), dtype)

    def put(self, index: int, value: Any) -> None:
        if index == len(self.rows):
            self.rows = np.concatenate([self.rows, np.zeros_like(self.rows)])
        self.rows[index] = value

    def tally(self, index: int, columns: Iterable[int]) -> None:
        """Fills a row with how often each column is named."""
        self.put(index, np.bincount(np.fromiter(columns, np.int64), minlength=self.rows.shape[1]))


def earnings(amounts: Sequence[Reader], times: NDArray[Any], rows: Floats) -> Floats:
    """[n]: what rows earn, given [n, amounts] how often each is due. The absent pay nothing."""
    total = np.zeros(len(rows))
    for index in np.flatnonzero(times.any(axis=0)).tolist():
        due, value = times[:, index], amounts[index](rows.T)
        total += due * np.where((due > 0) & (value == value), value, 0.0)
    return total


class BatchRule:
    """States are numbered as they are first seen. `extra` expressions get their history too."""

    def __init__(self, plan: Plan, extra: Iterable[Expr] = ()) -> None:
        row_layout = RowLayout.of(plan, extra)
        self.layout, self.row_width = row_layout.features, row_layout.width
        self.rule = Rule(plan)
        self._evaluator = Evaluator(row_layout, ARRAYS)
        self._history = self._evaluator.history()
        self._tests = [self._evaluator.reader(predicate) for predicate in plan.predicates]
        self._step_reward = self._evaluator.reader(plan.rewards.step)
        self._fixed_reward = plan.rewards.step.value
        self._amounts = [self._evaluator.reader(amount) for amount in self.rule.amounts]
        goals = len(plan.goals)
        # For each state: its status, its next and done goals, and the predicates that it reads.
        self._statuses, self._reads = _Table(np.int64), _Table(np.bool_, len(self._tests))
        self._next, self._done = _Table(np.bool_, goals), _Table(np.bool_, goals)
        # For each outcome: the next state, its status and the outcome's effect, and the reward.
        self._outcomes: dict[Any, int] = {}
        self._leads, self._rewards = _Table(np.int64, 3), _Table(np.float64)
        # For each effect: the goals achieved, and how often each amount is earned.
        self._effects: dict[tuple[tuple[int, ...], tuple[int, ...]], int] = {}
        self._achieved, self._earns = _Table(np.bool_, goals), _Table(np.int32, len(self._amounts))
        self._numbers: dict[State, int] = {}
        self.states: list[State] = []
        self.start = self._number(self.rule.start)

    def first_rows(self, features: NDArray[Any]) -> Floats:
        """[n, width] features at reset -> [n, row_width] rows."""
        rows = self._widen(features)
        for column, at_reset, _ in self._history:
            rows[:, column] = at_reset(rows.T)
        return rows

    def next_rows(self, rows: Floats, features: NDArray[Any]) -> Floats:
        """The rows that follow `rows` when a step gives these features."""
        following = self._widen(features)
        for column, _, read in self._history:
            following[:, column] = read(rows.T)
        return following

    def function(self, expr: Expr) -> Callable[[Floats], NDArray[Any]]:
        """From rows to a new array: [n], or [n, 2 or 3] for a point or pose."""
        readers = self._evaluator.components(expr)
        dtype = np.bool_ if expr.type == "bool" else np.float64

        def evaluate(rows: Floats) -> NDArray[Any]:
            values: NDArray[Any] = np.empty((len(rows), len(readers)), dtype)
            for index, read in enumerate(readers):
                values[:, index] = read(rows.T)
            return values if len(readers) > 1 else values[:, 0]

        return evaluate

    def reads(self, expr: Expr) -> set[str]:
        return features_read(expr)

    def feature_of(self, expr: Expr) -> str | None:
        return expr.name if expr.op == "feature" else None

    def next_goals(self, states: NDArray[Any]) -> Bools:
        return self._next.rows.take(states, axis=0)

    def done_goals(self, states: NDArray[Any]) -> Bools:
        """[n, goals]: the achieved goals among those that have an `after` or are named in one."""
        return self._done.rows.take(states, axis=0)

    def step(self, states: NDArray[Any], rows: Floats) -> BatchStep:
        """Applies the rule to each state and its row. An ended state stays, and pays nothing."""
        if len(self._outcomes) > CAPACITY:
            self._forget()
        truth = self._truth(states, rows)
        keys = _keys(states, truth)
        try:
            found = np.fromiter(map(self._outcomes.__getitem__, keys), np.int64, len(keys))
        except KeyError:
            for lane, key in enumerate(keys):
                if key not in self._outcomes:
                    self._learn(key, int(states[lane]), truth[lane].tolist())
            found = np.fromiter(map(self._outcomes.__getitem__, keys), np.int64, len(keys))
        following, status, effects = self._leads.rows.take(found, axis=0).T.copy()
        reward = self._rewards.rows.take(found)
        if self._fixed_reward != 0:
            earned = self._step_reward(rows.T)
            running = self._statuses.rows.take(states) == RUNNING
            reward += np.where(running & (earned == earned), earned, 0.0)
        if self._amounts:
            reward += earnings(self._amounts, self._earns.rows.take(effects, axis=0), rows)
        return BatchStep(following, self._achieved.rows.take(effects, axis=0), reward, status)

    def state(self) -> list[Any]:
        """The numbering of states, as JSON data."""
        return [
            [list(paths), list(closed), status, *([f"{done:x}"] if done else [])]
            for paths, closed, status, done in self.states
        ]

    def restore(self, data: list[Any]) -> None:
        self._forget()
        self._numbers.clear()
        self.states.clear()
        for paths, closed, status, *done in data:
            self._number(State(tuple(paths), tuple(closed), status, *(int(x, 16) for x in done)))

    def _truth(self, states: NDArray[Any], rows: Floats) -> Bools:
        """[n, predicates]: those that hold, among those that each row's state reads."""
        reads, columns = self._reads.rows.take(states, axis=0), rows.T
        wanted: Iterable[int] = range(len(self._tests))
        if len(self._tests) > _EAGER_PREDICATES:
            wanted = np.flatnonzero(reads.any(axis=0)).tolist()
        truth = np.zeros_like(reads)
        for predicate in wanted:
            truth[:, predicate] = self._tests[predicate](columns)
        truth &= reads
        return truth

    def _widen(self, features: NDArray[Any]) -> Floats:
        rows = np.empty((len(features), self.row_width))
        rows[:, : self.layout.width] = features
        return rows

    def _forget(self) -> None:
        self._outcomes.clear()
        self._effects.clear()

    def _number(self, state: State) -> int:
        if state not in self._numbers:
            number = self._numbers[state] = len(self.states)
            self.states.append(state)
            self._statuses.put(number, _STATUS[state.status])
            self._reads.tally(number, self.rule.may_ask(state))
            self._next.tally(number, self.rule.next_goals(state))
            self._done.tally(number, self.rule.done_goals(state))
        return self._numbers[state]

    def _learn(self, key: Any, number: int, truth: list[bool]) -> None:
        outcome = self.rule.step(self.states[number], truth.__getitem__)
        effect = self._effects.get((outcome.achieved, outcome.earns))
        if effect is None:
            effect = self._effects[outcome.achieved, outcome.earns] = len(self._effects)
            self._achieved.tally(effect, outcome.achieved)
            self._earns.tally(effect, outcome.earns)
        index = self._outcomes[key] = len(self._outcomes)
        self._leads.put(index, (self._number(outcome.state), _STATUS[outcome.state.status], effect))
        self._rewards.put(index, outcome.reward)


def _keys(states: NDArray[Any], truth: Bools) -> list[Any]:
    """For each row, one value that Python can hash: an int if 64 bits hold it, or else bytes."""
    if truth.shape[1] <= len(_BITS):
        return (truth @ _BITS[: truth.shape[1]] + states).tolist()  # type: ignore[no-any-return]
    numbers = states.astype(np.int32)[:, None].view(np.uint8)
    packed = np.concatenate([numbers, np.packbits(truth, axis=1)], axis=1)
    return packed.view(f"V{packed.shape[1]}").ravel().tolist()  # type: ignore[no-any-return]
