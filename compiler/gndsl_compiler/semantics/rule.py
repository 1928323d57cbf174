"""The step rule. Every way of running or exploring a net calls `Rule.step`."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from gndsl_compiler.plan import Goal, Plan, Scope, amounts
from gndsl_compiler.semantics.gates import Gates

Status = Literal["running", "succeeded", "failed"]
Oracle = Callable[[int], bool]

# The splits that a path passes on its way to a goal, as (index of `Rule.groups`, branch's place).
_Route = tuple[tuple[int, int], ...]


class State(NamedTuple):
    """Progress, in canonical form: both tuples are sorted, and an ended state has neither.

    `paths` holds the places where a path stands. `closed` holds the goals that a path stands
    before but that are not next, those of a group that was closed whole included. `done` has
    bit `1 << place` for the place after each achieved goal or composite that has an `after` list
    or is named in one.
    """

    paths: tuple[int, ...]
    closed: tuple[int, ...] = ()
    status: Status = "running"
    done: int = 0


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
    """One step's result. It pays `reward`, `rewards.step`, and the value of each of `earns`.

    Those index `Rule.amounts`, in order, and may repeat. An amount that is absent pays nothing.
    """

    state: State
    achieved: tuple[int, ...] = ()
    finished: tuple[int, ...] = ()
    reward: float = 0.0
    faults: tuple[Fault, ...] = ()
    earns: tuple[int, ...] = ()


class Rule:
    def __init__(self, plan: Plan) -> None:
        self.goals, self.flow, self.rewards = plan.goals, plan.flow, plan.rewards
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
        self.gates = Gates(plan, self.lineage)
        self.start = State(self.gates.openings.get(0, (self.flow.scopes[0].start,)))
        # The branches of each split. A composite with `after` inside is entered as a split is.
        self.groups = [split.branches for split in self.flow.splits]
        self._group_of: dict[int, int] = {}
        for index, openings in self.gates.openings.items():
            self._group_of[index] = len(self.groups)
            self.groups.append(openings)
        self.amounts = amounts(plan)
        self._amount_numbers = {amount: index for index, amount in enumerate(self.amounts)}
        parts: tuple[Goal | Scope, ...] = (*self.goals, *self.flow.scopes)
        self._pays_by_step = any(part.step for part in parts)

    def step(self, state: State, holds: Oracle) -> Outcome:
        """A pure function of `state` and of the answers to `holds(predicate)`.

        It asks about a predicate at most once, and only when earlier answers leave it relevant.
        An ended state stays as it is and pays nothing.
        """
        return _Step(self, state, holds).run() if state.status == "running" else Outcome(state)

    def next_goals(self, state: State) -> tuple[int, ...]:
        """The next goals and events, in order of declaration."""
        return tuple(sorted(self.goals_before(state.paths).difference(state.closed)))

    def done_goals(self, state: State) -> list[int]:
        """The achieved goals among those that have an `after` list or are named in one."""
        return [goal for goal in self.gates.goals if state.done >> self.goals[goal].after & 1]

    def optional_goals(self) -> set[int]:
        """The goals with `after` that `end` does not need, and those in such composites."""
        optional = self.gates.optional
        inside = (self.gates.optional_around(goal.after) for goal in self.goals)
        return self.goals_before(optional).union(
            goal for goal, entry in enumerate(inside) if entry is not None
        )

    def may_ask(self, state: State) -> set[int]:
        """Every predicate that a step from this state may ask about."""
        goals = [self.goals[goal] for goal in self.next_goals(state)]
        inner = {self.flow.places[place].scope for place in state.paths}
        inner.update((goal.scope for goal in goals), (0,))
        scopes = [self.flow.scopes[scope] for one in inner for scope in self.lineage[one]]
        parts: list[Goal | Scope] = [*goals, *scopes]
        guards = {guard for part in parts for guard in (part.avoid, part.keep) if guard is not None}
        return guards.union(goal.when for goal in goals)

    def deadlocked(self, state: State) -> bool:
        """Whether nothing is next: each path waits to synchronise, or none is left."""
        return state.status == "running" and not self.next_goals(state)

    def pay(self, state: State, achieved: Iterable[Goal | Scope]) -> tuple[float, tuple[int, ...]]:
        """For a step from `state`: the constant `step` clauses, and what else it `earns`."""
        if not self._pays_by_step and not self.amounts:
            return 0.0, ()
        paid = [part.bonus for part in achieved]
        if self._pays_by_step:
            goals = [self.goals[goal] for goal in self.next_goals(state)]
            scopes = sorted({scope for goal in goals for scope in self.lineage[goal.scope]})
            paid += [goal.step for goal in goals] + [self.flow.scopes[one].step for one in scopes]
        earns = (self._amount_numbers[expr] for expr in paid if expr and expr.value is None)
        return sum(expr.value or 0.0 for expr in paid if expr), tuple(sorted(earns))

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
            elif way.kind == "composite" and way.index not in self._group_of:
                found += self.routes(self.flow.scopes[way.index].start, is_open, route)
            elif way.kind != "end":
                index = way.index if way.kind == "split" else self._group_of[way.index]
                group: list[tuple[int, _Route]] = []
                for branch in self.groups[index]:
                    firsts = self.routes(branch, is_open, (*route, (index, branch)))
                    if not firsts and branch not in self.gates.optional:
                        break
                    group += firsts
                else:
                    found += group
        return found


class _Step:
    """The working state of one application of the rule."""

    def __init__(self, rule: Rule, state: State, holds: Oracle) -> None:
        self.rule, self.state, self.oracle = rule, state, holds
        self.goals, self.flow, self.gates = rule.goals, rule.flow, rule.gates
        self.done = state.done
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
        # Finished composites with `after` inside, whose paths run on until the goals are all tried.
        self.ending: set[int] = set()

    def run(self) -> Outcome:
        net = self.flow.scopes[0]
        if self.flow.gates and net.avoid is not None and self.holds(net.avoid):
            return self.outcome(FAILURE)
        for place in self.state.paths:
            blocked = place in self.ready and not self.offer(place) and place not in self.rule.waits
            if blocked and not self.give_up(place):
                return self.outcome(FAILURE)
        for goal in sorted(self.takers):
            paths = [place for place in self.takers[goal] if place in self.ready]
            if paths and self.holds(self.goals[goal].when):
                self.achieve(goal, paths)
        if self.succeeded:
            return self.outcome(SUCCESS)
        for scope in self.ending:
            self.leave(scope)
        if self.flow.gates and net.keep is not None and not self.holds(net.keep):
            return self.outcome(FAILURE)
        return self.outcome(self.settle())

    def give_up(self, place: int) -> bool:
        """Closes the optional goal or composite that a blocked path is in. Is there one?"""
        entry = self.gates.optional_around(place)
        if entry is None:
            return False
        self.ready.discard(entry)
        self.moved.discard(entry)
        if (way := self.flow.places[entry].ways[0]).kind == "composite":
            self.leave(way.index)
        return True

    def inside(self, scope: int) -> set[int]:
        lineage, places = self.rule.lineage, self.flow.places
        return {place for place in self.ready | self.moved if scope in lineage[places[place].scope]}

    def leave(self, scope: int) -> None:
        """Drops a composite's paths, and forgets what was achieved in it."""
        left = self.inside(scope)
        self.ready -= left
        self.moved -= left
        self.done &= ~self.gates.within.get(scope, 0)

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
                for branch in self.rule.groups[split]:
                    if branch in self.ready:
                        self.faults.append(Fault("shared-place", branch))
                    elif branch != taken:
                        self.ready.add(branch)
                        if not self.offer(branch) and branch in self.gates.optional:
                            self.ready.remove(branch)
        self.arrive(self.goals[goal].after)

    def arrive(self, place: int) -> None:
        """Follows a path through every end and synchronisation that it completes."""
        while True:
            ways, scope = self.flow.places[place].ways, self.flow.places[place].scope
            if place in self.gates.remembered:
                self.remember(place)
                if not ways and place not in self.rule.waits:
                    return
            if ways and ways[0].kind == "end":
                if scope in self.ending:
                    return
                self.finish(scope, place)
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

    def remember(self, place: int) -> None:
        """Notes a goal as done, and starts a path for each `after` list that this completes."""
        if not self.done >> place & 1:
            self.done |= 1 << place
            for entry in self.gates.opened(place, self.done):
                self.arrive(entry)

    def finish(self, scope: int, last: int) -> None:
        left = self.inside(scope).difference(*map(self.inside, self.ending))
        # `end after` leaves flows running by design, and any end may leave goals with `after`.
        if last not in self.gates.entries and any(self.gates.in_flow(p, scope) for p in left):
            self.faults.append(Fault("stranded", scope))
        if scope == 0:
            self.succeeded = True
            return
        self.finished.append(scope)
        if scope in self.gates.within:
            self.ending.add(scope)
        else:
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
        following: set[int] = set()
        for place in sorted(self.ready | self.moved):
            if place not in self.ready and place not in self.moved:
                continue  # it was in an optional composite that has just closed
            if routes := rule.routes(place, is_open):
                following.update(goal for goal, _ in routes)
                continue
            if place in rule.waits:
                # A path cannot wait inside a composite or net that has closed.
                around = rule.lineage[self.flow.places[place].scope]
                if all(kept(scopes[scope].keep) for scope in around):
                    continue
            elif not self.flow.places[place].ways:
                self.faults.append(Fault("dead-end", place))
            if not self.give_up(place):
                return FAILURE
        paths = sorted(self.ready | self.moved)
        closed = rule.goals_before(paths) - following
        return State(tuple(paths), tuple(sorted(closed)), "running", self.done)

    def outcome(self, state: State) -> Outcome:
        rewards = self.rule.rewards
        reward = {"running": 0.0, "succeeded": rewards.end, "failed": rewards.fail}[state.status]
        goals = [self.goals[goal] for goal in self.achieved]
        scopes = [self.flow.scopes[scope] for scope in self.finished]
        reward += sum(goal.reward for goal in goals)
        reward += sum(scope.reward for scope in scopes)
        fixed, earns = self.rule.pay(self.state, (*goals, *scopes))
        achieved, finished = tuple(self.achieved), tuple(self.finished)
        return Outcome(state, achieved, finished, reward + fixed, tuple(self.faults), earns)
