"""The skills: action values for reaching some literals while avoiding others."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Scores
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.features.scene import Target
from gndsl.agents.memory import Memory
from gndsl.agents.skills.arrivals import Arrivals
from gndsl.agents.skills.effects import Effects
from gndsl.agents.skills.planner import Leg, Timing
from gndsl.agents.skills.vocabulary import Vocabulary
from gndsl.agents.values.base import ActionValues, QFunction
from gndsl.checkpointable import Arrays, keyed, prefixed, under
from gndsl.mdp.literals import as_flags
from gndsl.mdp.product import Bools, Floats, Ints, ProductState

Tasks = Bools
"""[n, stages, 2, literals]. A stage is passed when all its first literals hold. Until then, any of
its second ones loses the task. A first stage with nothing to reach is to last as long as it can."""
REACH, AVOID = 0, 1
ROWS_AT_ONCE = 2048


class Skills(QFunction):
    """A universal value function (Schaul et al., 2015), and what a planner needs beside it.

    A value is the chance of doing a task, discounted by its steps. With a `memory`, the rows of
    the frames that it is given must go on with what `with_memory` adds.
    """

    saved = keyed("encoder", "q", "effects", "arrivals", "pace")

    def __init__(
        self,
        vocabulary: Vocabulary,
        encoder: Encoder,
        make_values: Callable[[Encoded], ActionValues],
        *,
        stages: int,
        discount: float,
        memory: Memory | None = None,
    ) -> None:
        self.vocabulary, self.encoder, self.memory = vocabulary, encoder, memory
        self._width, self._actions = vocabulary.task.row_layout.width, vocabulary.task.actions
        blank = vocabulary.task.blank()
        if memory:
            blank = self.with_memory(blank, memory.held[:1], memory.last_action[:1])
        self.stages, self.discount = stages, discount
        self.q = make_values(self.encode(blank, self.tasks([()])))
        self.effects, self.arrivals = Effects(vocabulary), Arrivals(vocabulary, blank)
        self.pace = vocabulary.task.interface.reach
        """The mean steps of the recent tasks that were done."""
        self.step_cost = -math.log(discount) * self.q.gain
        self.version = 0
        """It changes when plans that were made with these skills should be made again."""

    def tasks(self, sequences: Sequence[Sequence[tuple[int, int]]]) -> Tasks:
        """From the stages of each, as sets."""
        padded = ([*one, *[(0, 0)] * (self.stages - len(one))] for one in sequences)
        sets = [literals for one in padded for stage in one for literals in stage]
        return as_flags(sets, self.vocabulary.size).reshape(len(sequences), self.stages, 2, -1)

    def with_memory(self, at: ProductState, held: NDArray[Any], last_action: Ints) -> ProductState:
        """From the memory before each frame, and the action that led to it."""
        acted = self._actions.flags(last_action)
        return at._replace(rows=np.hstack([at.rows[:, : self._width], held, acted]))

    def see(self, lanes: Ints, now: ProductState) -> ProductState:
        """Takes in the lanes' frames, once a step, and gives them as the skills read them."""
        if not (memory := self.memory):
            return now
        seen = self.with_memory(now, memory.held[lanes], memory.last_action[lanes])
        memory.scores(lanes, now, 0 * lanes)
        return seen

    def encode(self, at: ProductState, tasks: Tasks) -> Encoded:
        """The target is the position of a literal that is to be reached, and does not yet hold."""
        n, vocabulary = len(tasks), self.vocabulary
        positions = np.full((n, 2), np.nan)
        if vocabulary.placed.any() and vocabulary.task.space:
            wanted = tasks[:, 0, REACH] & vocabulary.placed
            ranks = wanted * (2 - vocabulary.labels(at.rows))
            options = np.where(wanted.any(axis=1), ranks.argmax(axis=1), vocabulary.size)
            positions = vocabulary.task.options.positions(options, at.rows)
        shown: NDArray[Any] = tasks.reshape(n, -1)
        if self.memory:
            shown = np.hstack([at.rows[:, self._width :], shown], dtype=np.float32)
        return self.encoder(at, Target(np.zeros(n, np.intp), positions), shown)

    def scores(self, at: ProductState, tasks: Tasks) -> Scores:
        return self.q.scores(self.encode(at, tasks))

    def steps(self, scores: Scores, allowed: Bools) -> Floats:
        """The steps that a sure task would take, to be worth what the best action is."""
        logits = self._actions.top(scores, allowed).astype(np.float64)
        steps: Floats = np.logaddexp(0, -logits) / -math.log(self.discount)
        return steps

    def timing(self) -> Timing:
        return Timing(self._leg_steps, self.pace, -1 / math.log(self.discount))

    def _leg_steps(self, legs: Sequence[Leg], known: int) -> Floats:
        if not len(self.arrivals):
            return np.full(len(legs), self.pace)
        picked = [self.arrivals.like(leg.label, leg.place, leg.reach, known) for leg in legs]
        owners = np.repeat(np.arange(len(legs)), list(map(len, picked)))
        frames, tasks = np.concatenate(picked), self.tasks([[leg[2:]] for leg in legs])
        values = np.empty(len(frames))
        for start in range(0, len(frames), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            at = self.arrivals.frames.take(frames[rows])
            steps = self.steps(self.scores(at, tasks[owners[rows]]), at.action_mask)
            values[rows] = self.discount**steps
        means = np.bincount(owners, values) / np.bincount(owners)
        found: Floats = np.maximum(np.log(means + 1e-300) / math.log(self.discount), 1)
        return found

    def weights(self) -> Arrays:
        model = prefixed("effects", self.effects.state())
        model |= prefixed("arrivals", self.arrivals.state())
        model |= prefixed("memory", self.memory.weights()) if self.memory else {}
        return super().weights() | model | {"pace": np.array(self.pace)}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        super().load_weights(weights)
        self.effects.restore(under("effects", weights))
        self.arrivals.restore(under("arrivals", weights))
        if self.memory:
            self.memory.load_weights(under("memory", weights))
        self.pace, self.version = float(weights["pace"]), self.version + 1
