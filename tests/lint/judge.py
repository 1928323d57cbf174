"""Decides by brute force, with the second interpreter, what is wrong with a small spec."""

import copy
import itertools
import math
from unittest import mock

import networkx as nx

from tests.support.oracle import Oracle, _arcs, _goals_in, _split_off, _unroll, holds
from tests.support.random_nets import every_step

# Generated specs compare `steps` with nothing above 3, so later steps differ only in `steps % 2`.
LAST_STEP = 4
CLOCKS = {"steps": "clock", "steps % 2": "parity"}


class Watcher(Oracle):
    """Notes in `faults` what a sound net never does."""

    def step(self, paths, history):
        self.faults, self.standing, self.done = set(), [], set()
        result = super().step(paths, history)
        places = [(path.scope, path.after) for path in self.standing if path.after is not None]
        if len(set(places)) < len(places):
            self.faults.add("two paths")
        elif len(set(self.standing)) < len(self.standing):
            self.faults.add("two paths before one branch")
        return result

    def split_off(self, scope, ways, node):
        offers = [way for way in ways if node in _goals_in([way])]
        if len({frozenset(_split_off(scope, [way], node)) for way in offers}) > 1:
            self.faults.add("two outcomes")
        return _split_off(scope, ways, node)

    def _ways_after(self, scope, done):
        self.last_ways = super()._ways_after(scope, done)
        return self.last_ways

    def _in_flow(self, path, scope):
        """Whether a path is on one of the scope's own flows, and not beside them."""
        if path.scope[: len(scope)] != scope or isinstance(path.after, tuple):
            return False
        if any(path.scope[: len(node)] == node for node in self.done):
            return False  # it lapses with its composite
        inner = path.scope if path.scope != scope else next(_goals_in(path.ways), scope)
        beside = len(inner) > len(scope) and self.goal(inner[: len(scope) + 1]).after
        return not beside and path.ways != (("optional", ()),)

    def _finish(self, node, old, new):
        by_flow = not self.goal(node).when and ("end",) in self.last_ways
        if by_flow and any(self._in_flow(path, node) for path in old + new):
            self.faults.add("stranded")
        if node and self._listed(node):
            self.done.add(node)
        if any(node in _goals_in(path.ways) for path in old):
            self.faults.add("two paths")
        if node:
            standing = {path.after for path in old + new if path.scope == node[:-1]} | {node[-1]}
            joins = set(self._joins_after(node[:-1], node[-1]))
            if sum(all(branch & standing for branch in join) for join in joins) > 1:
                self.faults.add("two outcomes")
        finished = super()._finish(node, old, new)
        self.standing = old + new
        if any(map(self._stuck, new)):
            self.faults.add("dead end")
        return finished


def declarations(goal):
    yield goal
    for inner in goal.goals:
        yield from declarations(inner)


