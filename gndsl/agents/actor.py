"""An agent at action time: a scoring policy, its wrappers, and what may stand in for them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import BARE, BEHAVIOUR, WRAPPED, Attempts, Policy, Scores, ScoringPolicy
from gndsl.agents.maximisers.base import Maximiser
from gndsl.agents.naming import behaviour_of
from gndsl.agents.wrappers.base import Wrapper
from gndsl.checkpointable import Arrays, json_array, prefixed, under
from gndsl.mdp.product import Ints, ProductState, Step
from gndsl.mdp.task import Task


class Actor(Policy):
    """Takes the allowed action with the highest score.

    Each lane follows one *behaviour* for an episode: the policy inside its wrappers, the bare
    policy, or one of a maximiser's. The weights say which.
    """

    def __init__(
        self,
        task: Task,
        lanes: int,
        policy: ScoringPolicy,
        wrappers: Sequence[Wrapper] = (),
        maximisers: Sequence[Maximiser] = (),
    ) -> None:
        self._task, self.policy, self.wrappers, self.maximisers = task, policy, wrappers, maximisers
        self._owners = {name: one for one in maximisers for name in one.behaviours}
        self.behaviours = [WRAPPED, BARE, *self._owners]
        self.behaviour = WRAPPED
        self._steps_left, self._progress = np.zeros((2, lanes), np.intp)
        self.follows = np.zeros(lanes, np.intp)
        """Each lane's place in `behaviours`."""

    def dithers(self, behaviour: str) -> bool:
        return self._owners[behaviour].dithers

    def begin(self, lanes: Ints, first: ProductState, limits: Ints) -> None:
        self.follows[lanes], self._steps_left[lanes] = self.behaviours.index(self.behaviour), limits
        self.policy.begin(lanes, first)
        for wrapper in self.wrappers:
            wrapper.forget(lanes)

    def scores(self, lanes: Ints, now: ProductState) -> Scores:
        self.policy.decide(lanes, now)
        self._progress[lanes], follows = now.progress, self.follows[lanes]
        scores = self._own_scores(lanes, now, unwrapped=np.flatnonzero(follows))
        for maximiser in self.maximisers if follows.max() > 1 else ():
            ways = follows - self.behaviours.index(maximiser.behaviours[0])
            if len(rows := np.flatnonzero((ways >= 0) & (ways < len(maximiser.behaviours)))):
                theirs = maximiser.scores(ways[rows], now.take(rows), self._steps_left[lanes[rows]])
                scores[rows] = np.where(np.isnan(theirs), scores[rows], theirs)
        return scores

    def _own_scores(self, lanes: Ints, now: ProductState, unwrapped: Ints) -> Scores:
        policy, points = self.policy, None
        for wrapper in self.wrappers:
            if (redirected := wrapper.redirect(policy, lanes, now)) is not None:
                points = redirected
                points[unwrapped] = np.nan
        bare = policy.scores(lanes, now, points)
        scores = bare
        for wrapper in self.wrappers:
            scores = wrapper.adjust(policy, lanes, now, scores)
        scores[unwrapped] = bare[unwrapped]
        return scores

    def act(self, lanes: Ints, now: ProductState) -> Ints:
        return self._task.actions.best(self.scores(lanes, now), now.action_mask)

    def observe(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        self.advance(lanes, before, actions, step)

    def advance(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> Attempts:
        self._steps_left[lanes] -= 1
        self.policy.chose(lanes, actions)
        attempts = self.policy.observe(lanes, before, step)
        for wrapper in self.wrappers:
            wrapper.chose(actions)
            if len(attempts.over):
                wrapper.forget(lanes[attempts.progressed])
        return attempts

    def goal(self, lane: int) -> str | None:
        """A maximiser chooses no goal, so there is a name only while a single one is next."""
        if self.follows[lane] > 1:
            return self._task.options.only(self._progress[lane])
        return self.policy.goal(lane)

    def weights(self) -> Arrays:
        weights = self.policy.weights() | {BEHAVIOUR: json_array(self.behaviour)}
        for maximiser in self.maximisers:
            weights |= prefixed(maximiser.name, maximiser.weights())
        return weights

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.policy.load_weights(weights)
        self.behaviour = behaviour_of(weights)
        if self.behaviour not in self.behaviours:
            raise ValueError(f"this agent has no behaviour {self.behaviour!r}")
        if (owner := self._owners.get(self.behaviour)) is not None:
            owner.load_weights(under(owner.name, weights))
