"""Trains the product values, with as much effort as validation shows them to deserve."""

from collections.abc import Callable

import numpy as np

from gndsl.agents.base import Trust
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.maximisers.product_values import EXPLORING, PLANS, ProductValues
from gndsl.agents.replay.rarity import Rarity
from gndsl.checkpointable import SlotCheckpointable, keyed
from gndsl.mdp.product import Ints, ProductState, Step

SHARE, LEADING_SHARE = 0.5, 0.75
"""Of training's frames, at full effort; and once these values are the best policy."""
ACTING_EFFORT = 0.5
"""Below this they learn from the skills' steps alone."""
LEADING_EFFORT = 2
OWN_TIME = 0.5
"""The share of steps that keep their time left. The rest get any other, mostly a short one."""


class ProductTrainer(Trainer, SlotCheckpointable):
    """Its `effort` is its updates over the controller's. That halves, down to `least_effort`,
    whenever its policy earns clearly less than another, and doubles whenever it does not.
    """

    saved = keyed(
        product="_values", product_debt="_debt", effort="_effort", leads="_leads", rarity="_rarity"
    )
    by_slot = keyed(steps_in="_steps_in")

    def __init__(
        self,
        values: ProductValues,
        experience: Experience,
        needed: Callable[[], bool],
        effort: float,
        least_effort: float,
    ) -> None:
        self._values, self._experience, self._needed = values, experience, needed
        self._effort, self._least_effort = effort, least_effort
        self._debt, self._leads = 0.0, False
        self._steps_in = np.zeros(experience.replay.slots, np.int32)
        """Each frame's place in its episode."""
        width = values.describe(experience.task.blank()).shape[1]
        self._rarity = Rarity(experience.replay, values.describe, width, seed=0)

    def slots_used(self) -> int:
        return self._experience.replay.slots_used()

    def begin(self, lanes: Ints) -> None:
        self._rarity.stored(lanes)

    def calibrate(self, sample: ProductState) -> None:
        self._values.encoder.calibrate(sample)

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        replay, steps = self._experience.replay, self._experience.steps
        self._steps_in[replay.slot(lanes, replay.written[lanes] - 2)] = steps[lanes] - 1
        self._rarity.stored(lanes)

    def update(self, new_frames: int) -> None:
        if not self._needed():
            return
        experience, settings = self._experience, self._experience.settings
        replay, rng, updates = experience.replay, experience.rng, experience.updates_per_sample
        self._debt += self._effort * new_frames / settings.frames_per_update
        while self._debt >= updates:
            self._debt -= updates
            lanes, times = self._rarity.draw_steps(rng, updates * settings.batch)
            if n := len(lanes):
                before, actions, frames, terminated = replay.steps(lanes, times)
                step = experience.task.mdp.advance(before, frames, terminated)
                limit, elapsed = (
                    experience.task.time_limit,
                    self._steps_in[replay.slot(lanes, times)],
                )
                other = np.exp(rng.uniform(0, np.log(limit + 1), n)).astype(np.intp)
                left = np.where(rng.random(n) < OWN_TIME, np.maximum(limit - elapsed, 1), other)
                # Centred, so that ending an episode is no loss of novelty.
                surprise = -np.log(self._rarity.visits(lanes, times + 1))
                surprise -= surprise.mean()
                self._values.learn(before, actions, step, left, surprise, settings.batch)

    def shares(self) -> dict[str, float]:
        if not self._values.network.updates or self._effort < ACTING_EFFORT:
            return {}
        share = LEADING_SHARE if self._leads else SHARE * min(self._effort, 1)
        return dict.fromkeys(PLANS, share / 2 / len(PLANS)) | {EXPLORING: share / 2}

    def contenders(self) -> dict[str, Trust]:
        return dict.fromkeys(PLANS if self._values.network.updates else (), Trust.NONE)

    def review(self, winner: str, outclassed: set[str]) -> None:
        own = set(self.contenders())
        self._leads = winner in own
        if self._leads:
            self._effort = LEADING_EFFORT
        elif own:
            factor = 0.5 if own <= outclassed else 2
            self._effort = min(max(self._effort * factor, self._least_effort), 1)
