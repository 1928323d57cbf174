"""What the flows alone say, whatever the predicates."""

from collections import deque
from collections.abc import Iterable
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from gndsl_compiler.plan import Expr, Plan, Way
from gndsl_compiler.semantics.rule import Rule, State

ANYWHERE = -1


class Arc(NamedTuple):
    """A goal as an alternative at a place. The first goals of a group have no one place."""

    place: int
    goal: int


class Shape:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.rule, flow = plan, Rule(plan), plan.flow
        self.start, self.end = flow.scopes[0].start, flow.scopes[0].after
        # For each place, the places one way on and one way back, and how many goals lie between.
        self.onward: list[dict[int, int]] = [{} for _ in flow.places]
        self.back: list[dict[int, int]] = [{} for _ in flow.places]
        # For each place, the first one from which exactly the same can happen.
        self.kin: list[int] = []
        gates = self.rule.gates
        self.branches = {place for group in self.rule.groups for place in group} | gates.entries
        self.branches.discard(self.start)
        kinds: dict[object, int] = {}
        for index, place in enumerate(flow.places):
            for way in place.ways:
                if way.kind == "goal":
                    self.onward[index][plan.goals[way.index].after] = 1
                elif way.kind == "split":
                    self.onward[index] |= dict.fromkeys(flow.splits[way.index].branches, 0)
                else:
                    scope = flow.scopes[way.index]
                    self.onward[index][scope.after if way.kind == "end" else scope.start] = 0
            waits = self.rule.waits.get(index, ())
            is_plain = place.ways and not waits and index not in self.branches
            is_plain = is_plain and index not in gates.remembered
            alike = tuple(self.onward[index]) if is_plain else index
            self.kin.append(kinds.setdefault(alike, index))
            self.onward[index] |= {flow.syncs[sync].after: 0 for sync in waits}
            for other, goals in self.onward[index].items():
                self.back[other][index] = goals
        for gate in flow.gates:
            for need in gate.needs or [flow.scopes[flow.places[gate.place].scope].start]:
                self.onward[need][gate.place] = self.back[gate.place][need] = 0
        # By the place after each goal, composite and end that has an `after` list: what it names.
        self.needs = {self.place_after(flow.places[g.place].ways[0]): g.needs for g in flow.gates}
        self.has_end = bool(self.back[self.end])
        self.connected = self.downstream([self.start])
        self.routes = cache(self._find_routes)
        self.followers = cache(self._find_followers)
        self.guards = cache(self._find_guards)
        self.width = cache(self._find_width)

    def _find_routes(self, place: int) -> dict[int, dict[int, int]]:
        """The goals before a place, each with the branch it lies in at each split on the way."""
        if self.kin[place] != place:
            return self.routes(self.kin[place])
        found: dict[int, dict[int, int]] = {}
        for goal, route in self.rule.routes(place, lambda _: True):
            real = {at: to for at, to in route if len(self.rule.groups[at]) > 1}
            found.setdefault(goal, {}).update(real)
        return found

    def _find_width(self, place: int) -> int:
        """How many goals a path at `place` can achieve on one step."""
        if self.kin[place] != place:
            return self.width(self.kin[place])
        flow, widths = self.plan.flow, [0]
        for way in flow.places[place].ways:
            if way.kind == "split":
                widths.append(sum(map(self.width, flow.splits[way.index].branches)))
            elif way.kind == "composite":
                starts = self.rule.gates.openings.get(way.index, [flow.scopes[way.index].start])
                widths.append(sum(map(self.width, starts)))
            elif way.kind == "goal":
                widths.append(1)
        return max(widths)

    def place_after(self, way: Way) -> int:
        """Where a path stands once the goal, composite or end of this way is done."""
        done = self.plan.goals if way.kind == "goal" else self.plan.flow.scopes
        return done[way.index].after

    def stops_at(self, place: int) -> bool:
        """Whether a path ends here without failing, since an `after` list has a use for it."""
        goes_on = self.plan.flow.places[place].ways or place in self.rule.waits
        return place in self.rule.gates.remembered and not goes_on

    def arc(self, place: int, goal: int) -> Arc:
        in_group = place in self.branches or self.routes(place)[goal]
        return Arc(ANYWHERE if in_group else self.kin[place], goal)

    def choices(self, state: State) -> dict[int, int]:
        """Each next goal, and the place of a path that can take it."""
        closed = set(state.closed)
        return {g: place for place in state.paths for g in self.routes(place) if g not in closed}

    def rivals(self, place: int, goal: int) -> list[int]:
        """The goals that are tried before `goal`, and would take its path away."""
        routes = self.routes(place)
        own = routes[goal].items()
        return [
            other
            for other, route in routes.items()
            if other < goal and all(route.get(split, branch) == branch for split, branch in own)
        ]

    def alone(self, state: State, goal: int) -> State:
        """The state with the other alternatives closed, where that spares the rule a long list."""
        routes = self.routes(state.paths[0])
        if len(state.paths) > 1 or routes[goal] or self.pays_by_step:
            return state
        others = set(routes)
        others.remove(goal)
        return state._replace(closed=tuple(others))

    def _find_followers(self, place: int) -> set[int]:
        """The goals that can become next when a path comes to `place`."""
        goals = set(self.routes(place))
        flow = self.plan.flow
        for sync in self.rule.waits.get(place, ()):
            goals |= self.followers(flow.syncs[sync].after)
        for _, entry in self.rule.gates.remembered.get(place, ()):
            goals |= self.followers(entry)
        for way in flow.places[place].ways[:1]:
            if way.kind == "end":
                goals |= self.followers(flow.scopes[way.index].after)
        return goals

    def _find_guards(self, index: int) -> tuple[list[int], list[int]]:
        """Each `avoid` and each `keep` that binds a goal, from the net's inwards."""
        goal = self.plan.goals[index]
        scopes = [self.plan.flow.scopes[scope] for scope in self.rule.lineage[goal.scope]]
        avoids = [*(scope.avoid for scope in scopes), goal.avoid]
        keeps = [*(scope.keep for scope in scopes), goal.keep]
        return [one for one in avoids if one is not None], [one for one in keeps if one is not None]

    def calm(self, goals: Iterable[int]) -> list[tuple[Expr, bool]]:
        """The values of guards with which none of these goals closes."""
        guards = [self.guards(goal) for goal in goals]
        wanted = dict.fromkeys((guard, False) for avoids, _ in guards for guard in avoids)
        wanted |= dict.fromkeys((guard, True) for _, keeps in guards for guard in keeps)
        return [(self.plan.predicates[guard], value) for guard, value in wanted]

    def quiet(self, state: State) -> list[tuple[Expr, bool]]:
        """The values of predicates with which a step leaves the state as it is."""
        plan, choices = self.plan, self.choices(state)
        return [
            *((plan.predicates[plan.goals[g].when], False) for g in choices),
            *self.calm(choices),
        ]

    def downstream(self, places: Iterable[int]) -> dict[int, None]:
        """These places and all that the flows lead to from them, nearest first."""
        queue = list(dict.fromkeys(places))
        seen = dict.fromkeys(queue)
        for place in queue:
            for other in self.onward[place]:
                if other not in seen:
                    seen[other] = None
                    queue.append(other)
        return seen

    def distances(self, targets: Iterable[int], stop: Iterable[int] = ()) -> dict[int, int]:
        """The fewest goals from each place to a target, looking no further back than `stop`."""
        found, stop = dict.fromkeys(targets, 0), set(stop)
        queue = deque(found)
        while queue:
            place = queue.popleft()
            for other, goals in () if place in stop else self.back[place].items():
                if other not in found or found[place] + goals < found[other]:
                    found[other] = found[place] + goals
                    (queue.append if goals else queue.appendleft)(other)
        return found

    def is_unused(self, first: int, after: int) -> bool:
        """Whether no flow names the goal or composite with these first and last places."""
        return not self.back[first] and not self.onward[after]

    @cached_property
    def pays_by_step(self) -> bool:
        """Whether what a step pays depends on which goals are next."""
        return any(one.step for one in self.plan.goals) or any(
            one.step for one in self.plan.flow.scopes
        )

    @cached_property
    def has_loop(self) -> bool:
        try:
            TopologicalSorter({place: self.onward[place] for place in self.connected}).prepare()
        except CycleError:
            return True
        return False
