"""Reductions for nets with `after`, whose states double with each goal that may be next.

An atomic goal with `after` has a path of its own, which meets no other. So the faults of paths can
be sought without it, and a question about one goal needs only the few goals around it (a
cone-of-influence reduction, cut short). In a tree of 1,000 goals, whether `Sword after Table` can
be achieved is asked of a net with Sword, Table, and a stand-in for all that Table comes after.
"""

from collections import deque
from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from itertools import chain
from operator import and_, or_
from typing import NamedTuple

from gndsl_compiler.lint.analysis.branches import Editor
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.plan import Gate, Goal, Sync, Way

_NEEDS_KEPT = 3
_ALL = -1


class Flows(NamedTuple):
    """`ends` gives the place that each new goal stands for. Stopped paths wait for `parking`."""

    shape: Shape
    ends: dict[int, int]
    parking: int


def only_flows(shape: Shape) -> Flows:
    """Makes each scope a choice: its own flows, one composite with `after`, or its `end after`.

    Predicates are left to the caller.
    """
    editor, flow, ends = Editor(shape), shape.plan.flow, dict[int, int]()
    for gate in flow.gates:
        scope, (way,) = flow.places[gate.place].scope, flow.places[gate.place].ways
        if way.kind == "end":
            ends[len(editor.goals)] = flow.scopes[scope].after
            editor.goals.append(Goal("", False, 0, None, None, None, 0.0, scope, gate.place))
            way = Way("goal", len(editor.goals) - 1)
        elif way.kind == "goal":
            continue
        start = flow.scopes[scope].start
        editor.set_ways(start, (*editor.places[start].ways, way))
    stops = [(place,) for place in shape.rule.gates.remembered if shape.stops_at(place)]
    editor.syncs.append(Sync((*stops, (editor.place(0),)), editor.place(0)))
    editor.gates.clear()
    return Flows(editor.shape(), ends, len(editor.syncs) - 1)


def only_gates_of(shape: Shape, goals: Collection[int], with_needs: bool) -> Shape:
    """Keeps, of the net's own lists, those of `goals`, and `with_needs` of what they name.

    A free goal stands for whatever else a list that is kept names.
    """
    plan, editor = shape.plan, Editor(shape)
    own = {
        shape.place_after(plan.flow.places[gate.place].ways[0]): index
        for index, gate in enumerate(plan.flow.gates)
        if plan.flow.places[gate.place].scope == 0
    }
    kept = {shape.end}
    for goal in goals:
        outermost = shape.rule.lineage[plan.goals[goal].scope][1:2]
        kept.add(plan.flow.scopes[outermost[0]].after if outermost else plan.goals[goal].after)
    for place in kept & own.keys() if with_needs else ():
        if len(needs := plan.flow.gates[own[place]].needs) <= _NEEDS_KEPT:
            kept.update(needs)
    never = editor.place(0)
    for place, index in own.items():
        gate = plan.flow.gates[index]
        needs = tuple(need for need in gate.needs if need in kept or need not in own)
        if place not in kept:
            needs += (never,)
        elif len(needs) < len(gate.needs):
            needs += (done := editor.place(0),)
            editor.gates.append(Gate((), editor.place(0, len(editor.goals)), optional=True))
            free = editor.plan.free_predicate()
            editor.goals.append(Goal("", False, free, None, None, None, 0.0, 0, done))
        editor.gates[index] = replace(gate, needs=needs)
    return editor.shape()


def may_run_out(shape: Shape) -> bool:
    """Whether the flows of some scope might all stop while its `end` is still out of reach."""
    flow, entries = shape.plan.flow, shape.rule.gates.entries
    if not flow.gates:
        return False
    # For each scope, the goals in flows that its `end after` needs.
    needed = [0] * len(flow.scopes)
    for gate in flow.gates:
        for need in () if gate.optional else set(gate.needs) - shape.needs.keys():
            needed[flow.places[need].scope] |= 1 << need
    sure = _sure_before_stopping(shape)
    for needs, scope in zip(needed, flow.scopes, strict=True):
        by_flow = shape.back[scope.after].keys() - entries
        if (_ALL if by_flow else needs) & ~sure.get(scope.start, _ALL):
            return True
    return False


def _sure_before_stopping(shape: Shape) -> dict[int, int]:
    """For each place, those that are passed before all paths from it stop, as a set of bits.

    It is a backward must analysis. From a place that is left out, the paths never all stop.
    """
    flow, sure = shape.plan.flow, dict[int, int]()
    # Each place's options, and for each option the places that it leads to at once.
    options: dict[int, list[tuple[int, ...]]] = {}
    readers: dict[int, list[int]] = {}
    for place in shape.connected:
        options[place] = [(flow.syncs[sync].after,) for sync in shape.rule.waits.get(place, ())]
        for way in flow.places[place].ways:
            if way.kind == "split":
                options[place].append(flow.splits[way.index].branches)
            elif way.kind != "end":
                options[place].append((shape.place_after(way),))
        for other in chain(*options[place]):
            readers.setdefault(other, []).append(place)
    queue = deque(filter(shape.stops_at, shape.connected))
    while queue:
        place = queue.popleft()
        each = [reduce(or_, (sure.get(one, _ALL) for one in some)) for some in options[place]]
        if (found := (reduce(and_, each) if each else 0) | 1 << place) != sure.get(place, _ALL):
            sure[place] = found
            queue += readers.get(place, ())
    return sure
