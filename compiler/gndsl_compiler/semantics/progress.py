"""Steps one episode, on named feature values or, faster, on a flat list of floats."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from gndsl_compiler.plan import Plan
from gndsl_compiler.semantics.evaluate import SCALAR, Evaluator, Reader
from gndsl_compiler.semantics.layout import RowLayout
from gndsl_compiler.semantics.memo import Memo
from gndsl_compiler.semantics.rule import FAILURE, Rule, State, Status
from gndsl_compiler.semantics.values import FeatureError, flatten, settings


class StepResult(NamedTuple):
    achieved: list[str]
    next: list[str]
    reward: float
    status: Status


class Move(NamedTuple):
    """A remembered transition. `reward` leaves out what `earns` reads from the row."""

    state: State
    achieved: tuple[str, ...]
    next: tuple[str, ...]
    reward: float
    earns: tuple[Reader, ...]


class Stepper:
    """A plan, compiled for single rows. Episodes share it, and with it their memo."""

    def __init__(self, plan: Plan) -> None:
        self.rule = Rule(plan)
        self.space = {feature.name: feature for feature in plan.space}
        row_layout = RowLayout.of(plan, whole_sets=True)
        self.layout = row_layout.features
        evaluator = Evaluator(row_layout, SCALAR)
        self.history = evaluator.history()
        self.step_reward = evaluator.reader(plan.rewards.step)
        self._amounts = [evaluator.reader(amount) for amount in self.rule.amounts]
        # With no reset state to look back on, `steps` counts and each `prev` is absent.
        self.first_history = [
            1.0 if expr.op == "steps" else math.nan
            for expr in row_layout.history
            for _ in row_layout.columns(expr)
        ]
        self._tests = [evaluator.reader(predicate) for predicate in plan.predicates]
        self._memo = Memo(self.rule)
        self._moves: dict[int, Move] = {}

    def start(self, features: Mapping[str, Any] | None = None) -> "Progress":
        """A new episode. `features`, the values at reset, are what `prev` first sees."""
        progress = Progress(self)
        if features is not None:
            progress.reset_flat(progress.updated(features))
        return progress

    def names(self, goals: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(self.rule.goals[goal].name for goal in goals)

    def move(self, state: State, row: list[Any]) -> Move:
        memo, tests = self._memo, self._tests
        asks, children = memo.asks, memo.children
        node = memo.roots.get(state, 0)
        while (predicate := asks[node]) >= 0:
            node = children[2 * node + 1 if tests[predicate](row) else 2 * node]
        if node:
            return self._moves[node]
        if memo.full:
            memo.clear()
            self._moves.clear()
        outcome, leaf = memo.learn(state, lambda predicate: tests[predicate](row))
        following = self.names(self.rule.next_goals(outcome.state))
        earns = (self.step_reward, *(self._amounts[index] for index in outcome.earns))
        move = Move(outcome.state, self.names(outcome.achieved), following, outcome.reward, earns)
        self._moves[leaf] = move
        return move


class _Row(list[Any]):
    """A row in which a column that was never set holds the error to raise if it is read."""

    def __getitem__(self, column: Any) -> Any:
        value = super().__getitem__(column)
        if isinstance(value, FeatureError):
            raise value.with_traceback(None)
        return value


class Progress:
    """One episode's way through a net."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self.state = stepper.rule.start
        # The last features given, and the history columns of the coming step.
        self._features: list[Any] | None = None
        self._history: list[Any] = stepper.first_history

    @property
    def status(self) -> Status:
        return self.state.status

    @property
    def history(self) -> list[Any]:
        """What `steps` and each `prev` will be on the coming step, as in a row."""
        return self._history

    @property
    def next(self) -> list[str]:
        return list(self._stepper.names(self._stepper.rule.next_goals(self.state)))

    def step(self, features: Mapping[str, Any]) -> StepResult:
        """Sets some features and takes one step. The others keep their values.

        A bool starts false, None is absent, and reading any other unset feature is an error.
        """
        return self.step_flat(self.updated(features))

    def reset_flat(self, features: list[float]) -> None:
        """Starts again, from the flat features at reset."""
        stepper = self._stepper
        row = _Row([*features, *stepper.first_history])
        for column, at_reset, _ in stepper.history:
            row[column] = _deferred(at_reset, row)
        self.state, self._features = stepper.rule.start, features
        self._history = [_deferred(read, row) for _, _, read in stepper.history]

    def step_flat(self, features: list[float], terminated: bool = False) -> StepResult:
        """One step on all the features, in a `Layout` with whole sets. They are not checked.

        `terminated` says that the environment ended, which fails a net that is still running.
        """
        stepper, state = self._stepper, self.state
        if state.status != "running":
            return StepResult([], [], 0.0, state.status)
        row = features
        if self._history:
            row = type(features)(features + self._history)
        state, achieved, following, reward, earns = stepper.move(state, row)
        if terminated and state.status == "running":
            state, following, reward = FAILURE, (), reward + stepper.rule.rewards.fail
        for amount in earns:
            earned = amount(row)
            if earned == earned:  # an absent value pays nothing
                reward += earned
        if self._history:
            self._history = [_deferred(read, row) for _, _, read in stepper.history]
        self.state, self._features = state, features
        return StepResult(list(achieved), list(following), reward, state.status)

    def updated(self, features: Mapping[str, Any]) -> list[float]:
        """The last flat features, with these values checked and written over them."""
        space, columns = self._stepper.space, self._stepper.layout.columns
        row = _Row(self._features or self._unset())
        for feature, value in settings(space, features):
            row[columns[feature.name]] = flatten(feature, value)
        return row

    def _unset(self) -> list[Any]:
        row: list[Any] = []
        for name, columns in self._stepper.layout.columns.items():
            error = FeatureError(f"feature `{name}` is read before any step has set it")
            is_flag = self._stepper.space[name].type == "bool"
            row += [0.0 if is_flag else error] * (columns.stop - columns.start)
        return row


def _deferred(read: Reader, row: list[Any]) -> Any:
    """Remembering an unset feature is no error until something reads the memory."""
    try:
        return read(row)
    except FeatureError as error:
        return error
