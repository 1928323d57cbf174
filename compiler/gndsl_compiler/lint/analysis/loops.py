"""Loops and returns among the moves of a record, as path problems for networkx.

An endless loop is a strongly connected component that cannot reach `end`. With each move's pay as
a negative length, a paying loop is a negative cycle, and the best return is a shortest path
(Bellman and Ford). `Key reward 0.5 -> Dropped -> Key` has a cycle of length -0.5.

networkx is imported only where there is something to find, since that takes longer than a lint.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from gndsl_compiler.lint.analysis.pay import TOLERANCE, achieving
from gndsl_compiler.lint.analysis.record import Move, Record, Trail
from gndsl_compiler.semantics.rule import Outcome, State

if TYPE_CHECKING:
    import networkx as nx

Price = Callable[[Outcome], float]

_LAPS_COMPARED = 30
_LARGEST_PAY = 1e290


class Loop(NamedTuple):
    """`blamed` is the goal that pays most, if the loop pays."""

    way_in: Trail
    lap: list[Move]
    blamed: int | None = None

    @property
    def goals(self) -> list[int]:
        return [goal for move in self.lap for goal in move.outcome.achieved]

    @property
    def length(self) -> int:
        return self.way_in.length + len(self.goals)

    def pay(self, price: Price) -> float:
        return sum(price(move.outcome) for move in self.lap)


class Return(NamedTuple):
    value: float
    steps: float
    trail: Trail


def _graph(moves: Iterable[Move], weight: Callable[[Move], int]) -> "nx.DiGraph[State]":
    """The states, and between each two the lightest move."""
    import networkx as nx

    lightest: dict[tuple[State, State], tuple[int, Move]] = {}
    for move in moves:
        ends, own = (move.state, move.outcome.state), weight(move)
        if ends not in lightest or own < lightest[ends][0]:
            lightest[ends] = own, move
    graph: nx.DiGraph[State] = nx.DiGraph()
    for ends, (own, move) in lightest.items():
        graph.add_edge(*ends, weight=own, capacity=1, move=move)
    return graph


def _goal_count(move: Move) -> int:
    return len(move.outcome.achieved)


def _loss_graph(moves: Iterable[Move], gain: Callable[[Move], float]) -> "nx.DiGraph[State]":
    """Whole units of `TOLERANCE`. Each move and goal adds a trifle, which outweighs rounding."""

    def loss(move: Move) -> int:
        pay = max(-_LARGEST_PAY, min(gain(move), _LARGEST_PAY))
        return round(-pay / TOLERANCE) + 1 + 2 * _goal_count(move)

    return _graph((move for move in moves if gain(move) > -math.inf), loss)


def _along(graph: "nx.DiGraph[State]", states: Iterable[State]) -> list[Move]:
    return [graph.edges[ends]["move"] for ends in pairwise(states)]


def _cyclic_parts(moves: list[Move]) -> Collection[list[Move]]:
    """The moves within each strongly connected component, nearest first."""
    import networkx as nx

    parts = enumerate(nx.strongly_connected_components(_graph(moves, _goal_count)))
    part = {state: index for index, states in parts for state in states}
    inner: dict[int, list[Move]] = {}
    for move in sorted(moves, key=lambda move: move.trail.length):
        if part[move.state] == part[move.outcome.state]:
            inner.setdefault(part[move.state], []).append(move)
    return inner.values()


def endless_loops(record: Record, hopeless: Collection[State]) -> Iterator[Loop]:
    """A shortest loop in each part of `hopeless` that achieves goals of its own."""
    moves = [m for m in record.all_moves() if m.state in hopeless and m.outcome.state in hopeless]
    told: set[int] = set()
    for group in _cyclic_parts(moves) if any(map(_goal_count, moves)) else ():
        goals = {goal for move in group for goal in move.outcome.achieved}
        if goals and told.isdisjoint(goals):
            yield min(_laps(record, group, _goal_count), key=lambda loop: loop.length)
        told |= goals


def paying_loops(record: Record, price: Price) -> Iterator[Loop]:
    """Loops whose every lap gains something, even without the rewards of those before."""
    moves = [move for move in record.all_moves() if move.outcome.state.status == "running"]
    gains = [move for move in moves if price(move.outcome) > TOLERANCE]
    waits = [one for one in gains if one.outcome.state == one.state and not one.outcome.achieved]
    if waits:
        most = max(waits, key=lambda one: (price(one.outcome) * one.until, -one.trail.length))
        yield _entered(record, [most])
        if most.until == math.inf:
            return  # any loop that goes on beside it may pay too, for no fault of its own
        moves = [one for one in moves if one.outcome.achieved or one.outcome.state != one.state]
    if not gains or not record.shape.has_loop:
        return
    moves = [move for group in _cyclic_parts(moves) for move in group]
    goals, blamed = record.shape.plan.goals, dict[int, float]()
    told: list[set[int]] = []

    def mended(outcome: Outcome) -> float:
        return price(outcome) - sum(blamed.get(goal, 0.0) for goal in outcome.achieved)

    while loop := _gaining_loop(record, moves, mended):
        rewards = {goal: achieving(goals[goal])[0] - blamed.get(goal, 0.0) for goal in loop.goals}
        best = max(rewards, key=rewards.__getitem__, default=None)
        if set(rewards) not in told:
            told.append(set(rewards))
            yield loop._replace(blamed=best)
        if best is None:
            return
        if rewards[best] > 0:
            blamed |= {goal: reward for goal, reward in rewards.items() if reward > 0}
        else:  # a composite or a `step` pays
            moves = [move for move in moves if best not in move.outcome.achieved]


def _gaining_loop(record: Record, moves: list[Move], price: Price) -> Loop | None:
    if not any(price(move.outcome) > 0 for move in moves):
        return None
    import networkx as nx

    graph = _loss_graph(moves, lambda move: price(move.outcome))
    if not nx.negative_edge_cycle(graph):
        return None
    found = [
        one
        for one in _laps(record, moves, lambda m: price(m.outcome) > 0)
        if one.pay(price) > TOLERANCE
    ]
    if not found:
        # `find_negative_cycle` can fail to trace its cycle. A cheapest circulation is made of them.
        flow = nx.min_cost_flow(graph)
        used = graph.edge_subgraph((a, b) for a, b in graph.edges if flow[a][b])
        lap = [graph.edges[ends]["move"] for ends in nx.find_cycle(used, list(used))]
        found = [_entered(record, lap)]
    return min(found, key=lambda loop: loop.length)


def _laps(record: Record, moves: list[Move], wanted: Callable[[Move], object]) -> Iterator[Loop]:
    """For the first few wanted moves, the loop through each that achieves the fewest goals."""
    import networkx as nx

    graph = _graph(moves, _goal_count)
    for first in list(filter(wanted, moves))[:_LAPS_COMPARED]:
        try:
            back = nx.dijkstra_path(graph, first.outcome.state, first.state)
        except nx.NetworkXNoPath:
            continue
        yield _entered(record, [first, *_along(graph, back)])


def _entered(record: Record, lap: list[Move]) -> Loop:
    at = min(range(len(lap)), key=lambda index: record.reached[lap[index].state].length)
    return Loop(record.reached[lap[at].state], lap[at:] + lap[:at])


def leading_to(record: Record, states: Iterable[State]) -> set[State]:
    """These states, and each from which some moves lead to one of them."""
    import networkx as nx

    back = _graph(record.all_moves(), _goal_count).reverse(copy=False)
    layers = nx.bfs_layers(back, [state for state in states if state in back])
    return {state for layer in layers for state in layer}


def best_returns(
    record: Record,
    price: Price,
    wait: Callable[[State], float] = lambda _: 0.0,
    pace: int = 1,
) -> dict[State, Return] | None:
    """The most that an episode can have earned in each state, or None if a loop gains.

    `wait` is what a step pays that passes before a move. A move may have to wait for its time to
    come, and one that achieves goals takes `pace` steps for each, as far as a deadline allows.
    """
    import networkx as nx

    def cost_of(move: Move, waited: float) -> float:
        return price(move.outcome) + (waited * wait(move.state) if waited else 0)

    def pause(move: Move) -> int:
        return (pace - 1) * _goal_count(move)

    def after(move: Move) -> Return:
        value, steps, trail = best[move.state]
        waited = max(0, move.since - steps - 1, min(pause(move), move.until - steps - 1))
        value += cost_of(move, waited)
        return Return(value, steps + waited + 1, trail.then(move.outcome.achieved))

    start = record.shape.rule.start
    graph = _loss_graph(record.all_moves(), lambda move: cost_of(move, pause(move)))
    graph.add_node(start)
    try:
        before, _ = nx.bellman_ford_predecessor_and_distance(graph, start)
    except nx.NetworkXUnbounded:
        return None
    best = {start: Return(0.0, 0, Trail())}
    tree = nx.DiGraph((earlier[0], state) for state, earlier in before.items() if earlier)
    for ends in nx.bfs_edges(tree, start) if tree else ():
        best[ends[1]] = after(graph.edges[ends]["move"])
    # The shortest paths know nothing of the clock, so each way to end is priced by itself.
    for move in record.all_moves():
        if move.state in best and (end := move.outcome.state) in best and end.status != "running":
            best[end] = max(best[end], after(move), key=lambda one: (one.value, -one.trail.length))
    return best
