"""The witness search: plays real episodes that show what a net too large to list can do.

It is a transition tour (Naito and Tsunoyama, 1981), which takes every arc once, and then the replay
of abstract counterexamples (Clarke and others, 2000): what the over-approximation suspects is
played for real. In `start -> (A | B) & C` with `A & B & C -> end`, the tour takes A with C, then B
with C. The suspicion "after A and C, all paths wait" replays, and so is a deadlock.
"""

from collections import deque
from collections.abc import Mapping, Sequence

from gndsl_compiler.lint.analysis import loops
from gndsl_compiler.lint.analysis.over_approximation import Approximation
from gndsl_compiler.lint.analysis.player import Player, Position
from gndsl_compiler.lint.analysis.record import Record
from gndsl_compiler.lint.analysis.shape import Arc
from gndsl_compiler.lint.analysis.steering import Steering

_TRIES_PER_ARC = 40
_SUSPICIONS_PLAYED = 40
_LASTS_TRIED = 4


def find_witnesses(player: Player, outer: Approximation) -> None:
    """Fills the player's record."""
    Tour(player).run()
    if player.pay.varies:
        player.linger()
        player.give_up()
    _play_suspicions(player, outer)
    # What a quick tour missed may need one goal at a time, another order, or a state at reset.
    for backwards, reset in ((False, False), (True, False), (False, True)):
        if _all_seen(player.record) or player.record.faulty():
            return
        if not reset or player.start_from_reset():
            Tour(player, careful=True, backwards=backwards).run()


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


def _play_suspicions(player: Player, outer: Approximation) -> None:
    record, real, tour = outer.record, player.record, Tour(player, careful=True)
    pay = player.pay
    faults = {move.outcome.faults: move.trail for move in reversed(record.faulty())}
    for trail in sorted(faults.values(), key=lambda trail: trail.length)[:_SUSPICIONS_PLAYED]:
        tour.follow(trail.goals(), outer)
    for _, trail in outer.stuck()[:_SUSPICIONS_PLAYED]:
        tour.follow(trail.goals(), outer, finish=True)
    if player.shape.has_end and player.shape.has_loop:
        paying = loops.paying_loops(record, lambda one: min(pay.least(one), pay.own(one)[0]))
        for loop in (*loops.endless_loops(record, record.hopeless()), *paying):
            tour.follow([*loop.way_in.goals(), *loop.goals * 2], outer)
    if not outer.complete and player.shape.plan.flow.gates:
        tour.run_out()
    # A tour hurries, so its way to an arc may not be a shortest one.
    odd = [
        one.goal for one in real.offered() if one not in real.taken or one.goal not in real.fresh
    ]
    offers = reversed(record.offered().items()) if odd else ()
    ways = {arc.goal: trail for arc, (_, trail) in offers}
    for goal in odd[:_SUSPICIONS_PLAYED]:
        if goal in ways:
            Tour(player).follow(ways[goal].goals(), outer)


