"""Breadth-first search for a difference, in models that allow every real trace and some more.

So a search that finds nothing proves the specs alike, and a path that it finds is a shortest one
if it proves to be real.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from gndsl_compiler.diff.product import Pair, Product
from gndsl_compiler.plan import STEPS, Expr, a_step_earlier
from gndsl_compiler.semantics.evaluate import SCALAR, Evaluator
from gndsl_compiler.semantics.layout import Layout, RowLayout
from gndsl_compiler.semantics.solver import Solver
from gndsl_compiler.semantics.symbolic_logic import Guard, TooLarge, reads_the_world

MAX_MOVES = 200_000


class Precision(NamedTuple):
    """How much of the truth a search respects, beyond the logic of independent propositions.

    With `arithmetic`, each step must be possible by itself. With a `horizon`, `steps` is counted
    that far, and each proposition that reads only `prev` follows from the step before.
    """

    arithmetic: bool = False
    horizon: int = 0


class _Node(NamedTuple):
    pair: Pair
    step: int  # the number of the coming step, or 0 if steps are not counted
    memory: Guard  # what the past says about the `prev` propositions of the coming step


class Search:
    def __init__(self, product: Product, solver: Solver) -> None:
        self._product, self._solver = product, solver
        self._propositions = product.propositions
        self.counts_steps = not all(map(reads_the_world, self._propositions.exprs))
        self._history_read = cache(self._find_history_read)
        self._possible = cache(self._find_possible)
        self._reader = cache(self._make_reader)
        self._moves = 0

    def shortest(self, precision: Precision) -> list[Guard] | None:
        """A guard for each step of a shortest path to a difference, or None if there is none."""
        memory = self._propositions.true
        if precision.horizon:
            for index in self._history_read(self._product.start)[1]:
                memory &= self._as_on_step(index, 1)
        start = _Node(self._product.start, int(self.counts_steps and precision.horizon > 0), memory)
        came_from: dict[_Node, tuple[_Node, Guard] | None] = {start: None}
        queue = [start]
        for node in queue:
            for guard, following in self._moves_from(node, precision.horizon):
                self._moves += 1
                if self._moves > MAX_MOVES:
                    raise TooLarge(f"the search passed the limit of {MAX_MOVES:,} moves")
                if following in came_from or (precision.arithmetic and not self._possible(guard)):
                    continue
                if following is None:
                    path = [guard]
                    while before := came_from[node]:
                        node, guard = before
                        path.append(guard)
                    return path[::-1]
                came_from[following] = node, guard
                queue.append(following)
        return None

    def _find_possible(self, guard: Guard) -> bool:
        return (
            self._propositions.reads_only_flags(guard)
            or self._solver.possible(guard) != "impossible"
        )

    def _moves_from(self, node: _Node, horizon: int) -> Iterator[tuple[Guard, _Node | None]]:
        known = node.memory & self._time(node, horizon)
        step = node.step + (0 < node.step <= horizon)
        for pair, guard in self._product.edges(node.pair).items():
            guard &= known
            if not guard.satisfiable():
                continue
            if pair is None:
                yield guard, None
            elif horizon:
                for part, memory in self._memories(guard, self._history_read(pair)[1]):
                    yield part, _Node(pair, step, memory)
            else:
                yield guard, node._replace(pair=pair)

    def _time(self, node: _Node, horizon: int) -> Guard:
        """What the number of the coming step says about the propositions that read only that."""
        propositions, known = self._propositions, self._propositions.true
        for index in self._history_read(node.pair)[0] if node.step else ():
            if node.step > horizon:
                bound = Expr("const", "int", value=float(horizon))
                return propositions.guard(Expr("gt", "bool", (STEPS, bound)))
            known &= self._as_on_step(index, node.step)
        return known

    def _memories(
        self, guard: Guard, remembered: dict[int, Guard]
    ) -> Iterator[tuple[Guard, Guard]]:
        """Splits a step by the values that it gives the `prev` propositions of the next."""
        propositions, items = self._propositions, list(remembered.items())
        waiting = [(guard, propositions.true, 0)]
        while waiting:
            part, memory, done = waiting.pop()
            if done == len(remembered):
                yield part, memory
                continue
            index, now = items[done]
            then = propositions.variables[index]
            options = (part & now, memory & then), (part & ~now, memory & ~then)
            waiting += [(one, past, done + 1) for one, past in options if one.satisfiable()]

    def _find_history_read(self, pair: Pair) -> tuple[list[int], dict[int, Guard]]:
        """Of the propositions read in a pair: those of `steps` alone, and those of the past alone.

        Each of the latter comes with the guard that it follows by one step.
        """
        propositions, guards = self._propositions, self._product.edges(pair).values()
        read = sorted({index for guard in guards for index in propositions.support(guard)})
        clocks = [index for index in read if not reads_the_world(propositions.exprs[index])]
        remembered: dict[int, Guard] = {}
        for index in read:
            if index not in remembered and (earlier := a_step_earlier(propositions.exprs[index])):
                remembered[index] = propositions.guard(earlier)
                read += sorted(propositions.support(remembered[index]))
        return clocks, remembered

    def _as_on_step(self, index: int, step: int) -> Guard:
        """A proposition or its negation, whichever holds on a step that has no past."""
        variable = self._propositions.variables[index]
        return variable if self._reader(index)(step) else ~variable

    def _make_reader(self, index: int) -> Callable[[int], bool]:
        expr = self._propositions.exprs[index]
        layout = RowLayout(Layout(()), [STEPS, expr])
        read, absent = Evaluator(layout, SCALAR).reader(expr), [math.nan] * layout.width
        return lambda step: bool(read([float(step), *absent]))
