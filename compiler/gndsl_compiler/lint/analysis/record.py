"""What a search has seen a net do."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gndsl_compiler.lint.analysis.shape import ANYWHERE, Arc, Shape
from gndsl_compiler.semantics.rule import SUCCESS, Outcome, State


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Trail:
    """The goals achieved since the start. It shares all but its last step with `before`."""

    length: int = 0
    last: tuple[int, ...] = ()
    before: "Trail | None" = None

    def then(self, goals: tuple[int, ...]) -> "Trail":
        return Trail(self.length + len(goals), goals, self) if goals else self

    def goals(self) -> list[int]:
        backwards: list[int] = []
        trail: Trail | None = self
        while trail:
            backwards += reversed(trail.last)
            trail = trail.before
        return backwards[::-1]


@dataclass(slots=True, eq=False)
class Move:
    """One step. `trail` ends with it, and it can be any step from `since` to `until`."""

    state: State
    outcome: Outcome
    trail: Trail
    since: float
    until: float


class Record:
    """Every trail in it is the shortest that the search met."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        # Whether it holds all that can happen, and nothing else.
        self.exact = False
        self.reached: dict[State, Trail] = {shape.rule.start: Trail()}
        self.moves: dict[State, dict[Outcome, Move]] = {}
        self.taken: set[Arc] = set()
        # The goals that became next without being true already.
        self.fresh: set[int] = set()

    def note(
        self,
        state: State,
        outcome: Outcome,
        before: Trail,
        since: float = 1,
        until: float = math.inf,
    ) -> Trail:
        trail = before.then(outcome.achieved)
        moves = self.moves.setdefault(state, {})
        if move := moves.get(outcome):
            move.since, move.until = min(move.since, since), max(move.until, until)
            move.trail = trail if trail.length < move.trail.length else move.trail
        else:
            moves[outcome] = Move(state, outcome, trail, since, until)
            achieved = set(outcome.achieved)
            self.taken.update(Arc(ANYWHERE, goal) for goal in achieved)
            for place in state.paths:
                for goal in self.shape.routes(place).keys() & achieved:
                    self.taken.add(self.shape.arc(place, goal))
        if trail.length < self.reached.setdefault(outcome.state, trail).length:
            self.reached[outcome.state] = trail
        return trail

    def all_moves(self) -> Iterator[Move]:
        return (move for moves in self.moves.values() for move in moves.values())

    def achieves(self, goal: int) -> bool:
        return Arc(ANYWHERE, goal) in self.taken

    @property
    def succeeds(self) -> bool:
        return SUCCESS in self.reached

    def nearest_states(self) -> list[tuple[State, Trail]]:
        return sorted(self.reached.items(), key=lambda item: item[1].length)

    def offered(self) -> dict[Arc, tuple[int, Trail]]:
        """Each arc that a path stood before, open or closed, with the place and the way there."""
        found: dict[Arc, tuple[int, Trail]] = {}
        seen: set[int] = set()
        for state, trail in self.nearest_states():
            for place in state.paths:
                if self.shape.kin[place] not in seen:
                    seen.add(self.shape.kin[place])
                    for goal in self.shape.routes(place):
                        found.setdefault(self.shape.arc(place, goal), (place, trail))
        return found

    def faulty(self) -> list[Move]:
        moves = [move for move in self.all_moves() if move.outcome.faults]
        return sorted(moves, key=lambda move: move.trail.length)

    def waiting(self) -> list[tuple[State, Trail]]:
        """The states in which every path waits to synchronise, or none is left to reach `end`."""
        waits = self.shape.rule.waits
        return [
            (state, trail)
            for state, trail in self.nearest_states()
            if (state.paths or (state.status == "running" and self.shape.has_end))
            and all(place in waits for place in state.paths)
        ]

    def hopeless(self) -> set[State]:
        """The states with a path from which no flow leads to `end`, or to a dead end on the way."""
        shape = self.shape
        if shape.plan.flow.gates:  # beside an `after` list, a path may have no need to get there
            return set()
        hopeful = shape.distances(place for place in shape.connected if not shape.onward[place])
        return {state for state in self.reached if any(p not in hopeful for p in state.paths)}

    def deadlocks(self) -> list[tuple[State, Trail]]:
        return [found for found in self.waiting() if self.shape.rule.deadlocked(found[0])]


def arrivals(shape: Shape, state: State, outcome: Outcome) -> set[int]:
    """The goals that a step makes next."""
    if not outcome.achieved:
        return set()
    before = [shape.routes(place) for place in state.paths]
    waited = before[0] if len(before) == 1 else {goal for goals in before for goal in goals}
    again = {*outcome.achieved, *state.closed}
    return {goal for goal in shape.choices(outcome.state) if goal not in waited or goal in again}
