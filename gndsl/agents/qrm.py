"""QRM (Toro Icarte et al., 2018): one flat policy over the states of a reward machine."""

import numpy as np

from gndsl.agents.encoder import Encoded
from gndsl.agents.level import Level, action_values, make_encoder
from gndsl.agents.q import Lesson
from gndsl.agents.settings import Settings
from gndsl.agents.stepping import ValueLearner, ValuePolicy
from gndsl.mdp.machine import MachineRule
from gndsl.mdp.product import Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl_compiler.semantics.batch import RUNNING

VALUE_UNIT = 4.0
"""A network learns the net's largest reward as this, so that one step stands out of its noise."""
OWN_STATE = 0.5
"""The share of a batch that is told for the machine state that the agent was really in."""


class MachineValues(Level):
    """Sees the observation, the positions and the machine's state. It has no target."""

    def __init__(self, task: Task, settings: Settings, seed: int) -> None:
        assert isinstance(task.rule, MachineRule)
        self._settings = settings
        self.running = np.flatnonzero(task.rule.statuses == RUNNING)
        depths = task.rule.depths()
        stages = int(depths.max()) + 1
        self.potentials = settings.shaping * depths / stages
        # Its values span the whole task, where a controller's span one goal.
        self.discount = settings.discount or 1 - 1 / (max(stages / 2, 1) * task.interface.reach)
        self.unit = VALUE_UNIT if settings.aids and not settings.table else 1.0
        self._stake = task.stake if settings.reward == "net" else 1.0
        self.encoder = make_encoder(task, settings, overview=True, augmented=False, gated=True)
        prizes = [task.plan.rewards.end, *(goal.reward for goal in task.plan.goals)]
        hope = max(sum(prize for prize in prizes if prize > 0) / self._stake, 1)
        self.q = action_values(task, settings, self.encode(task.blank()), seed, hope)

    def encode(self, at: ProductState) -> Encoded:
        state = at.progress[:, None] == self.running
        return self.encoder(at.observation, at.film, at.rows, None, state)

    def lesson(self, before: ProductState, actions: Ints, step: Step, reward: Floats) -> Lesson:
        """`step` was judged from `before.progress`, so its ending is that state's own."""
        discount = self.discount * ~step.final
        gain = discount * self.potentials[step.after.progress] - self.potentials[before.progress]
        return Lesson(
            self.encode(before),
            actions,
            (self.unit * (reward / self._stake + gain)).astype(np.float32),
            discount.astype(np.float32),
            self.encode(step.after),
            step.after.action_mask,
            before.action_mask,
        )


class QRMPolicy(ValuePolicy):
    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        super().__init__(task, settings, lanes, seed)
        self.values = MachineValues(task, settings, seed)
        self._progress = np.zeros(lanes, np.intp)
        each_step = task.plan.rewards.step.value
        loops_may_pay = each_step is None or each_step > 0 or task.may_wait
        if task.interface.repeatable and not loops_may_pay:
            self._discourage_revisits(self.values.discount, self.values.unit * self.values.q.gain)

    def act(self, lanes: Ints, now: ProductState) -> Ints:
        self._progress[lanes] = now.progress
        return self._act_on(lanes, now, self.values.q.scores(self.values.encode(now)))

    def goal(self, lane: int) -> str | None:
        """A flat policy chooses no goal, so there is a name only while a single one is next."""
        valid = np.flatnonzero(self.task.options.valid(self._progress[[lane]]))
        return self.task.options[valid[0]].name if len(valid) == 1 else None

    def _levels(self) -> dict[str, Level]:
        return {"values": self.values}


class QRMLearner(QRMPolicy, ValueLearner):
    saved = (*ValueLearner.saved, "values", "steps_in")

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        super().__init__(task, settings, lanes, seed)
        self.steps_in = np.zeros(self.replay.slots, np.int32)  # each frame's place in its episode

    def act(self, lanes: Ints, now: ProductState) -> Ints:
        if len(fresh := np.flatnonzero(self.age[lanes] == 0)):
            # Equation 4, for the most reliable of the next goals.
            states = now.progress[fresh]
            rows, options = np.nonzero(self.task.options.valid(states))
            self._epsilon[lanes[fresh]] = 1
            epsilon = self.exploration.epsilon(states[rows], options)
            np.minimum.at(self._epsilon, lanes[fresh[rows]], epsilon)
        return super().act(lanes, now)

    def _remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        replay = self.replay
        replay.add(lanes, actions, np.zeros_like(actions), step)
        self.steps_in[replay.slot(lanes, replay.written[lanes] - 1)] = self._steps[lanes]
        if self.settings.table:
            every = self.values.running
            each = lanes.repeat(len(every))
            lesson = self.retell(each, replay.written[each] - 2, np.tile(every, len(lanes)))
            self.values.q.learn(lesson, len(each))

    def _finish(self, lanes: Ints, over: Ints, before: ProductState, step: Step) -> None:
        """An attempt counts for the goals that it reached, or else against all that were next."""
        options, states = self.task.options, before.progress[over]
        won = options.achieved(step.achieved[over]) & ~step.lost[over, None]
        tried = np.where(won.any(axis=1, keepdims=True), won, options.valid(states))
        for row, option in np.argwhere(tried).tolist():
            self.exploration.record(int(states[row]), option, bool(won[row, option]))

    def retell(self, lanes: Ints, times: Ints, states: Ints) -> Lesson:
        """Stored steps as they would have gone from these machine states."""
        replay = self.replay
        before, actions, frames, terminated = replay.steps(lanes, times)
        before = before._replace(progress=states)
        step = self.task.mdp.advance(before, frames, terminated)
        reward = self._extrinsic(step, self.steps_in[replay.slot(lanes, times + 1)])
        if self.settings.reward == "score":
            goals = self.task.options.achieved(step.achieved).sum(axis=1)
            reward = np.where(step.final, reward, goals)
        return self.values.lesson(before, actions, step, reward)

    def _update(self) -> None:
        batch, replay = self.settings.batch, self.replay
        lanes, times = replay.draw_steps(self.rng, self._updates * batch)
        if len(lanes):
            own = self.rng.random(len(lanes)) < OWN_STATE * self.settings.aids
            any_state = self.rng.choice(self.values.running, len(lanes))
            states = np.where(own, replay.frames.progress[replay.slot(lanes, times)], any_state)
            self.values.q.learn(self.retell(lanes, times, states), batch)
