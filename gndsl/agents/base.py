"""What the training loop asks of an agent, and what an agent asks of its scoring policy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.checkpointable import Arrays, Checkpointable
from gndsl.mdp.product import Bools, Floats, Ints, ProductState, Step

Scores = NDArray[np.float32]  # [n, actions], rising with the value

BEHAVIOUR = "behaviour"
"""The entry of the weights that says in which way to act."""
WRAPPED, BARE = "wrapped", "bare"


class Trust(IntEnum):
    """How far a behaviour is believed over a few validation episodes."""

    NONE = 0
    EXACT = 1
    """It is the best plan for all that training saw. Only a clearly higher return beats it, or
    the very same returns in fewer steps."""
    WARY = 2
    """It also knows of risks, which a quicker rival may have passed by luck."""


class Policy(ABC):
    """Acts in numbered lanes: `begin` an episode, then `act` and `observe` in turn."""

    @abstractmethod
    def begin(self, lanes: Ints, first: ProductState, limits: Ints) -> None:
        """`limits` has the most steps that each episode may take."""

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

    @abstractmethod
    def contenders(self) -> dict[str, Trust]:
        """The behaviours that validation should compare, the present one first."""

    @abstractmethod
    def review(self, winner: str, outclassed: set[str]) -> None:
        """Take in validation's verdict. The `outclassed` earned clearly less."""


class Attempts(NamedTuple):
    """What a step did to the attempts under way. Each lasts until progress, or a time limit."""

    progressed: Bools  # [n]
    over: Ints  # [k] the rows whose attempt ended
    options: Ints  # [k] what each pursued
    steps: Ints  # [k] how long each took


class ScoringPolicy(ABC):
    """Gives each action a score. An `Actor` turns scores into actions."""

    step_cost = 0.0
    """About how much of an action's score one wasted step takes."""

    @property
    def can_roam(self) -> bool:
        """Whether `scores` heeds `points`."""
        return False

    @abstractmethod
    def begin(self, lanes: Ints, first: ProductState) -> None: ...

    @abstractmethod
    def decide(self, lanes: Ints, now: ProductState) -> None:
        """Settle what each lane pursues. It comes before `scores`."""

    @abstractmethod
    def scores(self, lanes: Ints, now: ProductState, points: Floats | None = None) -> Scores:
        """`points` is [n, 2]: places to go to instead of the goal, or NaN."""

    @abstractmethod
    def observe(self, lanes: Ints, before: ProductState, step: Step) -> Attempts: ...

    def chose(self, lanes: Ints, actions: Ints) -> None:  # noqa: B027
        """These actions were taken. It comes before `observe`."""

    def options(self, lanes: Ints) -> Ints:
        """What each lane pursues."""
        return np.zeros_like(lanes)

    def hurried(self, lanes: Ints) -> Bools | bool:
        """Whether each lane has a goal to get to, rather than an event to wait for."""
        return True

    def targets(self, lanes: Ints, rows: Floats) -> Floats:
        """[n, 2]: where each lane's goal lies; NaN if nowhere."""
        return np.full((len(lanes), 2), np.nan)

    @abstractmethod
    def goal(self, lane: int) -> str | None: ...

    @abstractmethod
    def weights(self) -> Arrays: ...

    @abstractmethod
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None: ...


def progressed(before: ProductState, step: Step) -> Bools:
    """Whether the net moved."""
    moved: Bools = (step.after.progress != before.progress) | step.achieved.any(axis=1)
    return moved
