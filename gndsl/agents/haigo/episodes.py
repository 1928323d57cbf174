"""What the critic learns from: recent episodes, the sub-goals that each used, and its TD loss."""

import numpy as np

from gndsl.agents.replay.buffer import Replay
from gndsl.agents.selector import Selector
from gndsl.agents.settings import Settings
from gndsl.checkpointable import Checkpointable, keyed
from gndsl.mdp.product import Bools, Floats, Ints, Step
from gndsl.mdp.task import Task

LEAST_BETTER = 0.1
"""Episodes are evidence only once this share of them does better than the worst."""
_TIE = 1e-9


class EpisodeBuffer(Checkpointable):
    """A ring of finished episodes, noted beside replay's frames."""

    saved = keyed("where", "payoff", "carried", "used", "finished", "unread")

    def __init__(self, task: Task, replay: Replay, settings: Settings, sub_goals: int) -> None:
        self._task, self._replay, self._discount = task, replay, settings.selector_discount
        size, lanes = settings.critic_window, len(replay.written)
        self.where = np.zeros((3, size), np.intp)  # lane, first time, last time
        self.payoff = np.zeros(size)  # discounted
        self.carried = np.zeros(size)  # the discount on what would have followed a time-out
        self.used = np.zeros((size, sub_goals), bool)
        self.finished = self.unread = 0
        self._began, self._payoff = np.zeros(lanes, np.intp), np.zeros(lanes)
        self._used = np.zeros((lanes, sub_goals), bool)

    def begin(self, lanes: Ints) -> None:
        self._began[lanes] = self._replay.written[lanes] - 1
        self._payoff[lanes], self._used[lanes] = 0, False

    def add(self, lanes: Ints, used: Bools, reward: Floats, step: Step) -> None:
        """Note the step that replay has just stored."""
        now = self._replay.written[lanes] - 1
        discount = self._discount ** (now - self._began[lanes] - 1)
        self._payoff[lanes] += discount * reward
        self._used[lanes] |= used
        if len(over := np.flatnonzero(step.ending)):
            ended, at = lanes[over], (self.finished + np.arange(len(over))) % len(self.payoff)
            self.where[:, at] = ended, self._began[ended], now[over]
            self.payoff[at], self.used[at] = self._payoff[ended], self._used[ended]
            self.carried[at] = (self._discount * discount * ~step.final)[over]
            self.finished += len(over)
            self.unread += len(over)

    def losses(self, selector: Selector, unit: float) -> tuple[Floats, Bools] | None:
        """Each episode's loss, and what it used. None until some episodes do better than others.

        The target is the best value over all options at the episode's start, and the estimate is
        what the route taken was worth. `unit` is the reward that the selector counts as 1.
        """
        self.unread, replay = 0, self._replay
        lanes, first, last = self.where[:, : self.finished]
        kept = np.flatnonzero(first >= replay.written[lanes] - replay.length)
        payoff = self.payoff[kept]
        if not len(kept) or np.quantile(payoff, 1 - LEAST_BETTER, method="lower") == payoff.min():
            return None
        at = replay.states(np.tile(lanes[kept], 2), np.concatenate([first[kept], last[kept]]))
        scores = selector.q.scores(selector.encode(at))
        values = np.where(self._task.options.choices(at), scores, -np.inf).max(axis=1)
        target, future = unit * values.reshape(2, -1)
        errors = target - (payoff + self.carried[kept] * future)
        # Errors count by rank. The selector's values lag behind the low level, which shifts them
        # all, and a few failures would drown every detour.
        ranks = np.searchsorted(np.sort(errors), errors - _TIE * unit) / len(errors)
        return ranks**2 / 2, self.used[kept]
