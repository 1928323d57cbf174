"""An ordinary run's low level, carrying out a new net that is made of the same goals."""

from collections.abc import Hashable, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.actor import Actor
from gndsl.agents.assembly import Assembly
from gndsl.agents.base import BARE, BEHAVIOUR, Attempts, Scores, ScoringPolicy, progressed
from gndsl.agents.controller import Controller
from gndsl.agents.hierarchical import UNCHOSEN, HierarchicalPolicy
from gndsl.agents.naming import behaviour_of
from gndsl.agents.recipes import Recipe
from gndsl.checkpointable import Arrays
from gndsl.mdp.literals import Formula, atoms_of, formula, is_clock, meaning
from gndsl.mdp.machine import MachineRule
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl.mdp.translation import Translated
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Expr, show

MOST_STATES, MOST_TABLE_STATES = 256, 8
_CURE = "To carry out any net, train with --agent skills."
_BY_HEART = (
    "This run learned a table, which knows the way to a goal only from where it has pursued it. "
    f"Elsewhere it gets stuck. {_CURE}"
)


class BorrowingAssembly(Assembly):
    def __init__(self, recipe: Recipe, task: Translated, lanes: int) -> None:
        super().__init__(recipe, task.home, lanes)
        self._new, self._size = task, lanes

    def actor(self, greedy: bool = False) -> Actor:
        own = super().actor(greedy)
        if not isinstance(own.policy, HierarchicalPolicy):
            raise GndslError(
                f"This run's agent has no low-level policy, so it knows only its own spec. {_CURE}"
            )
        wrappers = [] if self._new.time_may_help else own.wrappers
        return _Borrower(
            self._new, self._size, Borrowing(self._new, self._size, own.policy), wrappers
        )


class _Borrower(Actor):
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """A maximiser knows only the run's own net."""
        kept = behaviour_of(weights) == BARE
        super().load_weights({k: v for k, v in weights.items() if kept or k != BEHAVIOUR})


