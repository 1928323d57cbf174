"""Remembers the step rule's results, as one decision tree for each state."""

from array import array

from gndsl_compiler.semantics.rule import Oracle, Outcome, Rule, State

UNKNOWN = 0
CAPACITY = 1 << 16


class Memo:
    """A bounded store of the questions that the rule asked and what it concluded.

    Node `n` asks about predicate `asks[n]` and goes on to `children[2 * n + answer]`. A leaf
    asks -1 and is its own child, and so is `UNKNOWN`, where answers not yet seen lead.
    """

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.asks = array("q", [-1]) * CAPACITY
        self.children = array("q", [UNKNOWN]) * (2 * CAPACITY)
        self.roots: dict[State, int] = {}
        self.full = False
        self._size = 1

    def clear(self) -> None:
        self.roots.clear()
        self.full = False
        self._size = 1

    def learn(self, state: State, holds: Oracle) -> tuple[Outcome, int]:
        """Runs the rule. Also gives the outcome's leaf, or `UNKNOWN` if there was no room."""
        asked: list[tuple[int, bool]] = []

        def record(predicate: int) -> bool:
            asked.append((predicate, bool(holds(predicate))))
            return asked[-1][1]

        outcome = self.rule.step(state, record)
        if self._size + len(asked) >= CAPACITY:
            self.full = True
            return outcome, UNKNOWN
        node = self.roots[state] = self.roots.get(state) or self._grow()
        for predicate, answer in asked:
            self.asks[node] = predicate
            slot = 2 * node + answer
            node = self.children[slot] = self.children[slot] or self._grow()
        self.children[2 * node] = self.children[2 * node + 1] = node
        return outcome, node

    def _grow(self) -> int:
        node = self._size
        self._size += 1
        self.asks[node] = -1
        self.children[2 * node] = self.children[2 * node + 1] = UNKNOWN
        return node
