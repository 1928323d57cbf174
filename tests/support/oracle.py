"""A second interpreter of the language, for tests. It shares no code with the product.

Conditions are tuples: ("flag", name), ("not", e), ("and", e, f), ("or", e, f), ("prev", e),
("compare", value, operator, constant), ("near", value, value, radius), ("exists", value) and
("at", value, "==" or "!=", value).

A value is a number, a feature's name, "steps", ("earlier", value), ("count", set),
("times", number, value), ("distance", value, value), or in a reward ("flag", name). A point is a
tuple, a set is a list of points, and what is absent is None.

Flows are a goal's name, or ("->", items), ("|", items), ("&", items) or ("*", flow, count).
"""

import itertools
import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass
class Goal:
    """An atomic goal or event if it has `when`; else a composite, or the net itself."""

    name: str
    when: tuple | None = None
    avoid: tuple | None = None
    keep: tuple | None = None
    reward: float | str | tuple = 0
    event: bool = False
    goals: list = field(default_factory=list)
    flows: list = field(default_factory=list)
    step: float | str | tuple = 0
    after: list = field(default_factory=list)  # ["start"], or the names of goals beside it
    end_after: list = field(default_factory=list)


@dataclass
class Spec:
    root: Goal
    flags: list
    numbers: list = field(default_factory=list)
    end: float = 1
    fail: float = 0
    step: float = 0
    step_terms: list = field(default_factory=list)  # (weight, flag), added to `step`
    points: list = field(default_factory=list)
    sets: list = field(default_factory=list)


class Path(NamedTuple):
    """A path inside the composite `scope`, which stands after the exit `after`, if any.

    A way on is ("goal", node), ("into", node, ways), ("fork", branches) or ("end",), and a node
    is the tuple of names that leads to it. Closed ways are left out. ("optional", ways) stays when
    its ways have closed, so that nothing is stuck for want of them.

    A path with no ways, whose `after` is ("achieved", name), remembers a goal that a list names.
    """

    scope: tuple
    after: str | frozenset | tuple | None
    ways: tuple


class Result(NamedTuple):
    achieved: list
    reward: float
    status: str
    paths: frozenset


def holds(expression, history):
    """The truth of `expression` on the last of the steps in `history`."""
    kind, *parts = expression
    if kind == "flag":
        return bool(history[-1][parts[0]])
    if kind == "not":
        return not holds(parts[0], history)
    if kind == "and":
        return all(holds(part, history) for part in parts)
    if kind == "or":
        return any(holds(part, history) for part in parts)
    if kind == "prev":
        return len(history) > 1 and holds(parts[0], history[:-1])
    if kind == "exists":
        return bool(_members(value_of(parts[0], history)))
    if kind == "near":
        return holds(("compare", ("distance", *parts[:2]), "<", parts[2]), history)
    if kind == "at":
        return holds(("compare", ("distance", parts[0], parts[2]), parts[1], 0), history)
    value, comparison, constant = value_of(parts[0], history), *parts[1:]
    return value is not None and COMPARISONS[comparison](value, constant)


def value_of(expression, history):
    if isinstance(expression, str):
        return len(history) if expression == "steps" else history[-1][expression]
    if not isinstance(expression, tuple):
        return expression
    kind, *parts = expression
    if kind == "flag":
        return int(holds(expression, history))
    if kind == "earlier":
        return value_of(parts[0], history[:-1]) if history[1:] else None
    values = [value_of(part, history) for part in parts]
    if kind == "distance":
        pairs = itertools.product(*map(_members, values))
        return min((math.dist(*pair) for pair in pairs), default=None)
    if None in values:
        return None
    return len(values[0]) if kind == "count" else values[0] * values[1]


def _members(value):
    return [value] if isinstance(value, tuple) else value or []


def _unroll(flow, suffix=""):
    if isinstance(flow, str):
        return flow + suffix
    if flow[0] == "*":
        return ("->", [_unroll(flow[1], f"{suffix}[{n + 1}]") for n in range(flow[2])])
    return (flow[0], [_unroll(item, suffix) for item in flow[1]])


def exits(flow):
    """What can finish a flow: a goal's name, or a join, which is the set of its branches' exits."""
    if isinstance(flow, str):
        return [flow]
    kind, items = flow
    if kind == "->":
        return exits(items[-1])
    if kind == "|":
        return [done for item in items for done in exits(item)]
    return [frozenset(frozenset(exits(item)) for item in items)]


def _joins(done):
    """A join, and the joins that end its branches."""
    if not isinstance(done, str):
        yield done
        for inner in itertools.chain(*done):
            yield from _joins(inner)


def _arcs(flow):
    if isinstance(flow, str):
        return
    kind, items = flow
    for item in items:
        yield from _arcs(item)
    if kind == "->":
        for before, after in itertools.pairwise(items):
            yield from ((done, after) for done in exits(before))


def _goals_in(ways):
    for way in ways:
        if way[0] == "goal":
            yield way[1]
        elif way[0] in ("into", "optional"):
            yield from _goals_in(way[-1])
        else:
            for branch in way[1]:
                yield from _goals_in(branch)


