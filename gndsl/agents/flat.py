"""QRM (Toro Icarte et al., 2018): one flat policy over the states of a reward machine."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Attempts, Scores, ScoringPolicy, progressed
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.memory import Lessons, Memory
from gndsl.agents.values.base import ActionValues, QFunction, Transitions
from gndsl.agents.values.recurrent import Singles
from gndsl.checkpointable import Arrays, keyed, prefixed, under
from gndsl.mdp.product import Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

MOST_RELABELLED = 8
"""The machine states that a sequence is told for, besides its own."""


class MachineValues(QFunction):
    """Sees the observation, the positions and which of the `running` states the machine is in."""

    def __init__(
        self,
        task: Task,
        encoder: Encoder,
        make_values: Callable[[Encoded], ActionValues],
        running: Ints,
    ) -> None:
        self.encoder, self._running = encoder, running
        self.q = make_values(self.encode(task.blank()))

    def encode(self, at: ProductState) -> Encoded:
        return self.encoder(at, None, at.progress[:, None] == self._running)


class FlatPolicy(ScoringPolicy):
    """It learns the net's largest reward as `unit`. A memory has a head for each running state."""

    def __init__(
        self,
        task: Task,
        lanes: int,
        values: MachineValues | Memory,
        *,
        running: Ints,
        discount: float,
        unit: float,
    ) -> None:
        self._task, self.values = task, values
        self.running, self.discount, self.unit = running, discount, unit
        self.step_cost = -math.log(discount) * unit * values.q.gain
        self._progress, self.age = np.zeros((2, lanes), np.intp)

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self.age[lanes] = 0
        if isinstance(self.values, Memory):
            self.values.begin(lanes)

    def chose(self, lanes: Ints, actions: Ints) -> None:
        if isinstance(self.values, Memory):
            self.values.chose(lanes, actions)

    def heads(self, states: Ints) -> Ints:
        """Any head stands for an ended state."""
        return np.minimum(self.running.searchsorted(states), len(self.running) - 1)

    def decide(self, lanes: Ints, now: ProductState) -> None:
        self._progress[lanes] = now.progress

    def scores(self, lanes: Ints, now: ProductState, points: Floats | None = None) -> Scores:
        if isinstance(self.values, Memory):
            return self.values.scores(lanes, now, self.heads(now.progress))
        return self.values.q.scores(self.values.encode(now))

    def observe(self, lanes: Ints, before: ProductState, step: Step) -> Attempts:
        self.age[lanes] += 1
        moved, ages = progressed(before, step), self.age[lanes]
        late = ages >= self._task.option_steps
        over = np.flatnonzero(moved | late | (step.ending != Ending.NONE))
        self.age[lanes[over]] = 0
        return Attempts(moved, over, np.zeros_like(over), ages[over])

    def goal(self, lane: int) -> str | None:
        """A flat policy chooses no goal, so there is a name only while a single one is next."""
        return self._task.options.only(self._progress[lane])

    def weights(self) -> Arrays:
        return prefixed("values", self.values.weights())

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.values.load_weights(under("values", weights))


