"""An agent at action time: a scoring policy inside its wrappers."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from gndsl.agents.base import Attempts, Policy, Scores, ScoringPolicy
from gndsl.agents.wrappers.base import Wrapper
from gndsl.checkpointable import Arrays
from gndsl.mdp.product import Ints, ProductState, Step
from gndsl.mdp.sampling import best


class Actor(Policy):
    """Takes the allowed action with the highest score."""

    def __init__(self, policy: ScoringPolicy, wrappers: Sequence[Wrapper]) -> None:
        self.policy, self.wrappers = policy, wrappers

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self.policy.begin(lanes, first)
        for wrapper in self.wrappers:
            wrapper.forget(lanes)

    def scores(self, lanes: Ints, now: ProductState) -> Scores:
        policy, points = self.policy, None
        policy.decide(lanes, now)
        for wrapper in self.wrappers:
            if (redirected := wrapper.redirect(policy, lanes, now)) is not None:
                points = redirected
        scores = policy.scores(lanes, now, points)
        for wrapper in self.wrappers:
            scores = wrapper.adjust(policy, lanes, now, scores)
        return scores

    def act(self, lanes: Ints, now: ProductState) -> Ints:
        return best(self.scores(lanes, now), now.action_mask)

    def observe(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        self.advance(lanes, before, actions, step)

    def advance(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> Attempts:
        attempts = self.policy.observe(lanes, before, step)
        for wrapper in self.wrappers:
            wrapper.chose(actions)
            if len(attempts.over):
                wrapper.forget(lanes[attempts.progressed])
        return attempts

    def goal(self, lane: int) -> str | None:
        return self.policy.goal(lane)

    def weights(self) -> Arrays:
        return self.policy.weights()

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.policy.load_weights(weights)
