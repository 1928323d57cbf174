"""The GNet agent: Algorithm 1 of Leung et al. (2021), over many environments at once."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Attempts, Scores, ScoringPolicy, progressed
from gndsl.agents.controller import Controller, RecurrentController
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.replay.options import OptionLog
from gndsl.agents.selector import Menu, Selector
from gndsl.agents.values.base import Transitions
from gndsl.checkpointable import Arrays, keyed, prefixed, under
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.sampling import pick
from gndsl.mdp.task import Task

UNCHOSEN = -1

Choose = Callable[[Ints, ProductState, Bools], Ints]


class HierarchicalPolicy(ScoringPolicy):
    """The selector names an option of the menu, and the controller pursues it.

    It does so until progress is made, or for `option_steps`.
    """

    def __init__(
        self,
        task: Task,
        lanes: int,
        controller: Controller | RecurrentController,
        selector: Selector,
        menu: Menu,
        option_steps: int,
    ) -> None:
        self._task, self._option_steps = task, option_steps
        self.controller, self.selector, self.menu = controller, selector, menu
        self.step_cost = -math.log(controller.discount) * controller.q.gain
        self.option = np.full(lanes, UNCHOSEN, np.intp)
        self.age = np.zeros(lanes, np.intp)
        """The steps of each lane's option so far."""

    @property
    def can_roam(self) -> bool:
        return self.controller.can_roam

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self.option[lanes], self.age[lanes] = UNCHOSEN, 0
        self.menu.begin(lanes, first)
        if self.controller.memory:
            self.controller.memory.begin(lanes)

    def chose(self, lanes: Ints, actions: Ints) -> None:
        if self.controller.memory:
            self.controller.memory.chose(lanes, actions)

    def decide(self, lanes: Ints, now: ProductState, choose: Choose | None = None) -> None:
        """`choose` stands in for the selector."""
        if len(free := np.flatnonzero(self.option[lanes] == UNCHOSEN)):
            lanes, at = lanes[free], now.take(free)
            valid = self.menu.choices(lanes, at)
            self.option[lanes] = (
                choose(lanes, at, valid) if choose else self.selector.choose(at, valid)
            )

    def scores(self, lanes: Ints, now: ProductState, points: Floats | None = None) -> Scores:
        return self.controller.act(lanes, now, self.option[lanes], points)

    def observe(self, lanes: Ints, before: ProductState, step: Step) -> Attempts:
        self.age[lanes] += 1
        options, ages = self.option[lanes], self.age[lanes]
        late = ages >= self._option_steps
        moved = self.menu.observe(lanes, step.after.rows, options, progressed(before, step), late)
        over = np.flatnonzero(moved | late | (step.ending != Ending.NONE))
        self.option[lanes[over]], self.age[lanes[over]] = UNCHOSEN, 0
        return Attempts(moved, over, options[over], ages[over])

    def options(self, lanes: Ints) -> Ints:
        return self.option[lanes]

    def hurried(self, lanes: Ints) -> Bools:
        hurried: Bools = self.option[lanes] != self._task.options.wait
        return hurried

    def targets(self, lanes: Ints, rows: Floats) -> Floats:
        return self._task.options.positions(self.option[lanes], rows)

    def goal(self, lane: int) -> str | None:
        return None if self.option[lane] == UNCHOSEN else self._task.options[self.option[lane]].name

    def weights(self) -> Arrays:
        levels = prefixed("controller", self.controller.weights())
        return levels | prefixed("selector", self.selector.weights()) | self.menu.weights()

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.controller.load_weights(under("controller", weights))
        self.selector.load_weights(under("selector", weights))
        self.menu.load_weights(weights)