class CounterfactualTrainer(Trainer):
    """Relabels each step for other machine states, with potential-based shaping (Ng et al., 1999).

    A share `own_state` of a batch keeps the state that the agent was really in. Values with memory
    are updated by a `SequenceTrainer`, from this one's `lessons`.
    """

    saved = keyed(values="_values", steps_in="_steps_in", debt="_debt")

    def __init__(
        self, policy: FlatPolicy, experience: Experience, potentials: Floats, own_state: float
    ) -> None:
        self._policy, self._values, self._experience = policy, policy.values, experience
        self._task, self._settings = experience.task, experience.settings
        self._potentials, self._own_state = potentials, own_state
        self._stake = self._task.stake if self._settings.reward == "net" else 1.0
        self._steps_in = np.zeros(experience.replay.slots, np.int32)
        """Each frame's place in its episode."""
        self._debt = 0.0

    def decide(self, lanes: Ints, now: ProductState) -> None:
        """Equation 4 of Leung et al. (2021), for the most reliable of the next goals."""
        if len(fresh := np.flatnonzero(self._policy.age[lanes] == 0)):
            experience, states = self._experience, now.progress[fresh]
            rows, options = np.nonzero(self._task.options.valid(states))
            experience.epsilon[lanes[fresh]] = 1
            epsilon = experience.exploration.epsilon(states[rows], options)
            np.minimum.at(experience.epsilon, lanes[fresh[rows]], epsilon)

    def calibrate(self, sample: ProductState) -> None:
        self._values.encoder.calibrate(sample)

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        replay, running = self._experience.replay, self._policy.running
        newest = replay.slot(lanes, replay.written[lanes] - 1)
        self._steps_in[newest] = self._experience.steps[lanes]
        if isinstance(self._values, MachineValues) and self._values.q.tabular:
            each, states = lanes.repeat(len(running)), np.tile(running, len(lanes))
            self._values.q.learn(
                self.transitions(each, replay.written[each] - 2, states), len(each)
            )

    def finish(self, lanes: Ints, before: ProductState, step: Step, attempts: Attempts) -> None:
        """An attempt counts for the goals that it reached, or else against all that were next."""
        if not len(over := attempts.over):
            return
        options, states = self._task.options, before.progress[over]
        won = options.achieved(step.achieved[over]) & ~step.lost[over, None]
        tried = np.where(won.any(axis=1, keepdims=True), won, options.valid(states))
        for row, option in np.argwhere(tried).tolist():
            self._experience.exploration.record(int(states[row]), option, bool(won[row, option]))

    def update(self, new_frames: int) -> None:
        experience, values, batch = self._experience, self._values, self._settings.batch
        if isinstance(values, Memory) or values.q.tabular:
            return
        replay, rng, updates = experience.replay, experience.rng, experience.updates_per_sample
        self._debt += new_frames / self._settings.frames_per_update
        while self._debt >= updates:
            self._debt -= updates
            lanes, times = replay.draw_steps(rng, updates * batch)
            if len(lanes):
                own = rng.random(len(lanes)) < self._own_state
                any_state = rng.choice(self._policy.running, len(lanes))
                states = np.where(own, replay.frames.progress[replay.slot(lanes, times)], any_state)
                values.q.learn(self.transitions(lanes, times, states), batch)

    def transitions(self, lanes: Ints, times: Ints, states: Ints) -> Transitions:
        """Stored steps as they would have gone from these machine states, with their endings."""
        values = self._values
        assert isinstance(values, MachineValues)
        before, actions, frames, terminated = self._experience.replay.steps(lanes, times)
        before = before._replace(progress=states)
        step = self._task.mdp.advance(before, frames, terminated)
        return Transitions(
            values.encode(before),
            actions,
            *self._shaped(lanes, times, states, step),
            values.encode(step.after),
            step.after.action_mask,
            before.action_mask,
        )

    def lessons(self, lanes: Ints, times: Ints) -> Lessons:
        experience, policy, replay = self._experience, self._policy, self._experience.replay
        taught = np.zeros((len(lanes), len(policy.running)), bool)
        taught[:, experience.rng.permutation(len(policy.running))[:MOST_RELABELLED]] = True
        own = replay.frames.progress[replay.slot(lanes, times)]
        taught[np.arange(len(lanes)), policy.heads(own)] = True
        rows, heads = np.nonzero(taught)
        stored = lanes[rows], times[rows], policy.running[heads]
        step = experience.judged(*stored)[1]
        return Lessons(rows, heads, *self._shaped(*stored, step), policy.heads(step.after.progress))

    def _shaped(
        self, lanes: Ints, times: Ints, states: Ints, step: Step
    ) -> tuple[Singles, Singles]:
        """Each step's reward, and the discount of what follows."""
        experience, policy = self._experience, self._policy
        reward = experience.extrinsic(
            step, self._steps_in[experience.replay.slot(lanes, times + 1)]
        )
        if self._settings.reward == "score":
            goals = self._task.options.achieved(step.achieved).sum(axis=1)
            reward = np.where(step.final, reward, goals)
        discount = policy.discount * ~step.final
        gain = discount * self._potentials[step.after.progress] - self._potentials[states]
        return (policy.unit * (reward / self._stake + gain)).astype("f4"), discount.astype("f4")
