"""What the training loop asks of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from gndsl.checkpointable import Arrays, Checkpointable
from gndsl.mdp.product import Ints, ProductState, Step


class Policy(ABC):
    """Acts in numbered lanes: `begin` an episode, then `act` and `observe` in turn."""

    @abstractmethod
    def begin(self, lanes: Ints, first: ProductState) -> None: ...

    @abstractmethod
    def act(self, lanes: Ints, now: ProductState) -> Ints: ...

    def update(self) -> None:  # noqa: B027
        """Work to do while the world carries out the actions."""

    @abstractmethod
    def observe(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None: ...

    @abstractmethod
    def goal(self, lane: int) -> str | None:
        """The goal that a lane pursues."""

    @abstractmethod
    def weights(self) -> Arrays: ...

    @abstractmethod
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None: ...


class Learner(Policy, Checkpointable):
    """A policy that explores, and learns from what it observes."""

    @abstractmethod
    def success_rates(self) -> dict[str, float]:
        """Each goal's recent success when pursued; NaN until it has been."""
