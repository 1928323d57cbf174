"""How labels were seen to change, as STRIPS operators.

An operator's precondition is what held every time that it was seen (Stern and Juba, 2017). So a
few observations describe all the combinations of flags that have nothing to do with one another.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.skills.vocabulary import Vocabulary
from gndsl.checkpointable import Arrays, Checkpointable
from gndsl.mdp.literals import as_flags, as_sets, members, union
from gndsl.mdp.product import Bools

MOST_EFFECTS, MOST_STARTS = 4096, 32
USUALLY, SELDOM = 0.9, 0.1
_TIMES, _ENDED, _PROMPT, _FIRSTS, _HELD = range(5)
"""The columns of a tally. From `_HELD` on, it counts how often each literal held before: on all
occasions, and then on the first of an episode."""


class Operator(NamedTuple):
    adds: int
    deletes: int
    needs: int
    usually_needs: int
    """Those of the lasting literals that nearly always held before it first came in an episode.
    A door that was once unlocked opens with no key."""
    ends: bool
    """Whether the environment nearly always terminates with it."""
    prompt: bool
    """Whether it can come on the very step after another change. A lasting one does so only by
    luck, where two things lie side by side."""


class Effects(Checkpointable):
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._numbers: dict[int, int] = {}  # by the literals that became true
        self._tallies = np.zeros((0, _HELD + 2 * vocabulary.size), np.int64)
        self.starts: list[int] = []
        """Some of the labels with which episodes began."""
        self.held = self.made = 0
        """The literals that were ever true, and those that ever became so."""

    def begin(self, labels: Bools) -> None:
        for label in as_sets(labels):
            self.held |= label
            if len(self.starts) < MOST_STARTS and label not in self.starts:
                self.starts.append(label)

    def count(self, before: Bools, after: Bools, ended: Bools, prompt: Bools, first: Bools) -> None:
        """Takes in steps on which the label changed. A `first` one made a literal true for the
        first time in its episode."""
        changes, numbers = as_sets(after & ~before), self._numbers
        for change in changes:
            if change not in numbers and (len(numbers) < MOST_EFFECTS or change & ~self.made):
                numbers[change] = len(numbers)
                self.made, self.held = self.made | change, self.held | change
        if len(numbers) > len(self._tallies):
            self._tallies = np.pad(self._tallies, ((0, len(numbers) - len(self._tallies)), (0, 0)))
        rows = np.array([numbers.get(change, -1) for change in changes], np.intp)
        tallies = np.column_stack(
            [np.ones(len(rows), np.int64), ended, prompt, first, before, before & first[:, None]]
        )
        np.add.at(self._tallies, rows[rows >= 0], tallies[rows >= 0])

    def lasting(self) -> int:
        """The atoms that stay as they are when the agent moves on: those that were only ever
        changed one way, and those that are worked at a position."""
        vocabulary = self._vocabulary
        one_way = self.made & ~vocabulary.opposite(self.made)
        return vocabulary.both_ways(one_way) | vocabulary.worked

    def operators(self, relevant: int = -1) -> list[Operator]:
        """As they look if only the `relevant` literals are seen. The simplest come first."""
        groups: dict[int, list[int]] = {}
        for change, number in self._numbers.items():
            if change & relevant:
                groups.setdefault(change & relevant, []).append(number)
        if not groups:
            return []
        tallies = np.array([self._tallies[numbers].sum(axis=0) for numbers in groups.values()])
        times, lasting = tallies[:, _TIMES], self.lasting()
        shares = tallies / times[:, None]
        always = as_sets(shares[:, _HELD : _HELD + self._vocabulary.size] >= 1)
        usually = self._usually(tallies)
        commonest = (as_flags([*groups], self._vocabulary.size) * times[:, None]).max(axis=0)
        found = []
        for index, adds in enumerate(groups):
            rare = all(times[index] < SELDOM * commonest[one] for one in members(adds))
            if not (rare and (adds & lasting).bit_count() > 1):  # no plan should count on luck
                found.append(
                    Operator(
                        adds,
                        self._vocabulary.opposite(adds),
                        always[index] & relevant,
                        usually[index] & relevant & lasting,
                        bool(shares[index, _ENDED] >= USUALLY),
                        bool(shares[index, _PROMPT] >= SELDOM) and not adds & lasting,
                    )
                )
        return sorted(found, key=lambda one: (one.adds.bit_count(), one.adds))

    def _usually(self, tallies: NDArray[np.int64]) -> list[int]:
        least = USUALLY * np.maximum(tallies[:, [_FIRSTS]], 1)
        return as_sets(tallies[:, _HELD + self._vocabulary.size :] >= least)

    def bearing_on(self, literals: int) -> int:
        """These atoms, and the lasting ones that it usually takes to change them."""
        relevant, lasting = self._vocabulary.both_ways(literals), self.lasting()
        changes = as_flags([*self._numbers], self._vocabulary.size)
        usually = self._usually(changes.T.astype(np.int64) @ self._tallies)
        start = self.starts[0] if self.starts else 0
        while True:
            needed = union(usually[one] for one in members(relevant)) & lasting & self.made & ~start
            if not needed & ~relevant:
                return relevant
            relevant |= self._vocabulary.both_ways(needed)

    def state(self) -> Arrays:
        sets = {"changes": [*self._numbers], "starts": self.starts, "held": [self.held]}
        flags = {name: as_flags(one, self._vocabulary.size) for name, one in sets.items()}
        return flags | {"tallies": self._tallies.copy()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        changes, self.starts = as_sets(state["changes"]), as_sets(state["starts"])
        self._numbers = {change: number for number, change in enumerate(changes)}
        self._tallies = state["tallies"].reshape(len(changes), self._tallies.shape[1]).copy()
        (self.held,), self.made = as_sets(state["held"]), union(changes)
