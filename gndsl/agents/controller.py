"""The low level: goal-conditioned action values (Schaul et al., 2015), and their training."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Scores
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.features.scene import Target
from gndsl.agents.intrinsic import IntrinsicRewards
from gndsl.agents.memory import Memory
from gndsl.agents.replay.hindsight import Relabelled, Relabeller
from gndsl.agents.values.base import ActionValues, QFunction, Transitions
from gndsl.checkpointable import Arrays, keyed
from gndsl.mdp.product import Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

ROAMING_WAIT = 400
"""Goals come first: roaming is taught after this many updates, and used after as many again."""


class Controller(QFunction):
    """`skills` has each option's. One that `roams` has a further skill: going to any point.

    Every step teaches that, even where hindsight cannot move the goal.
    """

    saved = keyed("encoder", "q", "updates")
    memory = None

    def __init__(
        self,
        task: Task,
        encoder: Encoder,
        make_values: Callable[[Encoded], ActionValues],
        *,
        skills: Ints,
        roams: bool,
        discount: float,
        related: bool = False,
    ) -> None:
        self._task, self.encoder, self._related = task, encoder, related
        self.skills, self.roams, self.discount = skills, roams, discount
        self.roaming_skill = int(skills.max()) + 1
        self.q = make_values(self.encode(task.blank(), np.zeros(1, np.intp)))
        self.updates = 0

    @property
    def can_roam(self) -> bool:
        return self.roams and self.updates >= 2 * ROAMING_WAIT

    def weights(self) -> Arrays:
        return super().weights() | {"updates": np.array(self.updates)}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        super().load_weights(weights)
        self.updates = int(weights["updates"])

    def encode(self, at: ProductState, options: Ints, points: Floats | None = None) -> Encoded:
        known = self._task.options
        legs = known.legs(options, at.rows) if self._related else None
        target = Target(self.skills[options], known.positions(options, at.rows), options, legs)
        if points is not None:
            roaming = ~np.isnan(points[:, 0])
            target.skill[roaming], target.position[roaming] = self.roaming_skill, points[roaming]
        return self.encoder(at, target, self._task.rule.next_goals(at.progress))

    def scores(self, at: ProductState, options: Ints, points: Floats | None = None) -> Scores:
        return self.q.scores(self.encode(at, options, points))

    def act(self, lanes: Ints, at: ProductState, options: Ints, points: Floats | None) -> Scores:
        return self.scores(at, options, points)


class RecurrentController:
    """One with memory. It has a head for each goal in place of a target, and never roams."""

    can_roam = roams = False

    def __init__(self, task: Task, memory: Memory, discount: float) -> None:
        self._keys, self.memory, self.discount = task.options.keys, memory, discount
        self.q, self.weights, self.load_weights = memory.q, memory.weights, memory.load_weights

    def act(self, lanes: Ints, at: ProductState, options: Ints, points: Floats | None) -> Scores:
        return self.memory.scores(lanes, at, self._keys[options])


class ControllerTrainer(Trainer):
    """Trains on single steps, each relabelled for one option or point."""

    saved = keyed("controller", debt="_debt")

    def __init__(
        self,
        controller: Controller,
        experience: Experience,
        relabeller: Relabeller,
        rewards: IntrinsicRewards,
    ) -> None:
        self.controller, self.relabeller, self._experience = controller, relabeller, experience
        self._task, self._settings = experience.task, experience.settings
        self._rewards = rewards
        self._debt = 0.0

    def calibrate(self, sample: ProductState) -> None:
        self.controller.encoder.calibrate(sample)

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        if not self.controller.q.tabular:
            return
        times = self._experience.replay.written[lanes] - 2
        each, options = self._rewards.taught(lanes, times, before.progress)
        steps = Relabelled(before.take(each), options, actions[each], step.take(each))
        self.controller.q.learn(self.transitions(steps), len(each))

    def update(self, new_frames: int) -> None:
        controller, settings = self.controller, self._settings
        if controller.q.tabular:
            return
        updates = self._experience.updates_per_sample
        self._debt += new_frames / settings.frames_per_update
        while self._debt >= updates:
            self._debt -= updates
            roaming = settings.roaming * (controller.roams and controller.updates >= ROAMING_WAIT)
            steps = self.relabeller.sample(updates * settings.batch, roaming)
            if len(steps.actions):
                controller.q.learn(self.transitions(steps), settings.batch)
                controller.updates += updates

    def transitions(self, steps: Relabelled) -> Transitions:
        before, options, actions, step, points, skipped = steps
        controller = self.controller
        reward, discount = self._rewards(before, options, step, points)
        if skipped is not None:
            waited = np.float32(controller.discount) ** skipped.astype(np.float32)
            reward, discount = waited * reward, waited * discount
        return Transitions(
            controller.encode(before, options, points),
            actions,
            reward,
            discount,
            controller.encode(step.after, options, points),
            step.after.action_mask,
            before.action_mask,
        )
