"""The goals that still stand between a state and the net's prize, without listing any state.

It is a relaxed plan (Hoffmann and Nebel, 2001): a literal that can be made true is taken to be
free, so a goal is out of reach only if something that cannot be undone rules it out.
"""

from gndsl.agents.skills.reading import CAPACITY, Reading
from gndsl.mdp.literals import union
from gndsl_compiler.plan import Goal, Scope, Way
from gndsl_compiler.semantics.rule import State

Needs = list[int | None]
"""For each place, a bit for each goal of a short way on from it. None if there is no way."""


class Remaining:
    """The prize is `end`, or in a continuing net anything that pays."""

    def __init__(self, reading: Reading, makeable: int) -> None:
        self._reading, self._rule, self._flow = reading, reading.rule, reading.rule.flow
        self._makeable, self._continuing = makeable | reading.clocks, reading.task.plan.continuing
        self._needs: dict[int, Needs] = {}
        self._by_label: dict[int, Needs] = {}
        places = range(len(self._flow.places))
        unhindered = self._solve(0)
        self._counted = {
            place
            for place in places
            if unhindered[place] is not None and self._rule.gates.optional_around(place) is None
        }

    def __call__(self, state: State, label: int) -> int | None:
        """How many goals remain. None if the prize cannot be had."""
        possible = label | self._makeable
        if possible not in self._by_label:
            if len(self._by_label) > CAPACITY:
                self._by_label.clear()
                self._needs.clear()
            self._by_label[possible] = self._solve(self._ruled_out(possible))
        needs = self._by_label[possible]
        ways = [needs[place] for place in state.paths if place in self._counted]
        if self._continuing:
            ways = [way for way in ways if way is not None]
        goals = _all(ways) if ways else None
        return None if goals is None else goals.bit_count()

    def _ruled_out(self, possible: int) -> int:
        true, false, found = self._reading.true, self._reading.false, 0
        for index, goal in enumerate(self._rule.goals):
            able = true[goal.when].holds(possible, possible) and all(
                false[guard].holds(possible, possible) for guard in self._rule.avoids[index]
            )
            # A broken `keep` still lets a goal be achieved on its first step.
            if able and goal.keep is not None and not true[goal.keep].holds(possible, possible):
                able = not false[goal.when].holds(possible, possible)
            found |= (not able) << index
        return found

    def _solve(self, ruled_out: int) -> Needs:
        if ruled_out not in self._needs:
            needs: Needs = [None] * len(self._flow.places)
            changed = True
            while changed:
                changed = False
                for place in reversed(range(len(needs))):
                    old, new = needs[place], self._from(place, needs, ruled_out)
                    if new is not None and (old is None or new.bit_count() < old.bit_count()):
                        needs[place], changed = new, True
            self._needs[ruled_out] = needs
        return self._needs[ruled_out]

    def _from(self, place: int, needs: Needs, ruled_out: int) -> int | None:
        flow, gates = self._flow, self._rule.gates
        ways = [self._along(way, place, needs, ruled_out) for way in flow.places[place].ways]
        ways += [needs[flow.syncs[sync].after] for sync in self._rule.waits.get(place, ())]
        opened = [one for _, one in gates.remembered.get(place, ()) if one not in gates.optional]
        own = min((way for way in ways if way is not None), key=int.bit_count, default=None)
        return _all([own] * bool(ways) + [needs[one] for one in opened]) if opened else own

    def _along(self, way: Way, place: int, needs: Needs, ruled_out: int) -> int | None:
        flow, gates = self._flow, self._rule.gates
        if way.kind == "goal":
            rest = self._after(self._rule.goals[way.index], needs)
            return None if rest is None or ruled_out >> way.index & 1 else rest | 1 << way.index
        if way.kind == "end":
            scope = flow.places[place].scope
            return self._after(flow.scopes[scope], needs) if scope else 0
        if way.kind == "split":
            firsts = flow.splits[way.index].branches
        else:
            firsts = gates.openings.get(way.index, (flow.scopes[way.index].start,))
        return _all([needs[first] for first in firsts if first not in gates.optional])

    def _after(self, part: Goal | Scope, needs: Needs) -> int | None:
        return 0 if self._continuing and part.reward > 0 else needs[part.after]


def _all(ways: list[int | None]) -> int | None:
    return None if None in ways else union(way or 0 for way in ways)
