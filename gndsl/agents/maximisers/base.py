"""What an actor asks of a policy that may stand in for its skills."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from gndsl.agents.base import Scores
from gndsl.checkpointable import Arrays
from gndsl.mdp.product import Ints, ProductState


class Maximiser(ABC):
    name: str
    """The prefix of its weights."""
    behaviours: tuple[str, ...]
    """The ways in which it can act."""
    dithers = True
    """Whether it needs random actions to explore."""

    @abstractmethod
    def scores(self, ways: Ints, now: ProductState, steps_left: Ints) -> Scores:
        """`ways` index `behaviours`. A row of NaN leaves that choice to the skills."""

    @abstractmethod
    def weights(self) -> Arrays:
        """Empty while it has nothing to offer."""

    @abstractmethod
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None: ...