class Judge:
    """`errors` and `warnings` name what is wrong. `shortest` is the fewest goals to each fault.

    `allowed` adds the warnings that are true, but that the linter does not promise to find.
    `untaken` names the goals that some path stands before and never takes, and `pre_empted` those
    of them that an earlier alternative is sure to beat.
    """

    def __init__(self, spec):
        self.spec, self.remembered = copy.deepcopy(spec), []
        self.goals = list(declarations(self.spec.root))
        for goal, word in itertools.product(self.goals, ("when", "avoid", "keep")):
            setattr(goal, word, self._timeless(getattr(goal, word)))
        self.steps, self.oracle = _every_step(spec), Watcher(self.spec)
        self.pays_by_step = any(goal.step for goal in self.goals)
        self.graph = nx.MultiDiGraph()
        self.achieved, self.fresh, self.faults = set(), set(), []
        self.action_mask, self.taken, self.lists = set(), set(), set()
        with mock.patch("tests.support.oracle._split_off", self.oracle.split_off):
            self._explore()
        goals = nx.single_source_dijkstra_path_length(self.graph, "start", weight="goals")
        self.shortest = {}
        for fault, node, more in self.faults:
            self.shortest[fault] = min(self.shortest.get(fault, math.inf), goals[node] + more)
        self.errors = set(self.shortest) | set(self._never())
        self.warnings = set() if self.errors else set(self._warnings())
        self.allowed = set(self.warnings)
        if not self.errors and _ends(self.spec.root):
            self._judge_rewards()
        self.untaken = {goal[-1] for *_, goal in self.action_mask - self.taken}
        self.pre_empted = set(self._pre_empted())

    def _timeless(self, expr):
        """With `prev` and `steps` as features, so that a state needs no history."""
        if expr is None or expr[0] in ("flag", "at", "near", "exists"):
            return expr
        if expr[0] == "compare":
            return ("compare", CLOCKS.get(expr[1], expr[1]), *expr[2:])
        parts = [self._timeless(part) for part in expr[1:]]
        if expr[0] != "prev":
            return (expr[0], *parts)
        if parts[0] not in self.remembered:
            self.remembered.append(parts[0])
        return ("flag", self.remembered.index(parts[0]))

    def _memory(self, step):
        return tuple(holds(expr, [step]) for expr in self.remembered)

    def _steps(self, clock, memory):
        return [step | _history(clock, memory) for step in self.steps]

    def _explore(self):
        oracle, blank = self.oracle, (False,) * len(self.remembered)
        read = repr((self.spec, self.remembered))
        self.timed, cycles = "clock" in read or "parity" in read, "parity" in read
        memories = {blank, *map(self._memory, self._steps(0, blank))}
        queue = [(oracle.start(), 1, memory) for memory in memories]
        self.graph.add_edges_from((("start", node) for node in queue), goals=0, reward=0, own=0)
        for node in queue:
            paths, clock, memory = node
            before = set(oracle.next_goals(paths))
            waits = any(not isinstance(path.after, tuple) for path in paths)
            if not before and (waits or _ends(self.spec.root)):
                self.faults.append(("deadlock", node, 0))
            offers = {(p.scope, p.after, goal) for p in paths for goal in _goals_in(p.ways)}
            self.action_mask |= offers
            self.lists.update(tuple(way[1] for way in p.ways if way[0] == "goal") for p in paths)
            later = min(clock + self.timed, LAST_STEP + (cycles and clock == LAST_STEP))
            for step in self._steps(clock, memory):
                result = oracle.step(paths, [step])
                goals = [tuple(name.split(".")) for name in result.achieved]
                self.achieved.update(goals)
                self.taken.update(offer for offer in offers if offer[2] in goals)
                self.faults += [(fault, node, len(goals)) for fault in oracle.faults]
                after = result.paths, later, self._memory(step)
                still = step | _history(*after[1:])
                for goal in set(oracle.next_goals(result.paths)) - before.difference(goals):
                    if not holds(oracle.goal(goal).when, [still]):
                        self.fresh.add(goal)
                if result.status != "running":
                    after = result.status
                elif not oracle.faults and after not in self.graph:
                    queue.append(after)
                if not oracle.faults:
                    key = len(goals), result.reward
                    own = result.reward - self._step_reward(step)
                    self.graph.add_edge(
                        node, after, key, goals=len(goals), reward=result.reward, own=own
                    )

    def _step_reward(self, step):
        return self.spec.step + sum(weight * step[flag] for weight, flag in self.spec.step_terms)

    def _any_step(self):
        blank = (False,) * len(self.remembered)
        for clock in range(1, LAST_STEP + 3):
            for memory in {
                blank if clock == 1 else None,
                *map(self._memory, self._steps(clock - 1, blank)),
            }:
                yield from self._steps(clock, memory) if memory is not None else ()

    def _nodes(self, scope=()):
        """Every atomic goal, with each copy of a repeated one."""
        named = set()
        for done, flow in self.oracle._arcs(scope):
            named.update(_names(done), _names(flow))
        for goal in self.oracle.goal(scope).goals:
            for name in [one for one in named if one.partition("[")[0] == goal.name] or [goal.name]:
                yield from [(*scope, name)] if goal.when else self._nodes((*scope, name))

    def _never(self):
        steps = list(self._any_step())
        for goal in self.goals:
            for expr in filter(None, (goal.when, goal.avoid, goal.keep)):
                if not any(holds(expr, [step]) for step in steps):
                    yield "never holds"
        for scope in self.goals:
            arcs = (_arcs(_unroll(flow)) for flow in scope.flows)
            left = {
                name.partition("[")[0]
                for done, _ in itertools.chain(*arcs)
                for name in _names(done)
            }
            lists = [scope.end_after, *(goal.after for goal in scope.goals)]
            left.update(name.partition("[")[0] for names in lists for name in names)
            if any(goal.goals and goal.name in left and not _ends(goal) for goal in scope.goals):
                yield "unreachable"
        if not self.achieved.issuperset(self._nodes()):
            yield "unreachable"
        if _ends(self.spec.root) and "succeeded" not in self.graph:
            yield "unreachable"

    def _warnings(self):
        oracle, steps = self.oracle, list(self._any_step())
        for goal in oracle.next_goals(oracle.start()):
            if not all(holds(oracle.goal(goal).when, [step]) for step in steps):
                self.fresh.add(goal)
        if self.achieved - self.fresh:
            yield "already true"
        if not _ends(self.spec.root):
            return
        states = self._states()
        trapped = states.subgraph(set(states) - nx.ancestors(states, "succeeded"))
        for part in nx.strongly_connected_components(trapped):
            if any(goals for *_, goals in trapped.subgraph(part).edges(data="goals")):
                yield "endless loop"

    def _pre_empted(self):
        oracle, steps = self.oracle, list(self._any_step())
        for goals in self.lists:
            rivals = []
            for node in sorted(set(goals), key=lambda node: oracle._find(node)[1]):
                goal = oracle.goal(node)
                chances = [step for step in steps if holds(goal.when, [step])]
                if chances and all(any(holds(one, [step]) for one in rivals) for step in chances):
                    yield node[-1]
                if not goal.avoid and not goal.keep:
                    rivals.append(goal.when)

    def _judge_rewards(self):
        spec, pays = self.spec, [self._step_reward(step) for step in self.steps]

        def least(edge):
            return edge["own"] + min(pays)

        # The linter takes an amount that reads features at its worst.
        amounts = [one for goal in self.goals for one in (goal.reward, goal.step)]
        varying = [one for one in amounts if isinstance(one, tuple)]
        if _best(self.graph, least) is None and not varying:
            self.warnings.add("paying loop")
        self._judge_farming(on_flags=all(one[2][0] == "flag" for one in varying))
        # A loop that time cuts short may still pay more than `end`.
        if _best(self._states() if self.timed else self.graph, least) is None:
            self.allowed.add("paying loop")
        # With `fail` above `end`, the linter leaves `step` out, and the environment may end too.
        inverted = spec.fail > spec.end
        best = _best(self.graph, lambda edge: edge["own" if inverted else "reward"])
        if best is None:  # neither way of ending has a best, so it is true enough that `fail` wins
            self.allowed.update(["paying failure"] * inverted)
            return
        failures = [best.get("failed", -math.inf)]
        if inverted:
            failures += [pay + spec.fail for node, pay in best.items() if isinstance(node, tuple)]
        if max(failures) > best["succeeded"]:
            self.allowed.add("paying failure")
            # Otherwise the linter takes `step` at its least for failure, and its most for success.
            waits = self.timed or self.remembered
            is_plain = min(pays) == max(pays) and (pays[0] == 0 or (pays[0] < 0 and not waits))
            steps = [goal.step for goal in self.goals if goal.step and not varying]
            is_known = not varying and not (steps and (waits or max(steps) > 0))
            if (inverted or is_plain) and is_known and "paying loop" not in self.allowed:
                self.warnings.add("paying failure")

    def _judge_farming(self, on_flags):
        """Steps that achieve nothing. The judge has too few numbers to say what they can pay."""
        edges = self._states().edges(data=True)
        pays = any(a == b and not edge["goals"] and edge["reward"] > 0 for a, b, edge in edges)
        if pays or not on_flags:
            self.allowed.add("farmed step")
        if pays and on_flags and not self.timed and not self.remembered:
            self.warnings.add("farmed step")

    def _states(self):
        """The graph without its clock and memory."""
        return nx.relabel_nodes(self.graph, lambda node: node if isinstance(node, str) else node[0])


