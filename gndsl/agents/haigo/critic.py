"""The critic of Ma et al. (2023): for each sub-goal, a Bernoulli belief in using it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit  # type: ignore[import-untyped]

from gndsl.agents.settings import Settings
from gndsl.checkpointable import Checkpointable, keyed
from gndsl.mdp.product import Bools, Floats
from gndsl_compiler.targets.haigo import SubGoal

MOST_TRUST = 0.9
"""Some choices always ignore the filter, so that a dropped sub-goal can come back."""
EVIDENCE = 3.5
"""The weight of one window of episodes. It grows as the root of their number."""
GOAL_WEIGHT = 0.3
"""Less for the net's own goals: of two good branches, chance alone must not close one."""
MOST_WINDOWS = 12
"""Older episodes tell of a weaker agent, and fade."""


class Critic(Checkpointable):
    """It knows nothing of the learner: it is told losses, and gives masks."""

    saved = keyed("shift", "episodes")

    def __init__(self, sub_goals: Sequence[SubGoal], settings: Settings) -> None:
        self._settings = settings
        self._prior = logit(np.array([one.prior for one in sub_goals], np.float64))
        self._weight = np.array([1 if one.goal is None else GOAL_WEIGHT for one in sub_goals])
        self.shift = np.zeros(len(sub_goals))
        """How far the evidence has moved each logit. No shift moves a prior of 0 or 1."""
        self.episodes = 0
        """How many it has learned from."""

    @property
    def logits(self) -> Floats:
        return np.asarray(self._prior + self.shift)

    @property
    def beliefs(self) -> Floats:
        return np.asarray(expit(self.logits))

    def final(self) -> Bools:
        """The set that a trained agent uses."""
        return 2 * self.beliefs - 1 > self._settings.critic_threshold

    def filters(self, rng: np.random.Generator, n: int) -> Bools:
        """[n, sub-goals]: a set drawn from the beliefs, with rising probability, or else all."""
        trusted = rng.random((n, 1)) < MOST_TRUST * min(self._windows(), 1)
        return ~trusted | (rng.random((n, len(self.shift))) < self.beliefs)

    def _windows(self) -> float:
        return min(self.episodes / self._settings.critic_window, MOST_WINDOWS)

    def learn(self, losses: Floats, used: Bools, new: int) -> None:
        """Take the TD losses of recent episodes, `new` of them unseen, and what each one used.

        The objective is the expected negative log-likelihood plus the KL term. TD errors are
        Gaussian, and their variance is fitted, so it is
        `evidence * (q * log(with_) + (1 - q) * log(without)) + KL(q, prior)`, where `with_` and
        `without` are the mean losses on each condition. This is a step along its natural gradient.
        """
        worst = losses.max()
        if worst <= 0:
            return
        self.episodes += new
        # Each side starts with one episode as bad as any: what has not been seen to work, fails.
        uses, total = used.sum(axis=0), losses @ used
        with_ = (total + worst) / (uses + 1)
        without = (losses.sum() - total + worst) / (len(losses) - uses + 1)
        windows = self._windows()
        evidence = EVIDENCE * self._weight * min(windows, windows**0.5)
        rate = min(3 * new / (windows * self._settings.critic_window), 0.5)
        self.shift += rate * (evidence * np.log(without / with_) - self.shift)
