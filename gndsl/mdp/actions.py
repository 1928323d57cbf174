"""Actions of several dimensions, as one integer and as columns of scores.

Scores and masks have a column for each choice of each dimension, end to end. An action takes one
column of each dimension, and its score is their mean (DecQN; Seyde et al., 2023). So the best
action is each dimension's best. A plain discrete space is the case of one dimension.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.product import Bools, Ints
from gndsl.mdp.sampling import best, pick


def mean_of(scores: NDArray[Any], columns: Ints) -> NDArray[Any]:
    """The score of the action that takes these columns."""
    return np.asarray(np.take_along_axis(scores, columns, axis=-1).mean(axis=-1))


class ActionLayout:
    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes = np.array(sizes)
        self.width, self.factored = int(self._sizes.sum()), len(sizes) > 1
        self.starts = self._sizes.cumsum() - self._sizes
        self._strides = self._sizes.prod() // self._sizes.cumprod()
        choices = np.arange(self._sizes.max())
        self._real = choices < self._sizes[:, None]
        self.padded = self.starts[:, None] + np.minimum(choices, self._sizes[:, None] - 1)
        """[dimensions, most choices]: the columns of each. A short one repeats its last."""

    def columns(self, actions: Ints) -> Ints:
        """[..., dimensions]."""
        if not self.factored:
            return actions[..., None]
        columns: Ints = self.starts + actions[..., None] // self._strides % self._sizes
        return columns

    def flags(self, actions: Ints) -> Bools:
        """[n, width]: the columns that each action takes. A negative one takes none."""
        flags = np.zeros((len(actions), self.width), bool)
        np.put_along_axis(flags, self.columns(actions), actions[:, None] >= 0, 1)
        return flags

    def best_columns(self, scores: NDArray[Any], allowed: Bools) -> Ints:
        """[..., dimensions] from [..., width]."""
        scores = np.where(allowed, scores, -np.inf)
        by_dimension = scores[..., self.padded] if self.factored else scores[..., None, :]
        columns: Ints = self.starts + by_dimension.argmax(axis=-1)
        return columns

    def best(self, scores: NDArray[Any], allowed: Bools) -> Ints:
        if not self.factored:
            return best(scores, allowed)
        return np.asarray((self.best_columns(scores, allowed) - self.starts) @ self._strides)

    def top(self, scores: NDArray[Any], allowed: Bools) -> NDArray[Any]:
        """The best action's score."""
        return mean_of(scores, self.best_columns(scores, allowed))

    def draw(self, rng: np.random.Generator, allowed: Bools) -> Ints:
        """Any allowed action."""
        if not self.factored:
            return pick(rng, allowed)
        weights = (allowed[:, self.padded] & self._real).reshape(-1, self._real.shape[1])
        return np.asarray(pick(rng, weights).reshape(len(allowed), -1) @ self._strides)

    def allows(self, allowed: Bools, actions: Ints) -> Bools:
        return np.asarray(allowed[np.arange(len(actions))[:, None], self.columns(actions)].all(1))
