"""The low level: goal-conditioned action values (Schaul et al., 2015), and their training."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Scores
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.features.scene import AgentFrame, Target
from gndsl.agents.replay.hindsight import Relabelled, Relabeller
from gndsl.agents.values.base import ActionValues, QFunction, Transitions
from gndsl.checkpointable import Arrays, keyed
from gndsl.mdp.product import Bools, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

ROAMING_STEPS = 2.5
"""How near a roaming agent must come to its point."""
ROAMING_WAIT = 400
"""Goals come first: roaming is taught after this many updates, and used after as many again."""
_TIE = 1e-9


class Controller(QFunction):
    """`skills` has each option's. One that `roams` has a further skill: going to any point.

    Every step teaches that, even where hindsight cannot move the goal.
    """

    saved = keyed("encoder", "q", "updates")

    def __init__(
        self,
        task: Task,
        encoder: Encoder,
        make_values: Callable[[Encoded], ActionValues],
        *,
        skills: Ints,
        roams: bool,
        discount: float,
    ) -> None:
        self._task, self.encoder = task, encoder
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
        target = Target(self.skills[options], self._task.options.positions(options, at.rows))
        if points is not None:
            roaming = ~np.isnan(points[:, 0])
            target.skill[roaming], target.position[roaming] = self.roaming_skill, points[roaming]
        return self.encoder(at, target, self._task.rule.next_goals(at.progress))

    def scores(self, at: ProductState, options: Ints, points: Floats | None = None) -> Scores:
        return self.q.scores(self.encode(at, options, points))


class ControllerTrainer(Trainer):
    """Pays 1 for an option's goal or for a point, unless the episode is lost on that step.

    With `every_goal`, a step teaches each goal that was next, and a goal is pursued for as long as
    it stays next. With `delays`, a step for which the net charges extra counts as several.
    """

    saved = keyed("controller", debt="_debt")

    def __init__(
        self,
        controller: Controller,
        experience: Experience,
        relabeller: Relabeller,
        *,
        every_goal: bool,
        delays: bool,
    ) -> None:
        self.controller, self.relabeller, self._experience = controller, relabeller, experience
        self._task, self._settings = experience.task, experience.settings
        self._every_goal, self._delays = every_goal, delays
        self._step_reward = self._task.rule.function(self._task.plan.rewards.step)
        self._frame, self._debt = AgentFrame(self._task), 0.0

    def calibrate(self, sample: ProductState) -> None:
        self.controller.encoder.calibrate(sample)

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        if not self.controller.q.tabular:
            return
        replay = self._experience.replay
        each = np.arange(len(lanes))
        options = replay.option[replay.slot(lanes, replay.written[lanes] - 2)].astype(np.intp)
        if self._every_goal:
            taught = self._task.options.taught(self._experience.rng, before.progress, options)
            each, options = np.nonzero(taught)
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
        before, options, actions, step, points = steps
        task, controller = self._task, self.controller
        reached, valid = task.options.outcome(options, step)
        goes_on = valid & ~reached & ~step.final
        if not self._every_goal:
            goes_on &= step.after.progress == before.progress
        waiting = options == task.options.wait
        if points is not None and task.agent_at:
            left = np.hypot(*(task.agent_at(step.after.rows)[:, :2] - points).T)
            at = np.flatnonzero(~np.isnan(points[:, 0]))
            reached[at] = left[at] < ROAMING_STEPS * task.interface.stride
            goes_on[at], waiting[at] = ~reached[at] & ~step.lost[at], False
        reward = reached.astype(np.float32)
        if waiting.any():
            # Waiting pays for each step survived, and in full once an event moves the net on,
            # unless that step pays less than the one before it.
            welcome = ~(step.reward < self._step_reward(before.rows) - _TIE)
            reward[waiting] = np.where(goes_on, 1 - controller.discount, welcome)[waiting]
        reward[step.lost] = 0
        discount = goes_on * controller.discount ** (1 + (self._delay(step) if self._delays else 0))
        return Transitions(
            controller.encode(before, options, points),
            actions,
            reward,
            discount.astype(np.float32),
            controller.encode(step.after, options, points),
            step.after.action_mask,
            before.action_mask,
            self._still(before, step.after) if task.stacker.has_images else None,
        )

    def _still(self, before: ProductState, after: ProductState) -> Bools:
        return np.asarray((self._frame.locate(before) == self._frame.locate(after)).all(axis=1))

    def _delay(self, step: Step) -> Floats:
        """The steps that would cost the selector as much as a penalty beyond the usual one.

        The cap keeps the values beyond a penalty learnable.
        """
        penalty = np.maximum(min(np.median(step.reward), 0) - step.reward, 0)
        delay = penalty / (self._task.stake * (1 - self._settings.selector_discount))
        capped: Floats = np.minimum(delay, 2 * self._task.interface.reach)
        return capped
