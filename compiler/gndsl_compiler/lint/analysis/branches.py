"""Branch reduction: finds the concurrent branches that keep to themselves, and leaves most out.

Such branches can fail the episode or delay its synchronisation, but cannot move one another's
paths. So a plan without them allows all that the rest could do, and some more. This is
compositional abstraction (Clarke, Long and McMillan, 1989): the branches that are left out become a
stand-in that may do anything that they could. `(A -> B) & (C -> D) & (E -> F)`, reduced for B, is
`(A -> B) & Rest`.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.plan import Goal, Place, Split, Sync, Variant, Way


class Branch(NamedTuple):
    first: int
    places: set[int]
    exits: tuple[int, ...]


class Bundle(NamedTuple):
    """The branches that begin at one split and end at one synchronisation, or never end."""

    split: int
    sync: int | None
    branches: list[Branch]


def bundles(shape: Shape) -> list[Bundle]:
    found: dict[tuple[int, int | None], Bundle] = {}
    syncs = shape.plan.flow.syncs
    exits = [{place: branch for branch in sync.branches for place in branch} for sync in syncs]
    for index, split in enumerate(shape.plan.flow.splits):
        for first in split.branches if len(split.branches) > 1 else ():
            places, waits = extent(shape, first)
            entered = (other for place in places - {first} for other in shape.back[place])
            if len(waits) > 1 or shape.end in places or not places.issuperset(entered):
                continue
            sync = next(iter(waits), None)
            own = {exits[one][place] for one in waits for place in places if place in exits[one]}
            scope = shape.plan.flow.scopes[shape.plan.flow.places[first].scope]
            if len(own) < 2 and all(map(places.issuperset, own)) and scope.after not in places:
                bundle = found.setdefault((index, sync), Bundle(index, sync, []))
                bundle.branches.append(Branch(first, places, next(iter(own), ())))
    return [bundle for bundle in found.values() if len(bundle.branches) > 1]


def extent(shape: Shape, first: int) -> tuple[set[int], set[int]]:
    """Where a branch can go by itself, and the synchronisations at which it needs others."""
    syncs = shape.plan.flow.syncs
    places, queue, waits = {first}, [first], set[int]()
    for place in queue:
        own = shape.rule.waits.get(place, ())
        onward = set(shape.onward[place])
        for sync in own:
            if places.issuperset(shape.back[syncs[sync].after]):
                waits.discard(sync)
            else:
                waits.add(sync)
                onward.discard(syncs[sync].after)
        queue += onward - places
        places |= onward
    return places, waits


class Editor:
    """Makes a plan like another, in which each part keeps its number."""

    def __init__(self, shape: Shape) -> None:
        self.plan, flow = Variant.of(shape.plan), shape.plan.flow
        self.goals, self.places = list(shape.plan.goals), list(flow.places)
        self.splits, self.syncs = list(flow.splits), list(flow.syncs)
        self.gates = list(flow.gates)

    def place(self, scope: int, *goals: int) -> int:
        self.places.append(Place(scope, tuple(Way("goal", goal) for goal in goals)))
        return len(self.places) - 1

    def set_ways(self, place: int, ways: tuple[Way, ...]) -> None:
        self.places[place] = replace(self.places[place], ways=ways)

    def merge(self, bundle: Bundle, branches: list[Branch], first: int, last: int) -> None:
        """Puts one branch, from `first` to `last`, in the place of `branches`."""
        firsts, exits = {one.first for one in branches}, {one.exits for one in branches}
        kept = [place for place in self.splits[bundle.split].branches if place not in firsts]
        self.splits[bundle.split] = Split((*kept, first))
        for place in firsts:
            self.set_ways(place, ())
        if bundle.sync is not None:
            sync = self.syncs[bundle.sync]
            others = [branch for branch in sync.branches if branch not in exits]
            self.syncs[bundle.sync] = Sync((*others, (last,)), sync.after)

    def shape(self) -> Shape:
        places, splits, syncs = tuple(self.places), tuple(self.splits), tuple(self.syncs)
        flow, gates = self.plan.flow, tuple(self.gates)
        self.plan.flow = replace(flow, places=places, splits=splits, syncs=syncs, gates=gates)
        self.plan.goals = tuple(self.goals)
        return Shape(self.plan)


def one_branch_at_a_time(shape: Shape) -> tuple[Shape, dict[int, int]]:
    """Turns each bundle into a choice of one branch, followed by a goal that stands for the rest.

    Also gives, for each such goal, its synchronisation. Predicates are left to the caller.
    """
    joins: dict[int, int] = {}
    while found := bundles(shape):
        editor = Editor(shape)
        for bundle in found:
            scope = editor.places[bundle.branches[0].first].scope
            first, last, rest = editor.place(scope), editor.place(scope), len(editor.goals)
            ways = (way for one in bundle.branches for way in editor.places[one.first].ways)
            editor.set_ways(first, tuple(ways))
            if bundle.sync is not None:
                joins[rest] = bundle.sync
                editor.goals.append(Goal("", False, 0, None, None, None, 0.0, scope, last))
                for place in (place for one in bundle.branches for place in one.exits):
                    editor.set_ways(place, (*editor.places[place].ways, Way("goal", rest)))
            editor.merge(bundle, bundle.branches, first, last)
        shape = editor.shape()
    return shape, joins


def only_branches_of(shape: Shape, found: list[Bundle], goals: Collection[int]) -> Shape:
    """Keeps the branches that hold `goals`. For the rest of a bundle stand two goals, by which
    it can be done, undone or closed on any step."""
    editor = Editor(shape)
    wanted = {shape.plan.goals[goal].after for goal in goals}
    owners = {goal.after: index for index, goal in enumerate(shape.plan.goals)}
    gone: set[int] = set()
    for bundle in sorted(found, key=lambda one: -sum(len(b.places) for b in one.branches)):
        dropped = [one for one in bundle.branches if wanted.isdisjoint(one.places)]
        if len(dropped) < 2 or dropped[0].first in gone:
            continue
        places = {place for one in dropped for place in one.places}
        gone |= places
        # They take the earliest numbers, since an earlier goal wins against its rivals.
        done, undone = sorted(owners[place] for place in places if place in owners)[:2]
        scope, free = editor.places[dropped[0].first].scope, editor.plan.free_predicate
        first, last = editor.place(scope, done), editor.place(scope, undone)
        again = editor.place(scope, done)
        editor.goals[done] = Goal("", False, free(), None, free(), None, 0.0, scope, last)
        editor.goals[undone] = Goal("", False, free(), None, None, None, 0.0, scope, again)
        editor.merge(bundle, dropped, first, last)
    return editor.shape()
