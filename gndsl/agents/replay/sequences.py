"""Runs of stored steps from one episode each, with the memory that the agent had at their start."""

from typing import NamedTuple

import numpy as np

from gndsl.agents.replay.buffer import Replay
from gndsl.agents.values.recurrent import MEMORY
from gndsl.checkpointable import SlotCheckpointable, keyed
from gndsl.mdp.product import Bools, Ints

KEPT_ACHIEVEMENTS = 1024
"""The newest of each goal."""


class Windows(NamedTuple):
    """One that meets its episode's end repeats the last frame."""

    lanes: Ints  # [T + 1, B]
    times: Ints  # [T + 1, B]
    real: Bools  # [T, B]


class SequenceLog(SlotCheckpointable):
    saved = keyed("achievements", "achieved")
    by_slot = keyed("memory", "last_action")

    def __init__(self, replay: Replay, goals: int) -> None:
        self._replay = replay
        self.memory = np.zeros((replay.slots, MEMORY), np.float16)  # before seeing the frame
        self.last_action = np.zeros(replay.slots, np.intp)  # -1 at an episode's start
        self.achievements = np.zeros((goals, KEPT_ACHIEVEMENTS, 2), np.intp)  # lanes and times
        self.achieved = np.zeros(goals, np.intp)

    def slots_used(self) -> int:
        return self._replay.slots_used()

    def note(self, lanes: Ints, achieved: Bools) -> None:
        """The newest step of each lane achieved these [n, goals]."""
        for row, goal in np.argwhere(achieved).tolist():
            place = self.achieved[goal] % KEPT_ACHIEVEMENTS
            self.achievements[goal, place] = lanes[row], self._replay.written[lanes[row]] - 2
            self.achieved[goal] += 1

    def draw(self, rng: np.random.Generator, n: int, length: int, rewarding: float) -> Windows:
        """A share `rewarding` of them lead up to an achievement, drawn evenly over the goals."""
        replay = self._replay
        lanes, anchors = replay.draw_steps(rng, n)
        back = rng.integers(length, size=len(lanes))
        if len(goals := np.flatnonzero(self.achieved)):
            goals = rng.choice(goals, round(rewarding * len(lanes)))
            places = rng.integers(np.minimum(self.achieved[goals], KEPT_ACHIEVEMENTS))
            where, when = self.achievements[goals, places].T
            at = np.flatnonzero(when >= replay.written[where] - replay.length)
            lanes[at], anchors[at], back[at] = where[at], when[at], length - 1 - back[at] // 4
        steps, oldest = np.arange(1, length + 1)[:, None], replay.written[lanes] - replay.length
        earlier = anchors - steps
        usable = (steps <= back) & (earlier >= np.maximum(oldest, 0))
        starts = anchors - (usable & replay.linked(lanes, earlier, anchors)).sum(axis=0)
        real = replay.linked(lanes, starts, starts + steps)
        real = real[: real.any(axis=1).sum()]
        times = starts + np.vstack([np.zeros_like(starts), real.cumsum(axis=0)])
        return Windows(np.broadcast_to(lanes, times.shape), times, real)
