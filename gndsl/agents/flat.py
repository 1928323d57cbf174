"""QRM (Toro Icarte et al., 2018): one flat policy over the states of a reward machine."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Attempts, Scores, ScoringPolicy, progressed
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.values.base import ActionValues, QFunction, Transitions
from gndsl.checkpointable import Arrays, keyed, prefixed, under
from gndsl.mdp.product import Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task


class MachineValues(QFunction):
    """Sees the observation, the positions and which of the `running` states the machine is in."""

    def __init__(
        self,
        task: Task,
        encoder: Encoder,
        make_values: Callable[[Encoded], ActionValues],
        *,
        running: Ints,
        discount: float,
        unit: float,
    ) -> None:
        """It learns the net's largest reward as `unit`."""
        self.encoder, self.running, self.discount, self.unit = encoder, running, discount, unit
        self.q = make_values(self.encode(task.blank()))

    def encode(self, at: ProductState) -> Encoded:
        return self.encoder(at, None, at.progress[:, None] == self.running)


class FlatPolicy(ScoringPolicy):
    def __init__(self, task: Task, lanes: int, values: MachineValues) -> None:
        self._task, self.values = task, values
        self.step_cost = -math.log(values.discount) * values.unit * values.q.gain
        self._progress, self.age = np.zeros((2, lanes), np.intp)

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self.age[lanes] = 0

    def decide(self, lanes: Ints, now: ProductState) -> None:
        self._progress[lanes] = now.progress

    def scores(self, lanes: Ints, now: ProductState, points: Floats | None = None) -> Scores:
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

    A share `own_state` of a batch keeps the state that the agent was really in.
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
        replay, values = self._experience.replay, self._values
        self._steps_in[replay.slot(lanes, replay.written[lanes] - 1)] = self._experience.steps[
            lanes
        ]
        if values.q.tabular:
            each, states = lanes.repeat(len(values.running)), np.tile(values.running, len(lanes))
            values.q.learn(self.transitions(each, replay.written[each] - 2, states), len(each))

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
        if values.q.tabular:
            return
        replay, rng, updates = experience.replay, experience.rng, experience.updates_per_sample
        self._debt += new_frames / self._settings.frames_per_update
        while self._debt >= updates:
            self._debt -= updates
            lanes, times = replay.draw_steps(rng, updates * batch)
            if len(lanes):
                own = rng.random(len(lanes)) < self._own_state
                any_state = rng.choice(values.running, len(lanes))
                states = np.where(own, replay.frames.progress[replay.slot(lanes, times)], any_state)
                values.q.learn(self.transitions(lanes, times, states), batch)

    def transitions(self, lanes: Ints, times: Ints, states: Ints) -> Transitions:
        """Stored steps as they would have gone from these machine states, with their endings."""
        experience, values, replay = self._experience, self._values, self._experience.replay
        before, actions, frames, terminated = replay.steps(lanes, times)
        before = before._replace(progress=states)
        step = self._task.mdp.advance(before, frames, terminated)
        reward = experience.extrinsic(step, self._steps_in[replay.slot(lanes, times + 1)])
        if self._settings.reward == "score":
            goals = self._task.options.achieved(step.achieved).sum(axis=1)
            reward = np.where(step.final, reward, goals)
        discount = values.discount * ~step.final
        gain = discount * self._potentials[step.after.progress] - self._potentials[states]
        return Transitions(
            values.encode(before),
            actions,
            (values.unit * (reward / self._stake + gain)).astype(np.float32),
            discount.astype(np.float32),
            values.encode(step.after),
            step.after.action_mask,
            before.action_mask,
        )
