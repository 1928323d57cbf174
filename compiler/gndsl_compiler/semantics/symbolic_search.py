"""The model checker's search, which the linter and `diff` share.

It is breadth-first reachability over explicit states with symbolic steps (Clarke, Grumberg and
Peled, *Model Checking*). A `System` says where a state leads, and on which guard. The search adds
what a guard alone cannot know: the number of the step, by the zones of `symbolic_clock.py`, and
what the step before left for each `prev`. A node is a state with such a memory.

Take `A when a`, then `B when prev(not a) avoid steps > 9000`. The step that achieves A has `a`, so
it leads to the node (before B, `prev(not a)` false), where B cannot be achieved. A step without `a`
leads on to (before B, `prev(not a)` true), and from there to the end.

A node that can idle *lasts*: an episode can be there on every later step of the zone, and so in
each node that follows it. Such nodes are expanded once, not once a step, so the example takes the
same work for any deadline.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from gndsl_compiler.plan import Expr, walk
from gndsl_compiler.semantics.symbolic_budget import Budget
from gndsl_compiler.semantics.symbolic_clock import Clock, Zone
from gndsl_compiler.semantics.symbolic_logic import Guard, Propositions

S = TypeVar("S", bound=Hashable)
L = TypeVar("L", bound=Hashable)


@dataclass(slots=True)
class Edge(Generic[S, L]):
    """A step on which `guard` holds. `to` is None where the search need not go on.

    Of the ways to one node the search keeps the first of the cheapest, so with no `cost` at all it
    keeps one with the fewest steps.
    """

    label: L
    guard: Guard
    to: S | None
    cost: int = 0


class System(Protocol[S, L]):
    def edges(self, state: S, given: Guard) -> Iterable[Edge[S, L]]:
        """The steps out of a state on which `given` holds."""

    def reads(self, state: S) -> Iterable[Expr]:
        """The expressions that those steps depend on."""


@dataclass(slots=True, eq=False)
class Visit(Generic[S, L]):
    """A way to a node, whose last step is `edge`, taken on `step` or later until `until`.

    The start has neither `before` nor `edge`. `guard` narrows the edge's to what leaves `memory`.
    """

    state: S | None
    memory: Guard
    guard: Guard
    before: "Visit[S, L] | None" = None
    edge: Edge[S, L] | None = None
    step: int = 0
    until: float = 0
    cost: int = 0
    idles: bool = False
    lasts: bool = False

    def runs(self) -> list[tuple[Guard, int]]:
        """Each step's guard with how often it repeats, from the reset's, which counts 0 times."""
        backwards, visit, step = [], self, self.step
        while visit.before:
            count = step - visit.step + 1 if visit.idles else 1
            backwards.append((visit.guard, count))
            visit, step = visit.before, step - count
        return [(visit.guard, 0), *reversed(backwards)]


def memories(expr: Expr) -> list[Expr]:
    """The parts of an expression that the search remembers from one step to the next."""
    return [part for part in walk(expr) if part.op == "prev" and part.type == "bool"]


class Search(Generic[S, L]):
    """`possible` says whether a guard can hold, which depends on what its propositions mean.

    Without a `clock`, time and memory are ignored. Either way the search allows every real step.
    """

    def __init__(
        self,
        system: System[S, L],
        propositions: Propositions,
        possible: Callable[[Guard], bool],
        clock: Clock | None,
        budget: Budget,
    ) -> None:
        self._system, self._propositions, self._possible = system, propositions, possible
        self._clock, self._budget = clock, budget
        pasts = [expr for expr in propositions.exprs if expr.op == "prev"] if clock else []
        self._remembers = bool(pasts)
        # A later state may need these to have been followed all along.
        self._nested = list(dict.fromkeys(p for expr in pasts for p in memories(expr.args[0])))
        self._needed: dict[S, list[tuple[Guard, Guard]]] = {}
        self._moves: dict[tuple[S, Guard, Guard], list[tuple[Edge[S, L], Guard, Guard]]] = {}

    def unreset(self, state: S) -> list[Visit[S, L]]:
        """The start of a trace with no state at reset, where each `prev` is false."""
        memory = self._propositions.true
        for _, later in self._remembered(state):
            memory &= ~later
        return [Visit(state, memory, self._propositions.true)]

    def resets(self, state: S) -> list[Visit[S, L]]:
        """A start for each memory that a state at reset can leave."""
        propositions, clock = self._propositions, self._clock
        if not clock or not self._remembered(state):
            return self.unreset(state)
        given = clock.known(0)
        for part in self._nested:  # the reset is its own past
            given &= propositions.guard(part).equiv(propositions.guard(part.args[0]))
        # The solver knows no step 0, so it is asked about everything but the clock.
        cases = self._split(given, state, lambda guard: self._possible(clock.forgotten(guard)))
        return [Visit(state, memory, clock.forgotten(guard)) for guard, memory in cases]

    def run(self, starts: list[Visit[S, L]]) -> Iterator[Visit[S, L]]:
        """Each edge out of each node, in the order of their steps. Raises `TooLarge`."""
        timeless = [Zone(1, math.inf, [self._propositions.true])]
        layer = starts
        for zone in self._clock.zones() if self._clock else timeless:
            self._budget.spend(len(self._clock.followed) // 8 if self._clock else 0)
            # The cheapest visit that lasts, by node and phase.
            lasting: dict[tuple[S | None, Guard, int], Visit[S, L]] = {}
            step = zone.first
            while layer and step <= zone.last:
                following: dict[tuple[S | None, Guard, bool], Visit[S, L]] = {}
                phase = (step - zone.first) % len(zone.phases)
                for visit in sorted(layer, key=lambda one: (one.cost, not one.lasts)):
                    key = visit.state, visit.memory, phase
                    if key in lasting and lasting[key].cost <= visit.cost:
                        continue
                    # In the last zone, a later visit can do nothing that this one cannot.
                    if zone.last == math.inf or (visit.lasts and visit.step >= zone.first):
                        lasting[key] = visit
                    for new in self._expand(visit, zone, step, zone.phases[phase]):
                        yield new
                        known = following.get(node := (new.state, new.memory, new.lasts))
                        if new.state is not None and (not known or new.cost < known.cost):
                            following[node] = new
                layer, step = list(following.values()), step + 1
            layer += lasting.values()
            if not layer:
                return

    def _expand(
        self, visit: Visit[S, L], zone: Zone, step: int, timers: Guard
    ) -> Iterator[Visit[S, L]]:
        state, ends = visit.state, zone.last < math.inf
        assert state is not None
        if (moves := self._moves.get((state, visit.memory, timers))) is None:
            moves = self._find_moves(state, visit.memory & timers)
            self._moves[state, visit.memory, timers] = moves
        self._budget.spend(len(moves))
        inherits = visit.lasts and visit.step >= zone.first
        for edge, guard, memory in moves:
            idles = ends and not edge.cost and edge.to == state and memory == visit.memory
            cost, lasts = visit.cost + edge.cost, idles or inherits
            yield Visit(edge.to, memory, guard, visit, edge, step, zone.last, cost, idles, lasts)

    def _find_moves(self, state: S, given: Guard) -> list[tuple[Edge[S, L], Guard, Guard]]:
        found: dict[tuple[L, S | None, Guard], tuple[Edge[S, L], Guard, Guard]] = {}
        for edge in self._system.edges(state, given):
            if self._possible(edge.guard):
                for guard, memory in self._split(edge.guard, edge.to, self._possible):
                    found.setdefault((edge.label, edge.to, memory), (edge, guard, memory))
        return list(found.values())

    def _split(
        self, guard: Guard, to: S | None, possible: Callable[[Guard], bool]
    ) -> list[tuple[Guard, Guard]]:
        """Splits a step by the memory that it leaves for the state that it leads to."""
        cases = [(guard, self._propositions.true)]
        for now, later in () if to is None else self._remembered(to):
            self._budget.spend(2 * len(cases))
            cases = [
                (part, memory & kept)
                for step, memory in cases
                for part, kept in ((step & ~now, ~later), (step & now, later))
                if part.satisfiable() and possible(part)
            ]
        return cases

    def _remembered(self, state: S) -> list[tuple[Guard, Guard]]:
        """For each `prev` that matters in a state: the guard of its operand, and its own."""
        if not self._remembers:
            return []
        if state not in self._needed:
            read = [part for expr in self._system.reads(state) for part in memories(expr)]
            parts, guard = dict.fromkeys([*read, *self._nested]), self._propositions.guard
            self._needed[state] = [(guard(part.args[0]), guard(part)) for part in parts]
        return self._needed[state]