class SelectorTrainer(Trainer):
    """Semi-Markov Q-learning on the net's rewards (Sutton et al., 1999): the paper's equation 3.

    With `option_discount`, an option is discounted by that, however long it took.
    """

    saved = keyed("log", selector="_selector", selector_debt="_debt", had_choice="_had_choice")

    def __init__(
        self,
        policy: HierarchicalPolicy,
        experience: Experience,
        log: OptionLog,
        option_discount: float | None = None,
    ) -> None:
        self._policy, self._selector, self.log = policy, policy.selector, log
        self._experience, self._option_discount = experience, option_discount
        self._task, self._settings = experience.task, experience.settings
        self._debt, self._had_choice = 0.0, False
        self._rewards = np.zeros((len(policy.option), 1))  # of each step of the option under way

    def decide(self, lanes: Ints, now: ProductState) -> None:
        self._policy.decide(lanes, now, self._explore)

    def _explore(self, lanes: Ints, at: ProductState, valid: Bools) -> Ints:
        experience, rng = self._experience, self._experience.rng
        self._had_choice = self._had_choice or int(valid.sum()) > len(valid)
        ready = experience.frames >= self._settings.selector_warm_up
        options = self._selector.choose(at, valid) if ready else valid.argmax(axis=1)
        chance = self._settings.selector_epsilon if ready else 1
        exploring = np.flatnonzero((rng.random(len(lanes)) < chance) & (valid.sum(axis=1) > 1))
        if len(exploring):
            weights = experience.exploration.option_weights(
                at.progress[exploring], valid[exploring]
            )
            options[exploring] = pick(rng, self._policy.menu.balance(weights))
        experience.epsilon[lanes] = experience.exploration.epsilon(at.progress, options)
        self._rewards[lanes] = 0
        return options

    def calibrate(self, sample: ProductState) -> None:
        self._selector.encoder.calibrate(sample)

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        ages, experience = self._policy.age, self._experience
        if ages.max() == self._rewards.shape[1]:
            self._rewards = np.hstack([self._rewards, np.zeros_like(self._rewards)])
        self._rewards[lanes, ages[lanes]] = experience.extrinsic(step, experience.steps[lanes])

    def finish(self, lanes: Ints, before: ProductState, step: Step, attempts: Attempts) -> None:
        kept = self._experience.own[lanes[attempts.over]]
        over, options, steps = attempts.over[kept], attempts.options[kept], attempts.steps[kept]
        if not len(over):
            return
        known, ended = self._task.options, lanes[over]
        achieved = known.achieved(step.achieved[over])
        reached = known.outcome(options, step.take(over))[0]
        won = reached & ~step.lost[over]
        for one in zip(before.progress[over].tolist(), options.tolist(), won.tolist(), strict=True):
            self._experience.exploration.record(*one)
        # Credit the goal really reached. With none, or with the chosen one among several,
        # the choice itself answers for the result, as a waypoint always does.
        other = achieved.any(axis=1) & ~reached & (options <= known.wait)
        credited = np.where(other, achieved.argmax(axis=1), options)
        starts = self.log.add(ended, credited, self._rewards[ended], steps)
        if self._selector.q.tabular:
            if self._had_choice:
                self._selector.q.learn(self.transitions(ended, starts), len(over))
        elif not self._settings.selector_frames_per_update and self._learns():
            self._debt += len(over)

    def _learns(self) -> bool:
        return self._had_choice and self._experience.frames >= self._settings.selector_warm_up

    def update(self, new_frames: int) -> None:
        settings, updates = self._settings, self._experience.updates_per_sample
        if self._selector.q.tabular:
            return
        if settings.selector_frames_per_update and self._learns():
            self._debt += new_frames / settings.selector_frames_per_update
        while self._debt >= updates:
            self._debt -= updates
            lanes, times = self.log.draw(self._experience.rng, updates * settings.batch)
            if len(lanes):
                self._selector.q.learn(self.transitions(lanes, times), settings.batch)

    def transitions(self, lanes: Ints, times: Ints) -> Transitions:
        """From these frames to the ends of their options."""
        replay, log, selector = self._experience.replay, self.log, self._selector
        slots = replay.slot(lanes, times)
        ends = log.ends[slots]
        after = replay.states(lanes, ends)
        goes_on = np.isin(replay.ending[replay.slot(lanes, ends)], (Ending.NONE, Ending.TIMED_OUT))
        discount = self._option_discount or self._settings.selector_discount ** (ends - times)
        return Transitions(
            selector.encode(replay.states(lanes, times)),
            log.credited[slots].astype(np.intp),
            # A table needs no scale, and would mix the old one with the new.
            log.payoff[slots] / np.float32(1 if selector.q.tabular else log.scale),
            (goes_on * discount).astype(np.float32),
            selector.encode(after),
            self._task.options.choices(after),
        )
