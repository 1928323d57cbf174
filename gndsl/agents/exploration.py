"""Exploration that follows each goal's success: equations 4 and 5 of Leung et al. (2021)."""

from collections import deque
from collections.abc import Mapping
from json import loads
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.settings import Settings
from gndsl.checkpointable import Arrays, Checkpointable, json_array
from gndsl.mdp.actions import ActionLayout
from gndsl.mdp.product import Bools, Floats, Ints


class Exploration(Checkpointable):
    """Remembers the last N attempts at each option from each progress state."""

    def __init__(self, settings: Settings, options: int) -> None:
        self._settings = settings
        self._options = options
        self._attempts: dict[tuple[int, int], deque[bool]] = {}

    def record(self, progress: int, option: int, reached: bool) -> None:
        if (progress, option) not in self._attempts:
            self._attempts[progress, option] = deque(maxlen=self._settings.attempts)
        self._attempts[progress, option].append(reached)

    def success(self, progress: Ints, options: Ints) -> Floats:
        pairs = zip(progress.tolist(), options.tolist(), strict=True)
        tried = [self._attempts.get(pair) or (False,) for pair in pairs]
        return np.array([sum(attempts) / len(attempts) for attempts in tried])

    def epsilon(self, progress: Ints, options: Ints) -> Floats:
        """Equation 4: the low level explores less as its goal becomes reliable."""
        most, least = self._settings.epsilon_max, self._settings.epsilon_min
        return most - (most - least) * self.success(progress, options)

    def option_weights(self, progress: Ints, valid: Bools) -> Floats:
        """Equation 5, not yet normalised: the selector explores the unreliable goals most."""
        rows, options = np.nonzero(valid)
        weights = np.zeros(valid.shape)
        weights[rows, options] = 1 - self.success(progress[rows], options) + self._settings.rho
        return weights

    def by_option(self) -> Floats:
        """Each option's recent success from any state; NaN if it was never tried."""
        reached, tried = np.zeros((2, self._options))
        for (_, option), attempts in self._attempts.items():
            reached[option] += sum(attempts)
            tried[option] += len(attempts)
        rates: Floats = reached / np.where(tried, tried, np.nan)
        return rates

    def state(self) -> Arrays:
        return {"attempts": json_array([[*key, list(a)] for key, a in self._attempts.items()])}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._attempts = {
            (progress, option): deque(attempts, self._settings.attempts)
            for progress, option, attempts in loads(state["attempts"].tobytes())
        }


class EzGreedy:
    """εz-greedy: takes random actions on a share `epsilon` of the steps.

    With `persistence` above 1, it holds each for up to that many steps, short holds being the most
    likely (Dabney et al., 2021). Where actions are forces, fresh ones would cancel each other.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        lanes: int,
        persistence: int,
        layout: ActionLayout | None = None,
    ) -> None:
        self._rng, self._layout = rng, layout
        lengths = np.arange(1, persistence + 1)
        self._chances = 1 / lengths / (1 / lengths).sum()
        self._mean = self._chances @ lengths
        self._action, self._left = np.zeros((2, lanes), np.intp)

    def stop(self, lanes: Ints) -> None:
        self._left[lanes] = 0

    def choose(
        self, lanes: Ints, epsilon: Floats | float, greedy: Ints, mask: Bools, holds: Bools
    ) -> Ints:
        """Only the lanes that `holds` marks hold their random actions."""
        layout = self._layout = self._layout or ActionLayout([mask.shape[1]])
        draws, random = self._rng.random(len(lanes)), layout.draw(self._rng, mask)
        if len(self._chances) == 1:
            return np.where(draws < epsilon, random, greedy)
        holding = (self._left[lanes] > 0) & layout.allows(mask, self._action[lanes])
        mean = np.where(holds, self._mean, 1)
        starting = ~holding & (draws < epsilon / (epsilon + mean * (1 - epsilon)))
        lengths = 1 + holds * self._rng.choice(len(self._chances), len(lanes), p=self._chances)
        self._left[lanes] = np.where(holding, self._left[lanes], lengths * starting) - 1
        actions = np.where(holding, self._action[lanes], np.where(starting, random, greedy))
        self._action[lanes] = actions
        return actions
