"""The GNet agent: Algorithm 1 of Leung et al. (2021), over many environments at once."""

from typing import Any, ClassVar

import numpy as np

from gndsl.agents.controller import Controller
from gndsl.agents.detours import Detours
from gndsl.agents.level import Level
from gndsl.agents.selector import OptionLog, Selector
from gndsl.agents.settings import Settings
from gndsl.agents.stepping import ValueLearner, ValuePolicy
from gndsl.agents.table import TableQ
from gndsl.mdp.product import Bools, Floats, Ints, ProductState, Step
from gndsl.mdp.sampling import pick
from gndsl.mdp.task import Task

UNCHOSEN = -1


class GNetPolicy(ValuePolicy):
    """The selector names a next goal, and the controller pursues it until the net moves."""

    augmented: ClassVar[bool] = True
    """Whether the controller sees the goal space, beyond the positions in it."""
    selector_kind: ClassVar[type[Selector]] = Selector

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        super().__init__(task, settings, lanes, seed)
        self.controller = Controller(task, settings, seed, self.augmented)
        self.selector = self.selector_kind(task, settings, seed + 1)
        self.option = np.full(lanes, UNCHOSEN, np.intp)
        self._limits = self._option_limits()
        self._detours: Detours | None = None
        # Where time or chance can bring a goal about, standing still is no sign of being stuck.
        if task.interface.repeatable and not task.time_may_help:
            self._discourage_revisits(self.controller.discount, self.controller.q.gain)
            if settings.detour_after and self.controller.roams:
                self._detours = Detours(task, lanes, settings.detour_after * task.interface.reach)

    def _option_limits(self) -> Floats:
        limits = self.task.options.time_limits
        if not self.settings.aids and self.settings.time_limit:
            return np.full_like(limits, self.settings.time_limit)
        return limits

    def begin(self, lanes: Ints, first: ProductState) -> None:
        super().begin(lanes, first)
        self.option[lanes] = UNCHOSEN

    def _forget(self, lanes: Ints) -> None:
        super()._forget(lanes)
        if self._detours:
            self._detours.forget(lanes)

    def act(self, lanes: Ints, now: ProductState) -> Ints:
        free = np.flatnonzero(self.option[lanes] == UNCHOSEN)
        if len(free):
            at = now.take(free)
            self.option[lanes[free]] = self._select(lanes[free], at, self._choices(lanes[free], at))
        options = self.option[lanes]
        points = None
        if self._detours and self.controller.can_roam:
            points = self._detours.points(lanes, now, options)
        scores = self.controller.scores(now, options, points)
        return self._act_on(lanes, now, scores, hurried=options != self.task.options.wait)

    def _choices(self, lanes: Ints, at: ProductState) -> Bools:
        return self.task.options.valid(at.progress)

    def _select(self, lanes: Ints, at: ProductState, valid: Bools) -> Ints:
        return self.selector.choose(at, valid)

    def _time_limits(self, lanes: Ints) -> Any:
        return self._limits[self.option[lanes]]

    def _finish(self, lanes: Ints, over: Ints, before: ProductState, step: Step) -> None:
        self.option[lanes[over]] = UNCHOSEN

    def goal(self, lane: int) -> str | None:
        return None if self.option[lane] == UNCHOSEN else self.task.options[self.option[lane]].name

    def _levels(self) -> dict[str, Level]:
        return {"controller": self.controller, "selector": self.selector}


class GNetLearner(GNetPolicy, ValueLearner):
    saved = (*ValueLearner.saved, "controller", "selector", "log", "selector_debt", "had_choice")

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        super().__init__(task, settings, lanes, seed)
        self.log = OptionLog(task, self.replay, settings)
        self.selector_debt = 0.0
        self.had_choice = False
        self._rewards = np.zeros((lanes, 1))  # of each step of the option under way

    def _select(self, lanes: Ints, at: ProductState, valid: Bools) -> Ints:
        self.had_choice = self.had_choice or int(valid.sum()) > len(valid)
        ready = self.frames >= self.settings.selector_warm_up
        options = super()._select(lanes, at, valid) if ready else valid.argmax(axis=1)
        chance = self.settings.selector_epsilon if ready else 1
        exploring = np.flatnonzero((self.rng.random(len(lanes)) < chance) & (valid.sum(axis=1) > 1))
        if len(exploring):
            weights = self._exploring_weights(at.progress[exploring], valid[exploring])
            options[exploring] = pick(self.rng, weights)
        self._epsilon[lanes] = self.exploration.epsilon(at.progress, options)
        self._rewards[lanes] = 0
        return options

    def _exploring_weights(self, progress: Ints, valid: Bools) -> Floats:
        return self.exploration.option_weights(progress, valid)

    def _remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        self.replay.add(lanes, actions, self.option[lanes], step)
        if self.age.max() == self._rewards.shape[1]:
            self._rewards = np.hstack([self._rewards, np.zeros_like(self._rewards)])
        self._rewards[lanes, self.age[lanes]] = self._extrinsic(step, self._steps[lanes])
        if self.settings.table:
            taught = self.task.options.taught(self.rng, before.progress, self.option[lanes])
            self.controller.learn_step(before, actions, step, taught)

    def _finish(self, lanes: Ints, over: Ints, before: ProductState, step: Step) -> None:
        ended = lanes[over]
        options, achieved = self.option[ended], self.task.options.achieved(step.achieved[over])
        reached = self.task.options.outcome(options, step.take(over))[0]
        won = reached & ~step.lost[over]
        for attempt in zip(
            before.progress[over].tolist(), options.tolist(), won.tolist(), strict=True
        ):
            self.exploration.record(*attempt)
        # Credit the goal really reached. With none, or with the chosen one among several,
        # the choice itself answers for the result, as a waypoint always does.
        other = achieved.any(axis=1) & ~reached & (options <= self.task.options.wait)
        credited = np.where(other, achieved.argmax(axis=1), options)
        starts = self.log.add(ended, credited, self._rewards[ended], self.age[ended])
        if isinstance(self.selector.q, TableQ):
            if self.had_choice:
                self.selector.q.learn(self.log.lesson_from(self.selector, ended, starts), len(over))
        elif not self.settings.selector_frames_per_update and self._selector_learns():
            self.selector_debt += len(over)
        super()._finish(lanes, over, before, step)

    def _selector_learns(self) -> bool:
        return self.had_choice and self.frames >= self.settings.selector_warm_up

    def _update(self) -> None:
        self.controller.learn(self.replay, self.rng, self._updates, self.log.ends)

    def _learn(self, new_frames: int) -> None:
        super()._learn(new_frames)
        settings = self.settings
        if isinstance(self.selector.q, TableQ):
            return
        if settings.selector_frames_per_update and self._selector_learns():
            self.selector_debt += new_frames / settings.selector_frames_per_update
        while self.selector_debt >= self._updates:
            self.selector_debt -= self._updates
            if lesson := self.log.lesson(self.selector, self.rng, self._updates * settings.batch):
                self.selector.q.learn(lesson, settings.batch)


class UnaugmentedPolicy(GNetPolicy):
    """GNet without goal augmentation: the controller gets its target, and positions."""

    augmented = False


class UnaugmentedLearner(UnaugmentedPolicy, GNetLearner):
    pass
