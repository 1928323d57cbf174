"""How far along a net a progress state is, for reward shaping."""

import heapq
from collections.abc import Iterator

from gndsl_compiler.semantics.rule import Rule, State


class Potential:
    """The goals behind a state, by the shortest way there; 0 at the start and at every ending.

    It works on places, never on a list of states. Each branch of a split carries an equal share
    of what lay before it, so that the sum over a state's paths counts each goal once.
    A goal with `after` counts for as long as the state remembers it as done.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._behind: dict[int, float] = {}
        flow = rule.flow
        frontier = [(0.0, place) for place in (flow.scopes[0].start, *rule.start.paths)]
        # For each scope with `end after`: its place, and all that it needs, however indirectly.
        self._ends: dict[int, tuple[int, set[int]]] = {}
        needed: dict[int, set[int]] = {}
        for gate in flow.gates:
            scope, (way,) = flow.places[gate.place].scope, flow.places[gate.place].ways
            if not gate.optional:
                needed.setdefault(scope, set()).update(gate.needs)
            if way.kind == "end":
                self._ends[scope] = gate.place, needed[scope]
            elif gate.needs:
                frontier.append((0.0, gate.place))
        heapq.heapify(frontier)
        while frontier:
            behind, place = heapq.heappop(frontier)
            if place not in self._behind:
                self._behind[place] = behind
                for onward in self._onward(place, behind):
                    heapq.heappush(frontier, onward)
        # The places where a path stops for good, and what it had behind it there.
        self._stops = {
            place: self._behind.get(place, 0.0)
            for place in rule.gates.remembered
            if not flow.places[place].ways and place not in rule.waits
        }

    def __call__(self, state: State) -> float:
        stopped = sum(behind for place, behind in self._stops.items() if state.done >> place & 1)
        return stopped + sum(self._behind.get(place, 0.0) for place in state.paths)

    def _onward(self, place: int, behind: float) -> Iterator[tuple[float, int]]:
        flow = self._rule.flow
        for way in flow.places[place].ways:
            if way.kind == "goal":
                goal = self._rule.goals[way.index]
                yield behind + (not goal.event), goal.after
            elif way.kind == "composite":
                yield from self._enter(way.index, behind)
            elif way.kind == "split":
                branches = flow.splits[way.index].branches
                yield from ((behind / len(branches), branch) for branch in branches)
            elif scope := flow.places[place].scope:
                yield behind, flow.scopes[scope].after
        end, needs = self._ends.get(flow.places[place].scope, (0, set()))
        if place in needs and needs <= self._behind.keys():
            stops = [self._behind[need] for need in needs if not flow.places[need].ways]
            yield max(sum(stops), behind), end
        for index in self._rule.waits.get(place, ()):
            sync = flow.syncs[index]
            known = [[self._behind[p] for p in b if p in self._behind] for b in sync.branches]
            if all(known):
                yield sum(map(min, known)), sync.after

    def _enter(self, scope: int, behind: float) -> Iterator[tuple[float, int]]:
        flow, gates = self._rule.flow, self._rule.gates
        openings = gates.openings.get(scope, (flow.scopes[scope].start,))
        carriers = [place for place in openings if place not in gates.optional] or openings
        for place in openings:
            yield (behind / len(carriers) if place in carriers else 0.0), place
