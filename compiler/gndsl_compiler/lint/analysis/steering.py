"""Steers the witness search to a synchronisation, or up through `after` lists.

Both are greedy best-first searches that never turn back: on each step, every path takes a goal that
leaves it fewer goals from the target. To reach `C after A, B` it achieves A and B, on one step if
they allow it, and then C.
"""

from collections.abc import Collection, Mapping

from gndsl_compiler.lint.analysis.player import Player, Position
from gndsl_compiler.lint.analysis.shape import Arc


class Steering:
    """A `careful` one takes one goal at a time, and may call the solver.

    `backwards` tries the last declared first. `passed` holds the arcs that need not be taken again.
    """

    def __init__(self, player: Player, careful: bool, backwards: bool) -> None:
        self._player, self._careful, self._backwards = player, careful, backwards
        self._shape = player.shape
        self._gated = {gate.place for gate in self._shape.plan.flow.gates if gate.needs}
        self.passed: set[Arc] = set()

    def complete(self, position: Position, index: int) -> list[Position]:
        """The positions on a short way to where every branch of a synchronisation is done."""
        shape, found = self._shape, list[Position]()
        sync = shape.plan.flow.syncs[index]
        exits = [place for branch in sync.branches for place in branch]
        distance = shape.distances(exits, stop=[sync.after])
        while len(found) <= len(distance):
            after = self._any(position, self._nearer(shape.choices(position.state), distance))
            if after is None:
                break
            found.append(position := after)
        return found

    def climb(self, position: Position, targets: Collection[int]) -> list[Position]:
        """The positions on a way to these places, through all that their lists name."""
        shape, goals, found = self._shape, self._shape.plan.goals, list[Position]()
        if self._player.tired:
            return found
        wanted, targets = shape.distances(targets).keys(), set(targets)
        left = {place for place in wanted if place in shape.rule.gates.remembered} | targets
        self._player.spend(len(wanted))
        while position.state.paths and len(found) <= len(wanted):
            choices, done = shape.choices(position.state), position.state.done
            ready = [g for g in choices if (at := goals[g].after) in shape.needs and at in left]
            if flows := {g: p for g, p in choices.items() if goals[g].after not in shape.needs}:
                left = {place for place in left if not done >> place & 1}
                self._player.spend(len(left))
                ready += self._nearer(flows, shape.distances(left, stop=self._gated))
            # What may finish a scope waits until nothing else is to be had.
            early = [goal for goal in ready if not self._only_finishes(goals[goal].after)]
            after = self._any(position, early) or self._any(position, sorted({*ready} - {*early}))
            if after is None:
                break
            achieved = after.trail.last
            self.passed.update(shape.arc(choices[g], g) for g in achieved if g in choices)
            left.difference_update(goals[goal].after for goal in achieved)
            found.append(position := after)
        return found

    def _only_finishes(self, place: int) -> bool:
        """Whether coming here may finish a scope, and opens no list that is worth the risk."""
        places, onward = self._shape.plan.flow.places, [place, *self._shape.onward[place]]
        kinds = {way.kind for one in onward for way in places[one].ways}
        return "end" in kinds and (kinds == {"end"} or bool(places[place].ways))

    def _nearer(self, choices: Mapping[int, int], distance: Mapping[int, int]) -> list[int]:
        """For each path and branch, a goal that brings it nearer."""
        shape, nearer = self._shape, dict[int, int]()
        for goal, place in choices.items():
            left = distance.get(shape.plan.goals[goal].after)
            source = next(reversed(shape.routes(place)[goal].values()), place)
            if left is not None and left < distance.get(source, 0):
                nearer.setdefault(source, goal)
        return list(nearer.values())

    def _any(self, position: Position, goals: list[int]) -> Position | None:
        """A step that achieves some of the goals, and does not fail."""
        goals = sorted(goals, reverse=self._backwards)
        attempts = [(goals, False)]
        if self._careful:
            attempts = [([goal], hard) for hard in (False, True) for goal in goals]
        for batch, hard in attempts if goals else ():
            after = self._player.take(position, batch, hard)
            if after and after.state.status != "failed":
                return after
        return None
