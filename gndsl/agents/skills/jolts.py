"""Gets a greedy policy out of a dip in its values, where no state ever comes twice."""

import numpy as np

from gndsl.agents.base import Scores, ScoringPolicy
from gndsl.agents.wrappers.base import Wrapper
from gndsl.mdp.product import Ints, ProductState
from gndsl.mdp.task import Task

PATIENCE, LENGTH = 0.25, 0.2
"""As shares of the world's `reach`. The nth jolt in a row is up to n times as long."""
LONGEST = 4
BONUS = 3
"""In wasted steps. It outweighs a step backwards, and not a fatal one."""
SCRAMBLE = 2654435761  # Knuth's multiplicative hash


class Jolts(Wrapper):
    """Once the best score has stopped rising, it favours one action for some steps, and another
    the next time. That is εz-greedy (Dabney et al., 2021), used only where it is needed."""

    def __init__(self, task: Task, lanes: int) -> None:
        self._layout, reach = task.actions, task.interface.reach
        self._patience, self._length = max(PATIENCE * reach, 4), max(round(LENGTH * reach), 1)
        self._best = np.full(lanes, -np.inf)
        self._stalled, self._left, self._made = np.zeros((3, lanes), np.intp)

    def forget(self, lanes: Ints) -> None:
        self._best[lanes] = -np.inf
        self._stalled[lanes] = self._left[lanes] = self._made[lanes] = 0

    def adjust(
        self, policy: ScoringPolicy, lanes: Ints, now: ProductState, scores: Scores
    ) -> Scores:
        top = self._layout.top(scores, now.action_mask)
        self._stalled[lanes] = (self._stalled[lanes] + 1) * (top <= self._best[lanes])
        self._best[lanes] = np.maximum(top, self._best[lanes])
        stuck = lanes[(self._stalled[lanes] >= self._patience) & policy.hurried(lanes)]
        self._made[stuck] += 1
        self._left[stuck] = self._length * np.minimum(self._made[stuck], LONGEST)
        if not len(rows := np.flatnonzero(self._left[lanes])):
            return scores
        jolted, scores = lanes[rows], scores.copy()
        self._left[jolted] -= 1
        self._best[jolted], self._stalled[jolted] = -np.inf, 0
        order = self._made[jolted, None] * SCRAMBLE * (np.arange(self._layout.width) + 1) % 2**32
        favoured = self._layout.best_columns(order, now.action_mask[rows])
        scores[rows[:, None], favoured] += BONUS * policy.step_cost
        return scores
