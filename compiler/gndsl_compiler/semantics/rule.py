"""The step rule. Every way of running or exploring a net calls `Rule.step`."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from gndsl_compiler.plan import Plan

Status = Literal["running", "succeeded", "failed"]
Oracle = Callable[[int], bool]

# The splits that a path passes on its way to a goal, as (split, the branch's place).
_Route = tuple[tuple[int, int], ...]


class State(NamedTuple):
    """Progress, in canonical form: both tuples are sorted, and an ended state has neither.

    `paths` holds the places where a path stands. `closed` holds the goals that a path stands
    before but that are not next, those of a group that was closed whole included.
    """

    paths: tuple[int, ...]
    closed: tuple[int, ...] = ()
    status: Status = "running"


SUCCESS = State((), (), "succeeded")
FAILURE = State((), (), "failed")


class Fault(NamedTuple):
    """Something that a sound net never does, and what the rule did about it.

    - `shared-goal`: two paths stood before goal `at`, and it took both.
    - `shared-place`: a path came to place `at`, where one stood, and they became one.
    - `two-routes`: one path could take goal `at` in two ways, and took the first written.
    - `two-syncs`: a path completed two synchronisations, and took `at`, the first written.
    - `stranded`: scope `at` reached its end with another path running, which was dropped.
    - `dead-end`: a path came to place `at`, which has no arc out, and the episode failed.
    """

    kind: Literal["shared-goal", "shared-place", "two-routes", "two-syncs", "stranded", "dead-end"]
    at: int


class Outcome(NamedTuple):
    """One step's result. `reward` leaves out `rewards.step`, which depends on the features."""

    state: State
    achieved: tuple[int, ...] = ()
    finished: tuple[int, ...] = ()
    reward: float = 0.0
    faults: tuple[Fault, ...] = ()


class Rule:
    def __init__(self, plan: Plan) -> None:
        self.goals, self.flow, self.rewards = plan.goals, plan.flow, plan.rewards
        self.start = State((self.flow.scopes[0].start,))
        # For each scope, the scopes from the net down to itself.
        self.lineage: list[tuple[int, ...]] = []
        for index, scope in enumerate(self.flow.scopes):
            outer = () if scope.parent is None else self.lineage[scope.parent]
            self.lineage.append((*outer, index))
        # For each place where a path waits, the synchronisations that it waits for.
        self.waits: dict[int, list[int]] = {}
        for index, sync in enumerate(self.flow.syncs):
            for branch in sync.branches:
                for place in branch:
                    self.waits.setdefault(place, []).append(index)
        # For each goal, the `avoid` guards that can close it, from the outermost.
        self.avoids: list[list[int]] = []
        for goal in self.goals:
            around = (self.flow.scopes[scope].avoid for scope in self.lineage[goal.scope])
            self.avoids.append([guard for guard in (*around, goal.avoid) if guard is not None])
        self._before: dict[int, list[int]] = {}

    def step(self, state: State, holds: Oracle) -> Outcome:
        """A pure function of `state` and of the answers to `holds(predicate)`.

        It asks about a predicate at most once, and only when earlier answers leave it relevant.
        An ended state stays as it is and pays nothing.
        """
        return _Step(self, state, holds).run() if state.status == "running" else Outcome(state)

    def next_goals(self, state: State) -> tuple[int, ...]:
        """The next goals and events, in order of declaration."""
        return tuple(sorted(self.goals_before(state.paths).difference(state.closed)))

    def deadlocked(self, state: State) -> bool:
        """Whether every path waits to synchronise and none can move."""
        return state.status == "running" and not self.next_goals(state)

    def goals_before(self, places: Iterable[int]) -> set[int]:
        """The goals that paths at these places stand before, open or closed."""
        goals: set[int] = set()
        for place in places:
            if place not in self._before:
                self._before[place] = [goal for goal, _ in self.routes(place, lambda _: True)]
            goals.update(self._before[place])
        return goals

    def routes(
        self, place: int, is_open: Callable[[int], bool], route: _Route = ()
    ) -> list[tuple[int, _Route]]:
        """Each open goal that a path at `place` can take, and the splits on the way to it."""
        found: list[tuple[int, _Route]] = []
        for way in self.flow.places[place].ways:
            if way.kind == "goal":
                if is_open(way.index):
                    found.append((way.index, route))
            elif way.kind == "composite":
                found += self.routes(self.flow.scopes[way.index].start, is_open, route)
            elif way.kind == "split":
                group: list[tuple[int, _Route]] = []
                for branch in self.flow.splits[way.index].branches:
                    firsts = self.routes(branch, is_open, (*route, (way.index, branch)))
                    if not firsts:
                        break
                    group += firsts
                else:
                    found += group
        return found


