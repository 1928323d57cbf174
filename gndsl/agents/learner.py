"""An agent in training: an actor, its exploration, and the trainers of its parts."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from gndsl.agents.actor import Actor
from gndsl.agents.base import Learner
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.exploration import EzGreedy
from gndsl.checkpointable import Arrays, json_array, keyed
from gndsl.mdp.product import Ints, ProductState, Step
from gndsl.mdp.sampling import best


class ValueLearner(Learner):
    """Restoring one ends the episodes under way: `begin` each lane again."""

    saved = keyed("frames_learned")

    def __init__(
        self, actor: Actor, experience: Experience, trainers: Sequence[Trainer], tabular: bool
    ) -> None:
        self.actor, self.experience, self.trainers = actor, experience, trainers
        self.task, self.settings = experience.task, experience.settings
        self._tabular = tabular
        self._random = EzGreedy(experience.rng, len(experience.steps), self.settings.persistence)
        self.frames_learned = 0

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self.actor.begin(lanes, first)
        self.experience.replay.begin(lanes, first)
        self.experience.steps[lanes] = 0
        self._random.stop(lanes)
        for trainer in self.trainers:
            trainer.begin(lanes)

    def act(self, lanes: Ints, now: ProductState) -> Ints:
        experience = self.experience
        for trainer in self.trainers:
            trainer.decide(lanes, now)
        scores: NDArray[Any] = self.actor.scores(lanes, now)
        if self._tabular:  # untried actions tie, and lanes in one state should not all take one
            scores = scores + 1e-6 * experience.rng.random(scores.shape)
        epsilon = 1.0 if experience.frames < self.settings.warm_up else experience.epsilon[lanes]
        return self._random.choose(lanes, epsilon, best(scores, now.action_mask), now.action_mask)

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

    def goal(self, lane: int) -> str | None:
        return self.actor.goal(lane)

    def success_rates(self) -> dict[str, float]:
        rates = self.experience.exploration.by_option().tolist()
        options = zip(self.task.options, rates, strict=True)
        return {option.name: rate for option, rate in options if option.name and option.goal >= 0}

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
        super().restore(state)
        self.task.rule.restore(json.loads(state["progress_states"].tobytes()))
        for part in (self.experience, *self.trainers):
            part.restore(state)