class Tour:
    """Each path of a group moves for itself, so the work grows with the sum of the branches.

    `careful` and `backwards` are as for `Steering`.
    """

    def __init__(self, player: Player, careful: bool = False, backwards: bool = False) -> None:
        self._player, self._careful, self._backwards = player, careful, backwards
        self._shape, self._record = player.shape, player.record
        # An arc out of a waiting place is offered only while some other branch is not done.
        self._has_setbacks = any(map(self._shape.routes, self._shape.rule.waits))
        self._queue: deque[Position] = deque()
        self._tries: dict[Arc, int] = {}
        self._steer = Steering(player, careful, backwards)
        self._stood: set[int] = set()
        self._exhausted: set[int] = set()
        # For each synchronisation, a position at which a path waits for it.
        self._syncs: dict[int, Position] = {}

    def run(self) -> None:
        shape = self._shape
        self._queue.append(self._player.start)
        if shape.plan.flow.gates:
            self._climb_all()
        done: set[int] = set()
        while not self._player.tired:
            if self._queue:
                self._spread(self._queue.popleft())
                continue
            sync = next((sync for sync in self._syncs if sync not in done), None)
            if sync is None:
                return
            done.add(sync)
            after = shape.plan.flow.syncs[sync].after
            if after not in self._stood or not self._shows_fresh(after):
                self._queue += self._steer.complete(self._syncs[sync], sync)[::-1]

    def follow(self, goals: Sequence[int], outer: Approximation, finish: bool = False) -> Position:
        """Plays the goals in order, as far as can be. `outer` gives stand-ins their meaning.

        With `finish`, the paths that can then still come to a synchronisation do so.
        """
        position, plan = self._player.start, self._shape.plan
        syncs = plan.flow.syncs
        for goal in goals:
            if goal in outer.joins:
                position = [position, *self._steer.complete(position, outer.joins[goal])][-1]
            elif goal in outer.ends:
                position = [position, *self._steer.climb(position, [outer.ends[goal]])][-1]
            elif goal in self._shape.choices(position.state):
                position = self._player.take(position, [goal], self._careful) or position
            elif plan.flow.gates and goal < len(plan.goals):
                position = [position, *self._steer.climb(position, [plan.goals[goal].after])][-1]
        for sync in range(len(syncs)) if finish else ():
            if position.state.paths and not self._shape.rule.deadlocked(position.state):
                position = [position, *self._steer.complete(position, sync)][-1]
        if finish and plan.flow.gates:
            position = [position, *self._steer.climb(position, self._shape.rule.gates.remembered)][
                -1
            ]
        return position

    def run_out(self) -> None:
        """Takes a path to each place where a flow stops, and then all the goals that are left."""
        shape, start = self._shape, self._player.start
        stops = [p for p in shape.connected if shape.stops_at(p) and p not in shape.needs]
        for place in stops[:_SUSPICIONS_PLAYED]:
            for position in self._steer.climb(start, [place])[-1:]:
                self._steer.climb(position, shape.rule.gates.remembered)

    def _spread(self, position: Position) -> None:
        """Takes the arcs that are still to be taken from here, several paths at a time."""
        shape, pending = self._shape, {}
        for place in position.state.paths:
            self._stood.add(place)
            for sync in shape.rule.waits.get(place, ()):
                self._syncs.setdefault(sync, position)
        if self._exhausted.issuperset(shape.kin[place] for place in position.state.paths):
            return
        for goal, place in shape.choices(position.state).items():
            arc = shape.arc(place, goal)
            if arc not in self._steer.passed and self._tries.get(arc, 0) < _TRIES_PER_ARC:
                self._tries[arc] = self._tries.get(arc, 0) + 1
                pending[goal] = place
        if not pending and not position.state.closed:
            self._exhausted.update(shape.kin[place] for place in position.state.paths)
        for batch in self._batches(pending):
            here = position
            while batch and (after := self._player.take(here, batch, self._careful)):
                self._queue.append(after)
                achieved = set(after.trail.last)
                if after.state.status != "failed":
                    self._steer.passed.update(
                        shape.arc(pending[g], g) for g in achieved if g in pending
                    )
                batch = [goal for goal in batch if goal not in achieved]
                # Going on from there also brings the group nearer to its synchronisation.
                here = after if shape.choices(after.state).keys() >= set(batch) else position

    def _batches(self, choices: Mapping[int, int]) -> list[list[int]]:
        """Sorts goals, given with their places, into lists in which none is another's rival."""
        goals = sorted(choices, reverse=self._backwards)
        if self._careful:
            return [[goal] for goal in goals]
        batches: dict[object, list[int]] = {}
        counts: dict[object, int] = {}
        halves: dict[object, int] = {}
        for goal in goals:
            route = self._shape.routes(choices[goal])[goal]
            lane = choices[goal], *route.values()
            counts[lane] = counts.get(lane, 0) + 1
            half = halves.setdefault(lane, len(halves) % 2) if self._has_setbacks else 0
            batches.setdefault((next(iter(route), None), counts[lane], half), []).append(goal)
        return list(batches.values())

    def _climb_all(self) -> None:
        """One episode with as many `after` goals as can be, then one for each that it missed."""
        shape, record, start = self._shape, self._record, self._player.start
        goals = [shape.plan.goals[goal].after for goal in shape.rule.gates.goals]
        episode = [] if self._careful else self._steer.climb(start, [*goals, shape.end])
        self._queue += episode
        for goal, place in zip(shape.rule.gates.goals, goals, strict=True):
            if not record.achieves(goal):
                self._queue += self._steer.climb(start, [place])[-2:]
            # Whether it is true already may depend on which of its list comes last.
            needs = shape.needs.get(place, ())
            for last in needs[:_LASTS_TRIED]:
                if goal not in record.fresh and not self._player.tired:
                    earlier = (one for one in reversed(episode) if not one.state.done >> last & 1)
                    position = next((one for one in earlier if one.state.paths), start)
                    position = [position, *self._steer.climb(position, {*needs} - {last})][-1]
                    self._steer.climb(position, [last])
        if shape.has_end and not record.succeeds:
            self._queue += self._steer.climb(start, [shape.end])

    def _shows_fresh(self, place: int) -> bool:
        return self._record.fresh.issuperset(self._shape.followers(place))