def _close(ways, closed):
    """The ways that stay open when every node that satisfies `closed` closes."""
    left = []
    for way in ways:
        if way[0] == "fork":
            branches = tuple(_close(branch, closed) for branch in way[1])
            if all(branches):
                left.append(("fork", branches))
        elif way[0] == "optional":
            left.append(("optional", _close(way[1], closed)))
        elif not closed(way[1]):
            if way[0] == "goal":
                left.append(way)
            elif inner := _close(way[2], closed):
                left.append(("into", way[1], inner))
    return tuple(left)


def _split_off(scope, ways, node):
    """The paths that begin when a path with these ways goes to `node`."""
    way = next(way for way in ways if node in _goals_in([way]))
    if way[0] == "goal":
        return []
    if way[0] == "into":
        return _split_off(way[1], way[2], node)
    if way[0] == "optional":
        return _split_off(scope, way[1], node)
    paths = []
    for branch in way[1]:
        taken = node in _goals_in(branch)
        paths += _split_off(scope, branch, node) if taken else [Path(scope, None, branch)]
    return paths


def _outwards(node):
    return [node[:length] for length in range(len(node), -1, -1)]


def _inside(path, node):
    return path.scope[: len(node)] == node


def _has_lists(goal):
    """Without any, a path that waits to synchronise outlives even the net's own `avoid`."""
    return bool(goal.after or goal.end_after) or any(map(_has_lists, goal.goals))


def _names_in(flow):
    return [flow] if isinstance(flow, str) else [name for one in flow[1] for name in _names_in(one)]


