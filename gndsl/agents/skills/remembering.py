"""Memory for skills. It must not depend on the task, or a stored one would not outlive relabelling.

So a recurrent Q-function with a head for each literal learns what to keep, and the skills read
what it holds.
"""

import numpy as np

from gndsl.agents.base import Attempts
from gndsl.agents.experience import Experience
from gndsl.agents.memory import Lessons, Memory, SequenceTrainer
from gndsl.agents.skills.values import Skills
from gndsl.mdp.product import Ints, ProductState, Step


class MemoryTrainer(SequenceTrainer):
    """Each step teaches the head of every literal that was false before it."""

    def __init__(
        self, skills: Skills, memory: Memory, experience: Experience, rewarding: float
    ) -> None:
        super().__init__(memory, experience, self._lessons, rewarding)
        self._skills, self._replay = skills, experience.replay
        self._practising = experience.task is skills.vocabulary.task

    def finish(self, lanes: Ints, before: ProductState, step: Step, attempts: Attempts) -> None:
        if self._practising:  # its goals are the literals, which its net never achieves
            labels = self._skills.vocabulary.labels
            self.log.note(lanes, labels(step.after.rows) & ~labels(before.rows))

    def _lessons(self, lanes: Ints, times: Ints) -> Lessons:
        replay, labels = self._replay, self._skills.vocabulary.labels
        following = replay.slot(lanes, times + 1)
        rows, heads = np.nonzero(~labels(replay.frames.rows[replay.slot(lanes, times)]))
        reached = labels(replay.frames.rows[following])[rows, heads]
        discount = self._skills.discount * ~(reached | replay.terminated[following][rows])
        return Lessons(rows, heads, reached.astype(np.float32), discount.astype(np.float32), heads)

    def recalled(self, lanes: Ints, times: Ints) -> ProductState:
        """Stored frames, as the skills read them."""
        slots, log = self._replay.slot(lanes, times), self.log
        frames = self._replay.states(lanes, times)
        return self._skills.with_memory(frames, log.memory[slots], log.last_action[slots])
