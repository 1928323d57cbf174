"""Says which moves of a monitor are progress, so that an agent pursues those and no others."""

from collections.abc import Sequence
from functools import cache

import networkx as nx

from gndsl_compiler.formats.monitors.alphabet import NODES_A_UNIT, Alphabet
from gndsl_compiler.formats.monitors.monitor import SUCCESS, Monitor, Move
from gndsl_compiler.semantics.symbolic_logic import Guard

# The work of comparing one monitor's states. Past it, a move not known as a setback is a goal.
_MAX_COMPARISONS = 200_000
# A step costs this much beside the propositions that it needs.
_STEP = 1 / 1024


class Progress:
    """Compares the states of one monitor."""

    def __init__(self, alphabet: Alphabet, monitor: Monitor) -> None:
        self._alphabet, self._monitor = alphabet, monitor
        self._known: dict[tuple[int, int], bool] = {}
        self._comparisons = 0
        self._sizes = [
            sum(1 + move.guard.node_count() // NODES_A_UNIT for move in moves)
            for moves in monitor.moves
        ]
        self.effort = cache(self._effort)
        backwards: nx.MultiDiGraph[int] = nx.MultiDiGraph()
        backwards.add_node(SUCCESS)
        for state, moves in enumerate(monitor.moves):
            for move in moves:
                cost = self.effort(move.guard) + _STEP
                backwards.add_edge(SUCCESS if move.pays else move.to, state, weight=cost)
        self._distances = nx.single_source_dijkstra_path_length(backwards, SUCCESS)

    def _effort(self, guard: Guard) -> float:
        """The fewest propositions that must be true for the guard to hold."""
        logic = self._alphabet.logic
        fewest = {logic.true: 0.0, logic.false: float("inf")}
        for node, (_, high, low) in logic.nodes(guard).items():
            fewest[node] = min(fewest[low], fewest[high] + 1)
        self._alphabet.spend(len(fewest))
        return fewest[guard]

    def distance(self, move: Move) -> float:
        """The least effort that succeeds, or finishes a round, after this move."""
        return 0 if move.pays else self._distances.get(move.to, float("inf"))

    def is_setback(self, state: int, move: Move) -> bool:
        return not move.pays and self._no_better(move.to, state)

    def is_shortcut(self, move: Move, goals: Sequence[tuple[Move, Guard]]) -> bool:
        """Whether the move is a coincidence: each of its steps also meets a less demanding goal.

        `goals` has the moves that are pursued, each with the condition that an agent sees.
        """
        left = move.guard
        for plain, condition in goals:
            both = move._replace(guard=left & condition)
            if (
                both.guard.satisfiable()
                and self.effort(plain.guard) < self.effort(both.guard)
                and self._loses_nothing(both, plain)
            ):
                left &= ~condition
        return not left.satisfiable()

    def _loses_nothing(self, move: Move, plain: Move) -> bool:
        """Whether taking `plain`, and then the move's step again, does as well as the move."""
        if plain.pays or plain.to == SUCCESS:
            return False
        if not move.pays and self._no_better(move.to, plain.to):
            return True
        after = self._monitor.moves[plain.to]
        self._alphabet.spend(len(after) // 4)
        return not (move.guard & self._monitor.fails[plain.to]).satisfiable() and all(
            one.pays or (not move.pays and self._no_better(move.to, one.to))
            for one in after
            if (one.guard & move.guard).satisfiable()
        )

    def _no_better(self, one: int, other: int) -> bool:
        """Whether no word succeeds or pays sooner from `one`, or fails later: a simulation."""
        if (one, other) not in self._known:
            pairs = self._simulation(one, other)
            self._known |= dict.fromkeys(pairs, True) if pairs else {(one, other): False}
        return self._known[one, other]

    def _simulation(self, one: int, other: int) -> set[tuple[int, int]] | None:
        """The pairs of states that the same words reach, unless one has the first ahead."""
        moves, fails = self._monitor.moves, self._monitor.fails
        pairs, waiting = {(one, other)}, [(one, other)]
        for behind, ahead in waiting:
            if ahead in (behind, SUCCESS) or self._known.get((behind, ahead)):
                continue
            if behind == SUCCESS or (behind, ahead) in self._known:
                return None
            self._comparisons += self._sizes[behind] * self._sizes[ahead]
            if self._comparisons > _MAX_COMPARISONS or not fails[ahead].imp(fails[behind]).valid():
                return None
            for mine in moves[behind]:
                for theirs in moves[ahead]:
                    if theirs.pays or not (mine.guard & theirs.guard).satisfiable():
                        continue
                    if mine.pays or mine.to == SUCCESS != theirs.to:
                        return None
                    if (mine.to, theirs.to) not in pairs:
                        pairs.add((mine.to, theirs.to))
                        waiting.append((mine.to, theirs.to))
        return pairs
