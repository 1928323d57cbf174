"""The hooks by which a wrapper changes a scoring policy's actions."""

from abc import ABC, abstractmethod

from gndsl.agents.base import Scores, ScoringPolicy
from gndsl.mdp.product import Floats, Ints, ProductState


class Wrapper(ABC):
    """It has a memory of each lane, and no weights. Each hook is called once a step."""

    @abstractmethod
    def forget(self, lanes: Ints) -> None:
        """These lanes have begun or made progress, so where they have been no longer matters."""

    def redirect(self, policy: ScoringPolicy, lanes: Ints, now: ProductState) -> Floats | None:
        """[n, 2]: where each lane goes in place of its target, or NaN."""
        return None

    def adjust(
        self, policy: ScoringPolicy, lanes: Ints, now: ProductState, scores: Scores
    ) -> Scores:
        return scores

    def chose(self, actions: Ints) -> None:  # noqa: B027
        """These actions are taken, in the lanes that `adjust` was last given."""
