"""Cuts a deterministic Büchi automaton down to what an episode can observe.

A prefix is good if every way of going on is accepted, and bad if none is (Kupferman and Vardi,
2001). A monitor ends an episode on the shortest such prefix (Bauer, Leucker and Schallhart, 2011).
"""

import operator
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypeVar

import networkx as nx

from gndsl_compiler.formats.monitors.alphabet import Alphabet
from gndsl_compiler.semantics.symbolic_logic import Guard
from gndsl_compiler.targets.minimise import Edge, equivalence_classes

# For each state, its edges. An edge's output says whether it accepts, and state 0 is the first.
# A word that finds no edge is rejected.
Edges = Sequence[Sequence[Edge]]
# Where a move that ends the episode with success leads.
SUCCESS = -1

_State = TypeVar("_State", bound=Hashable)


class Move(NamedTuple):
    guard: Guard
    to: int
    pays: bool


@dataclass(frozen=True)
class Monitor:
    """A minimal machine that starts in state 0. Each state has moves, and a guard for failing."""

    moves: Sequence[Sequence[Move]]
    fails: Sequence[Guard]

    @property
    def hopeless(self) -> bool:
        return not self.moves[0]

    @property
    def can_wait(self) -> bool:
        """Whether some first step leaves it as it was."""
        return any(move.to == 0 for move in self.moves[0])

    def can_fail(self, given: Guard) -> bool:
        return any((fails & given).satisfiable() for fails in self.fails)

    def done_at_once(self, given: Guard) -> bool:
        return any(move.to == SUCCESS and given.imp(move.guard).valid() for move in self.moves[0])


def explore(
    alphabet: Alphabet,
    start: _State,
    moves: Callable[[_State], Iterable[tuple[Guard, bool, _State]]],
) -> tuple[list[_State], Edges]:
    """The states that `moves` reaches, nearest first, and their edges."""
    states, numbers = [start], {start: 0}
    edges: list[list[Edge]] = []
    for state in states:
        edges.append([])
        for guard, accepts, after in moves(state):
            if numbers.setdefault(after, len(states)) == len(states):
                states.append(after)
            edges[-1].append(Edge(guard, accepts, numbers[after]))
        alphabet.spend(5 + 3 * len(edges[-1]))
    return states, edges


def graph(edges: Edges, keep: Callable[[Edge], object] = bool) -> "nx.DiGraph[int]":
    found: nx.DiGraph[int] = nx.DiGraph()
    found.add_nodes_from(range(len(edges)))
    found.add_edges_from((u, edge.to) for u, own in enumerate(edges) for edge in own if keep(edge))
    return found


def components(arcs: "nx.DiGraph[int]") -> dict[int, int]:
    """A number for each state, shared by those that can reach one another."""
    parts = nx.strongly_connected_components(arcs)
    return {state: number for number, part in enumerate(parts) for state in part}


def reaching(arcs: "nx.DiGraph[int]", targets: Iterable[int]) -> set[int]:
    """The targets, and the states from which one can be reached."""
    layers = nx.bfs_layers(arcs.reverse(copy=False), list(set(targets)))
    return {state for layer in layers for state in layer}


def on_cycles(edges: Edges, accepting: bool) -> set[int]:
    """A state of each cycle that has an accepting edge, or of each that has none."""
    part = components(graph(edges, lambda edge: accepting or not edge.output))
    return {
        state
        for state, own in enumerate(edges)
        if any(edge.output == accepting and part[edge.to] == part[state] for edge in own)
    }


def live(edges: Edges) -> set[int]:
    """The states from which some word is accepted."""
    return reaching(graph(edges), on_cycles(edges, accepting=True))


def universal(edges: Edges) -> set[int]:
    """The states from which every word is accepted."""
    partial = [
        state
        for state, own in enumerate(edges)
        if not own or not reduce(operator.or_, (edge.guard for edge in own)).valid()
    ]
    rejecting = reaching(graph(edges), [*partial, *on_cycles(edges, accepting=False)])
    return set(range(len(edges))) - rejecting


def monitor(alphabet: Alphabet, edges: Edges, done: Collection[int], pays: bool = False) -> Monitor:
    """Fails where no word is accepted, and otherwise succeeds on entering a state in `done`.

    If it `pays`, it does so on each accepting edge.
    """
    alive, success = live(edges), len(edges)
    cut = [
        [
            Edge(guard, pays and accepts, success if to in done else to)
            for guard, accepts, to in own
            if to in alive
        ]
        for own in edges
    ]
    classes = equivalence_classes([False] * success + [True], [*cut, []])
    numbers, kept = {classes[success]: SUCCESS, classes[0]: 0}, [0]
    moves, fails = [], []
    for state in kept:
        guards: dict[tuple[int, bool], Guard] = {}
        for guard, paid, to in cut[state]:
            if numbers.setdefault(classes[to], len(kept)) == len(kept):
                kept.append(to)
            key = numbers[classes[to]], bool(paid)
            guards[key] = guards[key] | guard if key in guards else guard
        moves.append([Move(guard, *key) for key, guard in guards.items()])
        fails.append(~reduce(operator.or_, guards.values(), alphabet.logic.false))
    return Monitor(moves, fails)
