"""Settles what a plan can and cannot do, as cheaply as it can.

A tour of real episodes shows what can happen, and an outline of the flows bounds it. For a correct
spec the two nearly always meet. Where they do not, every state is listed. If there are too many,
the outline's suspicions are played for real, and each branch in doubt is listed by itself.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from gndsl_compiler.lint.analysis import loops
from gndsl_compiler.lint.analysis.branches import bundles, only_branches_of
from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.analysis.outline import Outline, outline
from gndsl_compiler.lint.analysis.player import Player
from gndsl_compiler.lint.analysis.record import Record, Trail
from gndsl_compiler.lint.analysis.shape import ANYWHERE, Arc, Shape
from gndsl_compiler.lint.analysis.tour import Tour
from gndsl_compiler.plan import features_read
from gndsl_compiler.semantics.rule import SUCCESS, State

# For listing states: of the whole net, of it when only a warning is at stake, and of branches.
WHOLE_BUDGET = 120_000
GLANCE_BUDGET = 8_000
BRANCH_BUDGET = 60_000
_NEIGHBOURS = 3
_SUSPICIONS_PLAYED = 40


@dataclass
class Behaviour:
    """`record` holds only what can really happen, and with `complete` it holds all of that."""

    record: Record
    complete: bool = False
    # Proved: goals never achieved (only the first of each run of them), alternatives never
    # taken, goals true whenever they become next, and an `end` never reached.
    unachieved: list[int] = field(default_factory=list)
    untaken: list[Arc] = field(default_factory=list)
    stale: list[int] = field(default_factory=list)
    endless: bool = False
    # What was not settled: the goal that it is about, if any, and the claim.
    doubts: list[tuple[int | None, str]] = field(default_factory=list)

    @cached_property
    def offered(self) -> dict[Arc, tuple[int, Trail]]:
        return self.record.offered()

    @cached_property
    def first_offered(self) -> dict[int, tuple[int, Trail]]:
        """By goal, nearest first."""
        found: dict[int, tuple[int, Trail]] = {}
        for arc, where in self.offered.items():
            found.setdefault(arc.goal, where)
        return found


def study(shape: Shape, logic: Logic) -> Behaviour:
    player = Player(Record(shape), logic)
    Tour(player).run()
    flows = outline(shape)
    settled = flows.clean and _all_seen(player.record)
    if settled and not _warnings_need_states(player):
        return Behaviour(player.record)
    from gndsl_compiler.lint.analysis.exhaust import Exhaustion

    costly = _costs_may_favour_failing(player)
    whole = Exhaustion(shape, GLANCE_BUDGET if settled and not costly else WHOLE_BUDGET)
    listed = whole.run()
    if listed and whole.exact:
        whole.record.fresh |= player.record.fresh & shape.choices(shape.rule.start).keys()
        return _judge(Behaviour(whole.record, complete=True), lambda _: iter([whole.record]))
    if listed:
        flows = Outline(whole.record, {}, True)
    if loops.bounds(shape.plan.rewards.step)[0] > 0:
        player.linger()
    unconfirmed = _play_suspicions(player, flows)
    for backwards in (False, True):
        if not _all_seen(player.record) and not player.record.faulty():
            Tour(player, careful=True, backwards=backwards).run()
    bound = (lambda _: iter([whole.record])) if listed else _Branches(shape).around
    behaviour = _judge(Behaviour(player.record), bound)
    if unconfirmed and not player.record.faulty() and not player.record.deadlocks():
        behaviour.doubts.append((None, "its paths never collide, deadlock or get left behind"))
    if not player.record.faulty() and player.record.succeeds:
        behaviour.doubts += [(None, claim) for claim in _unplayed_loops(player.record, flows)]
        if costly:
            behaviour.doubts.append((None, "failing never pays more than success"))
    return behaviour


def _all_seen(record: Record) -> bool:
    """Whether each arc was taken, each goal was once not true already, and `end` was reached."""
    shape = record.shape
    entries = {scope.start for scope in shape.plan.flow.scopes[1:]}
    places = {shape.kin[place] for place in shape.connected if place not in entries}
    return (record.succeeds or not shape.has_end) and all(
        shape.arc(place, goal) in record.taken and goal in record.fresh
        for place in places
        for goal in shape.routes(place)
    )


def _warnings_need_states(player: Player) -> bool:
    """Whether a loop might trap or pay, or failing might pay, in ways that a tour can miss."""
    shape, plan = player.shape, player.shape.plan
    if not shape.has_end or player.best_success is None:
        return False
    if loops.bounds(plan.rewards.step)[0] > 0 or plan.rewards.fail > plan.rewards.end:
        return True
    if shape.has_loop:
        trapped = shape.connected.keys() - shape.distances([shape.end]).keys()
        if max(_rewards(shape)) > 0 or trapped or plan.flow.splits or _is_guarded(shape):
            return True
    return _failing_may_pay(player)


def _rewards(shape: Shape) -> list[float]:
    return [one.reward for one in shape.plan.goals] + [one.reward for one in shape.plan.flow.scopes]


def _is_guarded(shape: Shape) -> bool:
    return any(any(shape.guards(goal)) for goal in range(len(shape.plan.goals)))


def _failing_may_pay(player: Player) -> bool:
    """Whether every gain and then `fail` add up to more than the best success that was played."""
    shape, success = player.shape, player.best_success
    low, high = loops.bounds(shape.plan.rewards.step)
    if success is None or high > 0 or not _is_guarded(shape):
        return False
    failing = shape.plan.rewards.fail + sum(max(reward, 0) for reward in _rewards(shape)) + high
    return failing > success.reward + low * player.steps_taken(success) + loops.TOLERANCE


def _costs_may_favour_failing(player: Player) -> bool:
    """Whether that may be so because going on costs something. A `fail` above `end` is plain."""
    rewards = player.shape.plan.rewards
    if rewards.fail > rewards.end or not _failing_may_pay(player):
        return False
    # A setback that takes a reward back costs nothing on the way to success.
    pursued = (goal.reward for goal in player.shape.plan.goals if not goal.event)
    return loops.bounds(rewards.step)[0] < 0 or any(reward < 0 for reward in pursued)


def _unplayed_loops(real: Record, flows: Outline) -> Iterator[str]:
    """The claims that a loop of the outline puts in doubt, where no episode showed such a loop."""
    step = loops.bounds(real.shape.plan.rewards.step)[0]
    searches: dict[str, Callable[[Record], Iterator[loops.Loop]]] = {
        "no loop pays more than finishing": lambda one: loops.paying_loops(one, step),
        "every loop can be left for `end`": lambda one: loops.endless_loops(one, hopeless(one)),
    }
    if real.shape.has_loop:
        for claim, search in searches.items():
            if any(search(flows.record)) and not any(search(real)):
                yield claim


def hopeless(record: Record) -> set[State]:
    """The states with a path from which no flow leads to `end`, or to a dead end on the way."""
    shape = record.shape
    exits = [place for place in shape.connected if not shape.onward[place]]
    hopeful = shape.distances(exits)
    return {state for state in record.reached if any(p not in hopeful for p in state.paths)}


def _play_suspicions(player: Player, flows: Outline) -> bool:
    """Plays what the outline suspects, for the record. Says whether any fault is suspected."""
    record, tour = flows.record, Tour(player, careful=True)
    faults = {move.outcome.faults: move.trail for move in reversed(record.faulty())}
    stuck = record.waiting() if record.shape is not player.shape else record.deadlocks()
    for trail in sorted(faults.values(), key=lambda trail: trail.length)[:_SUSPICIONS_PLAYED]:
        tour.follow(trail.goals(), flows.joins)
    for _, trail in stuck[:_SUSPICIONS_PLAYED]:
        tour.follow(trail.goals(), flows.joins, finish=True)
    if player.shape.has_end and player.shape.has_loop:
        step = min(0.0, loops.bounds(player.shape.plan.rewards.step)[0])
        for loop in (
            *loops.endless_loops(record, hopeless(record)),
            *loops.paying_loops(record, step),
        ):
            tour.follow([*loop.way_in.goals(), *loop.goals * 2], flows.joins)
    # A tour hurries, so its way to an arc may not be a shortest one.
    ways = {arc.goal: trail for arc, (_, trail) in reversed(record.offered().items())}
    real = player.record
    odd = [
        arc.goal for arc in real.offered() if arc not in real.taken or arc.goal not in real.fresh
    ]
    for goal in odd[:_SUSPICIONS_PLAYED]:
        if goal in ways:
            Tour(player).follow(ways[goal].goals(), flows.joins)
    return bool(faults or stuck or not flows.complete)


def _judge(found: Behaviour, bounds: Callable[[int], Iterator[Record]]) -> Behaviour:
    """Proves or doubts what the record lacks. `bounds` gives records of all that a goal can do."""
    record, shape = found.record, found.record.shape
    goals = shape.plan.goals

    def proves(goal: int, claim: str, seen: Callable[[Record], bool]) -> bool:
        if any(not seen(bound) for bound in bounds(goal)):
            return True
        found.doubts.append((goal, claim))
        return False

    def judge_goal(goal: int) -> None:
        if proves(goal, "can be achieved", lambda bound: bound.achieves(goal)):
            found.unachieved.append(goal)

    def judge_arc(arc: Arc) -> None:
        def takes(bound: Record) -> bool:
            return Arc(bound.shape.kin[arc.place], arc.goal) in bound.taken

        if proves(arc.goal, "can be taken wherever it is offered", takes):
            found.untaken.append(arc)

    def judge_freshness(goal: int) -> None:
        if proves(goal, "is ever false on becoming next", lambda bound: goal in bound.fresh):
            found.stale.append(goal)

    # What lies behind a fault, or behind a goal that is never achieved, is no finding of its own.
    blocked = [place for state, _ in record.deadlocks() for place in state.paths]
    blocked += [place for move in record.faulty() for place in move.state.paths]
    for goal in found.first_offered:
        if not record.achieves(goal):
            judge_goal(goal)
            blocked.append(goals[goal].after)
        elif goal not in record.fresh:
            judge_freshness(goal)
    for arc in found.offered:
        if arc.place != ANYWHERE and arc not in record.taken and record.achieves(arc.goal):
            judge_arc(arc)
    behind = shape.downstream(blocked)
    owners = {goal.after: index for index, goal in enumerate(goals)}
    for place in shape.connected:
        if place in owners and place not in behind and not record.achieves(owners[place]):
            judge_goal(owners[place])
            behind |= shape.downstream([place])
    if shape.end in shape.connected and shape.end not in behind and not record.succeeds:
        found.endless = any(SUCCESS not in bound.reached for bound in bounds(len(goals) - 1))
        if not found.endless:
            found.doubts.append((None, "`end` can be reached"))
    return found


class _Branches:
    """Lists the states of a net in which only the branches around one goal are left."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self._budget = shape, BRANCH_BUDGET
        self._bundles = bundles(shape)
        self._listed: dict[frozenset[int], Record | None] = {}

    @cached_property
    def _reads(self) -> list[set[str]]:
        plan = self._shape.plan
        names = [features_read(predicate) for predicate in plan.predicates]
        guards = map(self._shape.guards, range(len(plan.goals)))
        return [
            names[goal.when].union(*(names[guard] for guard in (*avoids, *keeps)))
            for goal, (avoids, keeps) in zip(plan.goals, guards, strict=True)
        ]

    def around(self, goal: int) -> Iterator[Record]:
        """First with the goal's own branch, then with those that share its rarest features."""
        if not self._bundles or self._budget <= 0:
            return
        if record := self._list([goal]):
            yield record
        reads = self._reads
        readers = Counter(name for names in reads for name in names)
        ties = {
            other: sum(1 / readers[name] for name in names & reads[goal])
            for other, names in enumerate(reads)
            if other != goal and names & reads[goal]
        }
        if record := self._list([goal, *sorted(ties, key=lambda g: -ties[g])[:_NEIGHBOURS]]):
            yield record

    def _list(self, goals: list[int]) -> Record | None:
        from gndsl_compiler.lint.analysis.exhaust import Exhaustion

        places = {self._shape.plan.goals[goal].after for goal in goals}
        branches = (branch for bundle in self._bundles for branch in bundle.branches)
        key = frozenset(one.first for one in branches if not places.isdisjoint(one.places))
        if key not in self._listed:
            part = Exhaustion(only_branches_of(self._shape, self._bundles, goals), self._budget)
            self._listed[key] = part.record if part.run() else None
            self._budget = part.budget - 4 * len(self._shape.plan.goals)
        return self._listed[key]
