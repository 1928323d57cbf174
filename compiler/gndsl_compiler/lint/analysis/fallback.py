"""For a net that the model checker cannot list exactly: catches the truth between two records.

An over-approximation holds all that might happen, so what it lacks is impossible. The witness
search plays real episodes, so what it shows is real. What lies between the two is not proved.

In `start -> A & B & ... & Z -> end` the witness search achieves all 26 goals on one step, and the
over-approximation has one state for each branch, none of them faulty. If B avoids A and A avoids B,
no witness achieves either, and the model checker proves as much on a slice with just these two.
"""

import math
from collections.abc import Iterator
from itertools import islice

from gndsl_compiler.lint.analysis import loops
from gndsl_compiler.lint.analysis.deadlines import Deadlines
from gndsl_compiler.lint.analysis.logic import Logic, unchanged
from gndsl_compiler.lint.analysis.over_approximation import Approximation, Slices, of_flows
from gndsl_compiler.lint.analysis.pay import FAILING_NEVER_PAYS, Pay
from gndsl_compiler.lint.analysis.player import Player
from gndsl_compiler.lint.analysis.record import Record
from gndsl_compiler.lint.analysis.witness_search import find_witnesses


class Fallback:
    """Fills `record` with witnesses. `whole` is the model checker's inexact record, if any."""

    def __init__(self, record: Record, logic: Logic, pay: Pay, whole: Record | None) -> None:
        shape, self._whole, self._logic = record.shape, whole, logic
        self._whens = {goal.after: shape.plan.predicates[goal.when] for goal in shape.plan.goals}
        self._player = Player(record, logic, pay)
        self._outer = Approximation(whole) if whole else of_flows(shape)
        self._slices = Slices(shape)
        self._deadlines = Deadlines(shape, logic)
        find_witnesses(self._player, self._outer)

    def bounds(self, target: int | None) -> Iterator[Record]:
        """Records of all that can happen to a goal, or with None to `end`."""
        return iter([self._whole]) if self._whole else self._slices.around(target)

    def always_true(self, goal: int) -> bool:
        """Whether the goal has a list, and holds on after any of its goals, whichever is last."""
        shape, logic, whens = self._player.shape, self._logic, self._whens
        needs = shape.needs.get(after := shape.plan.goals[goal].after, ())
        if not needs or any(need not in whens for need in needs):
            return False
        return all(
            logic.possible([(whens[need], True), (unchanged(whens[after]), False)]) == "impossible"
            for need in needs
            if not any(self._deadlines.precedes(need, other) for other in needs)
        )

    def too_late(self, target: int | None) -> bool:
        return self._deadlines.rule_out(target)

    def open_claims(self) -> Iterator[str]:
        """What the over-approximation puts in doubt, and no witness has shown to be false."""
        player, outer = self._player, self._outer
        real, pay = player.record, player.pay
        if real.faulty():
            return
        if (outer.record.faulty() or outer.stuck() or not outer.complete) and not real.deadlocks():
            yield "its paths never collide, deadlock or get left behind"
        if not real.succeeds:
            return
        if real.shape.has_loop and self._may_loop_pay():
            yield "no loop pays more than finishing"
        # Beside an `after` list, a loop of the flows need not lead to `end`.
        if real.shape.has_loop and not real.shape.plan.flow.gates:
            traps = [any(loops.endless_loops(one, one.hopeless())) for one in (outer.record, real)]
            if traps == [True, False]:
                yield "every loop can be left for `end`"
        if pay.costs_may_favour_failing(player.best_success):
            yield FAILING_NEVER_PAYS

    def _may_loop_pay(self) -> bool:
        """Whether the over-approximation suggests a paying loop, and no witness shows one."""
        real, outer, pay = self._player.record, self._outer, self._player.pay
        if any(loops.paying_loops(real, pay.least)):
            return False
        if any(loops.paying_loops(outer.record, pay.least)):
            return True
        # Loops of different branches can go round together, and so share the cost of their steps.
        flow = real.shape.plan.flow
        if outer.guarded or pay.step[0] == -math.inf or not (flow.splits or flow.gates):
            return False
        gains = loops.paying_loops(outer.record, lambda outcome: pay.own(outcome)[0])
        return pay.step[0] < 0 and len(list(islice(gains, 2))) > 1
