"""Answers whether conditions can hold on one step. The solver is loaded only if a guess fails."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from gndsl_compiler.lint.analysis.heuristic_solver import Guesser, Row, Wish
from gndsl_compiler.plan import POINTS, SETS, STEPS, Expr, Plan, walk
from gndsl_compiler.semantics.symbolic_clock import deadline, reads_history, turning_points
from gndsl_compiler.semantics.values import FeatureError, flatten

if TYPE_CHECKING:
    from gndsl_compiler.semantics.solver import Solver, Step, Verdict

_ALWAYS = Expr("const", "bool", value=1.0)
_NEXT_STEP = Expr("add", "int", (STEPS, Expr("const", "int", value=1.0)))


class Logic:
    """`extra` holds whatever else will be asked about, beyond the plan's predicates."""

    def __init__(self, plan: Plan, extra: Iterable[Expr] = ()) -> None:
        self._space = {feature.name: feature for feature in plan.space}
        self.guesser = Guesser(plan, extra)

    @cached_property
    def _solver(self) -> "Solver":
        from gndsl_compiler.semantics.solver import Solver

        return Solver(self._space.values())

    def possible(self, wishes: Sequence[Wish]) -> "Verdict":
        return "possible" if self.guessed(wishes) else self._solver.possible(*_conditions(wishes))

    def guessed(self, wishes: Sequence[Wish]) -> bool:
        guesser = self.guesser
        if guesser.meets(wishes, guesser.grant(wishes, guesser.plain)):
            return True
        exprs = [expr for expr, _ in wishes]
        # A later step with nothing before it is no real step, so `prev` is left to the solver.
        if any(part.op == "prev" for expr in exprs for part in walk(expr)):
            return False
        row = guesser.plain.copy()
        for step in turning_points(exprs)[:12]:
            row[guesser.clock] = step
            if guesser.meets(wishes, guesser.grant(wishes, row)):
                return True
        return False

    def solved(self, wishes: Sequence[Wish], row: Row) -> Row | None:
        """The row with the solver's values for the features. Its own past may still not suit."""
        step = int(row[self.guesser.clock])
        answer = self._solver.trace([_all_of(wishes)], step)
        return self.written(answer.steps[0], row) if answer.steps else None

    def run(self, wishes: Sequence[Sequence[Wish]], row: Row) -> "Sequence[Step]":
        """Values for a step for each list of wishes, the first with the past that `row` holds."""
        read = (part for some in wishes for expr, _ in some for part in walk(expr))
        past = [wish for part in dict.fromkeys(read) for wish in self._as_remembered(part, row)]
        conditions = [_all_of([*past, *wishes[0]]), *map(_all_of, wishes[1:])]
        return self._solver.trace(conditions, int(row[self.guesser.clock])).steps

    def soonest(self, wishes: Sequence[Wish], steps: range) -> int | None:
        """The first of these steps on which the wishes can be met, given a past that suits."""

        def can_by(last: int) -> bool:
            after = Expr("ge", "bool", (STEPS, number(steps.start)))
            before = Expr("le", "bool", (STEPS, number(last)))
            return self._solver.possible(_all_of(wishes), after, before) == "possible"

        if can_by(steps[0]):
            return steps[0]
        return steps[bisect_left(steps[:-1], True, key=can_by)] if can_by(steps[-1]) else None

    def written(self, values: "Step", row: Row) -> Row:
        """A copy of the row with these features, less any that no float can hold."""
        row = row.copy()
        for name, value in values.items():
            with suppress(FeatureError):
                row[self.guesser.layout.features.columns[name]] = flatten(self._space[name], value)
        return row

    def _as_remembered(self, expr: Expr, row: Row) -> Iterator[Wish]:
        """That a `prev` is what the row says. Leaving some of it open costs only a wrong try."""
        if expr.op != "prev" or expr.type == "enum":
            return
        parts = [expr]
        if expr.type in SETS:
            parts = [Expr("count", "int", (expr,))]
        elif expr.type in POINTS:
            parts = [Expr("x", "float", (expr,)), Expr("y", "float", (expr,))]
        for part, column in zip(parts, self.guesser.layout.columns(expr), strict=False):
            if expr.type == "bool":
                yield part, row[column] > 0
            elif math.isfinite(row[column]):
                yield Expr("eq", "bool", (part, number(row[column]))), True
            else:
                yield Expr("exists", "bool", (part,)), False


def unchanged(expr: Expr) -> Expr:
    """What the expression will be on the following step, if no feature changes."""
    if not reads_history(expr):
        return expr
    if expr.op == "prev":
        return expr.args[0]
    if (limit := deadline(expr)) is not None:
        args = (arg if arg.op == "steps" else replace(arg, value=limit - 1) for arg in expr.args)
        return replace(expr, args=tuple(args))
    if expr.op == "steps":
        return _NEXT_STEP
    return replace(expr, args=tuple(map(unchanged, expr.args)))


def number(value: float) -> Expr:
    return Expr("const", "float", value=float(value))


def _all_of(wishes: Iterable[Wish]) -> Expr:
    return Expr("and", "bool", (_ALWAYS, *_conditions(wishes)))


def _conditions(wishes: Iterable[Wish]) -> list[Expr]:
    return [expr if wanted else Expr("not", "bool", (expr,)) for expr, wanted in wishes]
