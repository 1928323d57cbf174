"""A Q-function that remembers each lane's episode, and its training on sequences."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Scores
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.replay.sequences import SequenceLog
from gndsl.agents.values.recurrent import MEMORY, RecurrentQ, Sequences, Singles
from gndsl.checkpointable import Arrays, Checkpointable, keyed
from gndsl.mdp.product import Ints, ProductState, Step
from gndsl.mdp.task import Task

NO_ACTION = -1


class Memory(Checkpointable):
    """It sees the last action, and the next goals if `progress`. It never sees what is pursued.

    So one memory serves every head, and a stored one stays right when a step is relabelled.
    """

    saved = keyed("encoder", "q")

    def __init__(
        self,
        task: Task,
        lanes: int,
        encoder: Encoder,
        make_values: Callable[[Encoded], RecurrentQ],
        progress: bool,
    ) -> None:
        self._task, self.encoder, self._progress = task, encoder, progress
        self.held = np.zeros((lanes, MEMORY), np.float32)
        self.last_action = np.full(lanes, NO_ACTION)
        self.q = make_values(self.encode(task.blank(), self.last_action[:1]))

    def encode(self, at: ProductState, last_action: Ints) -> Encoded:
        shown = self._task.actions.flags(last_action)
        if self._progress:
            shown = np.hstack([shown, self._task.rule.next_goals(at.progress)])
        return self.encoder(at, None, shown)

    def begin(self, lanes: Ints) -> None:
        self.held[lanes], self.last_action[lanes] = 0, NO_ACTION

    def scores(self, lanes: Ints, now: ProductState, heads: Ints) -> Scores:
        """Takes the frame in. Call it once a step, and then `chose`."""
        frame = self.encode(now, self.last_action[lanes])
        scores, self.held[lanes] = self.q.step(frame, self.held[lanes])
        return scores[np.arange(len(lanes)), heads]

    def chose(self, lanes: Ints, actions: Ints) -> None:
        self.last_action[lanes] = actions

    def weights(self) -> Arrays:
        return self.q.weights() | self.encoder.state()

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.q.load_weights(weights)
        self.encoder.restore(weights)


class Lessons(NamedTuple):
    """What some steps teach. A step may teach several heads."""

    rows: Ints
    heads: Ints
    reward: Singles
    discount: Singles
    onward: Ints


Teach = Callable[[Ints, Ints], Lessons]
"""From the lanes and times of stored steps."""


class SequenceTrainer(Trainer):
    saved = keyed(sequences="log", memory="_memory", sequence_debt="_debt")

    def __init__(
        self, memory: Memory, experience: Experience, teach: Teach, rewarding: float
    ) -> None:
        self._memory, self._experience, self._teach = memory, experience, teach
        self._rewarding, self._debt = rewarding, 0.0
        self.log = SequenceLog(experience.replay, len(experience.task.plan.goals))

    def _store(self, lanes: Ints, actions: Ints | int) -> None:
        replay = self._experience.replay
        slots = replay.slot(lanes, replay.written[lanes] - 1)
        self.log.memory[slots], self.log.last_action[slots] = self._memory.held[lanes], actions

    def begin(self, lanes: Ints) -> None:
        self._store(lanes, NO_ACTION)

    def calibrate(self, sample: ProductState) -> None:
        self._memory.encoder.calibrate(sample)

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        self._store(lanes, actions)
        self.log.note(lanes, step.achieved & ~step.lost[:, None])

    def update(self, new_frames: int) -> None:
        self._debt += new_frames / self._experience.settings.frames_per_update
        while self._debt >= 1:
            self._debt -= 1
            self._learn()

    def _learn(self) -> None:
        experience, log, memory = self._experience, self.log, self._memory
        replay, length = experience.replay, experience.settings.sequence
        count = max(experience.settings.batch // length, 1)
        lanes, times, real = log.draw(experience.rng, count, length, self._rewarding)
        if not real.any():
            return
        slots, frames = replay.slot(lanes, times), replay.states(lanes.ravel(), times.ravel())
        lessons = self._teach(lanes[:-1][real], times[:-1][real])
        where = *(axis[lessons.rows] for axis in np.nonzero(real)), lessons.heads
        shape = *real.shape, memory.q.heads
        taught, onward = np.zeros(shape, bool), np.zeros(shape, np.intp)
        reward, discount = np.zeros((2, *shape), np.float32)
        taught[where], onward[where] = True, lessons.onward
        reward[where], discount[where] = lessons.reward, lessons.discount
        sequences = Sequences(
            memory.encode(frames, log.last_action[slots.ravel()]),
            frames.action_mask.reshape(*slots.shape, -1),
            log.memory[slots[0]].astype(np.float32),
            replay.action[slots[:-1]].astype(np.intp),
            taught,
            reward,
            discount,
            onward,
        )
        # The stored memories are renewed, so that they keep up with the network.
        log.memory[slots[1:][real]] = memory.q.learn(sequences)[real]
