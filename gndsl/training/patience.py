"""When training gives up on an episode that is getting nowhere."""

import numpy as np

from gndsl.mdp.product import Bools, Ints, ProductState, Step
from gndsl.mdp.task import Task

PLAYED_OUT = 16
"""One episode in this many, the first included, is never given up."""
MARGIN = 1.5
DECAY = 0.9
"""How much of a long wait is remembered each time that the same thing comes sooner."""


class Patience:
    """Failing episodes can be a hundred times as long as good ones, and would take most frames.

    An episode makes progress when it achieves a goal or is paid. The first guess is that it is
    lost after `least` steps with none, or a quarter of its time limit if that is more. The
    episodes that are played out test that guess: once a goal or a payment has come later, every
    episode is given `MARGIN` times as long for it.
    """

    def __init__(self, task: Task, lanes: int, least: float) -> None:
        self._rule, self._least = task.rule, least
        self._stalled = np.zeros(lanes, np.intp)
        self._guess = np.zeros(lanes)
        self._started = 0
        # The longest recent wait for each goal, and for a step that pays without one.
        self._goal_waits = np.zeros(len(task.plan.goals))
        self._pay_wait = 0.0

    def begin(self, lanes: Ints, limits: Ints) -> None:
        played_out = (self._started + np.arange(len(lanes))) % PLAYED_OUT == 0
        self._started += len(lanes)
        self._guess[lanes] = np.where(played_out, np.inf, np.maximum(limits // 4, self._least))
        self._stalled[lanes] = 0

    def spent(self, lanes: Ints, before: ProductState, step: Step) -> Bools:
        """Notes a step, and says which of the lanes have now waited too long."""
        stalled = self._stalled[lanes] + 1
        achieved = step.achieved.any(axis=1)
        progressed = achieved | (step.reward > 0)
        if progressed.any():
            waits = (step.achieved * stalled[:, None]).max(axis=0)
            np.maximum(DECAY * self._goal_waits, waits, out=self._goal_waits, where=waits > 0)
            if (paid := progressed & ~achieved).any():
                self._pay_wait = max(DECAY * self._pay_wait, stalled[paid].max())
            stalled[progressed] = 0
        self._stalled[lanes] = stalled
        late: Bools = stalled >= self._guess[lanes]
        if late.any():
            known = self._rule.next_goals(before.progress) * self._goal_waits
            late &= stalled >= MARGIN * known.max(axis=1, initial=self._pay_wait)
        return late
