"""The low level: a goal-conditioned Double DQN, trained with hindsight."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.encoder import Encoded, Target
from gndsl.agents.level import Level, action_values, make_encoder
from gndsl.agents.q import Lesson
from gndsl.agents.replay import Replay
from gndsl.agents.settings import Settings
from gndsl.checkpointable import Arrays
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

HORIZON = 1.7
"""The discount's horizon, over the steps that a goal usually takes: some take longer."""
ROAMING_STEPS = 2.5
"""How near a roaming agent must come to its point."""
ROAMING_WAIT = 400
"""Goals come first: roaming is taught after this many updates, and used after as many again."""
_TIE = 1e-9


class Told(NamedTuple):
    """Steps as they would have gone for an option, or for roaming to a point."""

    before: ProductState
    options: Ints
    actions: Ints
    step: Step
    points: Floats | None = None  # [n, 2]; NaN where the option stands


class Controller(Level):
    """Besides a skill for each goal, it may have one for *roaming*: going to any point.

    Every step teaches that, even where hindsight cannot move the goal.
    """

    saved = (*Level.saved, "updates")

    def __init__(self, task: Task, settings: Settings, seed: int, augmented: bool = True) -> None:
        self._augmented = augmented
        self._task = task
        self._settings = settings
        self.updates = 0
        self.discount = settings.discount or 1 - 1 / (HORIZON * task.interface.reach)
        self._skills = task.options.keys if settings.table else task.options.skills
        placed = task.plan.agent is not None and task.options.have_positions()
        self.roams = bool(placed and settings.roaming and settings.aids and not settings.table)
        self.roaming_skill = int(self._skills.max()) + 1
        skills = self.roaming_skill + self.roams
        self.encoder = make_encoder(task, settings, skills, augmented=augmented)
        example = self._encode(task.blank(), np.zeros(1, np.intp))
        self.width = example.inputs.shape[1]
        self.q = action_values(task, settings, example, seed, hope=1, fade=math.log(self.discount))
        self._step_reward = task.rule.function(task.plan.rewards.step)
        self._agent = task.agent_at

    @property
    def can_roam(self) -> bool:
        return self.roams and self.updates >= 2 * ROAMING_WAIT

    def weights(self) -> Arrays:
        return super().weights() | {"updates": np.array(self.updates)}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        super().load_weights(weights)
        self.updates = int(weights["updates"])

    def _encode(self, at: ProductState, options: Ints, points: Floats | None = None) -> Encoded:
        target = Target(self._skills[options], self._task.options.positions(options, at.rows))
        if points is not None:
            roaming = ~np.isnan(points[:, 0])
            target.skill[roaming], target.position[roaming] = self.roaming_skill, points[roaming]
        progress = self._task.rule.next_goals(at.progress) if self._augmented else None
        return self.encoder(at.observation, at.film, at.rows, target, progress)

    def scores(
        self, at: ProductState, options: Ints, points: Floats | None = None
    ) -> NDArray[np.float32]:
        return self.q.scores(self._encode(at, options, points))

    def sample(
        self, replay: Replay, rng: np.random.Generator, n: int, ends: Ints | None = None
    ) -> Told:
        """Up to n stored steps, each retold for a goal that was next, or for roaming.

        `ends` has, for each slot, the time at which its option ended.
        """
        lanes, times = replay.draw_steps(rng, n)
        aids = self._settings.aids
        slots = replay.slot(lanes, times)
        before, actions, frames, terminated = replay.steps(lanes, times)

        others = self._task.options.draw(rng, before.progress)
        options = np.where(
            rng.random(len(lanes)) < (0.5 if aids else 1), replay.option[slots], others
        )

        # Hindsight: pretend that the goal lay where the agent stood a little later.
        columns = self._task.options.movable[options]
        if self._agent and columns.max(initial=-1) >= 0:
            later = times + rng.geometric(2 / max(self._task.interface.reach, 2), len(lanes))
            if not aids and ends is not None:
                later = ends[slots]
            futures = replay.slot(lanes, later)
            lost = np.isin(replay.ending[futures], (Ending.FAILED, Ending.TERMINATED))
            wanted = (columns >= 0) & (rng.random(len(lanes)) < self._settings.hindsight)
            wanted &= later > times
            moved = np.flatnonzero(wanted & replay.linked(lanes, times, later) & ~lost)
            where = moved[:, None], columns[moved, None] + np.arange(2)
            stood = self._agent(replay.frames.rows[futures[moved]])[:, :2]
            before.rows[where] = frames.features[where] = stood

        # The net judges every step afresh, so guards and rival goals count as they really would.
        step = self._task.mdp.advance(before, frames, terminated)
        roaming = self.roams and self.updates >= ROAMING_WAIT
        points = self._roaming_points(replay, rng, lanes, times) if roaming else None
        return Told(before, options, actions, step, points)

    def _roaming_points(
        self, replay: Replay, rng: np.random.Generator, lanes: Ints, times: Ints
    ) -> Floats:
        """For some steps, a place where the agent stood earlier or later in that episode."""
        assert self._agent
        n = len(lanes)
        other = times + rng.geometric(1 / self._task.interface.reach, n) * rng.choice((-1, 1), n)
        stored = replay.linked(lanes, times, other)
        chosen = np.flatnonzero(stored & (rng.random(n) < self._settings.roaming))
        points = np.full((n, 2), np.nan)
        points[chosen] = self._agent(replay.frames.rows[replay.slot(lanes, other)[chosen]])[:, :2]
        return points

    def lesson(self, told: Told) -> Lesson:
        """Pay 1 for the option's goal or the point, unless the episode is lost on that step."""
        before, options, actions, step, points = told
        known = self._task.options
        reached, valid = known.outcome(options, step)
        goes_on = valid & ~reached & ~step.final
        if not self._settings.aids:
            goes_on &= step.after.progress == before.progress
        waiting = options == known.wait
        if points is not None and self._agent:
            left = np.hypot(*(self._agent(step.after.rows)[:, :2] - points).T)
            at = np.flatnonzero(~np.isnan(points[:, 0]))
            reached[at] = left[at] < ROAMING_STEPS * self._task.interface.stride
            goes_on[at], waiting[at] = ~reached[at] & ~step.lost[at], False
        reward = reached.astype(np.float32)
        if waiting.any():
            # Waiting pays for each step survived, and in full once an event moves the net on,
            # unless that step pays less than the one before it.
            welcome = ~(step.reward < self._step_reward(before.rows) - _TIE)
            reward[waiting] = np.where(goes_on, 1 - self.discount, welcome)[waiting]
        reward[step.lost] = 0
        # A penalty beyond the usual cost of a step counts as the delay that would cost the
        # selector as much, so that routes avoid it. The cap keeps values beyond it learnable.
        penalty = np.maximum(min(np.median(step.reward), 0) - step.reward, 0) * self._settings.aids
        delay = penalty / (self._task.stake * (1 - self._settings.selector_discount))
        discount = goes_on * self.discount ** (
            1 + np.minimum(delay, 2 * self._task.interface.reach)
        )
        return Lesson(
            self._encode(before, options, points),
            actions,
            reward,
            discount.astype(np.float32),
            self._encode(step.after, options, points),
            step.after.action_mask,
            before.action_mask,
        )

    def learn(self, replay: Replay, rng: np.random.Generator, updates: int, ends: Ints) -> None:
        batch = self._settings.batch
        told = self.sample(replay, rng, updates * batch, ends)
        if len(told.actions):
            self.q.learn(self.lesson(told), batch)
            self.updates += updates

    def learn_step(self, before: ProductState, actions: Ints, step: Step, taught: Bools) -> None:
        """Learn from the newest steps, once for each option in `taught`."""
        each, options = np.nonzero(taught)
        told = Told(before.take(each), options, actions[each], step.take(each))
        self.q.learn(self.lesson(told), len(each))