class _Step:
    """The working state of one application of the rule."""

    def __init__(self, rule: Rule, state: State, holds: Oracle) -> None:
        self.rule, self.state, self.oracle = rule, state, holds
        self.goals, self.flow = rule.goals, rule.flow
        self.answers: dict[int, bool] = {}
        self.closed = set(state.closed)
        # Paths that may still take a goal in this step, and paths that have just moved.
        self.ready = set(state.paths)
        self.moved: set[int] = set()
        # For each goal that is open on this step, the paths that can take it, and how.
        self.takers: dict[int, dict[int, list[_Route]]] = {}
        self.achieved: list[int] = []
        self.finished: list[int] = []
        self.faults: list[Fault] = []
        self.succeeded = False

    def run(self) -> Outcome:
        for place in self.state.paths:
            if not self.offer(place) and place not in self.rule.waits:
                return self.outcome(FAILURE)
        for goal in sorted(self.takers):
            paths = [place for place in self.takers[goal] if place in self.ready]
            if paths and self.holds(self.goals[goal].when):
                self.achieve(goal, paths)
        return self.outcome(SUCCESS if self.succeeded else self.settle())

    def holds(self, predicate: int) -> bool:
        if predicate not in self.answers:
            self.answers[predicate] = self.oracle(predicate)
        return self.answers[predicate]

    def offer(self, place: int) -> bool:
        """Notes the goals that a path can take once `avoid` has closed some. Are there any?"""
        routes = self.rule.routes(place, self.survives_avoid)
        for goal, route in routes:
            self.takers.setdefault(goal, {}).setdefault(place, []).append(route)
        return bool(routes)

    def survives_avoid(self, index: int) -> bool:
        return index not in self.closed and not any(map(self.holds, self.rule.avoids[index]))

    def achieve(self, goal: int, paths: list[int]) -> None:
        self.achieved.append(goal)
        if len(paths) > 1:
            self.faults.append(Fault("shared-goal", goal))
        self.ready.difference_update(paths)
        for place in paths:
            route, *others = self.takers[goal][place]
            if any(other != route for other in others):
                self.faults.append(Fault("two-routes", goal))
            for split, taken in route:
                for branch in self.flow.splits[split].branches:
                    if branch in self.ready:
                        self.faults.append(Fault("shared-place", branch))
                    elif branch != taken:
                        self.ready.add(branch)
                        self.offer(branch)
        self.arrive(self.goals[goal].after)

    def arrive(self, place: int) -> None:
        """Follows a path through every end and synchronisation that it completes."""
        while True:
            ways, scope = self.flow.places[place].ways, self.flow.places[place].scope
            if ways and ways[0].kind == "end":
                self.finish(scope)
                if scope == 0:
                    return
                place = self.flow.scopes[scope].after
            elif (after := self.synchronise(place)) is not None:
                place = after
            else:
                if place in self.moved:
                    self.faults.append(Fault("shared-place", place))
                self.moved.add(place)
                return

    def finish(self, scope: int) -> None:
        lineage, places = self.rule.lineage, self.flow.places
        left = {place for place in self.ready | self.moved if scope in lineage[places[place].scope]}
        if left:
            self.faults.append(Fault("stranded", scope))
        if scope == 0:
            self.succeeded = True
        else:
            self.finished.append(scope)
            self.ready -= left
            self.moved -= left

    def synchronise(self, place: int) -> int | None:
        """If a path at `place` completes a synchronisation, takes the others and says where to."""
        complete = [
            index
            for index in self.rule.waits.get(place, ())
            if all(
                place in branch or self.waiting_in(branch) is not None
                for branch in self.flow.syncs[index].branches
            )
        ]
        if not complete:
            return None
        if len(complete) > 1:
            self.faults.append(Fault("two-syncs", complete[0]))
        sync = self.flow.syncs[complete[0]]
        for branch in sync.branches:
            if place not in branch and (other := self.waiting_in(branch)) is not None:
                (self.ready if other in self.ready else self.moved).remove(other)
        return sync.after

    def waiting_in(self, branch: tuple[int, ...]) -> int | None:
        return next((place for place in branch if place in self.ready or place in self.moved), None)

    def settle(self) -> State:
        """Applies `keep`, and gives the state that the next step starts from."""
        rule, scopes = self.rule, self.flow.scopes
        arrived = rule.goals_before(self.moved)
        unfinished = set(self.takers).difference(self.achieved)
        running = {scope for goal in self.takers for scope in rule.lineage[self.goals[goal].scope]}
        running.difference_update(self.finished)

        def kept(guard: int | None) -> bool:
            return guard is None or self.holds(guard)

        def is_open(index: int) -> bool:
            if index not in self.takers and index not in arrived:
                return False
            goal = self.goals[index]
            for scope in rule.lineage[goal.scope]:
                if scope not in running:
                    return True  # it has only just become next, with all that is inside it
                if not kept(scopes[scope].keep):
                    return False
            return index not in unfinished or kept(goal.keep)

        self.faults += [Fault("shared-place", place) for place in sorted(self.ready & self.moved)]
        paths = sorted(self.ready | self.moved)
        closed = rule.goals_before(paths)
        for place in paths:
            routes = rule.routes(place, is_open)
            if not routes and place not in rule.waits:
                if not self.flow.places[place].ways:
                    self.faults.append(Fault("dead-end", place))
                return FAILURE
            if not routes:
                # A path cannot wait inside a composite or net that has closed.
                around = rule.lineage[self.flow.places[place].scope]
                if not all(kept(scopes[scope].keep) for scope in around):
                    return FAILURE
            closed.difference_update(goal for goal, _ in routes)
        return State(tuple(paths), tuple(sorted(closed)))

    def outcome(self, state: State) -> Outcome:
        rewards = self.rule.rewards
        reward = {"running": 0.0, "succeeded": rewards.end, "failed": rewards.fail}[state.status]
        reward += sum(self.goals[goal].reward for goal in self.achieved)
        reward += sum(self.flow.scopes[scope].reward for scope in self.finished)
        return Outcome(
            state, tuple(self.achieved), tuple(self.finished), reward, tuple(self.faults)
        )
