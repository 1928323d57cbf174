"""Action values in a table, for worlds with few states."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.features.encoder import Encoded
from gndsl.agents.values.base import ActionValues, Transitions
from gndsl.checkpointable import Arrays
from gndsl.mdp.product import Bools, Floats, Ints

_WORK = 40_000  # transitions swept after one step, at most
_MOST_SWEEPS = 12
_CLOSING_SWEEPS = 1000
_SETTLED = 1e-7


class TableQ(ActionValues):
    """Optimistic value iteration on a counted model, as in R-max (Brafman and Tennenholtz, 2002).

    A row of inputs is a key. Each distinct transition is kept once, with its count, and all are
    swept after every step. An untried choice has the value `optimism`, which draws the learner to
    it, and `pseudo_count` is how many real tries that weighs. Each choice remembers about its
    last `memory` tries. `weights` gives the values without any optimism.
    """

    tabular = True

    def __init__(
        self,
        example: Encoded,
        choices: int,
        memory: float,
        optimism: float = 0,
        pseudo_count: float = 0,
    ) -> None:
        self._width, self._choices = example.inputs.shape[1], choices
        self._memory, self._optimism, self._pseudo_count = (
            memory,
            optimism,
            max(pseudo_count, 1e-12),
        )
        self._index(np.zeros((0, self._width), np.float32), np.zeros((3, 0), np.intp))
        # Column 0 stands for every state that was never seen.
        self._values = np.full((choices, 1), float(optimism))
        self._allowed = np.ones((choices, 1), bool)
        self._sums = np.zeros((3, 0))  # of each transition's tries, rewards and discounts
        self._inherited = np.zeros((choices, 0))

    def inherit(self, keys: NDArray[np.float32], values: Floats) -> None:
        """Start with another table's values. Each stands until its choice has been tried here."""
        unseen = np.full((self._choices, 1), self._optimism)
        self.load_weights({"keys": keys, "values": np.hstack([unseen, values])})
        self._inherited = values.copy()

    def _index(self, keys: NDArray[np.float32], arcs: Ints) -> None:
        self._columns = {key.tobytes(): column for column, key in enumerate(keys, 1)}
        self._arcs = arcs  # [3, transitions]: from, choice, to
        self._places = {tuple(arc): place for place, arc in enumerate(arcs.T.tolist())}

    def _keys(self, encoded: Encoded) -> list[bytes]:
        keys: list[bytes] = encoded.inputs.view(f"V{4 * self._width}").ravel().tolist()
        return keys

    def scores(self, encoded: Encoded) -> NDArray[np.float32]:
        columns = [self._columns.get(key, 0) for key in self._keys(encoded)]
        return self._values.take(columns, axis=1).T.astype(np.float32)

    def learn(self, transitions: Transitions, batch: int) -> None:
        columns, places = self._columns, self._places
        before, after = (
            [columns.setdefault(key, len(columns) + 1) for key in self._keys(encoded)]
            for encoded in (transitions.before, transitions.after)
        )
        if new := len(columns) + 1 - self._values.shape[1]:
            self._values = np.hstack([self._values, np.full((self._choices, new), self._optimism)])
            self._allowed = np.hstack([self._allowed, np.ones((self._choices, new), bool)])
        self._allowed[:, after] = transitions.next_mask.T | ~transitions.next_mask.any(axis=1)

        arcs = list(zip(before, transitions.choice.tolist(), after, strict=True))
        if fresh := [arc for arc in dict.fromkeys(arcs) if arc not in places]:
            places.update({arc: place for place, arc in enumerate(fresh, len(places))})
            self._arcs = np.hstack([self._arcs, np.array(fresh, np.intp).T])
            self._sums = np.hstack([self._sums, np.zeros((3, len(fresh)))])
        at = np.array([places[arc] for arc in arcs])
        for sums, more in zip(
            self._sums, (None, transitions.reward, transitions.discount), strict=True
        ):
            sums += np.bincount(at, more, len(sums))

        cells, tries = self._tries()
        if tries.max() > 1.1 * self._memory:
            self._sums *= np.minimum(1, self._memory / tries.ravel()[cells])
        sweeps = min(max(_WORK // len(places), 1), _MOST_SWEEPS)
        self._values = self._sweep(sweeps, self._allowed, self._optimism, self._pseudo_count)

    def _tries(self) -> tuple[Ints, Floats]:
        """Each transition's place in the flattened values, and how often each value was tried."""
        cells = self._arcs[1] * self._values.shape[1] + self._arcs[0]
        tries: Any = np.bincount(cells, self._sums[0], self._values.size)
        return cells, tries.reshape(self._values.shape)

    def _sweep(self, sweeps: int, allowed: Bools, optimism: float, pseudo_count: float) -> Floats:
        """Set every value to the mean of its targets, again and again."""
        values, size = self._values, self._values.size
        cells, tries = self._tries()
        weight = tries.ravel() + pseudo_count
        priors: Any = optimism
        if self._inherited.size:
            priors = np.full(values.shape, float(optimism))
            priors[:, 1 : 1 + self._inherited.shape[1]] = self._inherited
            priors = priors.ravel()
        paid = (np.bincount(cells, self._sums[1], size) + pseudo_count * priors) / weight
        carried, barred = self._sums[2] / weight[cells], np.where(allowed, 0, -np.inf)
        for _ in range(sweeps):
            future = (values + barred).max(axis=0).take(self._arcs[2])
            old = values
            values = (paid + np.bincount(cells, carried * future, size)).reshape(old.shape)
            if np.abs(values - old).max() < _SETTLED:
                break
        return values

    def _key_rows(self) -> NDArray[np.float32]:
        return np.frombuffer(b"".join(self._columns), np.float32).reshape(-1, self._width).copy()

    def weights(self) -> Arrays:
        tried = self._tries()[1] > 0
        tried[:, 1 : 1 + self._inherited.shape[1]] = True
        usable = tried & self._allowed
        values = self._sweep(_CLOSING_SWEEPS, usable | ~usable.any(axis=0), 0, 1e-12)
        # An untried choice comes just after the worst tried one.
        last = np.where(tried, values, values.max(axis=0)).min(axis=0) - 1e-3
        return {"keys": self._key_rows(), "values": np.where(tried, values, last)}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        keys, values = weights["keys"], weights["values"]
        if keys.shape[1:] != (self._width,) or values.shape != (self._choices, len(keys) + 1):
            raise ValueError(f"the table has the shapes {keys.shape} and {values.shape}")
        self._index(keys, np.zeros((3, 0), np.intp))
        self._values, self._allowed = values.copy(), np.ones(values.shape, bool)
        self._sums = np.zeros((3, 0))

    def state(self) -> Arrays:
        names = ("values", "allowed", "arcs", "sums", "inherited")
        return {"keys": self._key_rows()} | {n: getattr(self, f"_{n}").copy() for n in names}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self.load_weights(state)
        self._index(state["keys"], state["arcs"].copy())
        self._allowed, self._sums = state["allowed"].copy(), state["sums"].copy()
        self._inherited = state["inherited"].copy()