class Oracle:
    def __init__(self, spec):
        self.spec = spec
        self._known_arcs, self._known_lists = {}, {}

    def start(self):
        return frozenset(Path((), None, ways) for ways in self._beginnings(()))

    def run(self, trace):
        """One result for each step of `trace`, up to the end of the episode."""
        paths, results = self.start(), []
        for length in range(1, len(trace) + 1):
            results.append(self.step(paths, trace[:length]))
            paths = results[-1].paths
            if results[-1].status != "running":
                break
        return results

    def next_goals(self, paths):
        """The next goals and events, in order of declaration."""
        nodes = {node for path in paths for node in _goals_in(path.ways)}
        return sorted(nodes, key=lambda node: self._find(node)[1])

    def goal(self, node):
        return self._find(node)[0]

    def step(self, paths, history):
        spec = self.spec

        def paid(amounts):
            return sum(value_of(amount, history) or 0 for amount in amounts)

        reward = spec.step + sum(w * bool(history[-1][flag]) for w, flag in spec.step_terms)
        were_next = {around for node in self.next_goals(paths) for around in _outwards(node)}
        reward += paid(self.goal(node).step for node in sorted(were_next))

        def avoided(node):
            guards = [self.goal(around).avoid for around in _outwards(node)]
            return any(guard and holds(guard, history) for guard in guards)

        def unkept(node):
            guard = self.goal(node).keep
            return guard is not None and not holds(guard, history)

        old = [path._replace(ways=_close(path.ways, avoided)) for path in paths]
        old = self._survivors(old, lost=[()] if avoided(()) and _has_lists(spec.root) else [])
        if old is None:
            return Result([], reward + spec.fail, "failed", frozenset())

        was_open = {around for node in self.next_goals(old) for around in _outwards(node)}
        new, achieved, finished = [], [], []
        for node in self.next_goals(old):
            path = next((path for path in old if node in _goals_in(path.ways)), None)
            if path is not None and holds(self.goal(node).when, history):
                old.remove(path)
                old += _split_off(path.scope, path.ways, node)
                achieved.append(".".join(node))
                finished += self._finish(node, old, new)
        reward += paid(self.goal(node).reward for node in finished)
        if () in finished:
            return Result(achieved, reward + spec.end, "succeeded", frozenset())

        def lapses(node):
            bound = node in was_open and not set(_outwards(node)).intersection(finished)
            return bound and unkept(node)

        paths = [path for path in old + new if not self._left_behind(path, finished)]
        lost = [()] if unkept(()) else []
        for index, path in enumerate(paths):
            closed = any(map(unkept, _outwards(path.scope)))
            paths[index] = path._replace(ways=_close(path.ways, bool if closed else lapses))
            if closed and self._joins_after(path.scope, path.after):
                lost.append(path.scope)
        paths = self._survivors(paths, lost)
        if paths is None:
            return Result(achieved, reward + spec.fail, "failed", frozenset())
        return Result(achieved, reward, "running", frozenset(paths))

    def _left_behind(self, path, finished):
        """Whether the path lapses with a finished composite that has prerequisites in it."""
        return any(_inside(path, node) and self._listed(node) for node in finished)

    def _survivors(self, paths, lost):
        """The paths, less all inside an optional composite that is lost. None if the episode is."""
        for scope in [*lost, *(path.scope for path in paths if self._stuck(path))]:
            optional = next(filter(self._is_optional, _outwards(scope)), None)
            if optional is None:
                return None
            paths = [path for path in paths if not _inside(path, optional)]
        return [path for path in paths if path.ways != (("optional", ()),)]

    def _finish(self, node, old, new):
        """Move a path past `node`. Returns it, and the composites that finish with it."""
        if not node:
            return [node]
        scope, done = node[:-1], node[-1]
        completed = self._remember(scope, done, old, new)
        standing = {path.after: path for path in old + new if path.scope == scope}
        joins = self._joins_after(scope, done)
        while joins:
            join = joins.pop(0)
            others = [branch & standing.keys() for branch in join if done not in branch]
            if all(others):
                for (after,) in others:
                    (old if standing[after] in old else new).remove(standing[after])
                done, joins = join, self._joins_after(scope, join)
        ways = self._ways_after(scope, done)
        stops = self.goal(node).after or done in self._listed(scope)
        if ("end",) in ways or completed:
            # It is achieved once, though a flow and `end after` may both end it on one step.
            ended = Path(scope, ("achieved", "end"), ())
            if ended in new:
                return [node]
            new += [ended] if self._listed(scope) else []
            return [node, *self._finish(scope, old, new)]
        if ways or self._joins_after(scope, done) or not stops:
            new.append(Path(scope, done, ways))
        return [node]

    def _remember(self, scope, name, old, new):
        """Starts the goals whose lists this completes. Says whether it completes `end after`."""
        memory = Path(scope, ("achieved", name), ())
        if name not in self._listed(scope) or memory in old + new:
            return False
        new.append(memory)

        def completes(names):
            names = [self._copy(scope, one) for one in names]
            memories = [Path(scope, ("achieved", one), ()) for one in names]
            return name in names and all(one in old + new for one in memories)

        for goal in self.goal(scope).goals:
            if completes(goal.after):
                new.append(Path(scope, None, self._own_ways((*scope, goal.name))))
        return completes(self.goal(scope).end_after)

    def _listed(self, scope):
        if scope not in self._known_lists:
            owner = self.goal(scope)
            names = [*owner.end_after, *(name for goal in owner.goals for name in goal.after)]
            self._known_lists[scope] = {self._copy(scope, name) for name in names}
        return self._known_lists[scope]

    def _copy(self, scope, name):
        """What a list means by a name: of a repeated goal the last copy, unless it says which."""
        bare, _, number = name.removesuffix("]").partition("[")
        names = {one for flow in self.goal(scope).flows for one in _names_in(_unroll(flow))}
        copies = sorted(one for one in names if one.partition("[")[0] == bare) or [bare]
        return copies[int(number or 0) - 1]

    def _is_optional(self, node):
        if not self.goal(node).after:
            return False
        owner = self.goal(node[:-1])
        if any("end" in _names_in(flow) for _, flow in self._arcs(node[:-1])):
            return True
        needed = list(owner.end_after)
        for name in needed:
            needed += [one for goal in owner.goals if goal.name == name for one in goal.after]
        return node[-1] not in needed

    def _own_ways(self, node):
        """The ways of the path that a goal with `after` has to itself."""
        ways = self._ways_into(node[:-1], node[-1])
        return (("optional", ways),) if self._is_optional(node) else ways

    def _beginnings(self, scope):
        """The ways of each path with which a net or composite begins."""
        first = [goal.name for goal in self.goal(scope).goals if goal.after == ["start"]]
        own = (self._own_ways((*scope, name)) for name in first)
        return tuple(filter(None, [self._ways_after(scope, "start"), *own]))

    def _stuck(self, path):
        remembers = isinstance(path.after, tuple)
        return not (path.ways or remembers or self._joins_after(path.scope, path.after))

    def _joins_after(self, scope, done):
        joins = [join for needed, _ in self._arcs(scope) for join in _joins(needed)]
        return [join for join in joins if any(done in branch for branch in join)]

    def _ways_after(self, scope, done):
        flows = [flow for needed, flow in self._arcs(scope) if needed == done]
        return self._ways_into(scope, ("|", flows))

    def _ways_into(self, scope, flow):
        if flow == "end":
            return (("end",),)
        if isinstance(flow, str):
            node = (*scope, flow)
            if self.goal(node).when:
                return (("goal", node),)
            branches = self._beginnings(node)
            ways = (("fork", branches),) if branches[1:] else sum(branches, ())
            return (("into", node, ways),)
        kind, items = flow
        if kind == "->":
            return self._ways_into(scope, items[0])
        each = tuple(self._ways_into(scope, item) for item in items)
        return (("fork", each),) if kind == "&" else tuple(itertools.chain(*each))

    def _arcs(self, scope):
        if scope not in self._known_arcs:
            flows = self.goal(scope).flows
            self._known_arcs[scope] = [arc for flow in flows for arc in _arcs(_unroll(flow))]
        return self._known_arcs[scope]

    def _find(self, node):
        """A node's declaration, and its place in the order of declaration."""
        goal, order = self.spec.root, []
        for name in node:
            order.append([inner.name for inner in goal.goals].index(name.partition("[")[0]))
            goal = goal.goals[order[-1]]
        return goal, order
