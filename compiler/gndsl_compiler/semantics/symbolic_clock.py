"""How predicates read `steps`, and the stretches of steps that they cannot tell apart.

This is the region construction of timed automata (Alur and Dill, 1994) for one clock that counts
whole steps and is never reset. `steps > 50` and `steps == 20` cut time into the zones 1 to 19, 20,
21 to 50, and 51 onwards. With `steps % 2` as well, each step up to 50 is a zone of its own, and
the last zone has two phases.
"""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from gndsl_compiler.plan import STEPS, Expr, walk
from gndsl_compiler.semantics.evaluate import SCALAR, Evaluator
from gndsl_compiler.semantics.layout import Layout, RowLayout

if TYPE_CHECKING:
    from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions

_RING = ("steps", "const", "add", "neg", "mul")
# To follow `steps % k`, each step up to the last deadline and through one period is listed apart.
_MOST_STEPS_APART = 300


def reads_the_world(expr: Expr) -> bool:
    """Whether the value depends on more than the number of steps."""
    return any(part.op in ("feature", "prev") for part in walk(expr))


def reads_history(expr: Expr) -> bool:
    return expr.op in ("steps", "prev") or any(map(reads_history, expr.args))


def deadline(expr: Expr) -> float | None:
    """The constant, if this compares `steps` with one."""
    if expr.type == "bool" and sorted(arg.op for arg in expr.args) == ["const", "steps"]:
        return next(arg.value for arg in expr.args if arg.op == "const")
    return None


def turning_points(predicates: Iterable[Expr]) -> list[int]:
    """The steps on which some comparison of `steps` with a constant may change its answer."""
    timed = filter(reads_history, predicates)
    limits = {deadline(part) for predicate in timed for part in walk(predicate)}
    # One step early too, for whoever looks a step ahead.
    points = {math.floor(one) + more for one in limits if one is not None for more in (-1, 0, 1)}
    return sorted(point for point in points if point > 1)


def period(expr: Expr) -> int | None:
    """After how many steps the value repeats, if it reads only the likes of `steps % 24`."""
    if expr.op in ("feature", "prev", "steps"):
        return None
    is_polynomial = expr.op == "mod" and all(part.op in _RING for part in walk(expr.args[0]))
    if is_polynomial and expr.type == "int":
        return abs(int(expr.args[1].value or 1))
    periods = [found for arg in expr.args if (found := period(arg))]
    return math.lcm(*periods) if len(periods) == len(expr.args) else None


def is_tracked(expr: Expr) -> bool:
    """Whether the past matters only through the `prev` of bools and through `turning_points`."""
    if expr.op == "steps" or (expr.op == "prev" and expr.type != "bool"):
        return False
    return all(map(is_tracked, expr.args)) or deadline(expr) is not None


class Zone(NamedTuple):
    """The steps from `first` to `last`, and for each phase what is known of the timers."""

    first: int
    last: float
    phases: "list[Guard]"


class Clock:
    """A timer is a proposition that reads only `steps`. The evaluator answers it, in floats.

    Timers that neither settle nor soon repeat are followed up to `horizon`, and left free after.
    """

    def __init__(self, propositions: "Propositions", horizon: int = 0) -> None:
        self._propositions = propositions
        exprs = enumerate(propositions.exprs)
        self._timers = {index: expr for index, expr in exprs if not reads_the_world(expr)}
        evaluator = Evaluator(RowLayout(Layout(()), [STEPS]), SCALAR)
        self._readers = {index: evaluator.reader(expr) for index, expr in self._timers.items()}
        restless = {index: expr for index, expr in self._timers.items() if deadline(expr) is None}
        self._turns = [1, *turning_points(self._timers.values())]
        self._period = math.lcm(*(period(expr) or 1 for expr in restless.values()))
        if self._turns[-1] + self._period > _MOST_STEPS_APART:
            self._period = 1
        self.free = {i for i, expr in restless.items() if self._period == 1 or not period(expr)}
        self.followed = self._timers.keys() - self.free
        self._horizon = horizon if self.free else 0
        apart = max(self._horizon + 1, self._turns[-1] if self._period > 1 else 0)
        self._turns = sorted({*self._turns, *range(1, apart + 1)})

    def known(self, step: int) -> "Guard":
        """The answers of the timers on a step. The reset is step 0."""
        propositions, row = self._propositions, [float(step)]
        guard, beyond = propositions.true, step > self._horizon
        if beyond and self._horizon:
            bound = Expr("const", "int", value=float(self._horizon))
            guard = propositions.guard(Expr("gt", "bool", (STEPS, bound)))
        for index in self.followed if beyond else self._timers:
            variable = propositions.variables[index]
            guard &= variable if self._readers[index](row) else ~variable
        return guard

    def zones(self) -> Iterator[Zone]:
        first, guard = 1, self.known(1)
        for turn in self._turns[1:]:
            following = self.known(turn)
            if following != guard or (turn == self._turns[-1] and self._period > 1):
                yield Zone(first, turn - 1, [guard])
                first, guard = turn, following
        yield Zone(first, math.inf, [self.known(first + phase) for phase in range(self._period)])

    def forgotten(self, guard: "Guard") -> "Guard":
        """The guard, for whatever answers of the timers suit it."""
        for index in self._timers:
            guard = guard.exists(self._propositions.variables[index])
        return guard