class Borrowing(ScoringPolicy):
    """Pursues the next goal that the controller values most, until the net moves.

    The controller is shown a state of its own net in which that goal was next.
    """

    def __init__(self, task: Translated, lanes: int, own: HierarchicalPolicy) -> None:
        if not isinstance(own.controller, Controller):
            raise GndslError(
                f"This run's memory follows its own net, so it knows no other. {_CURE}"
            )
        self._task, self._home, self._own, self._controller = task, task.home, own, own.controller
        self.step_cost = own.step_cost
        self.doubts = [_BY_HEART] * own.controller.q.tabular
        self._atoms: dict[Hashable, int] = {}
        # For each way to pursue an option: that, the run's own option, and the run's own state.
        ways = [(task.options.wait, self._home.options.wait, self._home.rule.start)]
        valid = self._home.options.valid(_some_states(self._home))
        most = MOST_TABLE_STATES if self._controller.q.tabular else 1
        for option in range(task.options.wait):
            olds = self._lenders(option, np.asarray(valid.any(axis=0)))
            pairs = [(old, int(state)) for old in olds for state in np.flatnonzero(valid[:, old])]
            ways += [(option, *pair) for pair in pairs[:most]]
        self._new, self._old, self._state = np.array(ways).T
        self._way, self._age = np.full(lanes, UNCHOSEN), np.zeros(lanes, np.intp)

    def _meaning(self, test: Expr) -> Formula:
        def literal(atom: Expr, value: bool) -> int:
            key, affirms = meaning(atom)
            return 1 << 2 * self._atoms.setdefault(key, len(self._atoms)) + (value == affirms)

        return formula(test, literal)

    def _lenders(self, option: int, pursued: Bools) -> list[int]:
        """The run's own options with the same test."""
        plan, home = self._task.plan, self._home
        goal = plan.goals[self._task.options[option].goal]
        test = plan.predicates[goal.when]
        tests = {
            old: home.plan.predicates[home.plan.goals[one.goal].when]
            for old, one in enumerate(home.options[: home.options.wait])
            if pursued[old]
        }
        found = [old for old, one in tests.items() if self._meaning(one) == self._meaning(test)]
        if not found:
            closest = get_close_matches(show(test), list(map(show, tests.values())), 1, 0)
            raise GndslError(
                f"{plan.name} needs `{show(test)}` for {goal.name}, which the run never learned."
                + "".join(f" The nearest that it knows is `{one}`." for one in closest)
                + f" {_CURE}"
            )
        minded = _guards(home, home.options[found[0]].goal)
        for key, atom in _guards(self._task, self._task.options[option].goal).items():
            if key not in minded:
                self.doubts.append(
                    f"The run never learned to mind `{show(atom)}` on its way to {goal.name}, and "
                    f"will not. {_CURE}"
                )
        return found

    @property
    def can_roam(self) -> bool:
        return self._controller.can_roam

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self._way[lanes], self._age[lanes] = UNCHOSEN, 0

    def decide(self, lanes: Ints, now: ProductState) -> None:
        if len(free := np.flatnonzero(self._way[lanes] == UNCHOSEN)):
            valid = self._task.options.valid(now.progress[free])[:, self._new]
            rows, ways = np.nonzero(valid)
            at, values = now.take(free[rows]), np.full(valid.shape, -np.inf)
            scores = self._scores(at, ways, None)
            values[rows, ways] = self._task.actions.top(scores, at.action_mask)
            self._way[lanes[free]] = values.argmax(axis=1)

    def _scores(self, at: ProductState, ways: Ints, points: Floats | None) -> Scores:
        at = at._replace(progress=self._state[ways])
        return self._controller.scores(at, self._old[ways], points)

    def scores(self, lanes: Ints, now: ProductState, points: Floats | None = None) -> Scores:
        return self._scores(now, self._way[lanes], points)

    def observe(self, lanes: Ints, before: ProductState, step: Step) -> Attempts:
        self._age[lanes] += 1
        moved, ages = progressed(before, step), self._age[lanes]
        over = np.flatnonzero(
            moved | (ages >= self._task.option_steps) | (step.ending != Ending.NONE)
        )
        attempts = Attempts(moved, over, self.options(lanes[over]), ages[over])
        self._way[lanes[over]], self._age[lanes[over]] = UNCHOSEN, 0
        return attempts

    def options(self, lanes: Ints) -> Ints:
        options: Ints = self._new[self._way[lanes]]
        return options

    def hurried(self, lanes: Ints) -> Bools:
        hurried: Bools = self.options(lanes) != self._task.options.wait
        return hurried

    def targets(self, lanes: Ints, rows: Floats) -> Floats:
        return self._home.options.positions(self._old[self._way[lanes]], rows)

    def goal(self, lane: int) -> str | None:
        chosen = self._way[lane] != UNCHOSEN
        return self._task.options[self._new[self._way[lane]]].name if chosen else None

    def weights(self) -> Arrays:
        return self._own.weights()

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._own.load_weights(weights)


def _guards(task: Task, goal: int) -> dict[Hashable, Expr]:
    """The atoms that can close a goal. A machine does not say which were its scopes' guards."""
    tests: Any = range(len(task.plan.predicates))
    if not isinstance(task.rule, MachineRule):
        rule, own = task.rule.rule, task.plan.goals[goal]
        keeps = [own.keep, *(rule.flow.scopes[one].keep for one in rule.lineage[own.scope])]
        tests = [*rule.avoids[goal], *(keep for keep in keeps if keep is not None)]
    atoms = (atom for test in tests for atom in atoms_of(task.plan.predicates[test]))
    return {meaning(atom)[0]: atom for atom in atoms if not is_clock(atom)}


def _some_states(task: Task) -> Ints:
    """Numbers the first states that single goals lead to, depth first, so that late goals count."""
    if isinstance(task.rule, MachineRule):
        return np.arange(len(task.rule.statuses))
    rule = task.rule.rule
    keeps = {goal.keep for goal in rule.goals} | {scope.keep for scope in rule.flow.scopes}
    found, stack, pursued = {rule.start: None}, [rule.start], set[int]()
    while stack and (len(found) < MOST_STATES or len(pursued) < len(rule.goals)):
        state = stack.pop()
        for goal in rule.next_goals(state):
            if goal not in pursued or len(found) < MOST_STATES:
                after = rule.step(state, (keeps | {rule.goals[goal].when}).__contains__).state
                stack += [after] * (after not in found)
                found[after] = None
            pursued.add(goal)
    task.rule.restore([[*state[:3], f"{state.done:x}"] for state in found])
    return np.arange(len(found))
