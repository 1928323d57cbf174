"""What the low level is paid: the intrinsic reward of h-DQN (Kulkarni et al., 2016)."""

import numpy as np

from gndsl.agents.experience import Experience
from gndsl.agents.memory import Lessons
from gndsl.agents.values.recurrent import Singles
from gndsl.mdp.product import Floats, Ints, ProductState, Step

ROAMING_STEPS = 2.5
"""How near a roaming agent must come to its point."""
_TIE = 1e-9


class IntrinsicRewards:
    """Pays 1 for an option's goal or for a point, unless the episode is lost on that step.

    With `every_goal`, a step teaches each goal that was next, and a goal is pursued for as long as
    it stays next.
    """

    def __init__(self, experience: Experience, discount: float, *, every_goal: bool) -> None:
        self._experience, self._task, self._discount = experience, experience.task, discount
        self.every_goal = every_goal
        self._step_reward = self._task.rule.function(self._task.plan.rewards.step)

    def __call__(
        self, before: ProductState, options: Ints, step: Step, points: Floats | None = None
    ) -> tuple[Singles, Singles]:
        """Each step's reward, and the discount of what follows."""
        task = self._task
        reached, valid = task.options.outcome(options, step)
        goes_on = valid & ~reached & ~step.final
        if not self.every_goal:
            goes_on &= step.after.progress == before.progress
        waiting = options == task.options.wait
        if points is not None and task.agent_at:
            left = np.hypot(*(task.agent_at(step.after.rows)[:, :2] - points).T)
            at = np.flatnonzero(~np.isnan(points[:, 0]))
            reached[at] = left[at] < ROAMING_STEPS * task.interface.stride
            goes_on[at], waiting[at] = ~reached[at] & ~step.lost[at], False
        reward = reached.astype(np.float32)
        if waiting.any():
            # Waiting pays for each step survived, and in full once an event moves the net on,
            # unless that step pays less than the one before it.
            welcome = ~(step.reward < self._step_reward(before.rows) - _TIE)
            reward[waiting] = np.where(goes_on, 1 - self._discount, welcome)[waiting]
        reward[step.lost] = 0
        discount = goes_on * self._discount
        return reward, discount.astype(np.float32)

    def taught(self, lanes: Ints, times: Ints, progress: Ints) -> tuple[Ints, Ints]:
        """The rows and options that these stored steps teach, where all can be taught at once."""
        replay = self._experience.replay
        options = replay.option[replay.slot(lanes, times)].astype(np.intp)
        if not self.every_goal:
            return np.arange(len(lanes)), options
        rows, options = np.nonzero(
            self._task.options.taught(self._experience.rng, progress, options)
        )
        return rows, options

    def lessons(self, lanes: Ints, times: Ints) -> Lessons:
        """For values with a head for each of the options' keys."""
        before, step = self._experience.judged(lanes, times)
        rows, options = self.taught(lanes, times, before.progress)
        heads = self._task.options.keys[options]
        return Lessons(rows, heads, *self(before.take(rows), options, step.take(rows)), heads)
