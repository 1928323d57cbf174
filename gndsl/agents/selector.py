"""The high level: a semi-Markov Double DQN over the options that the net allows."""

import numpy as np

from gndsl.agents.encoder import Encoded
from gndsl.agents.level import Level, make_encoder
from gndsl.agents.q import Lesson, NetworkQ
from gndsl.agents.replay import Replay
from gndsl.agents.settings import Settings
from gndsl.agents.table import TableQ
from gndsl.checkpointable import SlotCheckpointable
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState
from gndsl.mdp.sampling import best
from gndsl.mdp.task import Task

OPTION_MEMORY = 100
"""The tries of an option that a table remembers. Older ones tell of a weaker low level."""
MOST_STARTS = 10_000


class Selector(Level):
    def __init__(self, task: Task, settings: Settings, seed: int) -> None:
        self._task, self._settings = task, settings
        self.encoder = make_encoder(task, settings, overview=True)
        example = self.encode(task.blank())
        if settings.table:
            self.q = TableQ(example, len(task.options), OPTION_MEMORY)
        else:
            own = {
                "learning_rate": settings.selector_learning_rate,
                "weight_decay": settings.selector_weight_decay,
                "action_gap": 0,
            }
            self.q = NetworkQ(example, len(task.options), settings.model_copy(update=own), seed)

    def encode(self, at: ProductState) -> Encoded:
        return self.encoder(
            at.observation, at.film, at.rows, None, self._task.rule.next_goals(at.progress)
        )

    def discounts(self, steps: Ints) -> Floats:
        """For options of these lengths."""
        return np.asarray(self._settings.selector_discount**steps, np.float64)

    def choose(self, at: ProductState, valid: Bools) -> Ints:
        chosen: Ints = valid.argmax(axis=1)
        open_ = np.flatnonzero(valid.sum(axis=1) > 1)
        if len(open_):
            chosen[open_] = best(self.q.scores(self.encode(at.take(open_))), valid[open_])
        return chosen


class OptionLog(SlotCheckpointable):
    """How each finished option went, noted beside replay's frames.

    Every frame along an option is also a start from which that option was followed to its end,
    so each teaches the selector. Without `aids`, only the frames on which it was chosen do.
    """

    saved = ("scale", "starts", "options")
    by_slot = ("ends", "credited", "payoff")

    def __init__(self, task: Task, replay: Replay, settings: Settings) -> None:
        self._task = task
        self._replay = replay
        self._settings = settings
        self.ends = np.zeros(replay.slots, np.intp)  # the time of the option's last frame
        self.credited = np.zeros(replay.slots, np.int32)
        self.payoff = np.zeros(replay.slots, np.float32)  # discounted, from here to that frame
        self.scale = task.stake if settings.reward == "net" else 1.0
        self.starts = np.zeros((2, 1 if settings.aids else MOST_STARTS), np.intp)  # lanes, times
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

    def lesson(self, selector: Selector, rng: np.random.Generator, n: int) -> Lesson | None:
        """Equation 3, on recent frames only: older ones tell of a weaker low level."""
        replay, settings = self._replay, self._settings
        if settings.aids:
            window = min(settings.selector_window, int(replay.written.sum()) // 2)
            lanes, times = replay.draw(rng, 2 * n, window)
        else:
            lanes, times = self.starts[:, rng.integers(min(self.options, MOST_STARTS) or 1, size=n)]
        stored = times >= replay.written[lanes] - replay.length
        # A slot that no finished option covers holds an end from an earlier lap, or none.
        kept = np.flatnonzero(stored & (self.ends[replay.slot(lanes, times)] > times))[:n]
        return self.lesson_from(selector, lanes[kept], times[kept]) if len(kept) else None

    def lesson_from(self, selector: Selector, lanes: Ints, times: Ints) -> Lesson:
        replay = self._replay
        slots = replay.slot(lanes, times)
        last_slots = replay.slot(lanes, self.ends[slots])
        after = replay.situations(lanes, self.ends[slots])
        goes_on = np.isin(replay.ending[last_slots], (Ending.NONE, Ending.TIMED_OUT))
        discount = goes_on * selector.discounts(self.ends[slots] - times)
        return Lesson(
            selector.encode(replay.situations(lanes, times)),
            self.credited[slots].astype(np.intp),
            # A table needs no scale, and would mix the old one with the new.
            self.payoff[slots] / np.float32(1 if isinstance(selector.q, TableQ) else self.scale),
            discount.astype(np.float32),
            selector.encode(after),
            self._task.options.choices(after),
        )
