"""What learners ask of action values, so that a table can stand where a network does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.checkpointable import Arrays, Checkpointable, keyed
from gndsl.mdp.product import Bools, Ints


class Transitions(NamedTuple):
    """Each one's target is `reward + discount * value of the best next choice`."""

    before: Encoded
    choice: Ints
    reward: NDArray[np.float32]
    discount: NDArray[np.float32]
    after: Encoded
    next_mask: Bools
    mask: Bools | None = None
    """The choices that were allowed before. Only advantage learning reads them."""


class ActionValues(Checkpointable, ABC):
    gain = 1.0
    """The gap between two choices' scores, over that between their values."""
    tabular = False
    """Whether it learns from each new transition once, and needs no replay."""

    @abstractmethod
    def scores(self, encoded: Encoded) -> NDArray[np.float32]:
        """[n, choices], rising with the value."""

    @abstractmethod
    def learn(self, transitions: Transitions, batch: int) -> None:
        """One update for each `batch` transitions."""

    @abstractmethod
    def weights(self) -> Arrays:
        """A copy of what a trained agent needs to act."""

    @abstractmethod
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None: ...


class QFunction(Checkpointable):
    """An encoder, and action values over its inputs."""

    saved = keyed("encoder", "q")
    encoder: Encoder
    q: ActionValues

    def weights(self) -> Arrays:
        """A copy of what a trained agent needs to act."""
        return self.q.weights() | self.encoder.state()

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.q.load_weights(weights)
        self.encoder.restore(weights)
