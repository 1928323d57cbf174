"""How each finished option went, noted beside replay's frames."""

import numpy as np

from gndsl.agents.replay.buffer import Replay
from gndsl.agents.settings import Settings
from gndsl.checkpointable import SlotCheckpointable, keyed
from gndsl.mdp.product import Floats, Ints

MOST_STARTS = 10_000


class OptionLog(SlotCheckpointable):
    """With `every_frame`, each frame along an option is also a start from which that option was
    followed to its end. Without, only the frames on which it was chosen are.
    """

    saved = keyed("scale", "starts", "options")
    by_slot = keyed("ends", "credited", "payoff")

    def __init__(self, replay: Replay, settings: Settings, stake: float, every_frame: bool) -> None:
        self._replay, self._settings, self._every_frame = replay, settings, every_frame
        self.ends = np.zeros(replay.slots, np.intp)  # the time of the option's last frame
        self.credited = np.zeros(replay.slots, np.int32)
        self.payoff = np.zeros(replay.slots, np.float32)  # discounted, from here to that frame
        self.scale = stake if settings.reward == "net" else 1.0
        self.starts = np.zeros((2, 1 if every_frame else MOST_STARTS), np.intp)  # lanes, times
        self.options = 0

    def slots_used(self) -> int:
        return self._replay.slots_used()

    def add(self, lanes: Ints, credited: Ints, rewards: Floats, steps: Ints) -> Ints:
        """Note options that ended on the newest frames, and give the times of their first.

        `rewards` is [n, longest option].
        """
        replay, discount = self._replay, self._settings.selector_discount
        payoff = rewards[:, : steps.max()].copy()
        if payoff.any():
            for step in range(payoff.shape[1] - 2, -1, -1):
                payoff[:, step] += discount * payoff[:, step + 1]
            self.scale = max(self.scale, float(np.abs(payoff).max()))
        ages = np.arange(payoff.shape[1])
        which, age = np.nonzero((ages < steps[:, None]) & (ages > steps[:, None] - replay.length))
        ends = replay.written[lanes[which]] - 1
        slots = replay.slot(lanes[which], ends - steps[which] + age)
        self.ends[slots], self.credited[slots] = ends, credited[which]
        self.payoff[slots] = payoff[which, age]
        starts: Ints = replay.written[lanes] - 1 - np.minimum(steps, replay.length - 1)
        self.starts[:, (self.options + np.arange(len(lanes))) % self.starts.shape[1]] = (
            lanes,
            starts,
        )
        self.options += len(lanes)
        return starts

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Ints, Ints]:
        """The lanes and times of up to n recent starts. Older ones tell of a weaker low level."""
        replay = self._replay
        if self._every_frame:
            window = min(self._settings.selector_window, int(replay.written.sum()) // 2)
            lanes, times = replay.draw(rng, 2 * n, window)
        else:
            lanes, times = self.starts[:, rng.integers(min(self.options, MOST_STARTS) or 1, size=n)]
        stored = times >= replay.written[lanes] - replay.length
        # A slot that no finished option covers holds an end from an earlier lap, or none.
        kept = np.flatnonzero(stored & (self.ends[replay.slot(lanes, times)] > times))[:n]
        return lanes[kept], times[kept]