def _best(graph, pay):
    """The most that can be earned on the way to each node, or None if a loop gains."""

    def cost(before, _, edges):
        return 0 if before == "start" else -max(map(pay, edges.values()))

    try:
        costs = nx.single_source_bellman_ford_path_length(graph, "start", cost)
    except nx.NetworkXUnbounded:
        return None
    return {node: -cost for node, cost in costs.items()}


def _history(clock, memory):
    return {"clock": clock, "parity": clock % 2} | dict(enumerate(memory))


def _ends(scope):
    return bool(scope.end_after) or any("end" in _names(flow) for flow in scope.flows)


def _every_step(spec):
    """The campaign's predicates see how many coins there are, and how far the nearest is."""
    if not spec.sets:
        return every_step(spec)
    sets = [None, [], *([(gap, 0)] * count for gap in (0, 1, 2) for count in (1, 2, 3, 4))]
    places = [((0, 0), coins) for coins in sets] + [(None, coins) for coins in sets[:6]]
    return [step | {"agent": a, "coins": c} for step in every_step(spec) for a, c in places]


def _names(flow):
    if isinstance(flow, str):
        return {flow}
    items = flow if isinstance(flow, frozenset) else [flow[1]] if flow[0] == "*" else flow[1]
    return {name for item in items for name in _names(item)}
