"""An agent in training: an actor, its exploration, and the trainers of its parts."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.actor import Actor
from gndsl.agents.base import BARE, WRAPPED, Learner, Trust
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.exploration import EzGreedy
from gndsl.checkpointable import Arrays, json_array, keyed
from gndsl.mdp.product import Ints, ProductState, Step

DOUBTING_SHARE, DOUBTING_AFTER = 1 / 16, 8192
"""Some frames are played with the wrappers the other way, so that a wrong guess cannot last."""
MAXIMISER_EPSILON = (0.03, 0.6)
"""Each episode of a network maximiser draws its share of random actions from this range."""


class ValueLearner(Learner):
    """Restoring one ends the episodes under way: `begin` each lane again."""

    saved = keyed("frames_learned", preferred="_preferred", spent="_spent")

    def __init__(
        self, actor: Actor, experience: Experience, trainers: Sequence[Trainer], tabular: bool
    ) -> None:
        self.actor, self.experience, self.trainers = actor, experience, trainers
        self.task, self.settings = experience.task, experience.settings
        self._tabular = tabular
        self._random = EzGreedy(
            experience.rng, len(experience.steps), self.settings.persistence, self.task.actions
        )
        self.frames_learned = self._preferred = 0
        self._spent = np.zeros(len(actor.behaviours))
        """The recent frames of each behaviour."""
        self._epsilon = np.zeros(len(experience.steps))

    def begin(self, lanes: Ints, first: ProductState, limits: Ints) -> None:
        self.actor.begin(lanes, first, limits)
        self._assign(lanes)
        self.experience.replay.begin(lanes, first)
        self.experience.steps[lanes] = 0
        self._random.stop(lanes)
        for trainer in self.trainers:
            trainer.begin(lanes)

    def _assign(self, lanes: Ints) -> None:
        """Gives each new episode the behaviour that is furthest behind its share of the frames."""
        actor, experience, shares = self.actor, self.experience, dict[str, float]()
        for trainer in self.trainers:
            shares |= trainer.shares()
        usual, other = (BARE, WRAPPED) if actor.behaviour == BARE else (WRAPPED, BARE)
        if actor.wrappers and experience.frames >= DOUBTING_AFTER:
            shares[other] = DOUBTING_SHARE
        actor.follows[lanes], experience.own[lanes] = actor.behaviours.index(usual), True
        if not shares:
            self._spent[:] = 0
            return
        shares[usual] = 1 - sum(shares.values())
        wanted = np.array([shares.get(name, 1e-9) for name in actor.behaviours])
        reach = self.task.interface.reach
        busy = np.bincount(np.delete(actor.follows, lanes), minlength=len(wanted))
        for lane in lanes.tolist():
            actor.follows[lane] = chosen = ((self._spent + reach * (busy + 1)) / wanted).argmin()
            busy[chosen] += 1
            if chosen > 1:
                experience.own[lane], self._epsilon[lane] = False, 0
                if actor.dithers(actor.behaviours[chosen]):
                    self._epsilon[lane] = np.exp(experience.rng.uniform(*np.log(MAXIMISER_EPSILON)))

    def act(self, lanes: Ints, now: ProductState) -> Ints:
        experience = self.experience
        for trainer in self.trainers:
            trainer.decide(lanes, now)
        scores: NDArray[Any] = self.actor.scores(lanes, now)
        own = experience.own[lanes]
        # Untried actions tie, and lanes in one state should not all take one.
        if self._tabular or not own.all():
            scores = scores + 1e-6 * experience.rng.random(scores.shape)
        epsilon = np.where(own, experience.epsilon[lanes], self._epsilon[lanes])
        epsilon[:] = 1 if experience.frames < self.settings.warm_up else epsilon
        return self._random.choose(
            lanes, epsilon, self.task.actions.best(scores, now.action_mask), now.action_mask, own
        )

    def update(self) -> None:
        frames = self.experience.frames
        if frames < max(self.settings.warm_up, 1):
            return
        if not (self.frames_learned or self._tabular):
            sample = self.experience.sample()
            for trainer in self.trainers:
                trainer.calibrate(sample)
        new_frames, self.frames_learned = frames - self.frames_learned, frames
        for trainer in self.trainers:
            trainer.update(new_frames)

    def observe(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        experience = self.experience
        experience.steps[lanes] += 1
        experience.replay.add(lanes, actions, self.actor.policy.options(lanes), step)
        for trainer in self.trainers:
            trainer.remember(lanes, before, actions, step)
        attempts = self.actor.advance(lanes, before, actions, step)
        for trainer in self.trainers:
            trainer.finish(lanes, before, step, attempts)
        experience.frames += len(lanes)
        self._spent *= 1 - len(lanes) / (len(experience.own) * 4 * max(self.task.time_limit, 64))
        self._spent += np.bincount(self.actor.follows[lanes], minlength=len(self._spent))

    def goal(self, lane: int) -> str | None:
        return self.actor.goal(lane)

    def success_rates(self) -> dict[str, float]:
        rates = self.experience.exploration.by_option().tolist()
        options = zip(self.task.options, rates, strict=True)
        return {option.name: rate for option, rate in options if option.name and option.goal >= 0}

    def contenders(self) -> dict[str, Trust]:
        found: dict[str, Trust] = {}
        for trainer in self.trainers:
            found |= trainer.contenders()
        found |= dict.fromkeys((WRAPPED, BARE)[: 1 + bool(self.actor.wrappers)], Trust.NONE)
        present = self.actor.behaviour if self.actor.behaviour in found else WRAPPED
        return {present: found[present]} | found

    def review(self, winner: str, outclassed: set[str]) -> None:
        self.actor.behaviour, self._preferred = winner, self.actor.behaviours.index(winner)
        for trainer in self.trainers:
            trainer.review(winner, outclassed)

    def weights(self) -> Arrays:
        weights = self.actor.weights()
        for trainer in self.trainers:
            weights |= trainer.weights()
        return weights

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.actor.load_weights(weights)

    def state(self) -> Arrays:
        # Replay and exploration hold the step rule's own numbers for progress states.
        state = super().state() | {"progress_states": json_array(self.task.rule.state())}
        for part in (self.experience, *self.trainers):
            state |= part.state()
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore({"preferred": np.array(0), "spent": self._spent, **state})
        self.actor.behaviour = self.actor.behaviours[self._preferred]
        self.task.rule.restore(json.loads(state["progress_states"].tobytes()))
        for part in (self.experience, *self.trainers):
            part.restore(state)
