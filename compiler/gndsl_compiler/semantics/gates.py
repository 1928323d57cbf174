"""The tables by which the step rule follows a net's `after` lists."""

from collections.abc import Sequence

from gndsl_compiler.plan import Plan


class Gates:
    """A set of places that is an int has bit `1 << place` for each, as `State.done` does."""

    def __init__(self, plan: Plan, lineage: Sequence[tuple[int, ...]]) -> None:
        flow = plan.flow
        self._places, self._lineage = flow.places, lineage
        # The places where a gate starts a path, and those of them that `end` does not need.
        self.entries = {gate.place for gate in flow.gates}
        self.optional = {gate.place for gate in flow.gates if gate.optional}
        # For each place that a state remembers, the gates that wait for it: (needs, entry).
        self.remembered: dict[int, list[tuple[int, int]]] = {}
        # For each composite that has a list, its entry.
        self._entry_of: dict[int, int] = {}
        starts: dict[int, list[int]] = {}
        for gate in flow.gates:
            needs = sum(1 << place for place in gate.needs)
            for place in gate.needs:
                self.remembered.setdefault(place, []).append((needs, gate.place))
            scope, (way,) = flow.places[gate.place].scope, flow.places[gate.place].ways
            starts.setdefault(scope, []).extend(() if needs else (gate.place,))
            if way.kind == "goal":
                self.remembered.setdefault(plan.goals[way.index].after, [])
            elif way.kind == "composite":
                self.remembered.setdefault(flow.scopes[way.index].after, [])
                self._entry_of[way.index] = gate.place
        self.goals = [i for i, goal in enumerate(plan.goals) if goal.after in self.remembered]
        # For each scope with a list directly inside, the places where its paths begin.
        self.openings: dict[int, tuple[int, ...]] = {}
        for scope, places in starts.items():
            start = flow.scopes[scope].start
            self.openings[scope] = (start, *places) if flow.places[start].ways else tuple(places)
        # For each scope with a list at any depth inside, the places there that are remembered.
        self.within: dict[int, int] = {}
        for place in self.remembered:
            for scope in lineage[flow.places[place].scope]:
                self.within[scope] = self.within.get(scope, 0) | 1 << place

    def opened(self, place: int, done: int) -> list[int]:
        """The entries whose lists are complete now that `place` is among those `done`."""
        return [entry for needs, entry in self.remembered[place] if needs & done == needs]

    def optional_around(self, place: int) -> int | None:
        """The entry of the innermost optional goal or composite that a path is before or in."""
        return next((entry for entry in self._around(place) if entry in self.optional), None)

    def in_flow(self, place: int, scope: int) -> bool:
        """Whether a path inside `scope` is on one of that scope's own flows."""
        return all(self._places[entry].scope != scope for entry in self._around(place))

    def _around(self, place: int) -> list[int]:
        scopes = reversed(self._lineage[self._places[place].scope])
        outer = [self._entry_of[scope] for scope in scopes if scope in self._entry_of]
        return [place, *outer] if place in self.entries else outer
