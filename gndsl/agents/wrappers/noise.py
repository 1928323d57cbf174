"""A little randomness, for an agent that cannot tell that it has been here before."""

import numpy as np

from gndsl.agents.base import Scores, ScoringPolicy
from gndsl.agents.wrappers.base import Wrapper
from gndsl.mdp.product import Ints, ProductState

SCALE = 0.05
PERIOD = 1021


class GumbelNoise(Wrapper):
    """Boltzmann action choice (the Gumbel-max trick). The draws follow the steps since the last
    progress, so an episode is the same in any lane.
    """

    def __init__(self, lanes: int, columns: int) -> None:
        self._noise = SCALE * np.random.default_rng(0).gumbel(size=(PERIOD, columns)).astype("f4")
        self._steps = np.zeros(lanes, np.intp)

    def forget(self, lanes: Ints) -> None:
        self._steps[lanes] = 0

    def adjust(
        self, policy: ScoringPolicy, lanes: Ints, now: ProductState, scores: Scores
    ) -> Scores:
        self._steps[lanes] += 1
        noisy: Scores = scores + self._noise[self._steps[lanes] % PERIOD]
        return noisy
